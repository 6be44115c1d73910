// A target with its effects integrated out, by Laplace's approximation.
//
// With f the target, u the effects and H = -f_uu, the marginal at the mode is
// f - log det(H) / 2 + len(u) log(2 pi) / 2. Let W be the inverse of H on H's own pattern, held
// constant, and s = f - sum(W * H) / 2. Then the gradient in the variables t is exactly
// s_t + f_tu H^-1 s_u (Kristensen and others, 2016). A higher derivative of that would be wrong.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/cholesky/solver.h"
#include "core/laplace/mode_search.h"
#include "core/laplace/structure.h"
#include "core/runtime/executable.h"

namespace gradport::laplace {

struct Problem {
  std::unique_ptr<Graph> graph;
  Value target;
  // A bool that is true if the point is outside the domain, whatever the target's value. It may be
  // null.
  Value outside;
  std::vector<Signature::Port> arguments;
  std::vector<Value> variables;  // Those arguments to differentiate by. All are float64.
  std::vector<Value> effects;    // Further Inputs, named as their parameters.
  int quadrature = 0;

  Device* device = nullptr;
  ModelLimits limits;
  PlanOptions options;
  // These bind the graph's data.
  std::function<absl::StatusOr<std::unique_ptr<Executable>>(Signature)> compile;
  std::function<absl::StatusOr<HostArray>(Value)> evaluate;
};

// Thread-safe. The first call finds the structure, and each program is built when it is needed.
class Marginal {
 public:
  // Each is one pass over the data.
  enum Pass : uint8_t {
    kExpand,      // f, f_u and H
    kQuadrature,  // Quadrature's correction to the value
    kByEffects,   // s_u
    kGradient,
    kCross,  // f_ut times a direction
    kPasses,
  };
  using Numbers = std::vector<double>;

  struct Call {
    absl::Span<const Argument> arguments;
    std::array<RunTimes, kPasses>* times = nullptr;  // They are added to.
  };
  struct Solution {
    std::string failure;   // If there is one, the rest means nothing.
    bool outside = false;  // The target itself fails, with the effects at zero.
    double value = 0;      // Of the marginal.
    bool hasty = false;
    Numbers modes;
    Mode mode;
  };

  explicit Marginal(Problem problem) : problem_(std::move(problem)) {}

  // Finds the conditional modes and the marginal's value. The search begins at `start`, and at
  // zeros if that is empty or leads to a failure. For `factor`, see FindMode. A `hasty` search
  // saves a pass or two, but its value is exact only after Gradient has corrected it.
  absl::StatusOr<Solution> Solve(const Call& call, absl::Span<const double> start,
                                 std::shared_ptr<const cholesky::Factor> factor, bool hasty) const;
  // Returns the gradient with respect to the variables, end to end.
  absl::StatusOr<Numbers> Gradient(const Call& call, Solution& solution) const;
  // Returns the derivative of the conditional modes along a direction of the variables.
  absl::StatusOr<Numbers> Along(const Call& call, const Solution& solution,
                                absl::Span<const double> direction) const;

  // Describes the Hessian's structure, and the kernels of each of `passes` that this problem needs.
  absl::StatusOr<Explanation> Explain(absl::Span<const Pass> passes) const;

  // Call these only after Solve has returned.
  const cholesky::Solver& solver() const { return *solver_; }
  const cholesky::Pattern& pattern() const { return structure_.pattern; }
  absl::StatusOr<Expansion> Expand(const Call& call, cholesky::Vector at) const;
  bool repeatable() const;

 private:
  // Counts and times one kind of work, since the model was compiled.
  struct Work {
    int64_t count = 0;
    double seconds = 0, first_seconds = 0;
  };
  class Timer;

  absl::Status Analyze() const;
  bool HasVariables() const;
  bool Has(Pass pass) const;
  Signature SignatureOf(Pass pass, bool guarded) const;
  absl::StatusOr<const Executable*> ProgramOf(Pass pass, bool guarded) const;
  absl::StatusOr<std::vector<Result>> Run(Pass pass, const Call& call,
                                          absl::Span<const cholesky::Vector* const> more) const;
  absl::StatusOr<Mode> Search(const Call& call, absl::Span<const double> start,
                              std::shared_ptr<const cholesky::Factor> factor, bool hasty) const;
  std::string FailureOf(const Mode& mode) const;

  const Problem problem_;

  // Compiling adds to the graph, so it holds this lock. The lock also guards each field below until
  // that is set.
  mutable std::timed_mutex compiling_;
  mutable Structure structure_;
  mutable bool quadratic_ = false;
  mutable Value correction_;  // Of the quadrature, or null.
  mutable std::shared_ptr<const cholesky::Solver> solver_;
  mutable std::array<std::array<std::unique_ptr<Executable>, 2>, kPasses>
      programs_;  // Plain, guarded.

  mutable std::mutex counting_;
  mutable std::array<Work, kPasses> passes_;
  mutable Work analysis_, searches_, inversions_;
  mutable int64_t factorisations_ = 0;
  mutable bool repeatable_ = true;
};

}  // namespace gradport::laplace
