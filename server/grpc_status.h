#pragma once

#include <grpcpp/support/status.h>

#include "absl/status/status.h"

namespace gradport {

// Logs an internal error too.
grpc::Status ToGrpc(const absl::Status& status);

}  // namespace gradport
