// The right side of a formula, multiplied out by R's rules and lme4's.
#pragma once

#include <string>
#include <vector>

#include "core/formula/syntax.h"

namespace gradport::formula {

// A term is the product of these variables. Within one Terms, equal variables are one pointer.
using Term = std::vector<ExprPtr>;

struct Terms {
  bool intercept = true;
  std::vector<Term> terms;  // Main effects first, then pairs, and so on.
};

// (effects | group)
struct GroupTerm {
  std::string group;             // As lme4 names it: "cask:batch".
  std::vector<ExprPtr> factors;  // Each combination of their levels is a group.
  Terms effects;
};

struct Predictor {
  Terms fixed;
  std::vector<GroupTerm> groups;
  std::vector<ExprPtr> offsets;
  std::vector<ExprPtr> strata;

  // The distinct variables of the terms, offsets and group effects, but not of the strata.
  std::vector<ExprPtr> Variables() const;
};

// Multiplies out the right side. `.` stands for the names in `header` that the left side does not
// use.
Predictor Expand(const Sides& sides, absl::Span<const std::string> header,
                 const ModelLimits& limits);

}  // namespace gradport::formula
