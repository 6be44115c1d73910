// Reads and changes the part of a result that belongs to one point of a batch. A result holds all
// the elements of its first point, then those of the second, and so on.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/device/device_array.h"
#include "core/model/query.h"

namespace gradport {

bool HasNanAt(const HostArray& result, int64_t point, int64_t points);

// The number that fills a result with this caption at a failed point: -inf, NaN or 0.
double AtFailedPoint(const Caption& caption);

// Copies the elements of `point` from `from` to `result`, with 0 in place of each NaN. The two may
// be the same array.
void CopyWithoutNan(const HostArray& from, int64_t point, int64_t points, HostArray& result);

// Sets every element of the `chosen` points to `number`.
absl::Status Overwrite(Result& result, double number, absl::Span<const int64_t> chosen,
                       int64_t points, Device& device);

}  // namespace gradport
