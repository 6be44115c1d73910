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

// A draw has a NaN if a setting is outside its domain.
struct Generator {
  enum class Support : uint8_t { kReal, kWhole };

  Support support = Support::kReal;
  // One of these two.
  double (*number)(Random&, DrawArguments) = nullptr;
  void (*array)(Random&, DrawArguments, absl::Span<double> drawn) = nullptr;

  // The observation follows the settings, since only it shows a size or a total.
  bool needs_observation = false;
  // A function of the library, which the last setting goes through first.
  absl::string_view last_through;
};

// By the name after `~`, without `truncated_`. Null if there is none.
const Generator* FindGenerator(absl::string_view distribution);

}  // namespace gradport::inference
