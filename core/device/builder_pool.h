// A pool of builder processes for one device (see builder_main.h). They are reused because a new
// one must first load the compiler and, on a GPU, make a context.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "core/device/builder_process.h"
#include "core/device/turns.h"

namespace gradport {

// Starts builders as they are needed. All but one end when they have been idle for `lifetime`.
// Thread-safe.
class BuilderPool {
 public:
  using Clock = std::chrono::steady_clock;

  BuilderPool(int device_index, int most_builders, Clock::duration lifetime);

  // Builds `source` into the driver's cache. `owner` identifies the tenant, and tenants take turns.
  // If an InterruptScope cancels the work, the builder is killed.
  absl::Status Build(const void* owner, const std::string& source, bool optimize);

 private:
  struct Idle {
    std::unique_ptr<BuilderProcess> builder;
    Clock::time_point since;
  };

  std::unique_ptr<BuilderProcess> TakeIdle();  // Returns null if none is idle.
  void GiveBack(std::unique_ptr<BuilderProcess> builder);
  void RetireIdle(const std::stop_token& stop);

  const int device_index_;
  const Clock::duration lifetime_;
  Turns turns_;

  std::mutex mutex_;
  std::condition_variable_any given_back_;
  std::deque<Idle> idle_;  // The longest idle first.
  int busy_ = 0;
  std::jthread retirer_;
};

}  // namespace gradport
