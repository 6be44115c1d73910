// Builds the values of a flat graph's loop nodes: `for`, `state`, `next`, `last`, `ode` and the
// like.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/language/flat_graph.h"
#include "core/library/call.h"
#include "core/library/stepper.h"

namespace gradport {

class LoopBuilder {
 public:
  // `meanings` has an entry for each node, which is filled in before a later node uses it.
  // `place_of` says where in the model a Value was written.
  LoopBuilder(const FlatGraph& flat, Context& context, const std::vector<Meaning>& meanings,
              std::function<std::string(Value)> place_of);

  // The value of a node for which IsLoopOp holds. It is null for `next` and `end_for`.
  Value Evaluate(int position);

  // The sum of a term of the target that comes from a loop; null for any other.
  Value TotalOf(int term) const;

 private:
  Value Array(int node) const { return context_.ToArray(meanings_[node]); }
  Stepper& LoopOf(int end) { return loops_.at(flat_.nodes[end].args[0]); }
  bool IsTerm(int position) const;
  Series RangeAt(int count);
  void Finish(int end);
  Value EachRow(int position);
  Value Last(const FlatNode& node);
  Value OneStepOf(int term) const;
  Value Ode(const FlatNode& node);

  const FlatGraph& flat_;
  Context& context_;
  const std::vector<Meaning>& meanings_;
  const std::function<std::string(Value)> place_of_;
  const std::vector<std::vector<int>> around_;
  std::map<int, Stepper> loops_;           // Keyed by the node that starts the loop.
  std::map<int, std::set<int>> terms_;     // The target's terms, by their loop's end_for node.
  std::map<int, Value> carried_, totals_;  // By term: the state that adds it up, and the sum.
  std::set<int> read_;                     // The nodes that something other than the target uses.
};

}  // namespace gradport
