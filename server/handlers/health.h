#pragma once

#include <atomic>
#include <string>

#include "absl/status/status.h"
#include "absl/synchronization/notification.h"
#include "grpc/health/v1/health.grpc.pb.h"

namespace gradport {

// The standard gRPC health service. We implement it ourselves because reflection cannot describe
// the one that is built into gRPC.
class HealthService final : public grpc::health::v1::Health::Service {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  explicit HealthService(const absl::Notification& stopping) : stopping_(stopping) {}

  grpc::Status Check(grpc::ServerContext* context, const Request* request,
                     Response* response) final;
  grpc::Status Watch(grpc::ServerContext* context, const Request* request,
                     grpc::ServerWriter<Response>* writer) final;

 private:
  Response Answer(const Request& request) const;

  const absl::Notification& stopping_;
  std::atomic<int> watchers_ = 0;
};

// For --check-health: asks the server whose --health-listen is `address` whether it is serving.
absl::Status CheckHealth(const std::string& address);

}  // namespace gradport
