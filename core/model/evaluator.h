// Answers one query about a model, for any numbers.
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
  // One for each label. At a failed point the model's result is -inf, other values are NaN (or 0,
  // if they are integers), and derivatives are 0. Where the target is -inf and the point does not
  // fail, each element of its derivatives on the host that a plain run gives as NaN is 0.
  std::vector<Result> results;
  std::vector<Failure> failures;
  bool repeatable = true;
  bool by_differences = false;  // Its second derivatives are differences of gradients.
  int merged_calls = 0;         // See Merger.
};

struct RunOptions {
  RunTimes* times = nullptr;
  // Without it no program is built to explain a failure, whose message may be kUndiagnosed, and a
  // broken check on the call as a whole only fails the point.
  bool diagnose = true;

  // Where the search for the modes of integrated parameters starts, and then what it found:
  // Model::integrated_size() numbers for each point, or once for all points in turn. With none, or
  // with NaN for the first, it starts from zeros. A point that fails leaves them as they are.
  absl::Span<double> modes;
  // Likewise the Hessian's factor, which is kept only where it is costly, as for large crossed
  // factors. A later search then steps with it for as long as it serves.
  std::shared_ptr<const cholesky::Factor>* factor = nullptr;
};

// Thread-safe. Nothing is planned before the first Run or Explain, so a caller can look at the
// labels and refuse an answer that is too large.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  virtual const std::vector<Label>& labels() const = 0;
  virtual const std::vector<std::string>& warnings() const = 0;

  // `arguments` match the query's slots. A broken check on the call as a whole, such as an index
  // out of range, is an error. A point's bits depend only on the arguments and the options.
  virtual absl::StatusOr<Evaluation> Run(absl::Span<const Argument> arguments,
                                         const RunOptions& options) const = 0;
  absl::StatusOr<Evaluation> Run(absl::Span<const Argument> arguments,
                                 RunTimes* times = nullptr) const {
    return Run(arguments, RunOptions{.times = times});
  }

  virtual absl::StatusOr<Explanation> Explain() const = 0;

  // For a query at one flat point. INVALID_ARGUMENT if that fails. The result keeps what it needs.
  virtual absl::StatusOr<std::unique_ptr<const Conditional>> ConditionalAt(
      absl::Span<const Argument> /*arguments*/, const RunOptions& /*options*/) const {
    return absl::FailedPreconditionError("the model integrates no parameter out");
  }
};

}  // namespace gradport
