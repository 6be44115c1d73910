// Reads and mends the results of single points. A result has its points' elements one after
// another.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/device/device_array.h"
#include "core/model/query.h"

namespace gradport {

bool HasNanAt(const HostArray& result, int64_t point, int64_t points);

// What every element of such a result is at a point that fails.
double AtFailedPoint(const Label& label);

// Gives `result` the elements that `from` has at `point`, with 0 for each NaN. They may be one
// array.
void CopyWithoutNan(const HostArray& from, int64_t point, int64_t points, HostArray& result);

// Sets every element of the `chosen` points to `number`.
absl::Status Overwrite(Result& result, double number, absl::Span<const int64_t> chosen,
                       int64_t points, Device& device);

}  // namespace gradport
