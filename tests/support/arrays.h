// Making and comparing host arrays in tests.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <vector>

#include "absl/types/span.h"
#include "core/base/array.h"

namespace gradport {

inline HostArray MakeArray(const Shape& shape, absl::Span<const double> values,
                           DType dtype = DType::kFloat64) {
  return HostArray::FromDoubles({dtype, shape}, values);
}

// Uniform in [low, high). Integers are rounded down, and bools ignore the range.
HostArray RandomArray(const ArrayType& type, std::mt19937_64& random, double low = -1,
                      double high = 1);

std::vector<double> ToDoubles(const HostArray& array);

// NaN if any element is.
double LargestMagnitude(const HostArray& array);

// An element may be off by absolute + relative * |expected|. Integers and bools must be equal,
// NaN matches only NaN, and an infinity only itself.
struct Tolerance {
  double relative = 1e-12;
  double absolute = 0;
};

// EXPECT_TRUE(ArraysNear(actual, expected)). A failure names the first element that differs.
testing::AssertionResult ArraysNear(const HostArray& actual, const HostArray& expected,
                                    Tolerance tolerance = {});

}  // namespace gradport
