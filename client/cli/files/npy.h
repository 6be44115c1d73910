// Reads and writes NumPy's .npy files.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "gradport/array.h"

namespace gradport::client {

// Takes either order of axes and of bytes. Types that gradport lacks are widened to one that holds
// them exactly.
absl::StatusOr<Array> ReadNpy(const std::string& path);

// Returns what precedes the elements in the file of a row-major float32, float64 or int64 array.
std::string StartOfNpy(DType dtype, const Shape& shape);

}  // namespace gradport::client
