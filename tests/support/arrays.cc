#include "tests/support/arrays.h"

#include <cmath>

namespace gradport {
namespace {

bool Near(double actual, double expected, Tolerance tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <=
         tolerance.absolute + tolerance.relative * std::abs(expected);
}

}  // namespace

HostArray RandomArray(const ArrayType& type, std::mt19937_64& random, double low, double high) {
  std::vector<double> values(Elements(type.shape));
  for (double& value : values) {
    // The standard's distributions differ between libraries; its engines do not.
    const double unit = std::ldexp(static_cast<double>(random() >> 11), -53);
    value = type.dtype == DType::kBool ? std::round(unit) : low + unit * (high - low);
    if (IsInteger(type.dtype)) value = std::floor(value);
  }
  return HostArray::FromDoubles(type, values);
}

std::vector<double> ToDoubles(const HostArray& array) {
  std::vector<double> values(Elements(array.type.shape));
  for (int64_t i = 0; i < values.size(); ++i) values[i] = array.DoubleAt(i);
  return values;
}

double LargestMagnitude(const HostArray& array) {
  double largest = 0;
  for (const double x : ToDoubles(array)) {
    if (std::isnan(x) || std::abs(x) > largest) largest = std::abs(x);
  }
  return largest;
}

testing::AssertionResult ArraysNear(const HostArray& actual, const HostArray& expected,
                                    Tolerance tolerance) {
  if (actual.type != expected.type) {
    return testing::AssertionFailure()
           << "got " << ToString(actual.type) << ", expected " << ToString(expected.type);
  }
  const auto matches = [&](int64_t i) {
    return IsFloat(actual.type.dtype) ? Near(actual.DoubleAt(i), expected.DoubleAt(i), tolerance)
                                      : actual.IntegerAt(i) == expected.IntegerAt(i);
  };
  int64_t first = 0;
  int64_t differences = 0;
  for (int64_t i = 0; i < Elements(actual.type.shape); ++i) {
    if (!matches(i) && differences++ == 0) first = i;
  }
  if (differences == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << differences << " elements of " << ToString(actual.type) << " differ; element " << first
         << " is " << actual.DoubleAt(first) << ", expected " << expected.DoubleAt(first);
}

}  // namespace gradport
