#include "server/access/gate.h"

#include <chrono>
#include <new>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "server/access/grpc_status.h"
#include "server/base/log.h"

namespace gradport {
namespace {

using Clock = std::chrono::steady_clock;

// One unit of a count, for as long as it lives.
class Place {
 public:
  explicit Place(std::atomic<int>& count) : count_(count), number_(++count) {}
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() { --count_; }

  int number() const { return number_; }

 private:
  std::atomic<int>& count_;
  const int number_;
};

}  // namespace

class Gate::Call {
 public:
  Call(Gate& gate, grpc::ServerContext& context, const char* method)
      : gate_(gate), context_(context), method_(method) {}

  absl::Status Open(Load load) {
    absl::Status status = Identify();
    if (gate_.metrics_ != nullptr) record_ = gate_.metrics_->RecorderFor(name(), method_);
    if (status.ok() && load != Load::kNone) {
      const Place& place = open_.emplace(tenant_->open_calls);
      status = tenant_->limits.streams.Check(place.number(), "open calls and streams");
    }
    if (!status.ok()) Record(status, 0);
    return status;
  }

  absl::Status Serve(Load load, Handler handler) {
    const Clock::time_point began = Clock::now();
    absl::Status status = Attempt(load, handler, began);
    if (absl::IsInternal(status) && !tenant_->device.Responds()) {
      status = absl::UnavailableError(
          absl::StrCat("the server has lost its device, and is stopping: ", status.message()));
    }
    Record(status, std::chrono::duration<double>(Clock::now() - began).count());
    return status;
  }

  void Cancel() { context_.TryCancel(); }

  std::atomic<bool> serving = false;

 private:
  std::string name() const { return tenant_ != nullptr ? tenant_->name : ""; }

  absl::Status Identify() {
    access_version_ = gate_.access_.version();
    GP_ASSIGN_OR_RETURN(const std::string name, gate_.access_.TenantOf(context_));
    if (tenant_ == nullptr) tenant_ = &gate_.tenants_.Named(name);
    if (name == tenant_->name) return absl::OkStatus();
    return absl::UnauthenticatedError("the token now names another tenant");
  }

  absl::Status Attempt(Load load, Handler handler, Clock::time_point began) {
    if (access_version_ != gate_.access_.version()) GP_RETURN_IF_ERROR(Identify());
    std::optional<Place> place;
    if (load == Load::kQueue) {
      const int number = place.emplace(tenant_->working_calls).number();
      GP_RETURN_IF_ERROR(tenant_->limits.queue.Check(number, "calls in progress"));
    }
    // Asking gRPC takes a system call, which short calls and most steps of a loop are spared.
    const InterruptScope scope([this, asked = began, gone = false]() mutable {
      if (const auto now = Clock::now(); now - asked > std::chrono::milliseconds(2)) {
        asked = now;
        gone = context_.IsCancelled();
      }
      return gone ? absl::CancelledError("the client has gone") : absl::OkStatus();
    });
    try {
      return handler(*tenant_);
    } catch (const std::bad_alloc&) {
      return absl::ResourceExhaustedError("the server is out of host memory");
    }
  }

  // Other messages may quote a tenant's data, so only these reach the log.
  void Record(const absl::Status& status, double seconds) const {
    if (record_) record_(status.code(), seconds);
    const bool fault = absl::IsInternal(status) || absl::IsDataLoss(status);
    const bool shown = fault || absl::IsUnauthenticated(status) ||
                       absl::IsResourceExhausted(status) || absl::IsUnavailable(status);
    const Level level = fault ? Level::kError : status.ok() ? Level::kDebug : Level::kInfo;
    if (!IsLogged(level)) return;
    Log(level, "call",
        {{"method", method_},
         {"tenant", name()},
         {"peer", context_.peer()},
         {"code", absl::StatusCodeToString(status.code())},
         {"seconds", seconds},
         {"message", shown ? status.message() : ""}});
  }

  Gate& gate_;
  grpc::ServerContext& context_;
  const char* const method_;
  Tenant* tenant_ = nullptr;
  int access_version_ = 0;
  std::optional<Place> open_;
  Metrics::Recorder record_;
};

grpc::Status Gate::Answer(grpc::ServerContext& context, const char* method, Load load,
                          Handler handler) {
  Call call(*this, context, method);
  const absl::Status opened = call.Open(load);
  return ToGrpc(opened.ok() ? call.Serve(load, handler) : opened);
}

grpc::Status Gate::Converse(grpc::ServerContext& context, const char* method,
                            absl::FunctionRef<bool()> read, Handler handler) {
  Call call(*this, context, method);
  absl::Status status = call.Open(Load::kStream);
  {
    const std::lock_guard lock(mutex_);
    conversations_.insert(&call);
  }
  const absl::Cleanup leave = [&] {
    const std::lock_guard lock(mutex_);
    conversations_.erase(&call);
  };
  while (status.ok()) {
    if (ending_) return {grpc::UNAVAILABLE, "the server is stopping"};
    if (!read()) break;
    call.serving = true;
    status = call.Serve(Load::kQueue, handler);
    call.serving = false;
  }
  return ToGrpc(status);
}

void Gate::EndConversations() {
  ending_ = true;
  const std::lock_guard lock(mutex_);
  for (Call* call : conversations_) {
    if (!call->serving) call->Cancel();
  }
}

}  // namespace gradport
