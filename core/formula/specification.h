// A request for a formula's model, parsed and checked as far as is possible without the data.
#pragma once

#include <optional>
#include <vector>

#include "core/formula/families.h"
#include "core/formula/formula.h"
#include "core/formula/terms.h"

namespace gradport::formula {

struct Specification {
  Specification(const Request& request, const ModelLimits& limits);

  Columns ColumnsInUse() const;
  bool is_cox() const { return family->response == Family::Response::kTimes; }
  // True where a baseline hazard or thresholds take the intercept's place.
  bool hides_intercept() const {
    return is_cox() || family->response == Family::Response::kCategories;
  }

  const Family* family = nullptr;
  const Link* link = nullptr;
  std::vector<ExprPtr> response;  // The two arguments of cbind or Surv, or else one.
  ExprPtr weights;                // May be null.
  Predictor mean;
  std::optional<Predictor> zero_inflation;
  std::optional<Predictor> dispersion;
};

}  // namespace gradport::formula
