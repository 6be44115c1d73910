// Runs concurrent calls of the same query as one batch, so that they share each read of the data.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/model/model.h"

namespace gradport {

// True if the query is for a single point, and its arguments and results are all in host memory.
bool CanMerge(const Query& query);

// A call starts at once, alone, if no other call of the same evaluator is running. Calls that
// arrive meanwhile wait. The first of them then runs them all as one batch, on its own thread.
// Thread-safe.
class Merger {
 public:
  // Returns what `evaluator.Run` would, apart from rounding. `evaluator` must come from
  // `model.Prepare(query)`, and CanMerge(query) must hold. One call's error or failed point never
  // affects another call, and an interrupted call returns without waiting for the others.
  absl::StatusOr<Evaluation> Run(Model& model, const Query& query, const Evaluator& evaluator,
                                 absl::Span<const Argument> arguments);

 private:
  struct Call;
  // Shared, because a batch may outlast an interrupted call.
  using CallPtr = std::shared_ptr<Call>;

  // Waits, and returns the calls that `call` must run, with itself first. Returns none if another
  // call's batch has answered it.
  absl::StatusOr<std::vector<CallPtr>> AwaitLead(const Evaluator& kind, const CallPtr& call);
  // Removes an interrupted call from the queue. Returns false if others depend on it at this
  // moment.
  bool Withdraw(const Evaluator& kind, const CallPtr& call);
  void PassLead(const Evaluator& kind);

  std::mutex mutex_;
  // The waiting calls of each evaluator. An evaluator has an entry while one of its batches runs.
  absl::flat_hash_map<const Evaluator*, std::deque<CallPtr>> waiting_;
};

}  // namespace gradport
