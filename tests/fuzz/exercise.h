#pragma once

#include "absl/status/statusor.h"
#include "core/language/flat_graph.h"

namespace gradport {

// Takes a model as far as it goes without a device: it is built over arrays whose types follow from
// their names, then differentiated, planned and written as OpenCL. Aborts on any error that does
// not blame the model.
void Exercise(const absl::StatusOr<FlatGraph>& source);

}  // namespace gradport
