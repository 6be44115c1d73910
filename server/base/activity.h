#pragma once

#include <atomic>
#include <chrono>

#include "absl/cleanup/cleanup.h"

namespace gradport {

// Tracks whether clients' calls are using the device, so that jobs can give way to them.
// Thread-safe.
class Activity {
 public:
  using Clock = std::chrono::steady_clock;

  template <typename Function>
  auto During(Function call) {
    ++calls_;
    const absl::Cleanup end = [&] {
      last_end_ = Clock::now();
      --calls_;
    };
    return call();
  }

  // It stays true briefly after a call, so that the gaps in a client's loop of calls count as busy.
  bool busy() const {
    return calls_ > 0 || Clock::now() - last_end_.load() < std::chrono::milliseconds(2);
  }

 private:
  std::atomic<int> calls_ = 0;
  std::atomic<Clock::time_point> last_end_;
};

}  // namespace gradport
