// The scalar operations of core/graph/scalar_ops.h, on the host.
#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"

namespace gradport::reference {

// Each function takes the operands in order. Bools are 0 and 1, in and out.
struct HostOp {
  absl::string_view name;
  double (*real)(const double* x) = nullptr;
  int64_t (*integer)(const int64_t* x) = nullptr;  // Used when no operand is a float.
};

// Null for an unknown name.
const HostOp* FindHostOp(absl::string_view name);

}  // namespace gradport::reference
