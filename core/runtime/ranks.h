// Computes with arrays whose rows lie on the devices of several MPI ranks.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/runtime/executable.h"

namespace gradport {

// Graphs have the shapes of the whole arrays, so whoever builds them need not know of ranks.
// Thread-safe.
class Ranks {
 public:
  virtual ~Ranks() = default;

  // As Executable::Compile. Any graph compiles: what reads across rows gets its operands whole.
  virtual absl::StatusOr<std::unique_ptr<Executable>> Compile(const Signature& signature,
                                                              const DataArrays& data,
                                                              const PlanOptions& options) const = 0;
  // INVALID_ARGUMENT, with the model's line, if one of `values` reads across rows.
  virtual absl::Status RefuseCrossings(absl::Span<const Value> values, const DataArrays& data,
                                       const PlanOptions& options) const = 0;
};

inline absl::Status ShardedArgument() {
  return absl::InvalidArgumentError(
      "a sharded array can only be a model's data, not a call's input");
}

}  // namespace gradport
