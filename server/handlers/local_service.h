#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>

#include "server/access/gate.h"
#include "server/base/activity.h"

namespace gradport {

// Makes the service of local.proto. Its local channels call the same handlers as the gRPC service.
std::unique_ptr<grpc::Service> MakeLocalService(Gate& gate, Activity& activity,
                                                const Limits& limits, bool spin);

}  // namespace gradport
