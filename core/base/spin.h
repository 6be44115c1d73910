// Busy waiting, for waits that are too short to sleep through.
#pragma once

#include <chrono>
#include <thread>

namespace gradport {

// A thread that has slept for half a millisecond can take a fifth of one to wake, which is as long
// as many kernels run. So a wait that is likely to be this short stays awake.
inline constexpr std::chrono::milliseconds kLongestSpin{3};

// Polls `done` for up to kLongestSpin. Returns false if the time ran out first.
template <typename Predicate>
bool SpinUntil(Predicate done) {
  const auto end = std::chrono::steady_clock::now() + kLongestSpin;
  while (!done()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace gradport
