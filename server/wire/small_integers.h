// The short integer dtypes, in which a request may send an int32 array to save bytes.
#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/base/layout.h"
#include "gradport/v1/array.pb.h"

namespace gradport {

struct SmallInteger {
  v1::DType dtype;
  absl::string_view name;
  Form form;
  int64_t bytes;
  int64_t lowest, highest;
  // Converts little-endian elements.
  void (*widen)(absl::string_view from, absl::Span<int32_t> to);
};

// Null for any other dtype.
const SmallInteger* FindSmallInteger(v1::DType dtype);

}  // namespace gradport
