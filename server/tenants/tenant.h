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

// The point of an earlier call. Later calls compute the forward pass again from it, fused with
// their reverse pass, which costs less than storing and reading values as long as the data.
struct Tape {
  std::shared_ptr<Model> model;
  bool log_jacobian = false;
  std::vector<Slot> slots;
  std::vector<Result> arrays;  // One for each slot.
};

// Handlers see one tenant, so a handle means nothing outside the tenant that made it.
// Thread-safe.
struct Tenant {
  // While the result lives, its handle counts as in use.
  absl::StatusOr<DeviceArrayPtr> FindArray(absl::string_view handle);
  // Whether an array of this type is split among ranks when its message asks for that.
  absl::StatusOr<bool> Shards(const ArrayType& type, bool asked) const;
  // Stores a model's data: in narrow forms, and on the ranks if that is `asked` and there are any.
  absl::StatusOr<DeviceArrayPtr> Upload(const ArrayType& type, Order order, Form supplied,
                                        bool asked, ByteSource source) const;
  // Lets go of something that has long been unused. False if there is nothing.
  bool EvictIdle();
  // Before a call that makes handles.
  absl::Status MakeRoomForHandle();
  void ExpireTapes();

  const std::string name;
  Device& device;  // Its share.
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

// A tenant begins when it is first named, and lasts as long as this does. Thread-safe.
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
