// The gRPC server.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/device/device.h"
#include "server/access/options.h"
#include "server/tenants/limits.h"
#include "server/tenants/tenant_ranks.h"

namespace gradport {

struct ServerOptions {
  // HOST:PORT, where port 0 picks a free one, or unix:PATH.
  std::string listen = "127.0.0.1:50051";
  // If one of these three is empty, the server does without that feature.
  std::string health_listen;
  std::string metrics_listen;
  std::string state_dir;
  // `state_dir` is a temporary folder. If it cannot be opened, the server runs without jobs.
  bool temporary_jobs = false;

  bool local_channels = true;  // See local.proto.
  AccessOptions access;
  Limits limits;
  double client_timeout_seconds = 120;
  MakeRanks ranks;  // Only in gradport-server-mpi.
};

class Server {
 public:
  // Starts to serve, on threads of its own. `device` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Device& device,
                                                       const ServerOptions& options);
  ~Server();

  // The address that clients connect to, with the actual port in place of port 0.
  const std::string& address() const;

  // Reads the tokens and certificates again.
  absl::Status Reload();

  // Refuses new calls, cancels those that outlast `grace`, and waits for their handlers.
  void Stop(std::chrono::milliseconds grace);

 private:
  struct State;
  explicit Server(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace gradport
