#pragma once

#include <memory>

#include "server/activity.h"
#include "server/gate.h"
#include "server/network_poller.h"

namespace gradport {

// The calls of service.proto. The arguments outlive it.
std::unique_ptr<grpc::Service> MakeService(Gate& gate, NetworkPoller& poller, Activity& activity);

}  // namespace gradport
