// Arrays that the server reads itself, from .npy files in the folder that its operator names.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "core/device/device_array.h"

namespace gradport {

struct ArrayFile {
  std::string path;     // Absolute, with no links.
  std::string version;  // It differs once the file has been written again.
  int64_t offset = 0;   // Of the first element.
  ArrayType type;
  Order order = Order::kRowMajor;
  Form form = Form::kPlain;  // As Intake::supplied.
};

// Reads the header of the file `name`. INVALID_ARGUMENT unless it is a whole array inside `folder`.
absl::StatusOr<ArrayFile> OpenArrayFile(const std::string& folder, const std::string& name);

// Reads the rows from `first` on, as many as `shape` has, and no other part of the file.
absl::StatusOr<DeviceArrayPtr> UploadRows(Device& device, const ArrayFile& file, int64_t first,
                                          const Shape& shape);

}  // namespace gradport
