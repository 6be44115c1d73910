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

absl::StatusOr<bool> Tenant::Shards(const ArrayType& type, bool asked) const {
  if (!asked || ranks == nullptr) return false;
  if (type.shape.empty()) return Invalid("a scalar has no rows, so it cannot be sharded");
  if (IsComplex(type.dtype)) return Invalid("a complex array cannot be sharded");
  return type.shape[0] > 1 && type.bytes() > 0;
}

absl::StatusOr<DeviceArrayPtr> Tenant::Upload(const ArrayType& type, Order order, Form supplied,
                                              bool asked, ByteSource source) const {
  GP_ASSIGN_OR_RETURN(const bool sharded, Shards(type, asked));
  if (sharded) return ranks->Upload(type, order, supplied, source);
  return gradport::Upload(device, type, order, {.narrow = true, .supplied = supplied}, source);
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
  Entry(const std::string& name, const Device& device, const Limits& limits,
        const MakeRanks& make_ranks)
      : share(device.Share(limits.tenant_memory, Evictor())),
        ranks(make_ranks ? make_ranks(name, *share, Evictor()) : nullptr),
        tenant{name, *share, limits, ranks.get()} {
    ready = true;
  }

  std::function<bool()> Evictor() {
    return [this] { return ready && tenant.EvictIdle(); };
  }

  std::atomic<bool> ready = false;  // Another tenant may ask for room as soon as the share exists.
  const std::unique_ptr<Device> share;
  const std::unique_ptr<TenantRanks> ranks;
  Tenant tenant;
};

Tenants::Tenants(const Device& device, const Limits& limits, MakeRanks make_ranks)
    : device_(device), limits_(limits), make_ranks_(std::move(make_ranks)) {}
Tenants::~Tenants() = default;

Tenant& Tenants::Named(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<Entry>& entry = entries_[name];
  if (entry == nullptr) entry = std::make_unique<Entry>(name, device_, limits_, make_ranks_);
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
