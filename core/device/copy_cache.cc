#include "core/device/copy_cache.h"

#include <utility>

#include "core/base/status.h"
#include "core/device/device_array.h"

namespace gradport {

absl::StatusOr<DeviceArrayPtr> CopyCache::FindOrMake(
    const Key& key, Keep keep, absl::FunctionRef<absl::StatusOr<DeviceArray>()> make) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [](const auto& at) { return at.second.copy.expired(); });
  Entry& entry = entries_[key];
  DeviceArrayPtr copy = entry.copy.lock();
  if (copy == nullptr) {
    GP_ASSIGN_OR_RETURN(DeviceArray made, make());
    entry.copy = copy = std::make_shared<const DeviceArray>(std::move(made));
  }
  if (keep == Keep::kWithArray) entry.kept = copy;
  return copy;
}

}  // namespace gradport
