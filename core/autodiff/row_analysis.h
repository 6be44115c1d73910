// Guesses which nodes the planner will compute row by row. Reverse mode uses the guess to arrange
// the gradient so that it needs no second pass over the data. A wrong guess costs time, and changes
// results only by rounding.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/graph/graph.h"

namespace gradport {

// Answers take constant time, amortised. Nodes may be added to the graph between questions.
class RowAnalysis {
 public:
  // Every input array other than `parameters` counts as data. `parameters` must outlive this
  // object.
  explicit RowAnalysis(const absl::flat_hash_set<Value>& parameters) : parameters_(parameters) {}

  // True for an array that is long. One that comes from data counts even if it is short, because
  // the same model may get longer data.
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
