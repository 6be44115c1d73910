#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/sampling/target.h"

namespace gradport::sampling {

struct Starts {
  std::vector<Position> positions;  // One for each chain.
  std::vector<int> borrowers;       // The chains that found no start, and so took another chain's.
  int64_t attempts = 0;             // How many points each chain tried.
};

// `given` has a column for each chain, with NaN for the elements to draw at random.
// INVALID_ARGUMENT if no chain finds a point with a finite target and gradient.
absl::StatusOr<Starts> FindStarts(const Target& target, const Matrix& given, uint64_t seed,
                                  Batch& batch);

}  // namespace gradport::sampling
