// How to draw from each distribution of core/library.
#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/inference/predictive/random.h"

namespace gradport::inference {

// The arguments of one observation's distribution, in the order that its density takes them.
struct DrawArguments {
  absl::Span<const absl::Span<const double>> arrays;  // A matrix is row-major.

  double operator[](int position) const { return arrays[position][0]; }
};

// Draws from one distribution. A draw has a NaN if an argument is outside its domain.
struct Generator {
  enum class Support : uint8_t { kReal, kWhole };

  Support support = Support::kReal;
  // Exactly one of these two is set: `number` for a scalar observation, and `array` for a vector or
  // matrix.
  double (*number)(Random&, DrawArguments) = nullptr;
  void (*array)(Random&, DrawArguments, absl::Span<double> drawn) = nullptr;

  // If true, the real observation is passed after the arguments, since only it shows a size or a
  // total.
  bool needs_observation = false;
  // The name of a library function, such as "cholesky", to apply to the last argument first.
  absl::string_view last_through;
};

// Takes the name after `~`, without `truncated_`. Returns null if there is no generator.
const Generator* FindGenerator(absl::string_view distribution);

}  // namespace gradport::inference
