// A plan under construction: which nodes have buffers, which of those are filled, and the stages.
#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "core/graph/graph.h"
#include "core/plan/plan.h"
#include "core/plan/stage.h"
#include "core/plan/traits.h"

namespace gradport {

class PlanBuilder {
 public:
  // `plan` must have the buffers of the inputs and results, and the builder adds the others. Both
  // arguments must outlive the builder.
  PlanBuilder(Plan& plan, const Analysis& analysis);

  Plan& plan() { return plan_; }
  const Plan& plan() const { return plan_; }
  ExprPool& exprs() { return plan_.exprs; }
  const Analysis& analysis() const { return analysis_; }
  const Traits& traits(Value node) const { return analysis_.traits.at(node); }

  // Returns the node's *home*: the buffer that holds its value. The first call adds that buffer,
  // and a note for `explain` that gives `why` as the reason.
  int HomeOf(Value node, absl::string_view why = "");
  // The buffer of a chunked node's partial results: [chunks, shape of the node].
  int PartialsOf(Value node);
  // A buffer that the kernels of `node` fill for their own use.
  int AddScratch(Value node, const ArrayType& type);
  bool IsHome(int buffer) const { return Is(homes_, buffer); }
  bool IsPartials(int buffer) const { return Is(partials_, buffer); }

  void MarkWritten(int buffer) { written_.insert(buffer); }
  bool IsWritten(int buffer) const { return written_.contains(buffer); }
  // True when loading `node` needs no more kernels.
  bool IsAvailable(Value node) const { return homes_.contains(node) && IsWritten(homes_.at(node)); }

  // Adds a stage and returns its number, which is greater than those of the stages that it reads.
  // Equal stages get the same number, so the sinks of a kernel share their work.
  int Intern(const Stage& stage);
  const Stage& stage(int number) const { return stages_.at(number).stage; }
  // The stages, and the buffers, that a stage reads directly.
  const std::vector<int>& ReadsOf(int number) const { return stages_.at(number).reads; }
  const std::vector<int>& LoadsOf(int number) const { return stages_.at(number).loads; }

 private:
  struct Entry {
    Stage stage;
    std::vector<int> reads, loads;
  };

  bool Is(const absl::flat_hash_map<Value, int>& buffers, int buffer) const;

  Plan& plan_;
  const Analysis& analysis_;
  absl::flat_hash_map<Value, int> homes_, partials_;
  absl::flat_hash_set<int> written_;
  absl::flat_hash_map<Stage, int> stage_numbers_;
  absl::node_hash_map<int, Entry> stages_;
};

// True when the kernel that adds the node's partial results treats each element of the node as a
// row. Taking only one axis as the rows would give a GPU too few work-groups.
bool IsFinishedFlat(Value node, const Traits& traits, const DeviceFacts& device);

// The type that a reduction runs in. Long float32 sums would lose digits, so they take float64.
DType TotalType(Value reduction, const Traits& traits);

}  // namespace gradport
