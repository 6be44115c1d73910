#include "server/access/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <sys/stat.h>

#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "server/access/secret_file.h"
#include "server/base/log.h"

namespace gradport {
namespace {

template <typename T>
std::shared_ptr<T> ReadPem(const std::string& text, T* (*read)(BIO*, T**, pem_password_cb*, void*),
                           void (*free)(T*)) {
  const std::shared_ptr<BIO> input(BIO_new_mem_buf(text.data(), std::ssize(text)), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return -1; };  // Or it would prompt.
  return {read(input.get(), nullptr, no_password, nullptr), free};
}

// gRPC would notice these faults only at the next handshake, and tell only its log.
absl::Status Check(const Certificates& given, bool mutual) {
  const absl::Cleanup forget = ERR_clear_error;
  const auto certificate = ReadPem(given.chain, PEM_read_bio_X509, X509_free);
  if (!certificate) return Invalid("--tls-cert holds no certificate in PEM");
  const auto key = ReadPem(given.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!key) return Invalid("--tls-key holds no unencrypted private key in PEM");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return Invalid("--tls-key is not the key of the first certificate in --tls-cert");
  }
  if (mutual && !ReadPem(given.client_roots, PEM_read_bio_X509, X509_free)) {
    return Invalid("--tls-client-ca holds no certificate in PEM");
  }
  return absl::OkStatus();
}

// Changes when a file is written or replaced. With a pipe, which is read only once, it never does.
std::string StampOf(const AccessOptions& options) {
  std::string stamp;
  for (const std::string& path : {options.tls_cert, options.tls_key, options.tls_client_ca}) {
    struct stat file = {};
    if (stat(path.c_str(), &file) != 0) continue;
    if (!S_ISREG(file.st_mode)) return "";
    absl::StrAppend(&stamp, file.st_ino, " ", file.st_size, " ", file.st_ctim.tv_sec, " ",
                    file.st_ctim.tv_nsec, " ");
  }
  return stamp;
}

}  // namespace

TlsCredentials::TlsCredentials(AccessOptions options)
    :
#if GRADPORT_GRPC_MINOR >= 64
      ServerCredentials(nullptr),
#endif
      options_(std::move(options)),
      mutual_(!options_.tls_client_ca.empty()) {
}

absl::Status TlsCredentials::Load() {
  const std::lock_guard lock(mutex_);
  return LoadLocked();
}

absl::Status TlsCredentials::LoadLocked() {
  stamp_ = StampOf(options_);
  Certificates read;
  GP_ASSIGN_OR_RETURN(read.chain, ReadSecret(options_.tls_cert, "--tls-cert"));
  GP_ASSIGN_OR_RETURN(read.key, ReadSecret(options_.tls_key, "--tls-key"));
  if (mutual_) {
    GP_ASSIGN_OR_RETURN(read.client_roots, ReadSecret(options_.tls_client_ca, "--tls-client-ca"));
  }
  GP_RETURN_IF_ERROR(Check(read, mutual_));
  unfetched_ = std::move(read);
  return absl::OkStatus();
}

int TlsCredentials::AddPortToServer(const std::string& address, grpc_server* server) {
  grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
      grpc_ssl_server_credentials_create_options_using_config_fetcher(
          mutual_ ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                  : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
          Fetch, this));
  const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
  grpc_server_credentials_release(credentials);
  return port;
}

grpc_ssl_certificate_config_reload_status TlsCredentials::Fetch(
    void* self, grpc_ssl_server_certificate_config** config) {
  auto& tls = *static_cast<TlsCredentials*>(self);
  const std::lock_guard lock(tls.mutex_);
  if (StampOf(tls.options_) != tls.stamp_) {
    if (const absl::Status status = tls.LoadLocked(); status.ok()) {
      Log(Level::kInfo, "took up new certificates");
    } else {
      Log(Level::kError, "kept the old certificates", {{"message", status.message()}});
    }
  }
  const std::optional<Certificates> next = std::exchange(tls.unfetched_, std::nullopt);
  if (!next) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
  const grpc_ssl_pem_key_cert_pair pair = {next->key.c_str(), next->chain.c_str()};
  // Against its own documentation, gRPC 1.51 aborts without roots, even if it asks no client.
  const std::string& roots = tls.mutual_ ? next->client_roots : next->chain;
  *config = grpc_ssl_server_certificate_config_create(roots.c_str(), &pair, 1);
  return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
}

}  // namespace gradport
