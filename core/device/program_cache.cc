#include "core/device/program_cache.h"

#include <algorithm>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"

namespace gradport {

absl::StatusOr<cl::Program> ProgramCache::Build(const std::string& source, bool optimize) {
  const std::shared_ptr<Entry> entry = FindOrAdd(source);
  GP_ASSIGN_OR_RETURN(const auto lock, LockUnlessInterrupted(entry->building));
  if (entry->program() == nullptr) {
    GP_ASSIGN_OR_RETURN(entry->program, compiler_.Build(this, source, optimize));
    ++programs_built_;
  } else {
    ++programs_found_;
  }
  return entry->program;
}

std::shared_ptr<ProgramCache::Entry> ProgramCache::FindOrAdd(const std::string& source) {
  std::shared_ptr<Entry> evicted;  // Released after the lock, since a driver may be slow to.
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= capacity_ && !entries_.contains(source)) {
    const auto oldest = std::min_element(
        entries_.begin(), entries_.end(),
        [](const auto& a, const auto& b) { return a.second->last_use < b.second->last_use; });
    evicted = std::move(oldest->second);
    entries_.erase(oldest);
  }
  std::shared_ptr<Entry>& entry = entries_[source];
  if (entry == nullptr) entry = std::make_shared<Entry>();
  entry->last_use = ++uses_;
  return entry;
}

}  // namespace gradport
