// The interface through which the sampler sees a model.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace gradport::sampling {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

// A point of the flat vector, with the log density there.
struct Position {
  Vector x;
  double lp = 0;
  Vector gradient;
  Vector modes;  // See Batch.

  void Fields(auto& archive) { archive(x, lp, gradient, modes); }
};

// Each matrix has a column for each point.
struct Batch {
  Matrix x;
  Vector lp;  // Not finite where a point fails.
  Matrix gradient;
  // The conditional modes of the parameters that the target integrates out. The sampler passes in
  // those of a point nearby as a guess, or NaN if it has none, and Evaluate replaces them.
  Matrix modes;

  void CopyTo(int64_t point, Position& position) const {
    position.x = x.col(point);
    position.lp = lp[point];
    position.gradient = gradient.col(point);
    position.modes = modes.col(point);
  }
};

// A log density on the unconstrained scale. Every batch has one point for each chain, and a point's
// bits do not depend on the others. An error status is about the whole call, as when it is
// interrupted.
class Target {
 public:
  virtual ~Target() = default;

  virtual int64_t size() const = 0;
  virtual int64_t modes_size() const { return 0; }
  virtual absl::Status Evaluate(Batch& batch) const = 0;

  // These two are for error messages, and may be slow. WhyFirstPointFails returns an empty string
  // if the target knows no reason.
  virtual absl::StatusOr<std::string> WhyFirstPointFails(const Batch& /*batch*/) const {
    return "";
  }
  virtual std::string NameOf(int64_t element) const = 0;
};

}  // namespace gradport::sampling
