// A model that is being written, and what is known of it so far.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/formula/design.h"
#include "core/formula/formula.h"
#include "core/formula/script.h"

namespace gradport::formula {

struct Draft {
  // Adds the statement, if the model has priors. `meaning` is what users call the left side.
  void Prior(absl::string_view left, absl::string_view distribution, absl::string_view meaning);
  // A name for a table of results. R lets two coefficients share one, but a fit's JSON cannot.
  std::string Shown(absl::string_view section, const std::string& name);

  const Request& request;
  const int64_t rows;
  Script script;
  Written written;
  std::vector<bool> idle;  // The rows that add nothing to the likelihood; empty for none.

  UniqueNames shown{'.'};
  int64_t shown_bytes = 0;
};

// Few digits of `number`: two, or as many as place it within a hundredth of `unit`.
double Rounded(double number, double unit);
// Likewise, and 0 if that is near enough.
double RoundedMean(const Moments& moments, int64_t column);

// What one linear predictor is for.
struct Purpose {
  std::string prefix;  // Of its coefficients' names: "zi~".
  // Where the predictor is likely to be, and by how much it may differ.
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
  // With priors: the name of what the plain numbers add at their means, if there are any.
  std::string at_means;
};

// linear_predictor.cc. Declares the parameters, and reports them.
LinearPredictor WritePredictor(const Design& design, const Purpose& purpose, Draft& draft);

// group_effects.cc. Likewise, and returns terms of the predictor.
std::vector<std::string> WriteEffects(const Design::Effects& effects, const Purpose& purpose,
                                      Draft& draft);

}  // namespace gradport::formula
