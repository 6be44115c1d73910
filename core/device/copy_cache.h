// The copies that have been made of one array, so that all who need one share it.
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

// How long a copy lives: while someone holds it, or also as long as its source.
enum class Keep : uint8_t { kWhileUsed, kWithArray };

// Thread-safe.
class CopyCache {
 public:
  // A hash of the rows that were taken, or none for the widened copy.
  using Key = std::optional<std::array<uint64_t, 2>>;

  CopyCache() = default;
  // An array that is built from another's fields may differ from it, so it starts with no copies.
  CopyCache(const CopyCache&) {}
  CopyCache& operator=(const CopyCache&) { return *this; }

  // Others wait while `make` runs, so that the memory is never taken twice.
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
