// Guesses which nodes a plan will compute row by row, so that reverse mode can spare it a pass.
// A wrong guess costs time and never changes a result beyond rounding.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/graph/graph.h"

namespace gradport {

// Answers take constant time, amortised. Nodes may be added to the graph between questions.
class RowAnalysis {
 public:
  // Every input array other than `parameters` counts as data. Keeps the reference.
  explicit RowAnalysis(const absl::flat_hash_set<Value>& parameters) : parameters_(parameters) {}

  // True for an array that is long, or that comes from data and so may be long another time.
  bool HasRows(Value value);

  // True when `value` is unknown until a reduction over rows has finished.
  bool AwaitsReduction(Value value) { return FactsOf(value).awaits_reduction; }

 private:
  struct Facts {
    bool from_data = false;
    bool awaits_reduction = false;
  };

  Facts FactsOf(Value root);
  Facts FromOperands(Value node);

  const absl::flat_hash_set<Value>& parameters_;
  absl::flat_hash_map<Value, Facts> facts_;
};

}  // namespace gradport
