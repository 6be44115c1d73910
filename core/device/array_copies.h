// Copies of a resident array in other arrangements. Each is cached in its source. Thread-safe.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/device/device_array.h"

namespace gradport {

// The array in the plain form and the layout of LayoutFor: itself, if it is so already.
absl::StatusOr<DeviceArrayPtr> Widened(Device& device, const DeviceArrayPtr& array, Keep keep);

// For each array, one with out[p, s, ...] = in[rows[p, s], ...], where `rows` is an int32 matrix.
// It has its source's form, packing and range, and the device's full panel whatever its width. The
// arrays must have rows and no blocks, and not be complex. The copies are kept while they are used.
absl::StatusOr<std::vector<DeviceArrayPtr>> TakeRows(Device& device,
                                                     absl::Span<const DeviceArrayPtr> arrays,
                                                     const HostArray& rows);

}  // namespace gradport
