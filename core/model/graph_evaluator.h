// The Evaluator for a query that one graph answers. That is any query that needs no search for the
// modes of integrated parameters.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/evaluator.h"
#include "core/model/formulation.h"

namespace gradport {

class GraphEvaluator final : public Evaluator {
 public:
  GraphEvaluator(Formulation formulation, const Query& query,
                 std::shared_ptr<const BoundData> data);

  const std::vector<Caption>& captions() const final { return formulation_.captions; }
  const std::vector<std::string>& warnings() const final { return formulation_.warnings; }

  using Evaluator::Run;
  absl::StatusOr<Evaluation> Run(absl::Span<const Argument> arguments,
                                 const RunOptions& options) const final;
  absl::StatusOr<Explanation> Explain() const final;

 private:
  // An executable that is compiled when it is first needed.
  struct LazyExecutable {
    std::vector<Signature::Port> results;
    std::unique_ptr<Executable> executable;
    std::atomic<bool> ready = false;
  };

  absl::Status Compile(LazyExecutable& lazy) const;
  absl::StatusOr<std::vector<Result>> Run(LazyExecutable& lazy,
                                          absl::Span<const Argument> arguments, RunTimes* times,
                                          Guard guard) const;
  // Runs `main_` in its plain form, and in its guarded form only if some point needs that. See
  // Guard.
  absl::StatusOr<std::vector<Result>> RunMain(absl::Span<const Argument> arguments,
                                              RunTimes* times) const;
  // Whether the plain results have a NaN at a point where it would reach the caller.
  bool NeedsGuard(const std::vector<Result>& plain) const;

  // These three read the results of `main_` at one point.
  size_t FirstBrokenAt(const std::vector<Result>& results, int64_t point) const;
  bool Fails(const std::vector<Result>& results, int64_t point) const;
  bool IsImpossible(const std::vector<Result>& results,
                    int64_t point) const;  // The target is -inf.

  // Returns a Failure, with its message, for each of the `failed` points.
  absl::StatusOr<std::vector<Failure>> Diagnose(absl::Span<const Argument> arguments,
                                                const std::vector<Result>& results,
                                                absl::Span<const int64_t> failed) const;

  const Formulation formulation_;
  const std::shared_ptr<const BoundData> data_;
  std::vector<Signature::Port> arguments_;
  bool complex_arguments_ = false;
  // Where Formulation::first_broken and Formulation::target are among the results of `main_`, or
  // -1.
  int first_broken_ = -1;
  int target_ = -1;

  mutable std::timed_mutex compiling_;  // Compiling adds nodes to the shared graph.
  mutable LazyExecutable main_;
  // One for each condition, so that a failure waits only for the short program that explains it.
  mutable std::vector<LazyExecutable> diagnoses_;
  // A model that has needed the guard probably will again, so for a while it skips the plain run.
  mutable std::atomic<int> guarded_runs_left_ = 0;
};

}  // namespace gradport
