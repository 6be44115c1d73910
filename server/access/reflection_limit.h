#pragma once

#include <grpcpp/server_builder.h>

namespace gradport {

// Limits the open streams of gRPC's reflection service on the builder's server. Each such stream
// holds a thread and needs no token, so without a limit anyone could use up the threads.
void LimitReflection(grpc::ServerBuilder& builder);

}  // namespace gradport
