// Errors while a graph is built.
//
// Building throws, because a status check after every operator would make formulas unreadable.
// Nothing else in core/ throws. Code that starts a build wraps it in Catching, so no exception
// leaves core/.
#pragma once

#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace gradport {

struct GraphError {
  absl::Status status;
};

// Abandons the build with INVALID_ARGUMENT.
template <typename... Pieces>
[[noreturn]] void Refuse(const Pieces&... pieces) {
  throw GraphError{absl::InvalidArgumentError(absl::StrCat(pieces...))};
}

inline void ThrowIfError(absl::Status status) {
  if (!status.ok()) throw GraphError{std::move(status)};
}

template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  ThrowIfError(result.status());
  return *std::move(result);
}

// Calls `build`, and turns a GraphError into a status.
template <typename Build>
absl::StatusOr<std::invoke_result_t<Build>> Catching(Build build) {
  try {
    return build();
  } catch (const GraphError& error) {
    return error.status;
  }
}

}  // namespace gradport
