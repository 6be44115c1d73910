#include "core/device/turns.h"

#include <algorithm>

#include "core/base/interrupt.h"
#include "core/base/status.h"

namespace gradport {

absl::StatusOr<Turns::Turn> Turns::Take(const void* owner, Width width) {
  GP_RETURN_IF_ERROR(InterruptScope::Check());
  std::unique_lock lock(mutex_);
  if (lines_.empty() && free_ >= width) {
    free_ -= width;
  } else {
    GP_RETURN_IF_ERROR(Wait(owner, width, lock));
  }
  return Turn(this, {owner, width});
}

absl::Status Turns::Wait(const void* owner, Width width, std::unique_lock<std::mutex>& lock) {
  Waiter self{width};
  auto line = std::ranges::find(lines_, owner, &Line::owner);
  if (line == lines_.end()) {
    line = lines_.insert(lines_.end(), {owner, {&self}});
  } else {
    line->waiters.push_back(&self);
  }

  while (!self.woken.wait_for(lock, kPatience, [&] { return self.chosen; })) {
    lock.unlock();
    absl::Status interrupt = InterruptScope::Check();
    lock.lock();
    if (interrupt.ok() || self.chosen) continue;
    line->waiters.remove(&self);
    if (line->waiters.empty()) lines_.erase(line);
    WakeThoseThatFit();
    return interrupt;
  }
  return absl::OkStatus();
}

void Turns::WakeThoseThatFit() {
  while (!lines_.empty() && free_ >= lines_.front().waiters.front()->width) {
    std::list<Waiter*>& waiters = lines_.front().waiters;
    free_ -= waiters.front()->width;
    waiters.front()->chosen = true;
    waiters.front()->woken.notify_one();
    waiters.pop_front();
    if (waiters.empty()) {
      lines_.pop_front();
    } else {
      SendToBack(lines_.front().owner);
    }
  }
}

void Turns::SendToBack(const void* owner) {
  const auto line = std::ranges::find(lines_, owner, &Line::owner);
  if (line != lines_.end()) lines_.splice(lines_.end(), lines_, line);
}

void Turns::End::operator()(Turns* turns) const {
  const std::lock_guard lock(turns->mutex_);
  turns->free_ += width;
  turns->SendToBack(owner);  // Behind those that came during this turn.
  turns->WakeThoseThatFit();
}

int Turns::waiting() const {
  const std::lock_guard lock(mutex_);
  int count = 0;
  for (const Line& line : lines_) count += static_cast<int>(line.waiters.size());
  return count;
}

}  // namespace gradport
