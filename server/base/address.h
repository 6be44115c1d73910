// Addresses to listen on: HOST:PORT, or unix:PATH.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace gradport {

// Whether only this machine can reach the address: it is a Unix socket or a loopback address.
absl::StatusOr<bool> IsLocal(const std::string& address);

// Whether another server already answers at unix:PATH. gRPC would silently replace its socket.
bool IsSocketInUse(const std::string& address);

// Returns `address` with `port` in place of a port of 0. Any other address is returned as it is.
std::string WithPort(const std::string& address, int port);

}  // namespace gradport
