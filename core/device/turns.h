#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"

namespace gradport {

// Decides whose kernels run next. Owners go round, so one with many calls waiting delays another's
// call by one turn only. An owner's own calls go in order. Thread-safe.
class Turns {
 public:
  struct End {
    void operator()(Turns* turns) const;
  };
  using Turn = std::unique_ptr<Turns, End>;

  // Waits, unless an InterruptScope calls the work off. The turn lasts as long as the result.
  absl::StatusOr<Turn> Take(const void* owner);
  int waiting() const;

 private:
  struct Waiter {
    std::condition_variable woken;
    bool chosen = false;
  };
  struct Line {
    const void* owner = nullptr;
    std::list<Waiter*> waiters;  // Never empty.
  };

  absl::Status Wait(const void* owner, std::unique_lock<std::mutex>& lock);

  mutable std::mutex mutex_;
  int free_ = 2;           // One call's transfers and wake-ups hide behind another's kernels.
  std::list<Line> lines_;  // The first is next.
};

}  // namespace gradport
