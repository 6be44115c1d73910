// What a request may use.
#pragma once

#include <memory>
#include <vector>

#include "core/model/merger.h"
#include "core/model/model.h"
#include "server/limits.h"
#include "server/store.h"

namespace gradport {

// The point of an earlier call. Later calls compute the forward pass again from it, fused with
// their reverse pass, which costs less than storing and reading values as long as the data.
struct Tape {
  std::shared_ptr<Model> model;
  bool log_jacobian = false;
  std::vector<Slot> slots;
  std::vector<Result> arrays;  // One for each slot.
};

// Handlers see one tenant, so a handle means nothing outside the tenant that made it.
struct Tenant {
  Device& device;
  const Limits limits;
  Store<const DeviceArray> arrays{"array"};
  Store<Model> models{"model"};
  Store<const Tape> tapes{"tape"};
  Merger merger;
};

}  // namespace gradport
