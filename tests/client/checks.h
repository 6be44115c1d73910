// Unwrapping results in tests.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

#include "absl/status/statusor.h"

namespace gradport::client {

using ::testing::HasSubstr;

// An error ends the test, with its message.
template <typename T>
T Ok(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

// "INVALID_ARGUMENT: ...", or "OK".
template <typename T>
std::string Error(const absl::StatusOr<T>& result) {
  return result.status().ToString();
}

}  // namespace gradport::client
