#include "server/network_poller.h"

#include <algorithm>
#include <chrono>

namespace gradport {

NetworkPoller::~NetworkPoller() {
  queue_->Shutdown();
  if (thread_.joinable()) thread_.join();
}

void NetworkPoller::Start() { thread_ = std::thread(&NetworkPoller::Poll, this); }

void NetworkPoller::Poll() {
  using namespace std::chrono_literals;
  // The longest that a new call goes unnoticed while every stream's thread is at the device.
  constexpr auto kGlance = 250us;
  constexpr int kGlancesWhenBusy = 80;
  void* tag = nullptr;
  bool ok = false;
  for (int glances = 0;; glances = std::max(glances - 1, 0)) {
    if (busy_.exchange(false, std::memory_order_relaxed)) glances = kGlancesWhenBusy;
    const bool aside = glances > 0;
    if (aside) std::this_thread::sleep_for(kGlance);
    const gpr_timespec deadline =
        aside ? gpr_inf_past(GPR_CLOCK_MONOTONIC) : gpr_time_from_millis(100, GPR_TIMESPAN);
    if (queue_->AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::SHUTDOWN) return;
  }
}

}  // namespace gradport
