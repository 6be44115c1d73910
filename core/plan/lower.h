// Turns nodes into the stages that compute them.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/graph/graph.h"
#include "core/plan/plan.h"
#include "core/plan/traits.h"

namespace gradport {

// The work that fills one buffer. Sinks with the same number of rows can share a kernel.
struct Sink {
  int buffer = 0;
  int64_t rows = 0;
  std::vector<int> stages;  // Each after those that it reads. The last one writes the buffer.
  std::vector<int> reads;   // Buffers.
};

// Everything that a sink needs is computed inside it, unless it is needed across rows, is too
// large, or has been written already. Those things become buffers, and so sinks of their own.
class Lowering {
 public:
  // `plan` has the buffers of the inputs and results, and gains the others.
  Lowering(Plan& plan, const TraitsMap& traits);

  Sink LowerSink(int buffer);
  // The kernel that zeroes a buffer before atomic additions.
  Sink LowerClear(int buffer);

  void MarkWritten(int buffer) { written_.insert(buffer); }
  bool IsWritten(int buffer) const { return written_.contains(buffer); }

 private:
  class SinkLowering;

  // The buffer that holds `node`, or its partial results; added when there is none.
  int HomeOf(Value node, absl::string_view why);
  int PartialsOf(Value node);
  int Intern(const Stage& stage);

  Plan& plan_;
  const TraitsMap& traits_;
  absl::flat_hash_map<Value, int> homes_;
  absl::flat_hash_map<Value, int> partials_;
  absl::flat_hash_set<int> written_;
  absl::flat_hash_map<Stage, int> stage_numbers_;
};

}  // namespace gradport
