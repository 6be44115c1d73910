// Errors, and early returns for absl::Status and absl::StatusOr. The clients use this header too.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define GP_RETURN_IF_ERROR(expression)                                            \
  do {                                                                            \
    if (absl::Status gp_status = (expression); !gp_status.ok()) return gp_status; \
  } while (false)

#define GP_ASSIGN_OR_RETURN(target, expression) \
  GP_ASSIGN_THROUGH(GP_CONCAT(gp_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define GP_ASSIGN_THROUGH(result, target, expression) \
  auto result = (expression);                         \
  if (!result.ok()) return result.status();           \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define GP_CONCAT(a, b) GP_CONCAT_EXPANDED(a, b)
#define GP_CONCAT_EXPANDED(a, b) a##b

namespace gradport {

template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// Puts `place` before the message of `status`, if that is an error.
template <typename... Pieces>
absl::Status At(const absl::Status& status, const Pieces&... place) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place..., ": ", status.message())};
}

}  // namespace gradport
