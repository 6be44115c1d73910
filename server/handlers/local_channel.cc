#include "server/handlers/local_channel.h"

#include <fcntl.h>
#include <sodium.h>

#include <system_error>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "server/base/hash.h"

namespace gradport {
namespace {

// Only the pages that a client uses take memory.
constexpr int64_t kLocalBytes = 32 << 20;
constexpr std::chrono::seconds kTimeToConnect(10);

// The client then falls back on gRPC.
absl::Status NoLocalChannel(absl::string_view step) {
  return absl::UnimplementedError(absl::StrCat(
      "no local channel, since ", step, " failed: ", std::generic_category().message(errno)));
}

// It has no name, so it goes with its last user. Sealed, it cannot shrink under the server.
absl::StatusOr<Descriptor> MakeLocalChannelMemory() {
  Descriptor file(memfd_create("gradport-local", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (ftruncate(file.get(), kLocalBytes) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
    return NoLocalChannel("making its memory");
  return file;
}

bool SendDescriptor(int socket, const Descriptor& file) {
  DescriptorMessage message;
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  *control = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int number = file.get();
  std::memcpy(CMSG_DATA(control), &number, sizeof(number));
  return sendmsg(socket, &message.header, MSG_NOSIGNAL) == 1;
}

// Anyone on the machine can see the socket's name, and only the caller has the secret.
absl::StatusOr<Descriptor> AcceptCaller(const Descriptor& listener, const std::string& secret,
                                        const grpc::ServerContext& context) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + kTimeToConnect;
  while (!context.IsCancelled()) {
    if (Clock::now() > deadline) return absl::UnimplementedError("nobody took the local channel");
    pollfd watched = {listener.get(), POLLIN};
    if (poll(&watched, 1, static_cast<int>(kPatience.count())) <= 0) continue;
    Descriptor peer(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (peer.get() < 0) return NoLocalChannel("accepting the client");
    const timeval patience = {.tv_sec = 2};
    setsockopt(peer.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    std::string given(secret.size(), '\0');
    if (recv(peer.get(), given.data(), given.size(), MSG_WAITALL) == std::ssize(given) &&
        sodium_memcmp(given.data(), secret.data(), secret.size()) == 0)
      return peer;
  }
  return absl::CancelledError("the client has gone");
}

}  // namespace

ServerChannel::ServerChannel(LocalChannelSocket socket, const Descriptor& memory)
    : socket_(std::move(socket)), memory_(memory, kLocalBytes) {}

absl::StatusOr<std::unique_ptr<ServerChannel>> ServerChannel::Offer(
    const grpc::ServerContext& context, bool spin,
    absl::FunctionRef<bool(const v1::LocalEvent&)> write) {
  v1::LocalEvent event;
  v1::LocalEvent::Offer& offer = *event.mutable_offer();
  offer.set_socket(RandomHandle());
  offer.set_secret(RandomHandle());
  offer.set_memory_bytes(kLocalBytes);
  offer.set_spin(spin);

  GP_ASSIGN_OR_RETURN(const Descriptor memory, MakeLocalChannelMemory());
  const Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const LocalChannelAddress address(offer.socket());
  if (bind(listener.get(), address.get(), address.size) != 0 || listen(listener.get(), 8) != 0)
    return NoLocalChannel("opening its socket");
  if (!write(event)) return absl::CancelledError("the client has gone");
  GP_ASSIGN_OR_RETURN(Descriptor peer, AcceptCaller(listener, offer.secret(), context));

  LocalChannelSocket socket(std::move(peer), [&context] { return !context.IsCancelled(); });
  socket.AllowSpinning(spin);
  std::unique_ptr<ServerChannel> local(new ServerChannel(std::move(socket), memory));
  if (local->memory_.size() == 0) return NoLocalChannel("mapping its memory");
  if (!SendDescriptor(local->socket_.get(), memory)) return NoLocalChannel("sharing its memory");
  return local;
}

bool ServerChannel::Read(google::protobuf::MessageLite& message, const Limit& bytes) {
  const std::optional<LocalChannelSocket::Sizes> sizes = socket_.ReceiveSizes();
  if (!sizes) return false;
  if (sizes->message < 0 || sizes->reach < 0 || sizes->reach > memory_.size()) {
    fault_ = Invalid("a frame has a negative size, or reaches beyond the local channel's memory");
    return false;
  }
  fault_ = bytes.Check(sizes->message, "bytes in the request");
  if (!fault_.ok()) return false;
  const std::optional<absl::string_view> text = socket_.ReceiveBytes(sizes->message);
  if (!text) return false;
  memory_.Reset(sizes->reach);
  if (!message.ParseFromArray(text->data(), static_cast<int>(text->size())))
    fault_ = Invalid("a frame does not hold a ", message.GetTypeName());
  return fault_.ok();
}

}  // namespace gradport
