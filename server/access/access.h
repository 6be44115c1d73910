#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "server/access/options.h"
#include "server/access/tls.h"
#include "server/access/tokens.h"

namespace gradport {

// Who may call, and as which tenant. Thread-safe.
class Access {
 public:
  // Everyone's, on a server that authenticates nobody.
  static constexpr const char* kDefaultTenant = "default";

  explicit Access(AccessOptions options);

  // Refuses options that contradict each other, or that would open `address` to all by accident.
  absl::Status CheckFor(const std::string& address) const;
  // Reads the files, at first and again later. One that has a fault keeps its earlier contents.
  absl::Status Load();
  // Rises with each Load, after which a caller may be someone else, or nobody.
  int version() const { return version_; }

  std::shared_ptr<grpc::ServerCredentials> credentials() const;
  absl::StatusOr<std::string> TenantOf(const grpc::ServerContext& context) const;

 private:
  absl::Status LoadTokens();

  const AccessOptions options_;
  const std::shared_ptr<TlsCredentials> tls_;
  std::atomic<int> version_ = 0;
  mutable std::mutex mutex_;
  Tokens tokens_;
};

}  // namespace gradport
