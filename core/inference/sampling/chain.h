#pragma once

#include <cstdint>
#include <vector>

#include "core/inference/sampling/adaptation.h"

namespace gradport::sampling {

// Consecutive kept draws of one chain.
struct Kept {
  int64_t first = 0;
  std::vector<double> flat;  // The draws' flat vectors, end to end.
  std::vector<Transition> transitions;

  int64_t count() const { return std::ssize(transitions); }
  void Fields(auto& archive) { archive(first, flat, transitions); }
};

// Counts since the start. Thinning does not change them.
struct Tally {
  int64_t iterations = 0;
  int64_t gradients = 0;
  int64_t divergences = 0;  // This and the next count only after warm-up.
  int64_t at_max_tree_depth = 0;

  void Fields(auto& archive) { archive(iterations, gradients, divergences, at_max_tree_depth); }
};

// One Markov chain, which pauses whenever it needs a gradient. Its stored fields change only
// between trajectories, and random numbers depend only on the seed, the chain and the iteration. So
// a chain that is restored repeats the trajectory that it was in, bit for bit.
class Chain {
 public:
  Chain() = default;
  Chain(int number, const Position& start)
      : number_(number), position_(start), adaptation_(start) {}

  // Call Propose, evaluate the batch, call Receive, and repeat. The chain uses the column of the
  // batch that has its number.
  void Propose(const Settings& settings, Batch& batch);
  // Returns true if this gradient ended an iteration.
  bool Receive(const Settings& settings, const Batch& batch);
  // Fills the column of a chain that needs no gradient, with a point that is known not to fail.
  void Idle(Batch& batch) const;

  // Estimates the log probability of the region that the chain is in, as density times volume.
  double LogMass() const { return position_.lp + adaptation_.metric().LogDeterminant(); }
  // Takes over the other chain's position, metric and step size. Call it between iterations.
  void MoveTo(const Chain& other) {
    position_ = other.position_;
    adaptation_ = other.adaptation_;
  }

  const Position& position() const { return position_; }
  const Tally& tally() const { return tally_; }
  // The draws that Take has not yet handed over.
  const Kept& kept() const { return kept_; }
  Kept Take(int64_t count);

  void Fields(auto& archive) { archive(number_, position_, adaptation_, tally_, kept_); }

 private:
  void EndIteration(const Settings& settings);

  int32_t number_ = 0;
  Position position_;
  Adaptation adaptation_;
  Tally tally_;
  Kept kept_;

  Trajectory trajectory_;
  bool under_way_ = false;
};

}  // namespace gradport::sampling
