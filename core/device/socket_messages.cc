#include "core/device/socket_messages.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>

#include "core/base/interrupt.h"
#include "core/base/status.h"

namespace gradport {
namespace {

// `move` is send or recv, and `event` is what lets it go on.
template <typename Move, typename Byte>
absl::Status MoveAll(Move move, int16_t event, int socket, Byte* bytes, size_t size) {
  while (size > 0) {
    GP_RETURN_IF_ERROR(InterruptScope::Check());
    pollfd watched = {socket, event};
    if (poll(&watched, 1, kPatience.count()) <= 0) continue;
    const ssize_t moved = move(socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (moved < 0 && errno == EAGAIN) continue;
    if (moved <= 0) return absl::AbortedError("the other end has closed");
    bytes += moved;
    size -= moved;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SendMessage(int socket, absl::string_view message) {
  const size_t size = message.size();
  GP_RETURN_IF_ERROR(
      MoveAll(send, POLLOUT, socket, reinterpret_cast<const char*>(&size), sizeof(size)));
  return MoveAll(send, POLLOUT, socket, message.data(), size);
}

absl::StatusOr<std::string> ReceiveMessage(int socket) {
  size_t size = 0;
  GP_RETURN_IF_ERROR(MoveAll(recv, POLLIN, socket, reinterpret_cast<char*>(&size), sizeof(size)));
  std::string message(size, '\0');
  GP_RETURN_IF_ERROR(MoveAll(recv, POLLIN, socket, message.data(), size));
  return message;
}

}  // namespace gradport
