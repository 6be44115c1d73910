#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"

namespace gradport {

// Decides whose work runs next. An owner is usually a tenant. Owners are served in rotation, so an
// owner with many waiting calls delays another's call by only one turn. Each owner's own calls are
// served in order of arrival. Thread-safe.
class Turns {
 public:
  // How many places a turn takes. A device has two places, so it runs two short calls at once or
  // one long one.
  enum Width : uint8_t {
    kShared = 1,  // For short calls: one call's transfers overlap with the other's kernels.
    kAlone = 2,   // For long kernels, which would delay every kernel of a call beside them.
  };
  struct End {
    void operator()(Turns* turns) const;
    const void* owner;
    Width width;
  };
  using Turn = std::unique_ptr<Turns, End>;

  Turns() = default;
  explicit Turns(int places) : free_(places) {}

  // Waits for a turn, unless an InterruptScope cancels the work. The turn ends when the result is
  // destroyed.
  absl::StatusOr<Turn> Take(const void* owner, Width width);
  int waiting() const;

 private:
  struct Waiter {
    Width width;
    std::condition_variable woken;
    bool chosen = false;
  };
  struct Line {
    const void* owner = nullptr;
    std::list<Waiter*> waiters;  // Never empty.
  };

  absl::Status Wait(const void* owner, Width width, std::unique_lock<std::mutex>& lock);
  void WakeThoseThatFit();
  void SendToBack(const void* owner);

  mutable std::mutex mutex_;
  int free_ = kAlone;
  std::list<Line> lines_;  // One for each waiting owner. The first is served next.
};

}  // namespace gradport
