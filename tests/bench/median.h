#pragma once

#include <algorithm>
#include <vector>

namespace gradport {

// The upper of the middle two, for an even count. `values` is not empty.
inline double Median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace gradport
