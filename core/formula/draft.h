// The model that is being written for a formula, and the functions that write its parts.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/formula/design.h"
#include "core/formula/formula.h"
#include "core/formula/script.h"

namespace gradport::formula {

struct Draft {
  // Writes `left ~ distribution`, if priors were requested. The list of priors that users see has
  // `meaning` in place of `left`.
  void Prior(absl::string_view left, absl::string_view distribution, absl::string_view meaning);
  // Makes `name` unique within a section of the results. R lets two coefficients share a name, but
  // a fit's JSON cannot.
  std::string Shown(absl::string_view section, const std::string& name);

  const Request& request;
  const int64_t rows;
  Script script;
  Written written;
  std::vector<bool> idle;  // The rows that add nothing to the likelihood; empty for none.

  UniqueNames shown{'.'};
  int64_t shown_bytes = 0;
};

// Rounds `number` for the model's text. It keeps two significant digits, and one more for each
// power of ten by which the number exceeds `unit`.
double Rounded(double number, double unit);
// A column's mean, rounded in units of the spread. It is 0 if within a hundredth of that.
double RoundedMean(const Moments& moments, int64_t column);

// How to write one linear predictor: that of the mean, the dispersion or the zero inflation.
struct Purpose {
  std::string prefix;  // Of its coefficients' names: "zi~".
  // The predictor's likely value and spread, which set its priors and starting values.
  double center = 0;
  double scale = 1;
  bool needs_start = false;  // A predictor of 0 may be outside the domain.
  bool is_integrated = false;
  // The model has something in place of the intercept, for all rows or for each stratum.
  bool hides_intercept = false;
  const Variable* strata = nullptr;
};

struct LinearPredictor {
  std::string text;
  // With priors: the model's name for the sum of the numeric terms at their columns' means. It is
  // empty if there are no such terms.
  std::string at_means;
};

// Declares a predictor's parameters, and lists them for the results. See linear_predictor.cc.
LinearPredictor WritePredictor(const Design& design, const Purpose& purpose, Draft& draft);

// Declares and lists one set of group effects, and returns the terms that they add to the
// predictor. See group_effects.cc.
std::vector<std::string> WriteEffects(const Design::Effects& effects, const Purpose& purpose,
                                      Draft& draft);

}  // namespace gradport::formula
