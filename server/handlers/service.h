#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>

#include "server/access/gate.h"
#include "server/base/activity.h"

namespace gradport {

// Makes the Gradport service of service.proto. `gate` and `activity` must outlive it.
std::unique_ptr<grpc::Service> MakeService(Gate& gate, Activity& activity);

}  // namespace gradport
