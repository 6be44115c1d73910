#pragma once

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <mutex>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "server/access/options.h"

namespace gradport {

// The contents of the TLS files, in PEM format.
struct Certificates {
  std::string chain;
  std::string key;
  std::string client_roots;  // Only for mutual TLS.
};

// TLS credentials whose certificates can be replaced while the server runs. gRPC offers this only
// in its C API. Its C++ file watcher does not suit: it cannot be told to reload at once, and it
// drops good certificates when a file is missing or half written. This object must outlive the
// server. Thread-safe.
class TlsCredentials final : public grpc::ServerCredentials {
 public:
  explicit TlsCredentials(AccessOptions options);

  // Reads the files, which then apply to new connections. After an error the earlier certificates
  // stay in use. Each new connection also reloads the files, if one has changed.
  absl::Status Load();

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) final {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) final;
  // gRPC calls it when it binds the port, and before each handshake.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* self, grpc_ssl_server_certificate_config** config);

  absl::Status LoadLocked();

  const AccessOptions options_;
  const bool mutual_;
  std::mutex mutex_;
  std::string stamp_;  // The files' inodes, sizes and times when they were last read.
  // Certificates that have been read, but that gRPC has not yet fetched.
  std::optional<Certificates> unfetched_;
};

}  // namespace gradport
