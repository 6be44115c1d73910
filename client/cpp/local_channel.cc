#include "client/cpp/local_channel.h"

namespace gradport::client {
namespace {

Descriptor ReceiveDescriptor(int socket) {
  DescriptorMessage message;
  if (recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) != 1) return Descriptor();
  const cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  if (control == nullptr || control->cmsg_type != SCM_RIGHTS) return Descriptor();
  int number = -1;
  std::memcpy(&number, CMSG_DATA(control), sizeof(number));
  return Descriptor(number);
}

void CopyOutArrays(v1::EvaluateResponse& reply, SharedMemory& memory) {
  const auto copy = [&](v1::Array& array) {
    if (!array.has_shared()) return;
    const auto part = memory.Take(array.shared().start(), array.shared().size());
    if (part) array.set_data(part->data(), part->size());
  };
  if (reply.has_value()) copy(*reply.mutable_value());
  if (reply.has_value_tangent()) copy(*reply.mutable_value_tangent());
  if (reply.has_flat_gradient()) copy(*reply.mutable_flat_gradient());
  if (reply.has_flat_hvp()) copy(*reply.mutable_flat_hvp());
  for (ArrayMap* named : {reply.mutable_outputs(), reply.mutable_output_tangents(),
                          reply.mutable_gradient(), reply.mutable_hvp()}) {
    for (auto& [name, array] : *named) copy(array);
  }
  for (auto* blocks : {reply.mutable_hessian(), reply.mutable_dense_jacobian()}) {
    for (auto& block : *blocks) copy(*block.mutable_array());
  }
}

}  // namespace

LocalChannel::LocalChannel(Connection& connection, v1::OpenRequest::Purpose purpose)
    : context_(connection) {
  v1::OpenRequest request;
  request.set_purpose(purpose);
  call_ = v1::Local::Stub(connection.channel()).AsyncOpen(&context_, request, &queue_, this);
}

LocalChannel::~LocalChannel() {
  context_.TryCancel();
  queue_.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue_.Next(&tag, &ok);) {
  }
}

std::unique_ptr<LocalChannel> LocalChannel::Open(Connection& connection,
                                                 v1::OpenRequest::Purpose purpose) {
  if (!connection.may_be_local) return nullptr;
  std::unique_ptr<LocalChannel> local(new LocalChannel(connection, purpose));
  bool offered = local->Await() == true;
  if (offered) {
    local->call_->Read(&local->event_, local.get());
    offered = local->Await() == true;
  }
  if (offered && local->Join(v1::LocalEvent::Offer(local->event_.offer()))) return local;
  if (offered || local->Finish().error_code() == grpc::UNIMPLEMENTED)
    connection.may_be_local = false;
  return nullptr;
}

bool LocalChannel::Join(const v1::LocalEvent::Offer& offer) {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const LocalChannelAddress address(offer.socket());
  if (connect(socket.get(), address.get(), address.size) != 0) return false;
  call_->Read(&event_, this);
  reading_ = true;
  socket_.emplace(std::move(socket), [this] {
    if (reading_ && Await(gpr_inf_past(GPR_CLOCK_MONOTONIC)).has_value()) reading_ = false;
    return reading_;
  });
  socket_->AllowSpinning(offer.spin());
  if (!socket_->SendBytes(offer.secret()) || !socket_->Await(POLLIN)) return false;
  return memory_.emplace(ReceiveDescriptor(socket_->get()), offer.memory_bytes()).size() > 0;
}

SharedMemory& LocalChannel::Clear() {
  memory_->Reset();
  return *memory_;
}

bool LocalChannel::Exchange(const v1::EvaluateRequest& request, v1::EvaluateResponse& response) {
  if (!socket_->Send(request, memory_->reach())) return false;
  const std::optional<LocalChannelSocket::Sizes> sizes = socket_->ReceiveSizes();
  if (!sizes) return false;
  const std::optional<absl::string_view> text = socket_->ReceiveBytes(sizes->message);
  if (!text || !response.ParseFromArray(text->data(), static_cast<int>(text->size()))) return false;
  memory_->Reset(sizes->reach);
  if (sizes->reach > 0) CopyOutArrays(response, *memory_);
  return true;
}

void LocalChannel::Upload(v1::ArrayChunk chunk, absl::string_view bytes) {
  constexpr int64_t kSlots = 6, kSlotBytes = 4 << 20;
  for (int64_t sent = 0; !bytes.empty(); ++sent, chunk.Clear()) {
    if (sent >= kSlots && !socket_->ReceiveSizes()) return;
    const absl::string_view part = bytes.substr(0, kSlotBytes);
    bytes.remove_prefix(part.size());
    memory_->Reset(sent % kSlots * kSlotBytes);
    PutElements(part, &*memory_, chunk);
    if (!socket_->Send(chunk, memory_->reach())) return;
  }
}

grpc::Status LocalChannel::Finish() {
  if (socket_) shutdown(socket_->get(), SHUT_WR);
  if (reading_) Await();
  grpc::Status status;
  call_->Finish(&status, this);
  Await();
  return status;
}

std::optional<bool> LocalChannel::Await(gpr_timespec deadline) {
  void* tag = nullptr;
  bool ok = false;
  if (queue_.AsyncNext(&tag, &ok, deadline) != grpc::CompletionQueue::GOT_EVENT)
    return std::nullopt;
  return ok;
}

}  // namespace gradport::client
