#include "server/tenants/tenant.h"

#include "absl/time/time.h"
#include "core/base/status.h"

namespace gradport {
namespace {

std::chrono::steady_clock::time_point SecondsAgo(double seconds) {
  return std::chrono::steady_clock::now() - absl::ToChronoNanoseconds(absl::Seconds(seconds));
}

// A model's data becomes idle only once the model has gone. Tapes cannot be sent again.
bool EvictHandle(Tenant& tenant) {
  const auto time = SecondsAgo(tenant.limits.evict_after_seconds);
  const bool evicted = tenant.arrays.EvictOneUnusedSince(time) ||
                       tenant.models.EvictOneUnusedSince(time) ||
                       tenant.tapes.EvictOneUnusedSince(time);
  if (evicted) ++tenant.evictions;
  return evicted;
}

}  // namespace

absl::StatusOr<DeviceArrayPtr> Tenant::FindArray(absl::string_view handle) {
  GP_ASSIGN_OR_RETURN(const std::shared_ptr<const HeldArray> held, arrays.Find(handle));
  return DeviceArrayPtr(held, held->array.get());
}

bool Tenant::EvictIdle() {
  const auto time = SecondsAgo(limits.evict_after_seconds);
  int plans = 0;
  for (const auto& model : models.All()) plans += model->ForgetEvaluatorsUnusedSince(time);
  evictions += plans;
  return plans > 0 || EvictHandle(*this);
}

absl::Status Tenant::MakeRoomForHandle() {
  while (true) {
    const int64_t held = arrays.size() + models.size() + tapes.size();
    absl::Status room = limits.handles.Check(held + 1, "arrays, models and tapes");
    if (room.ok() || !EvictHandle(*this)) return room;
  }
}

void Tenant::ExpireTapes() { tapes.ExpireUnusedSince(SecondsAgo(limits.tape_expiry_seconds)); }

struct Tenants::Entry {
  Entry(const std::string& name, const Device& device, const Limits& limits)
      : share(device.Share(limits.tenant_memory, [this] { return ready && tenant.EvictIdle(); })),
        tenant{name, *share, limits} {
    ready = true;
  }

  std::atomic<bool> ready = false;  // Another tenant may ask for room as soon as the share exists.
  const std::unique_ptr<Device> share;
  Tenant tenant;
};

Tenants::Tenants(const Device& device, const Limits& limits) : device_(device), limits_(limits) {}
Tenants::~Tenants() = default;

Tenant& Tenants::Named(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Entry>& entry = entries_[name];
  if (entry == nullptr) entry = std::make_unique<Entry>(name, device_, limits_);
  return entry->tenant;
}

std::vector<Tenant*> Tenants::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<Tenant*> all;
  all.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) all.push_back(&entry->tenant);
  return all;
}

}  // namespace gradport
