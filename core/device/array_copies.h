// Makes copies of a resident array in another form or row order. The array caches its copies, so
// callers that need the same one share it. Thread-safe.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/device/device_array.h"

namespace gradport {

// Returns the array in the plain form and in the layout that LayoutFor gives. An array that is
// already stored that way is returned as it is.
absl::StatusOr<DeviceArrayPtr> Widened(Device& device, const DeviceArrayPtr& array, Keep keep);

// For each array, returns a copy with out[p, s, ...] = in[rows[p, s], ...], where `rows` is an
// int32 matrix. A copy keeps its source's form, packing and range, and always uses the device's
// full panel height. The arrays must have at least one axis, no column blocks, and a real type. A
// copy stays cached only while someone holds it.
absl::StatusOr<std::vector<DeviceArrayPtr>> TakeRows(Device& device,
                                                     absl::Span<const DeviceArrayPtr> arrays,
                                                     const HostArray& rows);

}  // namespace gradport
