// Whole messages over a stream socket.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gradport {

// Both wait, unless an InterruptScope calls the work off. ABORTED means the other end has closed.
absl::Status SendMessage(int socket, absl::string_view message);
absl::StatusOr<std::string> ReceiveMessage(int socket);

}  // namespace gradport
