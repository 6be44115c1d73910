// Answers a query whose results are all one graph.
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

  const std::vector<Label>& labels() const final { return formulation_.labels; }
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
  // Runs the guarded form only if some point's answer depends on it.
  absl::StatusOr<std::vector<Result>> RunMain(absl::Span<const Argument> arguments,
                                              RunTimes* times) const;
  bool NeedsGuard(const std::vector<Result>& plain) const;

  // What the results of `main_` say of a point.
  size_t FirstBrokenAt(const std::vector<Result>& results, int64_t point) const;
  bool Fails(const std::vector<Result>& results, int64_t point) const;
  bool IsImpossible(const std::vector<Result>& results,
                    int64_t point) const;  // The target is -inf.

  // A failure, with its message, for each of the `failed` points.
  absl::StatusOr<std::vector<Failure>> Diagnose(absl::Span<const Argument> arguments,
                                                const std::vector<Result>& results,
                                                absl::Span<const int64_t> failed) const;

  const Formulation formulation_;
  const std::shared_ptr<const BoundData> data_;
  std::vector<Signature::Port> arguments_;
  bool complex_arguments_ = false;
  // Positions among the results of `main_`, or -1.
  int first_broken_ = -1;
  int target_ = -1;

  mutable std::timed_mutex compiling_;  // Compiling adds to the graph.
  mutable LazyExecutable main_;
  // One for each condition, so that a failure waits only for the short program that explains it.
  mutable std::vector<LazyExecutable> diagnoses_;
  // A model that has needed the guard probably will again, so for a while it skips the plain run.
  mutable std::atomic<int> guarded_runs_left_ = 0;
};

}  // namespace gradport
