// The normal approximation to the integrated parameters, at one point of the other parameters.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace gradport {

// Below, H is minus the target's Hessian in the integrated parameters, at their conditional modes.
// All positions and vectors refer to the flat vector of Model::joint(), so they are on the
// unconstrained scale. H and its inverse are taken as zero in the rows and columns of the other
// parameters. Thread-safe.
class Conditional {
 public:
  using Vector = std::vector<double>;
  struct Entry {
    int64_t row = 0, column = 0;
    double value = 0;
  };

  virtual ~Conditional() = default;

  // The joint flat vector: the given point, with the conditional modes filled in.
  virtual const Vector& point() const = 0;
  // The derivative of point() along `direction`, which is a tangent for the marginal model's flat
  // vector.
  virtual absl::StatusOr<Vector> Along(absl::Span<const double> direction) const = 0;

  // The diagonal of the inverse of H.
  virtual absl::StatusOr<Vector> Variances() const = 0;
  // The inverse of H at each entry's row and column. It factors H again, with those entries added.
  virtual absl::StatusOr<Vector> Covariances(absl::Span<const Entry> entries) const = 0;
  // The inverse of H, times `vector`.
  virtual absl::StatusOr<Vector> Solve(absl::Span<const double> vector) const = 0;

  // The lower triangle of H, column by column, and a bound on its number of entries.
  virtual absl::StatusOr<std::vector<Entry>> Precision() const = 0;
  virtual int64_t most_entries() const = 0;
};

}  // namespace gradport
