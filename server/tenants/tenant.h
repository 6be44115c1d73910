// A tenant's stored objects, its share of the device, and its limits.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/model/merger.h"
#include "core/model/model.h"
#include "server/tenants/limits.h"
#include "server/tenants/store.h"
#include "server/tenants/tenant_ranks.h"

namespace gradport {

struct HeldArray {
  DeviceArrayPtr array;
  Legend legend;
};

// The point of an earlier call. It holds no intermediate results: a later call computes the forward
// pass again, fused with its reverse pass. That costs less than storing and reading arrays as long
// as the data.
struct Tape {
  std::shared_ptr<Model> model;
  bool log_jacobian = false;
  std::vector<Slot> slots;
  std::vector<Result> arrays;  // One for each slot.
};

// A handler sees only its caller's Tenant, so a handle means nothing to any other tenant.
// Thread-safe.
struct Tenant {
  // Finds an array by its handle. The array cannot be evicted while the result lives.
  absl::StatusOr<DeviceArrayPtr> FindArray(absl::string_view handle);
  // Whether an array of this type will be sharded. `asked` is the `sharded` field of its message.
  absl::StatusOr<bool> Shards(const ArrayType& type, bool asked) const;
  // Uploads an array in its narrowest forms. It is divided among the ranks if Shards(type, asked)
  // holds.
  absl::StatusOr<DeviceArrayPtr> Upload(const ArrayType& type, Order order, Form supplied,
                                        bool asked, ByteSource source) const;
  // Frees the idle plans of all models or, if there are none, one idle handle. Returns false if
  // nothing has been unused for --evict-after seconds.
  bool EvictIdle();
  // Checks that one more handle fits within --max-handles, and evicts idle ones if necessary.
  absl::Status MakeRoomForHandle();
  void ExpireTapes();

  const std::string name;
  Device& device;  // The tenant's share of the device.
  const Limits limits;
  const TenantRanks* const ranks;  // Null in an ordinary server.
  Store<const HeldArray> arrays{"array"};
  Store<Model> models{"model"};
  Store<const Tape> tapes{"tape"};
  Merger merger;

  std::atomic<int> open_calls = 0;
  std::atomic<int> working_calls = 0;
  std::atomic<int64_t> evictions = 0;
};

// All the tenants of a server. Each is created when it is first named, and lasts as long as this
// object. Thread-safe.
class Tenants {
 public:
  Tenants(const Device& device, const Limits& limits, MakeRanks make_ranks);
  ~Tenants();

  Tenant& Named(const std::string& name);
  std::vector<Tenant*> All() const;

 private:
  struct Entry;

  const Device& device_;
  const Limits limits_;
  const MakeRanks make_ranks_;  // May be null.
  mutable std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Entry>> entries_;
};

}  // namespace gradport
