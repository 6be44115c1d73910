#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "tests/reference/interpreter.h"
#include "tests/support/arrays.h"
#include "tests/support/derivatives.h"

namespace gradport {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A graph whose inputs come with their arrays.
class GraphTest : public testing::Test {
 protected:
  Value Bind(HostArray array, bool fixed = false) {
    const std::string name = absl::StrCat("x", arrays_.size());
    const Value input = Input(graph_, name, array.type, fixed);
    arrays_[name] = std::move(array);
    return input;
  }
  Value Vector(const std::vector<double>& values, DType dtype = DType::kFloat64) {
    return Bind(MakeArray({static_cast<int64_t>(values.size())}, values, dtype));
  }
  Value Param(const Shape& shape) { return Bind(RandomArray({.shape = shape}, random_)); }
  Value Data(const Shape& shape) { return Bind(RandomArray({.shape = shape}, random_), true); }
  Value Indices(const Shape& shape, int64_t limit) {
    return Bind(RandomArray({DType::kInt64, shape}, random_, 0, static_cast<double>(limit)), true);
  }

  std::vector<double> Evaluate(Value value) const {
    return reference::InterpretAsDoubles(value, arrays_);
  }

  // The gradient of the sum of `y` by the vector `x`, after checking that both modes agree on it.
  std::vector<double> Slopes(Value y, Value x) {
    const std::vector<double> reverse = Evaluate(Gradient(y, {x})[0]);
    std::vector<double> forward;
    for (int i = 0; i < x.elements(); ++i) {
      const Value unit = Cast(Equal(Iota(graph_, x.shape(), 0), i), x.dtype());
      forward.push_back(Evaluate(Total(Jvp({y}, {x}, {unit})[0]))[0]);
    }
    EXPECT_THAT(forward, testing::Pointwise(testing::NanSensitiveDoubleEq(), reverse));
    return reverse;
  }

  static Value Total(Value value) { return Sum(value, AllAxes(value.rank())); }

  // A matrix times a matrix or a vector.
  static Value MatMul(Value a, Value b) {
    Shape space = b.shape();
    space.insert(space.begin(), a.shape()[0]);
    const Axes b_axes = OtherAxes(b.rank() + 1, {0});
    return Sum(BroadcastInto(a, space, {0, 1}) * BroadcastInto(b, space, b_axes), {1});
  }

  Graph graph_;
  reference::Arrays arrays_;
  std::mt19937_64 random_{1};
};

}  // namespace gradport
