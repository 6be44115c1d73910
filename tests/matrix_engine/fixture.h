// Builds expressions of the model language over arrays that a test supplies.
#pragma once

#include <gtest/gtest.h>

#include <limits>
#include <random>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "core/language/build.h"
#include "core/plan/options.h"
#include "tests/reference/interpreter.h"
#include "tests/support/arrays.h"

namespace gradport {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

class Expressions : public testing::Test {
 protected:
  // A complex array's bytes are its pairs.
  void Set(const std::string& name, const HostArray& array);
  void SetData(const std::string& name, const HostArray& array);
  void SetVector(const std::string& name, const std::vector<double>& values);

  // One output for each expression. Throws std::runtime_error with the message of a refusal.
  BuiltModel Built(absl::Span<const std::string> expressions) const;
  HostArray Array(const std::string& expression) const;
  std::vector<double> Values(const std::string& expression) const;
  // The gradient of the expression's sum.
  std::vector<double> Slopes(const std::string& expression, const std::string& name) const;
  // Why the expression is refused, or the first check that it fails. Empty when all is well.
  std::string Failure(const std::string& expression) const;

  // First and second derivatives in both modes, against finite differences.
  testing::AssertionResult Differentiates(const std::string& expression) const;
  // Values, gradients and a Hessian-vector product, in one program, against the interpreter.
  testing::AssertionResult RunsOnDevice(absl::Span<const std::string> expressions,
                                        Schedule schedule);

  BuildOptions options_;
  reference::Arrays arrays_;
  std::mt19937_64 random_{1};
};

}  // namespace gradport
