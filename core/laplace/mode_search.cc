#include "core/laplace/mode_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"

namespace gradport::laplace {
namespace {

using Outcome = Mode::Outcome;
using Step = cholesky::Factor::Solution;

// A step's *decrement* is its product with the gradient: its squared length in standard deviations.
constexpr double kSettled = 1e-23;   // For each element.
constexpr double kRounding = 1e-12;  // Likewise, for a decrement that has stopped shrinking.
constexpr double kTrusted = 1e-6;    // The gain of a shorter step may be lost in rounding.
// An old factor serves while decrements shrink so fast. Far from the mode, a new one would soon be
// old too.
constexpr double kRateFar = 0.25, kRateNear = 0.02;
constexpr double kLeastDamping = 1e-4, kMostDamping = 1e8;
constexpr int kMostExpansions = 400, kMostShortenings = 30;

// The gradient of the marginal is then off by less than the root of this, in standard errors. A
// small problem gains little by haste.
double EnoughInHaste(const ModeProblem& problem) {
  return problem.quadratic ? 1
                           : std::clamp(1e-16 * static_cast<double>(problem.size), 1e-15, 1e-12);
}

class Search {
 public:
  Search(const ModeProblem& problem, std::shared_ptr<const cholesky::Factor> factor)
      : problem_(problem), mode_{.factor = problem.quadratic ? nullptr : std::move(factor)} {}

  absl::StatusOr<Mode> Run(cholesky::Vector start) && {
    GP_ASSIGN_OR_RETURN(here_, problem_.expand(std::move(start)));
    if (!std::isfinite(here_.value)) return End(Outcome::kOutside);
    const auto size = static_cast<double>(problem_.size);
    const double enough = std::max(kSettled * size, problem_.hasty ? EnoughInHaste(problem_) : 0);
    double last = std::numeric_limits<double>::infinity();  // Decrement.
    for (int drifts = 0;;) {
      GP_RETURN_IF_ERROR(InterruptScope::Check());
      if (mode_.factor == nullptr) GP_RETURN_IF_ERROR(Factorize());
      if (mode_.factor == nullptr) return End(Outcome::kIndefinite);
      GP_ASSIGN_OR_RETURN(const Step step, mode_.factor->Solve(here_.gradient));
      const double decrement = step.product;
      const bool settled =
          decrement <= enough || (decrement <= kRounding * size && decrement > last / 4);
      const bool fast = decrement <= (decrement > 1 ? kRateFar : kRateNear) * last;
      if (!fresh_ && (settled || !fast)) {
        mode_.factor = nullptr;
        continue;
      }
      if (settled && damping_ > 0) return End(Outcome::kIndefinite);
      // On the way to infinity, or to a flat top, the steps shrink only as the curvature does.
      const bool drifting = decrement > last / 10 && std::abs(determinant_change_) > 0.01;
      if (settled && !drifting) return Found(step);
      if ((settled && ++drifts == 3) || expansions_ > kMostExpansions) return GiveUp(step);
      GP_ASSIGN_OR_RETURN(const double length, Move(step));
      if (length == 0) return GiveUp(step);
      last = length > 1 ? 0 : decrement;  // A longer step shows nothing of how fast they shrink.
      fresh_ = problem_.quadratic;
      if (!fresh_ && (damping_ > 0 || !problem_.solver.costly())) mode_.factor = nullptr;
    }
  }

 private:
  // Adds to the diagonal as little as makes the matrix definite. Leaves no factor if nothing does.
  absl::Status Factorize() {
    const double first_damping = std::max(damping_ / 10, kLeastDamping);
    for (damping_ = 0; damping_ <= kMostDamping;
         damping_ = std::max(10 * damping_, first_damping)) {
      GP_ASSIGN_OR_RETURN(auto factor, problem_.solver.Factorize(here_.terms, damping_));
      ++mode_.factorisations;
      if (factor->failed_at < 0) {
        const double before = std::exchange(log_determinant_, factor->log_determinant);
        determinant_change_ = log_determinant_ - before;
        mode_.factor = std::move(factor);
        fresh_ = true;
        break;
      }
      if (damping_ == 0) mode_.culprit = factor->failed_at;
      if (problem_.quadratic) break;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Expansion> Try(const Step& step, double length) {
    ++expansions_;
    GP_ASSIGN_OR_RETURN(cholesky::Vector at, problem_.solver.Advance(here_.at, step.x, length));
    return problem_.expand(std::move(at));
  }

  // Returns 0 if no part of the step gains, and more than 1 if it has tried to go further.
  absl::StatusOr<double> Move(const Step& step) {
    if (!std::isfinite(step.product)) return 0.0;
    const double slack = 1e-11 * (1 + std::abs(here_.value));
    double length = 1;
    for (int k = 0; k < kMostShortenings; ++k, length /= 4) {
      GP_ASSIGN_OR_RETURN(Expansion there, Try(step, length));
      const double gain = there.value - here_.value;
      if (!std::isfinite(gain)) continue;
      if (step.product > kTrusted && gain < 1e-4 * length * step.product - slack) continue;
      // Down the side of an exponential a step gains 0.63 of its decrement, and covers one unit.
      for (bool longer = k == 0 && step.product > 1 && gain > 0.6 * step.product; longer;) {
        GP_ASSIGN_OR_RETURN(Expansion further, Try(step, length *= 2));
        longer = std::isfinite(further.value) && further.value > there.value &&
                 expansions_ <= kMostExpansions;
        if (longer) there = std::move(further);
      }
      here_ = std::move(there);
      return length;
    }
    return 0.0;
  }

  absl::StatusOr<Mode> Found(const Step& step) {
    GP_ASSIGN_OR_RETURN(mode_.at, problem_.solver.Advance(here_.at, step.x, 1));
    mode_.value = here_.value + step.product / 2;
    mode_.gradient = std::move(here_.gradient);
    return End(Outcome::kFound);
  }

  absl::StatusOr<Mode> GiveUp(const Step& step) {
    if (damping_ > 0) return End(Outcome::kIndefinite);
    GP_ASSIGN_OR_RETURN(const std::vector<double> change, problem_.solver.Get(step.x));
    GP_ASSIGN_OR_RETURN(const std::vector<double> slope, problem_.solver.Get(here_.gradient));
    double largest = -1;
    for (size_t k = 0; k < change.size() && !std::isnan(largest); ++k) {
      const double share = std::abs(change[k] * slope[k]);
      if (share <= largest) continue;
      largest = share;
      mode_.culprit = static_cast<int64_t>(k);
    }
    return End(Outcome::kUnsettled);
  }

  Mode End(Outcome outcome) {
    mode_.outcome = outcome;
    return std::move(mode_);
  }

  const ModeProblem& problem_;
  Mode mode_;
  Expansion here_;
  bool fresh_ = false;  // The factor is that of the Hessian here.
  double damping_ = 0;
  double log_determinant_ = NAN, determinant_change_ = NAN;
  int expansions_ = 0;
};

}  // namespace

absl::StatusOr<Mode> FindMode(const ModeProblem& problem, cholesky::Vector start,
                              std::shared_ptr<const cholesky::Factor> factor) {
  return Search(problem, std::move(factor)).Run(std::move(start));
}

}  // namespace gradport::laplace
