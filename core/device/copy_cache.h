// Remembers the copies that have been made of one array, so that all who need a copy share it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace gradport {

struct DeviceArray;
using DeviceArrayPtr = std::shared_ptr<const DeviceArray>;

// How long a copy lives: only while someone holds it, or for at least as long as its source array.
enum class Keep : uint8_t { kWhileUsed, kWithArray };

// Thread-safe.
class CopyCache {
 public:
  // For a copy from TakeRows, a hash of the row numbers. For the copy from Widened, nothing.
  using Key = std::optional<std::array<uint64_t, 2>>;

  CopyCache() = default;
  // Copying does nothing: a DeviceArray that is copied may then be changed, so it must not inherit
  // the original's cache.
  CopyCache(const CopyCache&) {}
  CopyCache& operator=(const CopyCache&) { return *this; }

  // Returns the cached copy, or calls `make`. Other callers wait while `make` runs, so the same
  // copy is never allocated twice.
  absl::StatusOr<DeviceArrayPtr> FindOrMake(const Key& key, Keep keep,
                                            absl::FunctionRef<absl::StatusOr<DeviceArray>()> make);

 private:
  struct Entry {
    std::weak_ptr<const DeviceArray> copy;
    DeviceArrayPtr kept;
  };

  std::mutex mutex_;
  std::map<Key, Entry> entries_;
};

}  // namespace gradport
