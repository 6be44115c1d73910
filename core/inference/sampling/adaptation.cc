#include "core/inference/sampling/adaptation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace gradport::sampling {
namespace {

// Early windows are short, so that they soon forget the way to the posterior.
constexpr int64_t kEarlyLength = 10;
constexpr int64_t kShortestArrival = 50;
// The end of warm-up leaves the metric alone.
constexpr double kFinalShare = 0.15;
constexpr int64_t kShortestFinal = 10;

constexpr int64_t kFewestDraws = 3;
// Where the target is straight, the gradients do not vary, and give no scale. So a scale is at most
// this many standard deviations of the draws. In the posterior it is at most one.
constexpr double kMostDeviations = 10;

// No diagonal metric removes a correlation. A trajectory then swings quickly across the narrow
// directions, which often looks like a U-turn long before it has got anywhere along the wide ones.
// The sign is that trees differ much in depth. The deep ones then show what the wide directions
// need.
int MinDepth(const std::vector<int64_t>& counts) {
  std::vector<int64_t> up_to(counts.size());
  std::partial_sum(counts.begin(), counts.end(), up_to.begin());
  const auto quantile = [&](double share) {
    const auto count = static_cast<int64_t>(share * static_cast<double>(up_to.back()));
    return static_cast<int>(std::ranges::lower_bound(up_to, count) - up_to.begin());
  };
  const int shallow = quantile(0.2), deep = quantile(0.9);
  return deep - shallow >= 2 ? deep : 0;
}

}  // namespace

// A steep start calls for short steps. A level one, such as a mode, says nothing of the scales.
Adaptation::Adaptation(const Position& start)
    : metric_{.scale = start.gradient.array().abs().max(1.0).rsqrt()} {}

TrajectoryShape Adaptation::NextTrajectory(const Settings& settings) const {
  if (step_size_.searching()) return {.step_size = step_size_.value(), .max_depth = 1};
  return {step_size_.value(), min_depth_, settings.max_tree_depth};
}

void Adaptation::Moments::Add(const Vector& x, int64_t count) {
  if (count == 1) {
    mean = x;
    squares.setZero(x.size());
    return;
  }
  const double share = 1 / static_cast<double>(count);
  squares += (1 - share) * (x - mean).cwiseAbs2();
  mean += share * (x - mean);
}

void Adaptation::Window::Add(const Position& position) {
  draws.Add(position.x, ++count);
  gradients.Add(position.gradient, count);
}

void Adaptation::Search(const Settings& settings, const Trajectory& trial) {
  // On the way down to the posterior, even a step that is too long loses energy, and is accepted.
  // That is quick, but it takes some warm-up to correct.
  const double acceptance = settings.warmup < kShortestFinal ? trial.symmetric_acceptance()
                                                             : trial.transition().acceptance_rate;
  step_size_.Search(acceptance - settings.target_accept);
}

void Adaptation::Learn(const Settings& settings, int64_t iteration, const Trajectory& trajectory,
                       bool moved) {
  const auto warmup = static_cast<double>(settings.warmup);
  const bool early = static_cast<double>(iteration) < kEarlyShare * warmup;
  const bool arriving = early || iteration < kShortestArrival;
  const double acceptance =
      arriving ? trajectory.transition().acceptance_rate : trajectory.symmetric_acceptance();
  step_size_.Learn(acceptance - settings.target_accept);
  if (iteration + 1 == settings.warmup) step_size_.Settle();

  const int64_t final_length = std::max(kShortestFinal, static_cast<int64_t>(kFinalShare * warmup));
  const int64_t left = settings.warmup - final_length - iteration - 1;
  if (left < 0) return;
  if (!arriving) depths_[trajectory.transition().tree_depth] += 1;
  if (left == 0) min_depth_ = std::min(MinDepth(depths_), settings.max_tree_depth - 1);
  if (moved) {
    window_.Add(trajectory.chosen());
    next_window_.Add(trajectory.chosen());
    if (settings.low_rank) recent_.push_back(trajectory.chosen());
    if (recent_.size() > kLowRankDraws) recent_.erase(recent_.begin());
  }
  // A low-rank metric costs too much to renew after every draw.
  const bool slid = Slide(early, left);
  const bool due = !settings.low_rank || slid || left == 0 || iteration < 2 * kEarlyLength;
  if (!due || window_.count < kFewestDraws) return;
  RenewMetric(settings.low_rank);
  if (!std::exchange(renewed_, true)) step_size_.SearchAgain();
}

bool Adaptation::Slide(bool early, int64_t iterations_left) {
  const int64_t length = early ? kEarlyLength : late_length_;
  if (next_window_.count < length || iterations_left < length) return false;
  std::swap(window_, next_window_);
  next_window_.count = 0;
  if (!early) late_length_ += late_length_ / 2;
  return true;
}

void Adaptation::RenewMetric(bool low_rank) {
  const auto draws = window_.draws.squares.array();
  const double most = kMostDeviations * kMostDeviations / static_cast<double>(window_.count - 1);
  for (int64_t k = 0; k < draws.size(); ++k) {
    const double variance =
        std::min(std::sqrt(draws[k] / window_.gradients.squares[k]), most * draws[k]);
    if (std::isnormal(variance)) metric_.scale[k] = std::sqrt(variance);
  }
  if (!low_rank) return;

  const int64_t count = std::min<int64_t>(window_.count, std::ssize(recent_));
  Matrix xs(draws.size(), count), gradients(draws.size(), count);
  for (int64_t k = 0; k < count; ++k) {
    xs.col(k) = recent_.rbegin()[k].x;
    gradients.col(k) = recent_.rbegin()[k].gradient;
  }
  metric_ = LowRankMetric(metric_.scale, std::move(xs), std::move(gradients));
}

}  // namespace gradport::sampling
