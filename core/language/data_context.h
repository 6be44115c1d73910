// Gives definitions the contents of data, and remembers what they learn from it.
#pragma once

#include <memory>

#include "absl/container/flat_hash_map.h"
#include "core/language/build.h"
#include "core/library/call.h"

namespace gradport {

class DataContext : public Context {
 public:
  // Adds to `facts`.
  DataContext(Graph& graph, const FixedEvaluator& evaluate, DataFacts& facts)
      : graph_(graph), evaluate_(evaluate), facts_(facts) {}

  // Facts are filed under the flat node that asks for them.
  void Enter(int node, bool keeps_fitted);
  bool IsFitted(int node) const;

  Graph& graph() override { return graph_; }
  const HostArray& Contents(Value value, absl::string_view what) override;
  const HostArray& AsFitted(absl::FunctionRef<HostArray()> learn) override;

 private:
  HostArray Evaluate(Value value) const;

  Graph& graph_;
  const FixedEvaluator& evaluate_;
  DataFacts& facts_;
  absl::flat_hash_map<Value, std::shared_ptr<const HostArray>> contents_;
  int node_ = 0;
  bool keeps_fitted_ = true;
  HostArray learned_;  // The last fact that is not kept.
  int contents_asked_ = 0;
  int fitted_asked_ = 0;
};

}  // namespace gradport
