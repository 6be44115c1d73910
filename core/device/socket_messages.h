// Sends and receives length-prefixed messages on a stream socket, between a builder and its parent.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gradport {

// Both block, unless an InterruptScope cancels the work. ABORTED means that the other end has
// closed.
absl::Status SendMessage(int socket, absl::string_view message);
absl::StatusOr<std::string> ReceiveMessage(int socket);

}  // namespace gradport
