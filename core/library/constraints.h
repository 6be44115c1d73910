// Constraints on declared names, and their transforms from unconstrained numbers.
#pragma once

#include <map>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// The part of a declaration between < and >.
struct Constraint {
  std::string kind;                       // "simplex", say. Empty for an elementwise one.
  std::map<std::string, Value> keywords;  // lower and upper, or offset and multiplier.
};

// Refuses unknown words, and those that do not go together.
void CheckConstraintWords(absl::string_view kind, absl::Span<const std::string> keywords);

// The shape of the unconstrained numbers. Refuses a shape that the constraint cannot apply to.
Shape UnconstrainedShape(const Constraint& constraint, const Shape& natural);

struct Constrained {
  Value natural;
  Value log_jacobian;  // To be summed.
};

Constrained Constrain(const Constraint& constraint, Value free, const Shape& natural);
Value Unconstrain(const Constraint& constraint, Value natural);

// Returns `natural` with a check that fails the point unless it meets the constraint. The message
// calls it `name`.
Value RequireConstraint(const Constraint& constraint, Value natural, absl::string_view name);

}  // namespace gradport
