#pragma once

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <mutex>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "server/access/options.h"

namespace gradport {

// In PEM.
struct Certificates {
  std::string chain;
  std::string key;
  std::string client_roots;  // Only for mutual TLS.
};

// TLS with certificates that can be replaced while the server runs, which gRPC offers only in C.
// Its own watcher of files cannot be told to read now, and gives up good certificates for files
// that are missing or half written. It outlives the server. Thread-safe.
class TlsCredentials final : public grpc::ServerCredentials {
 public:
  explicit TlsCredentials(AccessOptions options);

  // Reads the files, for the connections that follow. After an error the earlier certificates stay.
  // A new connection does this too, if a file has changed.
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
  std::string stamp_;  // Of the files, when they were last read.
  std::optional<Certificates> unfetched_;
};

}  // namespace gradport
