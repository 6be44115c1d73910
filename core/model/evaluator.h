// An Evaluator answers one query about a model, for any values of the query's arrays.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/conditional.h"
#include "core/model/query.h"
#include "core/runtime/executable.h"

namespace gradport {
namespace cholesky {
class Factor;
}

// A point outside the model's domain.
struct Failure {
  int64_t point = 0;
  std::string message;
};

inline constexpr char kUndiagnosed[] = "the point is outside the model's domain";

struct Evaluation {
  // One for each of the evaluator's captions. At a failed point the model's result is -inf, other
  // values are NaN (or 0, if they are integers), and derivatives are 0.
  //
  // A point can also have a target of -inf without failing. The target's derivatives there come
  // from the plain form (see Guard), with 0 in place of each NaN, unless they are left on the
  // device.
  std::vector<Result> results;
  std::vector<Failure> failures;
  bool repeatable = true;
  bool by_differences = false;  // Its second derivatives are differences of gradients.
  int merged_calls = 0;         // See Merger.
};

struct RunOptions {
  RunTimes* times = nullptr;
  // If false, no program is built to explain a failure, so its message may be kUndiagnosed. A
  // broken check on the whole call, such as an index out of range, then only fails the point.
  bool diagnose = true;

  // For a model with integrated parameters: where the search for their conditional modes starts.
  // Run overwrites it with the modes that it finds, except at points that fail. It holds
  // Model::integrated_size() numbers for each point, or one such set that all points use in turn.
  // If it is empty, or its first number is NaN, the search starts from zeros.
  absl::Span<double> modes;
  // Carries the Cholesky factor of the Hessian from one Run to the next in the same way. Run keeps
  // it only if it is costly to compute, as with large crossed factors. A later search then reuses
  // it for as long as its steps make good progress.
  std::shared_ptr<const cholesky::Factor>* factor = nullptr;
};

// Nothing is planned or compiled before the first Run or Explain, so a caller can look at the
// captions first and refuse an answer that would be too large. Thread-safe.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  // Describes each result that Run returns, in order.
  virtual const std::vector<Caption>& captions() const = 0;
  virtual const std::vector<std::string>& warnings() const = 0;

  // `arguments` has one array for each slot of the query. A broken check on the whole call, such as
  // an index out of range, is an error. The results for a point depend only on the arguments and
  // the options, to the last bit.
  virtual absl::StatusOr<Evaluation> Run(absl::Span<const Argument> arguments,
                                         const RunOptions& options) const = 0;
  absl::StatusOr<Evaluation> Run(absl::Span<const Argument> arguments,
                                 RunTimes* times = nullptr) const {
    return Run(arguments, RunOptions{.times = times});
  }

  virtual absl::StatusOr<Explanation> Explain() const = 0;

  // Approximates the integrated parameters at the query's point, which must be a single flat
  // vector. Returns INVALID_ARGUMENT if that point fails. The result copies what it needs from
  // `arguments`.
  virtual absl::StatusOr<std::unique_ptr<const Conditional>> ConditionalAt(
      absl::Span<const Argument> /*arguments*/, const RunOptions& /*options*/) const {
    return absl::FailedPreconditionError("the model integrates no parameter out");
  }
};

}  // namespace gradport
