// Runs all chains together, so that they share each read of the data.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/sampling/chain.h"

namespace gradport::sampling {

// A *tick* gives every chain one leapfrog step, from one batched evaluation. Each chain is at its
// own place in its own trajectory, so none waits for another's. A chain's draws do not depend on
// when they are taken, nor on checkpoints.
//
// All chains wait for each other once, early in warm-up. A chain that is caught in a mode of
// negligible probability is then moved to the best chain's position.
class Chains {
 public:
  // A chain can always hold this many draws that have not been taken.
  static constexpr int64_t kLeastBacklog = 32;

  // Estimates the most host memory that the chains take.
  static double Bytes(const Settings& settings, int64_t size, int64_t modes_size);

  // `target` must outlive this. Call Start or Resume next.
  Chains(const Target& target, const Settings& settings);

  // `given` is as for FindStarts.
  absl::Status Start(const Matrix& given);
  // Returns false if this release cannot read `checkpoint`, or if it is for other numbers of chains
  // or parameters.
  bool Resume(absl::string_view checkpoint);
  std::string Checkpoint();

  // Returns INVALID_ARGUMENT once the posterior has shown itself to be improper.
  absl::Status Tick();

  bool finished() const { return slowest() == settings_.iterations(); }
  // The fewest iterations that any chain has done.
  int64_t slowest() const;
  // Whether some chain has stopped until its draws are taken.
  bool backed_up() const;
  Tally total() const;
  Chain& operator[](int number) { return chains_[number]; }
  // Warnings about the starts, and about chains that were moved. A checkpoint does not keep them.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  bool IsFull(const Chain& chain) const;
  void RescueStrays();
  absl::Status CheckProper(const Chain& chain) const;

  const Target& target_;
  const Settings settings_;
  const int64_t backlog_;
  // The chains wait for each other after this many iterations, or never if it is 0.
  const int64_t meeting_;
  Batch batch_;
  std::vector<Chain> chains_;
  int64_t start_gradients_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace gradport::sampling
