// NumPy's .npy files.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "gradport/array.h"

namespace gradport::client {

// Any order and byte order. Types that gradport lacks are widened to one that holds them exactly.
absl::StatusOr<Array> ReadNpy(const std::string& path);

// The start of the file of a row-major float32, float64 or int64 array. Its bytes follow.
std::string StartOfNpy(DType dtype, const Shape& shape);

}  // namespace gradport::client
