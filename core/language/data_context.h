// The Context that library functions see during a build. It evaluates data for them, and keeps what
// they learn from it as DataFacts.
#pragma once

#include <memory>

#include "absl/container/flat_hash_map.h"
#include "core/language/build.h"
#include "core/language/labels.h"
#include "core/library/call.h"

namespace gradport {

class DataContext : public Context {
 public:
  // Adds to `facts`.
  DataContext(Graph& graph, const FlatGraph& flat, const BuildOptions& options, Labels& labels,
              DataFacts& facts)
      : graph_(graph), flat_(flat), options_(options), labels_(labels), facts_(facts) {}

  // Files the facts that follow under this flat node. Unless `keeps_fitted`, what AsFitted learns
  // is learned anew in every build.
  void Enter(int node, bool keeps_fitted);
  // Whether a fact about this node is kept from the fit.
  bool IsFitted(int node) const;

  Graph& graph() override { return graph_; }
  const HostArray& Contents(Value value, absl::string_view what) override;
  const HostArray& AsFitted(absl::FunctionRef<HostArray()> learn) override;
  const HostArray& OfRows(absl::Span<const Value> from,
                          absl::FunctionRef<HostArray()> learn) override;
  bool DefersUnseenIds() const override { return options_.defer_unseen_ids; }
  std::string Spell(int operand, long double id) override;

 private:
  std::shared_ptr<const HostArray>& NextOfRows(absl::Span<const Value> from);
  HostArray Evaluate(Value value) const;

  Graph& graph_;
  const FlatGraph& flat_;
  const BuildOptions& options_;
  Labels& labels_;
  DataFacts& facts_;
  absl::flat_hash_map<Value, std::shared_ptr<const HostArray>> contents_;
  int node_ = 0;
  bool keeps_fitted_ = true;
  HostArray learned_;  // The last fact that is not kept.
  int contents_asked_ = 0;
  int fitted_asked_ = 0;
};

}  // namespace gradport
