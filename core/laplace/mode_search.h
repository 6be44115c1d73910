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
  cholesky::Vector terms;  // Minus the Hessian, as a value for each term of the solver's pattern.
};

struct Mode {
  enum class Outcome : uint8_t {
    kFound,
    kOutside,     // The start is outside the domain.
    kIndefinite,  // The Hessian is not negative definite.
    kUnsettled,   // The steps lead nowhere.
  };

  Outcome outcome = Outcome::kFound;
  // For kIndefinite and kUnsettled, an element of the effects that shows the trouble.
  int64_t culprit = 0;
  cholesky::Vector at;
  double value = 0;
  // These two were computed before the last step. That step was so short that they serve for the
  // mode.
  std::shared_ptr<const cholesky::Factor> factor;
  cholesky::Vector gradient;
  int factorisations = 0;
};

struct ModeProblem {
  const cholesky::Solver& solver;
  int64_t size = 0;
  bool quadratic = false;  // The Hessian is the same everywhere.
  // A hasty search stops sooner. Its last step may be up to 1e-6 conditional standard deviations
  // long in all, where otherwise the limit is 3e-12 for each element.
  bool hasty = false;
  absl::FunctionRef<absl::StatusOr<Expansion>(cholesky::Vector)> expand;
};

// `factor` may be null. Otherwise it is the Cholesky factor from a nearby problem, and is used for
// as long as its steps converge quickly.
absl::StatusOr<Mode> FindMode(const ModeProblem& problem, cholesky::Vector start,
                              std::shared_ptr<const cholesky::Factor> factor);

}  // namespace gradport::laplace
