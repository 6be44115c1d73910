// Factors sparse symmetric matrices that share one pattern, on the device or on the host.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/base/limit.h"
#include "core/device/device_array.h"
#include "core/plan/options.h"

namespace gradport::cholesky {

// A matrix A is given by the terms of its quadratic form: x'Ax is the sum over k of
// values[k] * x[rows[k]] * x[columns[k]]. Terms may repeat a pair, in either order.
struct Pattern {
  // A range of the unknowns, such as one parameter's elements. It consists of groups of `width`
  // unknowns, and the matrix may be dense within a group.
  struct Part {
    std::string name;
    int64_t size = 0;
    int64_t width = 1;
  };

  std::vector<Part> parts;  // End to end.
  std::vector<int32_t> rows, columns;

  int64_t size() const;
  const Part& PartOf(int64_t& unknown) const;  // Makes `unknown` count from the part's start.
};

// Keeps every position in the lists of terms and entries within 32 bits.
inline constexpr int64_t kMaxTerms = int64_t{1} << 28;

// A vector of doubles. It is on the device if the solver is resident(), and otherwise on the host.
using Vector = Result;

// The Cholesky factor of one matrix. It is thread-safe, and keeps its solver alive.
class Factor {
 public:
  struct Solution {
    Vector x;
    double product = 0;  // The dot product of x and the right-hand side.
  };
  struct Inverse {
    Vector at_terms;  // Its entry at the row and column of each term.
    Vector diagonal;
  };

  virtual ~Factor() = default;

  // Call these only if the matrix is positive definite, so that `failed_at` is -1.
  virtual absl::StatusOr<Solution> Solve(const Vector& b) const = 0;
  virtual absl::StatusOr<Inverse> Invert() const = 0;

  int64_t failed_at = -1;  // The first unknown whose pivot is not positive beyond rounding.
  double log_determinant = 0;
};

// Thread-safe. Equal arguments give equal bits.
class Solver {
 public:
  // Chooses a method for the pattern. Refuses one whose factor is too much work or too large.
  static absl::StatusOr<std::shared_ptr<const Solver>> Create(Device& device,
                                                              const Pattern& pattern,
                                                              const ModelLimits& limits,
                                                              const PlanOptions& options);
  virtual ~Solver() = default;

  virtual bool resident() const = 0;
  virtual bool costly() const = 0;  // A factorisation takes as long as many solves.
  virtual std::string Describe() const = 0;

  // `values` has a number for each term of the pattern. Each diagonal entry `a` first gains damping
  // * (abs(a) + 1).
  virtual absl::StatusOr<std::shared_ptr<const Factor>> Factorize(const Vector& values,
                                                                  double damping) const = 0;

  virtual absl::StatusOr<Vector> Put(absl::Span<const double> numbers) const = 0;
  virtual absl::StatusOr<std::vector<double>> Get(const Vector& vector) const = 0;
  virtual absl::StatusOr<double> Dot(const Vector& x, const Vector& y) const = 0;
  // x + length * step
  virtual absl::StatusOr<Vector> Advance(const Vector& x, const Vector& step,
                                         double length) const = 0;
};

// A pivot that is a smaller share of its diagonal entry than this is taken for rounding.
inline constexpr double kLeastPivot = 1e-13;

}  // namespace gradport::cholesky
