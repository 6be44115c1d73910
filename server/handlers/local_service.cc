#include "server/handlers/local_service.h"

#include <algorithm>
#include <deque>
#include <future>
#include <optional>
#include <vector>

#include "core/base/status.h"
#include "gradport/v1/local.grpc.pb.h"
#include "server/access/grpc_status.h"
#include "server/handlers/handlers.h"
#include "server/handlers/local_channel.h"

namespace gradport {
namespace {

// Gives an upload's chunks. Each is copied out of the shared memory, so that what is stored is what
// is hashed. Other threads do that while the handler works on the chunks before it.
class ChunkReader {
 public:
  ChunkReader(ServerChannel& local, const Limit& bytes) : local_(local), bytes_(bytes) {}

  bool operator()(v1::ArrayChunk& chunk) {
    constexpr size_t kMostAhead = 4;
    spare_.push_back(std::move(*chunk.mutable_data()));
    while (!ended_ && (ahead_.empty() || (ahead_.size() < kMostAhead && local_.HasFrame())))
      ended_ = !StartCopy();
    spare_.resize(std::min(spare_.size(), kMostAhead));
    if (ahead_.empty()) return false;
    chunk = ahead_.front().get();
    ahead_.pop_front();
    local_.Write(v1::ArrayChunk(), 0);
    return true;
  }

 private:
  bool StartCopy() {
    v1::ArrayChunk chunk;
    if (!local_.Read(chunk, bytes_)) return false;
    std::optional<absl::string_view> part;  // The handler refuses what stays shared.
    if (chunk.has_shared() && chunk.data().empty())
      part = local_.memory().Take(chunk.shared().start(), chunk.shared().size());
    if (part && !spare_.empty()) {
      chunk.set_data(std::move(spare_.back()));
      spare_.pop_back();
    }
    ahead_.push_back(std::async(std::launch::async, [part, chunk = std::move(chunk)]() mutable {
      if (!part) return std::move(chunk);
      chunk.mutable_data()->assign(part->data(), part->size());
      chunk.clear_shared();
      return std::move(chunk);
    }));
    return true;
  }

  ServerChannel& local_;
  const Limit& bytes_;
  bool ended_ = false;
  std::vector<std::string> spare_;  // Their pages are mapped already.
  std::deque<std::future<v1::ArrayChunk>> ahead_;
};

class LocalService final : public v1::Local::Service {
 public:
  using Events = grpc::ServerWriter<v1::LocalEvent>;

  LocalService(Gate& gate, Activity& activity, const Limits& limits, bool spin)
      : gate_(gate), activity_(activity), message_bytes_(limits.message_bytes), spin_(spin) {}

  grpc::Status Open(grpc::ServerContext* context, const v1::OpenRequest* request,
                    Events* events) final {
    if (request->purpose() == v1::OpenRequest::PURPOSE_EVALUATE) return Evaluate(*context, *events);
    if (request->purpose() == v1::OpenRequest::PURPOSE_UPLOAD) return Upload(*context, *events);
    return {grpc::UNIMPLEMENTED, "no local channel has that purpose"};
  }

 private:
  absl::StatusOr<std::unique_ptr<ServerChannel>> Offer(grpc::ServerContext& context, Events& events,
                                                       bool spin) {
    return ServerChannel::Offer(context, spin,
                                [&](const v1::LocalEvent& event) { return events.Write(event); });
  }

  grpc::Status Evaluate(grpc::ServerContext& context, Events& events) {
    absl::StatusOr<std::unique_ptr<ServerChannel>> offered = nullptr;
    v1::EvaluateRequest request;
    v1::EvaluateResponse reply;
    // The offer waits until the gate has admitted the caller.
    const auto read = [&] {
      if (*offered == nullptr) offered = Offer(context, events, spin_);
      return offered.ok() && (*offered)->Read(request, message_bytes_);
    };
    grpc::Status status = gate_.Converse(context, "EvaluateStream", read, [&](Tenant& tenant) {
      ServerChannel& local = **offered;
      GP_RETURN_IF_ERROR(message_bytes_.Check(
          static_cast<int64_t>(request.ByteSizeLong()) + local.memory().reach(),
          "bytes in the request"));
      GP_RETURN_IF_ERROR(
          activity_.During([&] { return Handle(tenant, request, reply, &local.memory()); }));
      if (!local.Write(reply, local.memory().reach()))
        return absl::CancelledError("the client has gone");
      request.Clear();
      reply.Clear();
      return absl::OkStatus();
    });
    if (!status.ok()) return status;
    return ToGrpc(offered.ok() && *offered != nullptr ? (*offered)->fault() : offered.status());
  }

  grpc::Status Upload(grpc::ServerContext& context, Events& events) {
    return gate_.Answer(context, "Upload", Gate::Load::kQueue, [&](Tenant& tenant) -> absl::Status {
      GP_ASSIGN_OR_RETURN(const auto local, Offer(context, events, /*spin=*/false));
      ChunkReader reader(*local, message_bytes_);
      v1::LocalEvent event;
      const absl::Status status = HandleUpload(tenant, std::ref(reader), *event.mutable_uploaded());
      if (status.ok()) events.Write(event);
      return !status.ok() && !local->fault().ok() ? local->fault() : status;
    });
  }

  Gate& gate_;
  Activity& activity_;
  const Limit message_bytes_;
  const bool spin_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLocalService(Gate& gate, Activity& activity,
                                                const Limits& limits, bool spin) {
  return std::make_unique<LocalService>(gate, activity, limits, spin);
}

}  // namespace gradport
