#include "core/base/limit.h"

#include "absl/strings/str_format.h"

namespace gradport {

absl::Status Limit::Refusal(double amount, absl::string_view things) const {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "too many %s: %.0f, and the server's %s allows %d", things, amount, flag, most));
}

}  // namespace gradport
