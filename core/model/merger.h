// Runs concurrent calls of one kind as one batch, so that they share each read of the data.
#pragma once

#include <deque>
#include <memory>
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
  // which can merge. No call's error or failed point reaches another, and a call that is
  // interrupted leaves without waiting for the others.
  absl::StatusOr<Evaluation> Run(Model& model, const Query& query, const Evaluator& evaluator,
                                 absl::Span<const Argument> arguments);

 private:
  struct Call;
  using CallPtr = std::shared_ptr<Call>;  // A batch may outlast a call that it took along.

  // The batch that `call` is to run, with itself first. Empty when another call has taken it along.
  absl::StatusOr<std::vector<CallPtr>> AwaitLead(const Evaluator& kind, const CallPtr& call);
  // False if others depend on the call at this moment.
  bool Withdraw(const Evaluator& kind, const CallPtr& call);
  void PassLead(const Evaluator& kind);

  std::mutex mutex_;
  // A kind has an entry while one of its batches runs.
  absl::flat_hash_map<const Evaluator*, std::deque<CallPtr>> waiting_;
};

}  // namespace gradport
