#include "core/device/turns.h"

#include <gmock/gmock.h>

#include <string>
#include <thread>
#include <vector>

#include "core/base/interrupt.h"

namespace gradport {
namespace {

TEST(Turns, OwnersGoRoundAndEachKeepsItsOrder) {
  Turns turns;
  const Turns::Turn held = turns.Take(nullptr, Turns::kShared).value();
  Turns::Turn passed = turns.Take(nullptr, Turns::kShared).value();
  const std::string owners = "abc";
  std::vector<std::string> order;  // With one turn held, the other guards this.
  {
    std::vector<std::jthread> threads;
    for (const std::string call : {"a1", "a2", "a3", "b1", "c1", "b2"}) {
      threads.emplace_back([&, call] {
        const Turns::Turn turn = turns.Take(&owners[call[0] - 'a'], Turns::kShared).value();
        order.push_back(call);
      });
      while (turns.waiting() < threads.size()) std::this_thread::yield();
    }
    passed.reset();
  }
  EXPECT_THAT(order, testing::ElementsAre("a1", "b1", "c1", "a2", "b2", "a3"));
}

TEST(Turns, AnInterruptedCallLeavesTheLineAndLosesNoTurn) {
  Turns turns;
  Turns::Turn first = turns.Take(nullptr, Turns::kShared).value();
  Turns::Turn second = turns.Take(nullptr, Turns::kShared).value();
  {
    const auto once_in_line = [&] {
      return turns.waiting() > 0 ? absl::CancelledError() : absl::OkStatus();
    };
    const InterruptScope scope(once_in_line);
    EXPECT_TRUE(absl::IsCancelled(turns.Take(&turns, Turns::kShared).status()));
  }
  EXPECT_EQ(turns.waiting(), 0);
  first.reset();
  second.reset();
  first = turns.Take(nullptr, Turns::kShared).value();
  EXPECT_TRUE(turns.Take(nullptr, Turns::kShared).ok());
}

TEST(Turns, AnInterruptedCallStopsWaitingForALock) {
  std::timed_mutex mutex;
  const InterruptScope scope([] { return absl::CancelledError(); });
  const auto held = LockUnlessInterrupted(mutex);
  EXPECT_TRUE(held.ok());
  std::jthread([&] {
    const InterruptScope other([] { return absl::CancelledError(); });
    EXPECT_TRUE(absl::IsCancelled(LockUnlessInterrupted(mutex).status()));
  }).join();
}

TEST(Turns, ANewcomerGoesBeforeTheOwnerThatHasTheDevice) {
  Turns turns;
  const std::string owners = "ab";
  Turns::Turn held = turns.Take(owners.data(), Turns::kAlone).value();
  std::string order;
  {
    std::vector<std::jthread> threads;
    for (const char& owner : owners) {
      threads.emplace_back([&] {
        const Turns::Turn turn = turns.Take(&owner, Turns::kAlone).value();
        order += owner;
      });
      while (turns.waiting() < threads.size()) std::this_thread::yield();
    }
    held.reset();
  }
  EXPECT_EQ(order, "ba");
}

TEST(Turns, ALongTurnWaitsForBothPlacesAndIsNotOvertaken) {
  Turns turns;
  Turns::Turn held = turns.Take(nullptr, Turns::kShared).value();
  std::vector<Turns::Width> order;  // No two of the turns below overlap.
  {
    std::vector<std::jthread> threads;
    for (const Turns::Width width : {Turns::kAlone, Turns::kShared, Turns::kAlone}) {
      threads.emplace_back([&, width] {
        const Turns::Turn turn = turns.Take(&width, width).value();
        order.push_back(width);
      });
      while (turns.waiting() < threads.size()) std::this_thread::yield();
    }
    held.reset();
  }
  EXPECT_THAT(order, testing::ElementsAre(Turns::kAlone, Turns::kShared, Turns::kAlone));
}

}  // namespace
}  // namespace gradport
