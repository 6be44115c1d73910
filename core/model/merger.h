// Runs concurrent calls of one kind as one batch, so that they share each read of the data.
#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/model/model.h"

namespace gradport {

// True for a single point whose arrays, both ways, are in host memory.
bool CanMerge(const Query& query);

// A call that finds none of its kind running starts at once, alone. Those that come meanwhile wait
// for it, and the first of them then runs them all on its own thread. Thread-safe.
class Merger {
 public:
  // Answers as `evaluator.Run` does, but for rounding. `evaluator` is the model's for `query`,
  // which can merge. No call's error or failed point reaches another.
  absl::StatusOr<Evaluation> Run(Model& model, const Query& query, const Evaluator& evaluator,
                                 absl::Span<const Argument> arguments);

 private:
  struct Call;

  // The batch that `call` is to run, with itself first. Empty when another call has taken it along.
  std::vector<Call*> AwaitTurn(const Evaluator& kind, Call& call);
  void PassTurn(const Evaluator& kind);

  std::mutex mutex_;
  // A kind has an entry while one of its batches runs.
  absl::flat_hash_map<const Evaluator*, std::deque<Call*>> waiting_;
};

}  // namespace gradport
