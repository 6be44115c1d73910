#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "core/base/limit.h"

namespace gradport {

// Counts a device's memory, in all and by account, and frees what is idle to make room.
// Thread-safe, but an account may close only while nobody reserves.
class Budget {
 public:
  struct Use {
    int64_t bytes = 0;
    int64_t peak_bytes = 0;
  };
  struct Account {
    Limit limit;
    // Each lets go of something, or returns false. The first loses less than the second.
    std::function<bool()> drop_workspace;
    std::function<bool()> evict;
    Use use;  // The budget's to change.
  };

  explicit Budget(Limit limit) : limit_(limit) {}

  void Open(Account& account);
  void Close(Account& account);

  // An account at its own limit frees only what it holds. Otherwise the largest goes first.
  absl::Status Reserve(Account& account, int64_t bytes);
  void Unreserve(Account& account, int64_t bytes);
  // For when the device has less room than the budget. False if nothing is idle.
  bool FreeSomething();

  int64_t most() const { return limit_.most; }
  Use UseOf(const Account& account) const;

 private:
  const Limit limit_;
  mutable std::mutex mutex_;
  int64_t bytes_ = 0;
  std::vector<Account*> accounts_;
};

}  // namespace gradport
