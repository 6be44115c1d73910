#include "server/base/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace gradport {
namespace {

constexpr absl::string_view kUnix = "unix:";

bool IsLoopback(const sockaddr* address) {
  if (address->sa_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  }
  const in_addr_t number = ntohl(reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr);
  return number >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

}  // namespace

absl::StatusOr<bool> IsLocal(const std::string& address) {
  if (absl::StartsWith(address, kUnix)) return true;
  const size_t colon = address.rfind(':');
  int port = -1;
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port) ||
      !std::in_range<uint16_t>(port)) {
    return Invalid("cannot listen on ", address, ": it is not HOST:PORT or unix:PATH");
  }
  const std::string host(absl::StripSuffix(absl::StripPrefix(address.substr(0, colon), "["), "]"));
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, nullptr, &found)) {
    return Invalid("cannot listen on ", address, ": ", gai_strerror(error));
  }
  const absl::Cleanup free = [&] { freeaddrinfo(found); };
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    if (!IsLoopback(each->ai_addr)) return false;
  }
  return true;
}

bool IsSocketInUse(const std::string& address) {
  if (!absl::StartsWith(address, kUnix)) return false;
  sockaddr_un name = {.sun_family = AF_UNIX};
  address.copy(name.sun_path, sizeof(name.sun_path) - 1, kUnix.size());
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const absl::Cleanup hang_up = [&] { close(probe); };
  return connect(probe, reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0;
}

std::string WithPort(const std::string& address, int port) {
  if (!absl::EndsWith(address, ":0") || absl::StartsWith(address, kUnix)) return address;
  return absl::StrCat(address.substr(0, address.size() - 1), port);
}

}  // namespace gradport
