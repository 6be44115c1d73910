// Builds the errors that clients see.
#pragma once

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace gradport {

template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// The error `status`, with the place in the request that caused it.
template <typename... Pieces>
absl::Status At(const absl::Status& status, const Pieces&... place) {
  return {status.code(), absl::StrCat(place..., ": ", status.message())};
}

}  // namespace gradport
