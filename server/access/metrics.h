#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/tenants/tenant.h"

namespace gradport {

// Serves /metrics to Prometheus. docs/operations.md lists the metrics. Thread-safe.
class Metrics {
 public:
  using Recorder = std::function<void(absl::StatusCode code, double seconds)>;

  // `listen` is HOST:PORT. `device` and `tenants` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Metrics>> Serve(const std::string& listen,
                                                        const Device& device,
                                                        const Tenants& tenants);
  ~Metrics();

  const std::string& address() const;
  // Returns a function that records one request. A stream keeps it, so its requests need no lookup.
  Recorder RecorderFor(const std::string& tenant, const std::string& method);

 private:
  struct State;
  explicit Metrics(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace gradport
