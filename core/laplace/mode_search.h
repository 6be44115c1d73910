// Newton's method for the mode of the effects.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/cholesky/solver.h"

namespace gradport::laplace {

// The target to second order, about one value of the effects.
struct Expansion {
  cholesky::Vector at;
  double value = 0;  // Not finite outside the domain.
  cholesky::Vector gradient;
  cholesky::Vector terms;  // Of minus the Hessian.
};

struct Mode {
  enum class Outcome : uint8_t {
    kFound,
    kOutside,     // The start is outside the domain.
    kIndefinite,  // The Hessian is not negative definite.
    kUnsettled,   // The steps lead nowhere.
  };

  Outcome outcome = Outcome::kFound;
  int64_t culprit = 0;  // For the last two, an element of the effects that shows it.
  cholesky::Vector at;
  double value = 0;
  std::shared_ptr<const cholesky::Factor> factor;
  int factorisations = 0;
};

struct ModeProblem {
  const cholesky::Solver& solver;
  int64_t size = 0;
  bool quadratic = false;  // The Hessian is the same everywhere.
  absl::FunctionRef<absl::StatusOr<Expansion>(cholesky::Vector)> expand;
};

// `factor` may be null, or one from a nearby problem. The mode is accurate to about 1e-11 of a
// conditional standard deviation, if rounding allows.
absl::StatusOr<Mode> FindMode(const ModeProblem& problem, cholesky::Vector start,
                              std::shared_ptr<const cholesky::Factor> factor);

}  // namespace gradport::laplace
