#include "client/cpp/route.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return "";
  const std::ifstream file(path);
  if (!file) return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", path));
  std::string text = (std::ostringstream() << file.rdbuf()).str();
  // gRPC would take an empty one for a wish to trust the system's.
  if (absl::StrContains(text, "-----BEGIN")) return text;
  return absl::InvalidArgumentError(absl::StrCat(path, " is not a PEM file"));
}

}  // namespace

std::string OrVariable(const std::string& given, const char* name) {
  const char* variable = std::getenv(name);
  return given.empty() && variable != nullptr ? variable : given;
}

absl::StatusOr<Route> RouteTo(const std::string& address, const Credentials& credentials) {
  constexpr std::string_view kTls = "tls://";
  Route route = {.address = address, .token = OrVariable(credentials.token, "GRADPORT_TOKEN")};
  absl::StripAsciiWhitespace(&route.token);
  if (!std::ranges::all_of(route.token, absl::ascii_isgraph)) {  // gRPC would abort.
    return absl::InvalidArgumentError("a token has only visible ASCII characters");
  }
  if (!address.starts_with(kTls)) {
    if ((credentials.ca + credentials.cert + credentials.key).empty()) return route;
    return absl::InvalidArgumentError("certificates need an address that starts with tls://");
  }

  grpc::SslCredentialsOptions tls;
  GP_ASSIGN_OR_RETURN(tls.pem_root_certs,
                      ReadPem(OrVariable(credentials.ca, "GRADPORT_SERVER_CA")));
  GP_ASSIGN_OR_RETURN(tls.pem_cert_chain,
                      ReadPem(OrVariable(credentials.cert, "GRADPORT_CLIENT_CERT")));
  GP_ASSIGN_OR_RETURN(tls.pem_private_key,
                      ReadPem(OrVariable(credentials.key, "GRADPORT_CLIENT_KEY")));
  if (tls.pem_cert_chain.empty() != tls.pem_private_key.empty()) {
    return absl::InvalidArgumentError("a client's certificate and its key go together");
  }
  route.target = address.substr(kTls.size());
  route.security = grpc::SslCredentials(tls);
  return route;
}

}  // namespace gradport::client
