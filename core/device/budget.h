#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "core/base/limit.h"

namespace gradport {

// Counts the device memory in use, in total and for each account, and frees idle memory when a
// request would not fit. Each tenant has one account. Thread-safe, except that an account must not
// be closed while any thread is in Reserve.
class Budget {
 public:
  struct Use {
    int64_t bytes = 0;
    int64_t peak_bytes = 0;
  };
  struct Account {
    Limit limit;
    // Each callback frees one idle thing, or returns false if there is none. Workspaces go first,
    // since they are cheaper to make again than what `evict` frees.
    std::function<bool()> drop_workspace;
    std::function<bool()> evict;
    Use use;  // Only the Budget changes this.
  };

  explicit Budget(Limit limit) : limit_(limit) {}

  void Open(Account& account);
  void Close(Account& account);

  // Counts `bytes` against the account, freeing idle memory if necessary. An account that is over
  // its own limit frees only its own memory. If the total is over, the largest account frees first.
  absl::Status Reserve(Account& account, int64_t bytes);
  void Unreserve(Account& account, int64_t bytes);
  // Frees one idle thing, for when the driver refuses memory that the budget allows. Returns false
  // if nothing is idle.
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
