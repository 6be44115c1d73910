#pragma once

#include <grpcpp/server_builder.h>

namespace gradport {

// Each stream of gRPC's reflection service holds a thread, and needs no token. This refuses those
// beyond a few on the builder's port.
void LimitReflection(grpc::ServerBuilder& builder);

}  // namespace gradport
