// Lets a request cancel or pause the work that a thread does for it, without passing a handle down
// through every call. The thread's innermost InterruptScope applies.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <utility>

#include "absl/status/statusor.h"

namespace gradport {

class InterruptScope {
 public:
  // `reason` returns an error once the work should stop, and must not block. `stand_aside` is
  // called before each use of the device, and may block to let other work go first.
  explicit InterruptScope(std::function<absl::Status()> reason,
                          std::function<void()> stand_aside = nullptr)
      : reason_(std::move(reason)),
        stand_aside_(std::move(stand_aside)),
        outer_(std::exchange(innermost_, this)) {}
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() { innermost_ = outer_; }

  // An error means that the work should end with it.
  static absl::Status Check() { return innermost_ ? innermost_->reason_() : absl::OkStatus(); }
  static void StandAside() {
    if (innermost_ && innermost_->stand_aside_) innermost_->stand_aside_();
  }

 private:
  static inline thread_local const InterruptScope* innermost_ = nullptr;

  const std::function<absl::Status()> reason_;
  const std::function<void()> stand_aside_;
  const InterruptScope* const outer_;
};

// A waiting thread checks this often whether its work was cancelled.
inline constexpr std::chrono::milliseconds kPatience(20);

// Locks a mutex that another call may hold for long, as during a compilation. Returns the error of
// InterruptScope::Check if the work is cancelled first.
inline absl::StatusOr<std::unique_lock<std::timed_mutex>> LockUnlessInterrupted(
    std::timed_mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  while (!lock.try_lock_for(kPatience)) {
    if (absl::Status interrupt = InterruptScope::Check(); !interrupt.ok()) return interrupt;
  }
  return lock;
}

}  // namespace gradport
