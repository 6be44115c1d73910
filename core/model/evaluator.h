// Answers one query about a model, for any numbers.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/formulation.h"

namespace gradport {

// A point outside the model's domain.
struct Failure {
  int64_t point = 0;
  std::string message;
};

struct Evaluation {
  // One for each label. At a failed point the model's result is -inf, other values are NaN (or 0,
  // if they are integers), and derivatives are 0.
  std::vector<Result> results;
  std::vector<Failure> failures;
  bool repeatable = true;
  int merged_calls = 0;  // See Merger.
};

// Thread-safe. Nothing is planned before the first Run or Explain, so a caller can look at the
// labels and refuse an answer that is too large.
class Evaluator {
 public:
  Evaluator(Formulation formulation, const Query& query, std::shared_ptr<const BoundData> data);

  const std::vector<Label>& labels() const { return formulation_.labels; }

  // `arguments` match the query's slots. A broken check on the call as a whole, such as an index
  // out of range, is an error.
  absl::StatusOr<Evaluation> Run(absl::Span<const Argument> arguments,
                                 RunTimes* times = nullptr) const;

  absl::StatusOr<Explanation> Explain() const;

 private:
  // An executable that is compiled when it is first needed.
  struct Stage {
    std::vector<Signature::Port> results;
    std::unique_ptr<Executable> executable;
    std::atomic<bool> ready = false;
  };

  absl::Status Compile(Stage& stage) const;
  absl::StatusOr<std::vector<Result>> Run(Stage& stage, absl::Span<const Argument> arguments,
                                          RunTimes* times) const;
  // Fills in the message of each failure.
  absl::Status Diagnose(absl::Span<const Argument> arguments, std::vector<Failure>& failures) const;

  const Formulation formulation_;
  const std::shared_ptr<const BoundData> data_;
  std::vector<Signature::Port> arguments_;
  bool complex_arguments_ = false;
  // Positions among the results of `main_`, or -1.
  int broken_ = -1;
  int target_ = -1;

  mutable std::timed_mutex compiling_;  // Compiling adds to the graph.
  mutable Stage main_;
  mutable Stage diagnosis_;
};

}  // namespace gradport
