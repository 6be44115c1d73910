#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>

#include "server/access/gate.h"
#include "server/base/activity.h"

namespace gradport {

// The calls of service.proto. The arguments outlive it.
std::unique_ptr<grpc::Service> MakeService(Gate& gate, Activity& activity);

}  // namespace gradport
