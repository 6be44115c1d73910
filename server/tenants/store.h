// Objects that clients name by handle.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace gradport {

// Holds objects by handle, and counts the references that clients have to each. A call that has
// found an object keeps it alive, even after the last reference is released. Objects are destroyed
// outside the lock. Thread-safe.
template <typename T>
class Store {
 public:
  using Clock = std::chrono::steady_clock;

  // `noun` names the kind of object in error messages, as in "array".
  explicit Store(std::string noun) : noun_(std::move(noun)) {}

  // Adds a reference, and returns the stored object. If the handle is already known, its old object
  // stays and `object` is ignored.
  std::shared_ptr<T> Add(absl::string_view handle, const std::shared_ptr<T>& object) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entries_.try_emplace(handle, Entry{object}).first->second;
    ++entry.references;
    entry.last_use = Clock::now();
    return entry.object;
  }

  absl::StatusOr<std::shared_ptr<T>> Find(absl::string_view handle) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(handle);
    if (found == entries_.end()) {
      return absl::NotFoundError(absl::StrCat("no ", noun_, " has the handle '", handle, "'"));
    }
    found->second.last_use = Clock::now();
    return found->second.object;
  }

  // Drops a reference. False for an unknown handle.
  bool Release(absl::string_view handle) {
    std::shared_ptr<T> doomed;
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(handle);
    if (found == entries_.end()) return false;
    if (--found->second.references == 0) {
      doomed = std::move(found->second.object);
      entries_.erase(found);
    }
    return true;
  }

  // Drops whatever was last added or found before `time`.
  void ExpireUnusedSince(Clock::time_point time) {
    std::vector<std::shared_ptr<T>> doomed;
    const std::lock_guard lock(mutex_);
    absl::erase_if(entries_, [&](const auto& item) {
      const bool expired = item.second.last_use < time;
      if (expired) doomed.push_back(item.second.object);
      return expired;
    });
  }

  // Drops the least recently used object among those that have been unused since `time` and that
  // nothing else holds. Returns false if there is none.
  bool EvictOneUnusedSince(Clock::time_point time) {
    std::shared_ptr<T> doomed;
    const std::lock_guard lock(mutex_);
    auto oldest = entries_.end();
    for (auto item = entries_.begin(); item != entries_.end(); ++item) {
      if (item->second.last_use >= time || item->second.object.use_count() > 1) continue;
      oldest = item;
      time = item->second.last_use;
    }
    if (oldest == entries_.end()) return false;
    doomed = std::move(oldest->second.object);
    entries_.erase(oldest);
    return true;
  }

  // Returns every object. Unlike Find, this does not count as a use that delays eviction.
  std::vector<std::shared_ptr<T>> All() const {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<T>> all;
    all.reserve(entries_.size());
    for (const auto& [handle, entry] : entries_) all.push_back(entry.object);
    return all;
  }

  int64_t size() const {
    const std::lock_guard lock(mutex_);
    return entries_.size();
  }

 private:
  struct Entry {
    std::shared_ptr<T> object;
    int64_t references = 0;
    Clock::time_point last_use;
  };

  const std::string noun_;
  mutable std::mutex mutex_;
  absl::flat_hash_map<std::string, Entry> entries_;
};

}  // namespace gradport
