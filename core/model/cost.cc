#include "core/model/cost.h"

#include "core/base/status.h"
#include "core/graph/operations.h"

namespace gradport {

absl::Status CheckCost(absl::Span<const Value> results, const ModelLimits& limits) {
  for (Value result : results) {
    GP_RETURN_IF_ERROR(limits.elements.Check(result.elements(), "elements in a result"));
  }
  return limits.operations.Check(OperationsIn(results), "arithmetic operations in one call");
}

}  // namespace gradport
