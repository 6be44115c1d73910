#pragma once

#include <grpcpp/support/status.h>

#include "absl/status/status.h"

namespace gradport {

// Converts a status. A message that is too long for gRPC's headers loses its middle.
grpc::Status ToGrpc(const absl::Status& status);

}  // namespace gradport
