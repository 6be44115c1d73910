// Bounds on what a request may cost. docs/operations.md describes each.
#pragma once

#include <cstdint>
#include <limits>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace gradport {

struct Limit {
  int64_t most = std::numeric_limits<int64_t>::max();
  absl::string_view flag;  // The server's flag that sets this limit.

  // Returns RESOURCE_EXHAUSTED if `amount` exceeds the limit.
  // `amount` is a double, so that sums and products of sizes cannot overflow on their way here.
  // `things` is a plural: "points in a batch".
  absl::Status Check(double amount, absl::string_view things) const {
    return amount <= static_cast<double>(most) ? absl::OkStatus() : Refusal(amount, things);
  }
  absl::Status Refusal(double amount, absl::string_view things) const;
};

struct ModelLimits {
  Limit text_bytes = {1 << 22, "--max-text-bytes"};
  Limit nesting = {200, "--max-nesting"};
  Limit nodes = {1 << 18, "--max-nodes"};
  Limit elements = {int64_t{1} << 35, "--max-elements"};
  Limit operations = {10'000'000'000'000, "--max-operations"};
};

}  // namespace gradport
