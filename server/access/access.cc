#include "server/access/access.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "server/access/secret_file.h"
#include "server/base/address.h"
#include "server/base/log.h"

namespace gradport {
namespace {

absl::StatusOr<absl::string_view> BearerToken(const grpc::ServerContext& context) {
  constexpr absl::string_view kScheme = "Bearer ";
  const auto header = context.client_metadata().find("authorization");
  if (header != context.client_metadata().end()) {
    const absl::string_view value(header->second.data(), header->second.size());
    if (absl::StartsWithIgnoreCase(value, kScheme)) {
      return absl::StripAsciiWhitespace(value.substr(kScheme.size()));
    }
  }
  return absl::UnauthenticatedError(
      "this server needs a token: set GRADPORT_TOKEN, or send 'authorization: Bearer TOKEN'");
}

absl::StatusOr<std::string> CommonName(const grpc::ServerContext& context) {
  const auto names = context.auth_context()->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME);
  if (names.empty() || names[0].empty()) {
    return absl::UnauthenticatedError("your certificate has no common name to be the tenant's");
  }
  return std::string(names[0].data(), names[0].size());
}

}  // namespace

Access::Access(AccessOptions options)
    : options_(std::move(options)), tls_(std::make_shared<TlsCredentials>(options_)) {}

absl::Status Access::CheckFor(const std::string& address) const {
  const bool tls = !options_.tls_cert.empty();
  const bool mutual = !options_.tls_client_ca.empty();
  if (tls == options_.tls_key.empty()) return Invalid("--tls-cert and --tls-key go together");
  if (mutual && !tls) return Invalid("--tls-client-ca needs --tls-cert and --tls-key");
  GP_ASSIGN_OR_RETURN(const bool local, IsLocal(address));
  if (local || mutual) return absl::OkStatus();
  if (options_.token_file.empty() && !options_.allow_unauthenticated) {
    return Invalid("anyone who can reach ", address,
                   " could use this server and see its data: give --token-file or "
                   "--tls-client-ca, or else --allow-unauthenticated");
  }
  if (!tls) Log(Level::kWarn, "calls travel unencrypted", {{"cure", "--tls-cert and --tls-key"}});
  return absl::OkStatus();
}

absl::Status Access::Load() {
  absl::Status status = LoadTokens();
  if (!options_.tls_cert.empty()) status.Update(tls_->Load());
  ++version_;
  return status;
}

absl::Status Access::LoadTokens() {
  if (options_.token_file.empty()) return absl::OkStatus();
  GP_ASSIGN_OR_RETURN(const std::string text, ReadSecret(options_.token_file, "--token-file"));
  absl::StatusOr<Tokens> tokens = Tokens::Parse(text);
  if (!tokens.ok()) return At(tokens.status(), options_.token_file);
  if (tokens->empty()) Log(Level::kWarn, "the token file is empty, so every call is refused");
  const std::lock_guard lock(mutex_);
  tokens_ = *std::move(tokens);
  return absl::OkStatus();
}

std::shared_ptr<grpc::ServerCredentials> Access::credentials() const {
  return options_.tls_cert.empty() ? grpc::InsecureServerCredentials() : tls_;
}

absl::StatusOr<std::string> Access::TenantOf(const grpc::ServerContext& context) const {
  if (options_.token_file.empty()) {
    return options_.tls_client_ca.empty() ? kDefaultTenant : CommonName(context);
  }
  GP_ASSIGN_OR_RETURN(const absl::string_view token, BearerToken(context));
  const std::lock_guard lock(mutex_);
  if (std::optional<std::string> tenant = tokens_.TenantOf(token)) return *std::move(tenant);
  return absl::UnauthenticatedError("this server does not know that token");
}

}  // namespace gradport
