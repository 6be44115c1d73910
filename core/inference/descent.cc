#include "core/inference/descent.h"

#include <LBFGS.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/inference/bounds.h"
#include "core/inference/curvature.h"
#include "core/inference/verdict.h"

namespace gradport::inference {
namespace {

// Scales go stale as the point moves, so L-BFGS starts afresh after this many iterations.
constexpr int kRoundLength = 200;

// False if it ended early, because progress had become slow.
bool RunRound(Search& search, Point& best) {
  const Vector origin = best.x;
  Vector scales = EstimateScales(search, origin);
  // The library's first step has length 1, and its tolerance expects values of about 1.
  const double slope = scales.cwiseProduct(best.gradient).norm();
  if (!std::isnormal(slope)) return false;
  scales *= slope / std::sqrt(search.size());
  const double unit = std::isnormal(best.value) ? std::abs(best.value) : slope * slope;

  const auto function = [&](const Vector& z, Vector& gradient) -> double {
    if (search.stopped()) return INFINITY;
    Point point = z.isZero(0) ? best : search.At(origin + scales.cwiseProduct(z));
    gradient = scales.cwiseProduct(point.gradient) / unit;
    const double value = point.value / unit;
    if (point.value < best.value) {
      best = std::move(point);
      search.CountIteration("L-BFGS", best);
    }
    return value;
  };

  LBFGSpp::LBFGSParam<double> parameters;
  parameters.m = 10;
  parameters.epsilon = parameters.epsilon_rel = 0;
  parameters.past = 4;
  parameters.delta = std::sqrt(search.epsilon());
  parameters.max_iterations = kRoundLength;
  parameters.linesearch = LBFGSpp::LBFGS_LINESEARCH_BACKTRACKING_STRONG_WOLFE;
  parameters.max_linesearch = 40;
  // Of the library's line searches, this one brackets the step and survives infinite values.
  LBFGSpp::LBFGSSolver<double, LBFGSpp::LineSearchBracketing> solver(parameters);
  Vector z = Vector::Zero(search.size());
  double value = 0;
  try {
    return solver.minimize(function, z, value) == kRoundLength;
  } catch (const std::runtime_error&) {  // The line search found no step.
    return false;
  } catch (const std::logic_error&) {  // Rounding spoiled the direction.
    return false;
  }
}

class TrustRegion {
 public:
  TrustRegion(Search& search, Point point) : search_(search), point_(std::move(point)) {}

  const Point& point() const { return point_; }

  // Starts afresh if `move` changes the point or the search's pins.
  bool RestartIf(bool (&move)(Search&, Point&)) {
    if (!move(search_, point_)) return false;
    radius_ = 0;
    cramped_steps_ = 0;
    polished_ = false;
    return true;
  }

  // False when there is no step left to take.
  bool Advance(const Vector& largest_scales) {
    const Curvature curvature(search_, point_.x, largest_scales);
    if (!curvature.finite()) return false;
    const double noise = search_.Noise(point_);
    if (radius_ == 0) {
      radius_ = 0.1 * curvature.scales().cwiseProduct(point_.gradient).norm();
      // A step that fails costs far less than the differences for another Hessian.
      if (!search_.has_exact_hessian()) radius_ = std::max(10 * radius_, 3.0);
    }
    cramped_steps_ = radius_ < 4 * std::sqrt(noise) ? cramped_steps_ + 1 : 0;
    if (cramped_steps_ > 20) return false;
    radius_ = std::max(radius_, std::sqrt(noise));

    Step step = curvature.Solve(point_.gradient, radius_);
    for (int k = 0; k < 20 && !step.interior && step.gain < kVisible * noise; ++k) {
      step = curvature.Solve(point_.gradient, radius_ *= 10);
    }
    // The gradient is exact long after the value has stopped changing, so it earns one last step.
    const bool last = step.gain <= noise;
    if (last && std::exchange(polished_, true)) return false;
    for (int k = 0; k < 100; ++k) {
      if (Try(step, curvature, noise)) return true;
      step = curvature.Solve(point_.gradient, radius_);
      if (!(step.gain > noise)) break;
    }
    return false;
  }

 private:
  bool Try(const Step& step, const Curvature& curvature, double noise) {
    Point next = search_.At(point_.x + step.change);
    const double gain = point_.value - next.value;
    // The gradient still shows progress that the value is too noisy to show.
    const auto nearer = [&] {
      return !next.failed() && curvature.Solve(next.gradient, radius_).gain < step.gain / 4;
    };
    const bool lost_in_noise =
        step.interior && std::abs(gain) < kVisible * noise && (step.gain <= noise || nearer());
    if (!(gain > 0.1 * step.gain) && !lost_in_noise) {
      radius_ = step.length / 4;
      return false;
    }
    // Where a shorter step agrees no better, as across a kink, the region must close in.
    radius_ = gain > 0.75 * step.gain ? std::max(radius_, 2 * step.length) : 0.9 * radius_;
    point_ = std::move(next);
    search_.CountIteration("Newton", point_);
    return true;
  }

  Search& search_;
  Point point_;
  double radius_ = 0;
  int cramped_steps_ = 0;  // In a row, with about the least radius that noise allows.
  bool polished_ = false;
};

}  // namespace

Point QuasiNewton(Search& search, Point point) {
  // The fewer the variables, the cheaper Newton's method is, and the sooner it takes over.
  const int64_t rounds = search.dense() ? 1 + search.size() / 200 : 25;
  for (int64_t round = 0; round < rounds && !search.stopped(); ++round) {
    if (!RunRound(search, point)) break;
  }
  return point;
}

Point Newton(Search& search, Point point, Pace pace) {
  TrustRegion region(search, std::move(point));
  const Vector sizes = region.point().x.cwiseAbs();
  double earlier_value = region.point().value;
  for (int steps = 1; !search.stopped(); ++steps) {
    const bool moved = region.RestartIf(PinAtBounds);
    const Point before = region.point();
    Vector largest;
    if (pace == Pace::kCautious) {
      largest = (before.x.cwiseAbs() + 0.01 * sizes) / std::sqrt(std::abs(before.value));
      largest = (largest.array() > 0).select(largest, INFINITY);
    }
    if (!region.Advance(largest)) {
      if (!moved && !region.RestartIf(FreeFromBounds)) break;
      search.CountIteration("Newton", region.point());
      continue;
    }
    if (steps % 20 != 0) continue;
    // Steps can go on for ever: creeping along a kink, or towards infinity.
    const Point& now = region.point();
    const double gain = std::exchange(earlier_value, now.value) - now.value;
    if (gain < std::pow(search.epsilon(), 0.6) * std::abs(now.value)) break;
    if (Escapes(search, now, now.x - before.x)) break;
  }
  return region.point();
}

}  // namespace gradport::inference
