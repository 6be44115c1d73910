// Addresses to listen on: HOST:PORT, or unix:PATH.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace gradport {

// Whether only this machine can reach it.
absl::StatusOr<bool> IsLocal(const std::string& address);

// Whether a server answers at unix:PATH. gRPC would take the socket from it without a word.
bool IsSocketInUse(const std::string& address);

// With the port that was picked in place of port 0.
std::string WithPort(const std::string& address, int port);

}  // namespace gradport
