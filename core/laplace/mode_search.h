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
  // Both are from before the last step, which was so short that they stand for the mode.
  std::shared_ptr<const cholesky::Factor> factor;
  cholesky::Vector gradient;
  int factorisations = 0;
};

struct ModeProblem {
  const cholesky::Solver& solver;
  int64_t size = 0;
  bool quadratic = false;  // The Hessian is the same everywhere.
  // The last step may be up to 1e-6 conditional standard deviations long in all, and not just
  // 3e-12 for each element.
  bool hasty = false;
  absl::FunctionRef<absl::StatusOr<Expansion>(cholesky::Vector)> expand;
};

// `factor` may be null, or one from a nearby problem.
absl::StatusOr<Mode> FindMode(const ModeProblem& problem, cholesky::Vector start,
                              std::shared_ptr<const cholesky::Factor> factor);

}  // namespace gradport::laplace
