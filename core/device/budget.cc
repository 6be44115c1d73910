#include "core/device/budget.h"

#include <algorithm>

#include "absl/strings/str_format.h"

namespace gradport {
namespace {

bool FreeFrom(const std::vector<Budget::Account*>& accounts) {
  return std::ranges::any_of(accounts, [](auto* account) { return account->drop_workspace(); }) ||
         std::ranges::any_of(accounts, [](auto* account) { return account->evict(); });
}

// It does not say how much others hold.
absl::Status NoRoom(int64_t bytes, int64_t held, const Limit& limit) {
  return absl::ResourceExhaustedError(
      absl::StrFormat("%d more bytes of device memory are needed, beside the %d that you hold, and "
                      "do not fit in the budget of %d that the server's %s sets",
                      bytes, held, limit.most, limit.flag));
}

}  // namespace

void Budget::Open(Account& account) {
  const std::lock_guard lock(mutex_);
  accounts_.push_back(&account);
}

void Budget::Close(Account& account) {
  const std::lock_guard lock(mutex_);
  std::erase(accounts_, &account);
}

absl::Status Budget::Reserve(Account& account, int64_t bytes) {
  while (true) {
    std::unique_lock lock(mutex_);
    const int64_t held = account.use.bytes;
    const bool over_own = bytes > account.limit.most - held;
    if (!over_own && bytes <= limit_.most - bytes_) {
      bytes_ += bytes;
      account.use = {held + bytes, std::max(account.use.peak_bytes, held + bytes)};
      return absl::OkStatus();
    }
    lock.unlock();  // Freeing takes it.
    const bool possible = bytes <= std::min(account.limit.most, limit_.most);
    if (!possible || !(over_own ? FreeFrom({&account}) : FreeSomething())) {
      return NoRoom(bytes, held, over_own ? account.limit : limit_);
    }
  }
}

void Budget::Unreserve(Account& account, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  bytes_ -= bytes;
  account.use.bytes -= bytes;
}

bool Budget::FreeSomething() {
  std::unique_lock lock(mutex_);
  std::vector<Account*> accounts = accounts_;
  std::ranges::sort(accounts, std::greater(), [](auto* account) { return account->use.bytes; });
  lock.unlock();
  return FreeFrom(accounts);
}

Budget::Use Budget::UseOf(const Account& account) const {
  const std::lock_guard lock(mutex_);
  return account.use;
}

}  // namespace gradport
