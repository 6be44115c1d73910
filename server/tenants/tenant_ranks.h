// A tenant's share of the ranks of gradport-server-mpi. server/ranks implements it, so that the
// ordinary server links no MPI.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/runtime/ranks.h"
#include "server/tenants/array_file.h"

namespace gradport {

// It outlives its arrays and executables.
class TenantRanks : public Ranks {
 public:
  struct Member {
    std::string host, device;
    DeviceUsage usage;
  };

  // Each makes a sharded array, of two rows or more. No process holds it whole.
  virtual absl::StatusOr<DeviceArrayPtr> Upload(const ArrayType& type, Order order, Form supplied,
                                                ByteSource source) const = 0;
  virtual absl::StatusOr<DeviceArrayPtr> Read(const ArrayFile& file) const = 0;

  virtual absl::StatusOr<std::vector<Member>> Describe() const = 0;
};

// Takes a tenant's name, its share of the first rank's device, and the function that evicts one of
// its idle objects, as in Device::Share.
using MakeRanks =
    std::function<std::unique_ptr<TenantRanks>(const std::string&, Device&, std::function<bool()>)>;

}  // namespace gradport
