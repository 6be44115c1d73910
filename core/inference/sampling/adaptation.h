// Tunes a chain's metric and step size during warm-up.
#pragma once

#include <cstdint>
#include <vector>

#include "core/inference/sampling/settings.h"
#include "core/inference/sampling/step_size.h"
#include "core/inference/sampling/trajectory.h"

namespace gradport::sampling {

// An element's variance in the metric is the standard deviation of its draws over that of its
// gradients (arXiv 2603.18845). For independent normals, any two draws make that exact. So the
// metric is renewed after every draw, from a window of recent ones, and trajectories are short from
// early on. The last part of warm-up tunes the step size alone.
class Adaptation {
 public:
  // The most draws that a low-rank metric is made from.
  static constexpr int64_t kLowRankDraws = 128;
  // In this share of warm-up a chain may still be on its way to the posterior.
  static constexpr double kEarlyShare = 0.3;

  Adaptation() = default;
  explicit Adaptation(const Position& start);

  const Metric& metric() const { return metric_; }
  // While the step size is being searched for, the next trajectory is one trial step, and gives no
  // draw.
  bool searching() const { return step_size_.searching(); }
  TrajectoryShape NextTrajectory(const Settings& settings) const;

  // Call this after each trial step.
  void Search(const Settings& settings, const Trajectory& trial);
  // Call this after each iteration of warm-up. `iteration` counts from 0.
  void Learn(const Settings& settings, int64_t iteration, const Trajectory& trajectory, bool moved);

  void Fields(auto& archive) {
    archive(metric_, step_size_, window_, next_window_, late_length_, recent_, renewed_, depths_,
            min_depth_);
  }

 private:
  // Welford's running mean, and sum of squared deviations.
  struct Moments {
    Vector mean, squares;

    void Add(const Vector& x, int64_t count);
    void Fields(auto& archive) { archive(mean, squares); }
  };
  struct Window {
    int64_t count = 0;
    Moments draws, gradients;

    void Add(const Position& position);
    void Fields(auto& archive) { archive(count, draws, gradients); }
  };

  // Replaces the window by the next one if that is long enough, and returns whether it did.
  bool Slide(bool early, int64_t iterations_left);
  void RenewMetric(bool low_rank);

  Metric metric_;
  StepSize step_size_;
  // `next_window_` holds the newest draws of `window_`, and replaces it once it is long enough.
  Window window_, next_window_;
  int64_t late_length_ = 80;
  std::vector<Position> recent_;  // Oldest first, and only for a low-rank metric.
  bool renewed_ = false;
  // How many trees had each depth.
  std::vector<int64_t> depths_ = std::vector<int64_t>(Settings::kDeepestTree + 1);
  int32_t min_depth_ = 0;
};

}  // namespace gradport::sampling
