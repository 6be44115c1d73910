#include "core/device/turns.h"

#include <algorithm>
#include <chrono>

#include "core/base/interrupt.h"
#include "core/base/status.h"

namespace gradport {

absl::StatusOr<Turns::Turn> Turns::Take(const void* owner) {
  GP_RETURN_IF_ERROR(InterruptScope::Check());
  std::unique_lock lock(mutex_);
  if (free_ > 0) {
    --free_;
  } else {
    GP_RETURN_IF_ERROR(Wait(owner, lock));
  }
  return Turn(this);
}

absl::Status Turns::Wait(const void* owner, std::unique_lock<std::mutex>& lock) {
  constexpr std::chrono::milliseconds kPatience(20);
  Waiter self;
  auto line = std::ranges::find(lines_, owner, &Line::owner);
  if (line == lines_.end()) line = lines_.insert(lines_.end(), {owner});
  line->waiters.push_back(&self);

  while (!self.woken.wait_for(lock, kPatience, [&] { return self.chosen; })) {
    lock.unlock();
    absl::Status interrupt = InterruptScope::Check();
    lock.lock();
    if (interrupt.ok() || self.chosen) continue;
    line->waiters.remove(&self);
    if (line->waiters.empty()) lines_.erase(line);
    return interrupt;
  }
  return absl::OkStatus();
}

void Turns::End::operator()(Turns* turns) const {
  const std::lock_guard lock(turns->mutex_);
  std::list<Line>& lines = turns->lines_;
  if (lines.empty()) {
    ++turns->free_;
    return;
  }
  std::list<Waiter*>& waiters = lines.front().waiters;
  waiters.front()->chosen = true;
  waiters.front()->woken.notify_one();
  waiters.pop_front();
  if (waiters.empty()) {
    lines.pop_front();
  } else {
    lines.splice(lines.end(), lines, lines.begin());
  }
}

int Turns::waiting() const {
  const std::lock_guard lock(mutex_);
  int count = 0;
  for (const Line& line : lines_) count += static_cast<int>(line.waiters.size());
  return count;
}

}  // namespace gradport
