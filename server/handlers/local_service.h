#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>

#include "server/access/gate.h"
#include "server/base/activity.h"

namespace gradport {

// The service of local.proto. Its lanes lead to the same handlers as gRPC's calls.
std::unique_ptr<grpc::Service> MakeLocalService(Gate& gate, Activity& activity,
                                                const Limits& limits, bool spin);

}  // namespace gradport
