// The left side of a formula, with the rows' weights and strata.
#pragma once

#include <vector>

#include "core/formula/specification.h"
#include "core/formula/variables.h"

namespace gradport::formula {

struct Response {
  const Variable* y = nullptr;
  // These may be null.
  const Variable* second = nullptr;  // The failures, or whether there was an event.
  const Variable* weights = nullptr;
  const Variable* strata = nullptr;
};

Response ResponseOf(const Specification& specification, Variables& variables);

struct ResponseSummary {
  double mean = 0;
  double spread = 1;
  std::vector<bool> idle;  // The rows of zero weight or no trials; empty if there are none.
};

// The response's weighted mean and standard deviation. Refuses values that the family does not
// allow. Call Variables::Load first.
ResponseSummary SummaryOf(const Response& response, const Specification& specification,
                          int64_t rows);

}  // namespace gradport::formula
