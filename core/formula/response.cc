#include "core/formula/response.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "core/base/text.h"

namespace gradport::formula {
namespace {

double ValueAt(const Variable& variable, int64_t row) {
  return variable.has_levels() ? variable.codes[row] : variable.numbers.DoubleAt(row);
}

void RequireAll(const Variable& variable, int64_t rows, absl::string_view requirement,
                absl::FunctionRef<bool(double)> allows) {
  for (int64_t row = 0; row < rows; ++row) {
    if (allows(ValueAt(variable, row))) continue;
    RefuseIn(*variable.expr, requirement, ", but row ", row + 1, " of those in use has ",
             AllDigits(ValueAt(variable, row)));
  }
}

void CheckValues(const Response& response, const Specification& specification, int64_t rows) {
  const Family& family = *specification.family;
  if (response.weights != nullptr)
    RequireAll(*response.weights, rows, "weights must be at least 0",
               [](double w) { return w >= 0; });
  if (specification.is_cox()) {
    RequireAll(*response.second, rows,
               "an event must be 0 or 1, or a comparison such as status == 2",
               [](double event) { return event == 0 || event == 1; });
  } else if (response.second != nullptr) {
    for (const Variable* counts : {response.y, response.second})
      RequireAll(*counts, rows, "cbind takes whole numbers from 0", FindFamily("poisson").allows);
  } else if (family.allows != nullptr) {
    RequireAll(
        *response.y, rows, absl::StrCat("the family ", family.name, " takes ", family.support),
        [&](double y) { return family.allows(y) || (y == 0 && specification.zero_inflation); });
  }
}

}  // namespace

Response ResponseOf(const Specification& specification, Variables& variables) {
  using enum Family::Response;
  const std::vector<ExprPtr>& given = specification.response;
  const Family::Response kind = specification.family->response;
  Response response;
  response.y = kind == kCategories                       ? &variables.Factor(given)
               : kind == kSuccesses && given.size() == 1 ? &variables.Of(given[0])
                                                         : &variables.Numbers(given[0]);
  const std::vector<std::string>& labels = response.y->labels;
  if (response.y->kind != Translation::Kind::kFactor) {
    RequireQuantity(*response.y, *given[0]);
  } else if (labels.size() < 2 || (kind == kSuccesses && labels.size() > 2)) {
    RefuseIn(*given[0], "the family ", specification.family->name, " needs two labels",
             kind == kSuccesses ? "" : " or more", ", but the rows in use have ",
             Brief(absl::StrJoin(labels, ", "), 300));
  }
  if (given.size() == 2) response.second = &variables.Numbers(given[1]);
  if (specification.weights) response.weights = &variables.Numbers(specification.weights);
  if (!specification.mean.strata.empty())
    response.strata = &variables.Factor(specification.mean.strata);
  return response;
}

ResponseSummary SummaryOf(const Response& response, const Specification& specification,
                          int64_t rows) {
  CheckValues(response, specification, rows);
  const bool has_trials = response.second != nullptr && !specification.is_cox();
  ResponseSummary summary;
  double total = 0, squares = 0;
  for (int64_t row = 0; row < rows; ++row) {
    double y = ValueAt(*response.y, row);
    double weight = response.weights != nullptr ? ValueAt(*response.weights, row) : 1;
    if (has_trials) {
      const double trials = y + ValueAt(*response.second, row);
      weight *= trials;
      y /= trials;
    }
    if (weight == 0) {
      summary.idle.resize(rows);
      summary.idle[row] = true;
      continue;
    }
    const double gap = y - summary.mean;
    summary.mean += gap * (weight / (total += weight));
    squares += weight * gap * (y - summary.mean);
  }
  if (total == 0) Refuse("no row has ", response.weights != nullptr ? "any weight" : "any trials");
  if (std::isnormal(squares / total)) summary.spread = std::sqrt(squares / total);
  return summary;
}

}  // namespace gradport::formula
