// One transition of the No-U-Turn sampler, which pauses whenever it needs a gradient.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/inference/predictive/random.h"
#include "core/inference/sampling/metric.h"

namespace gradport::sampling {

struct Transition {
  double lp = 0;  // These two are of the point that was chosen.
  double energy = 0;
  double step_size = 0;
  double acceptance_rate = 0;  // The mean over the steps.
  int64_t tree_depth = 0;
  int64_t n_steps = 0;
  bool diverging = false;

  void Fields(auto& archive) {
    archive(lp, energy, step_size, acceptance_rate, tree_depth, n_steps, diverging);
  }
};

struct TrajectoryShape {
  double step_size = 0;
  int min_depth = 0;  // No stretch of fewer than 2^min_depth points is tested for a U-turn.
  int max_depth = 0;
};

// The trajectory doubles, forwards or backwards at random, until it turns back. One of its points
// is chosen by its probability (Betancourt 2017, appendix A). Once its vectors have their sizes, it
// allocates nothing.
class Trajectory {
 public:
  // The calls that follow must have the same `metric`.
  void Begin(const Position& from, const Metric& metric, const TrajectoryShape& shape,
             const inference::Random& random);
  // Puts the next point in its column of the batch.
  void Propose(const Metric& metric, Batch& batch, int64_t column);
  // Takes that point's results from the batch. Returns true if the transition is over.
  bool Receive(const Metric& metric, const Batch& batch, int64_t column);

  // Call these only once the transition is over.
  const Position& chosen() const { return chosen_.position; }
  Transition transition() const;
  // A less noisy form of the acceptance rate, which counts a fall in energy as an error too. Once
  // the chain has reached the posterior, the two have the same mean.
  double symmetric_acceptance() const { return symmetric_sum_ / static_cast<double>(steps_); }

 private:
  struct End {
    Vector x, modes, momentum, force;
  };
  // The momenta of some consecutive points, in the order in which they were reached.
  struct Stretch {
    Vector first, last, sum;
    int depth = 0;  // It has 2^depth points.
  };
  // A point that was drawn from several, and the logarithm of their total weight.
  struct Choice {
    Position position;
    double energy = 0;
    double log_weight = 0;
  };

  // Appends `later` to `earlier`, and leaves `later` unusable. Returns false if the result has a
  // U-turn.
  bool Join(Stretch& earlier, Stretch& later) const;
  void BeginSubtree();
  // Returns false if the subtree now has a U-turn.
  bool AddToSubtree(const Vector& momentum);
  double signed_step() const { return forwards_ ? shape_.step_size : -shape_.step_size; }

  inference::Random random_;
  TrajectoryShape shape_;
  double first_energy_ = 0;

  std::array<End, 2> ends_;  // Backwards and forwards.
  bool forwards_ = true;
  Stretch whole_;
  Choice chosen_;
  int depth_ = 0;

  // The subtree that is being built. It has a stretch for each bit that is set in its length.
  std::vector<Stretch> stretches_;
  uint64_t length_ = 0;
  Choice candidate_;

  int64_t steps_ = 0;
  double acceptance_sum_ = 0;
  double symmetric_sum_ = 0;
  bool diverging_ = false;
};

}  // namespace gradport::sampling
