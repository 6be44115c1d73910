#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <cstdint>
#include <mutex>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "server/access/access.h"
#include "server/access/metrics.h"
#include "server/tenants/tenant.h"

namespace gradport {

// Every call passes through the gate. It finds the caller's tenant, applies the tenant's limits,
// interrupts the work if the client disconnects, and records the outcome in the log and the
// metrics. Thread-safe.
class Gate {
 public:
  using Handler = absl::FunctionRef<absl::Status(Tenant&)>;

  // Which of the tenant's limits a call counts against.
  enum class Load : uint8_t {
    kNone,    // Neither. The call is quick and may relieve an overload, as Release does.
    kStream,  // Only --max-streams, as for a stream that waits for its next request.
    kQueue,   // Both --max-streams and --max-queue.
  };

  // `metrics` may be null.
  Gate(const Access& access, Tenants& tenants, Metrics* metrics)
      : access_(access), tenants_(tenants), metrics_(metrics) {}

  // Admits a call, and runs `handler` once.
  grpc::Status Answer(grpc::ServerContext& context, const char* method, Load load, Handler handler);
  // Admits a stream, and runs `handler` for each request. It ends when `read` returns false or
  // `handler` fails.
  grpc::Status Converse(grpc::ServerContext& context, const char* method,
                        absl::FunctionRef<bool()> read, Handler handler);
  // Ends every call of Converse, each as soon as it has answered its current request.
  void EndConversations();

 private:
  class Call;

  const Access& access_;
  Tenants& tenants_;
  Metrics* const metrics_;

  std::atomic<bool> ending_ = false;
  std::mutex mutex_;
  absl::flat_hash_set<Call*> conversations_;
};

}  // namespace gradport
