// A thread answers the request that it receives itself, which saves a thread switch. Another takes
// over the listening, so that a long compile holds up neither other calls nor its own cancellation.
#include "server/ranks/follower.h"

#include <atomic>
#include <deque>
#include <map>
#include <thread>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/spin.h"
#include "server/ranks/worker.h"

namespace gradport::ranks {
namespace {

class Follower {
 public:
  Follower(Link& link, const Device& device, Limit tenant_memory)
      : link_(link), device_(device), tenant_memory_(tenant_memory) {}

  void Run() {
    Listen();
    // The first rank says stop only when no call is open, so no thread starts another now.
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  struct Tenant {
    Tenant(std::unique_ptr<Device> share, const std::string& host)
        : share(std::move(share)), worker(*this->share, host) {}

    const std::unique_ptr<Device> share;
    Worker worker;
  };

  void Listen() {
    wire::Request request;
    while (const std::optional<std::string> message = Receive()) {
      request.ParseFromString(*message);
      if (request.has_stop()) {
        stopping_ = true;
      } else if (request.has_cancel()) {
        const std::lock_guard lock(mutex_);
        if (const auto call = calls_.find(request.call()); call != calls_.end())
          call->second = true;
      } else {
        Answer(request);
      }
    }
  }

  // Nothing once it is time to stop.
  std::optional<std::string> Receive() {
    // Frequent wake-ups would take time from a kernel on the CPU, and requests from the thread that
    // has just replied and is still awake.
    constexpr std::chrono::milliseconds kSleepBesideWork(2);
    std::optional<std::string> message;
    const auto done = [&] { return stopping_ || (message = link_.TryReceive(0, Link::kRequests)); };
    SpinUntil([&] { return done() || working_ > 0; });
    if (message) return message;
    const std::lock_guard only_one(dozing_);
    while (!done()) {
      const Clock::duration idle = Clock::now() - last_reply_.load();
      if (working_ > 0 || idle < kLongestSpin) {
        std::this_thread::sleep_for(kSleepBesideWork);
      } else {
        Doze(idle, kPatience);
      }
    }
    return message;
  }

  void Answer(const wire::Request& request) {
    std::unique_lock lock(mutex_);
    if (++working_ > threads_.size()) threads_.emplace_back(&Follower::Listen, this);
    const std::atomic<bool>& cancelled = calls_[request.call()];
    std::unique_ptr<Tenant>& tenant = tenants_[request.tenant()];
    if (tenant == nullptr) {
      const auto evict = [this, name = request.tenant()] { return AskForRoom(name); };
      tenant = std::make_unique<Tenant>(device_.Share(tenant_memory_, evict), link_.host());
    }
    lock.unlock();

    reply_tag_ = request.reply_tag();
    releases_seen_ = releases_;
    const InterruptScope scope(
        [&] { return cancelled ? absl::CancelledError("the call has ended") : absl::OkStatus(); });
    const std::string reply = tenant->worker.Answer(request).SerializeAsString();
    if (request.has_release()) ++releases_;
    link_.Send({{0, reply}}, request.reply_tag());

    lock.lock();
    calls_.erase(request.call());
    last_reply_ = Clock::now();
    --working_;
  }

  // Only the first rank knows what is idle. It reads the question when it has done its own part of
  // the call, for which it may have evicted enough already.
  bool AskForRoom(const std::string& tenant) {
    wire::Reply question;
    question.set_evict_from(tenant);
    link_.Send({{0, question.SerializeAsString()}}, reply_tag_);
    std::optional<std::string> answer;
    Await([&] { return (answer = link_.TryReceive(0, reply_tag_)).has_value(); }, kPatience);
    return std::exchange(releases_seen_, releases_) != releases_ || answer != "";
  }

  // Of the call that this thread answers.
  static inline thread_local int reply_tag_ = 0;
  static inline thread_local uint64_t releases_seen_ = 0;

  Link& link_;
  const Device& device_;
  const Limit tenant_memory_;

  std::atomic<bool> stopping_ = false;
  std::atomic<size_t> working_ = 0;
  std::atomic<uint64_t> releases_ = 0;
  std::atomic<Clock::time_point> last_reply_ = Clock::now();
  std::mutex dozing_;  // Held by the one idle thread that polls.

  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Tenant>> tenants_;
  std::map<uint64_t, std::atomic<bool>> calls_;  // Whether each open one is cancelled.
  std::deque<std::thread> threads_;              // Beside the first.
};

}  // namespace

void Follow(Link& link, const Device& device, Limit tenant_memory) {
  Follower(link, device, tenant_memory).Run();
}

}  // namespace gradport::ranks
