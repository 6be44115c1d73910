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

// Decides who may call the server, and which tenant each caller is. Thread-safe.
class Access {
 public:
  // The tenant of every caller, on a server that has no authentication.
  static constexpr const char* kDefaultTenant = "default";

  explicit Access(AccessOptions options);

  // Refuses options that contradict each other, or that would open `address` to all by accident.
  absl::Status CheckFor(const std::string& address) const;
  // Reads the token file and the TLS files, at the start and on each reload. If a file has a fault,
  // its earlier contents stay in use.
  absl::Status Load();
  // Rises with each Load. An open stream must then call TenantOf again, as its token may have been
  // revoked.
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
