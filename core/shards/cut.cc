#include "core/shards/cut.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/base/interrupt.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/selection.h"
#include "core/graph/traverse.h"
#include "core/plan/traits.h"
#include "core/shards/placer.h"

namespace gradport::shards {
namespace {

constexpr int kFirstPass = std::numeric_limits<int>::min();

// What one walk through the graph finds out too late, and the next starts with.
struct Lessons {
  Regrouped regrouped;
  absl::flat_hash_set<Value> kept;
};

class Cutter {
 public:
  Cutter(const Sharding& sharding, bool refuses, Lessons& lessons)
      : sharding_(sharding),
        refuses_(refuses),
        lessons_(lessons),
        placer_(sharding, lessons.regrouped) {}

  CutGraph Run(absl::Span<const Value> results) && {
    for (const Value node : TopologicalOrder(results)) {
      const OnBehalfOf origin(node);
      Value cut = Visit(node);
      if (const Placement* placement = placer_.Find(cut);
          placement && lessons_.kept.contains(node)) {
        cut = AddCut(Cut::Kind::kKept, cut, placement->split, /*once=*/false);
        placer_.Add(cut, *placement);
      }
      replaced_.emplace(node, cut);
      if (IsMap(node, "equal") && !refuses_) KeepWhatIsSearched(node);
    }
    for (const Value result : results) {
      const Value cut = replaced_.at(result);
      out_.results.push_back(placer_.Find(cut) != nullptr ? WholeOf(cut, /*once=*/false) : cut);
    }
    std::ranges::stable_sort(out_.cuts, {}, &Cut::pass);
    std::move(placer_).MoveInto(out_);
    return std::move(out_);
  }

 private:
  bool IsSharded(Value node) const {
    return node->kind == Kind::kInput && node->fixed && sharding_.names.contains(NameOf(node));
  }

  Value Visit(Value original) {
    if (IsSharded(original)) placer_.AddData(original);
    std::vector<Value> operands;
    for (const Value operand : original->operands) operands.push_back(replaced_.at(operand));
    while (true) {
      const Value node = Timed(WithOperands(original, operands));
      Value* const crossed = FirstToJoin(operands);
      if (crossed == nullptr) return node;
      if (const std::optional<Placer::Placed> placed = placer_.Place(node, original)) {
        const Value value = Timed(placed->node);
        if (placed->total)
          return AddCut(Cut::Kind::kTotal, value, placed->placement.split, value->fixed);
        placer_.Add(value, placed->placement);
        return value;
      }
      if (refuses_ && placer_.Find(*crossed)->table_rows > 0)
        RefuseCrossing(original, original->operands[crossed - operands.data()]);
      *crossed = WholeOf(*crossed, (*crossed)->fixed);
    }
  }

  // A split operand, and if there is one, one that is shorter than the data. Null if none is split.
  Value* FirstToJoin(std::vector<Value>& operands) const {
    Value* first = nullptr;
    for (Value& operand : operands) {
      const Placement* placement = placer_.Find(operand);
      if (placement == nullptr) continue;
      if (placement->table_rows == 0) return &operand;
      if (first == nullptr) first = &operand;
    }
    return first;
  }

  [[noreturn]] void RefuseCrossing(Value node, Value operand) const {
    const std::vector<Value> below = TopologicalOrder({operand});
    const Value data = *std::ranges::find_if(below, [&](Value input) { return IsSharded(input); });
    Refuse(node->line > 0 ? absl::StrCat("line ", node->line, ": ") : "",
           node->kind == Kind::kLoop ? "this loop" : "this", " reads across the rows of `",
           NameOf(data), "`, which is sharded. ",
           node->kind == Kind::kLoop
               ? "Each of its series must lie on one rank, so it needs `series(id)`, or to stand "
                 "inside a loop that takes one row at a time"
               : "A rank has only its own rows, and totals such as sum, max and segment_sum");
  }

  // NOLINTNEXTLINE(misc-no-recursion): no view has a view for its operand.
  Value WholeOf(Value node, bool once) {
    // A view may repeat its operand many times.
    if (node->kind == Kind::kView && node.elements() > node->operands[0].elements())
      return Timed(WithOperands(node, {WholeOf(node->operands[0], once)}));
    return AddCut(Cut::Kind::kWhole, node, placer_.Find(node)->split, once);
  }

  Value AddCut(Cut::Kind kind, Value value, const Split& split, bool once) {
    Value& stand_in = stand_ins_[{value, kind}];
    if (stand_in) return stand_in;
    constexpr const char* kNames[] = {"`total ", "`all rows ", "`kept rows "};
    const std::string name = absl::StrCat(kNames[static_cast<int>(kind)], out_.cuts.size(), "`");
    stand_in = Input(value.graph(), name, value.type(), /*fixed=*/once);
    const int pass = once ? PassOf(value) : std::max(PassOf(value), 0);
    out_.cuts.push_back({kind, value, stand_in, split, pass});
    passes_[stand_in] = pass + 1;
    return stand_in;
  }

  // The first pass that can compute `node`.
  int PassOf(Value node) const {
    const auto found = passes_.find(node);
    return found == passes_.end() ? kFirstPass : found->second;
  }

  Value Timed(Value node) {
    int pass = kFirstPass;
    for (const Value operand : node->operands) pass = std::max(pass, PassOf(operand));
    passes_.emplace(node, pass);
    return node;
  }

  // The derivative of a maximum finds its element again by comparison. Computed anew in a later
  // pass, that element could round differently, and would not be found.
  void KeepWhatIsSearched(Value equal) {
    for (int side = 0; side < 2; ++side) {
      const Value extreme = equal->operands[side];
      const Value searched = Underlying(equal->operands[1 - side]);
      const Value cut = replaced_.at(searched);
      if (ExtremeUnder(extreme) && IsFloat(cut.dtype()) && !IsStored(cut) &&
          placer_.Find(cut) != nullptr && PassOf(replaced_.at(extreme)) > PassOf(cut)) {
        lessons_.kept.insert(searched);
      }
    }
  }

  const Sharding& sharding_;
  const bool refuses_;
  Lessons& lessons_;
  Placer placer_;
  absl::flat_hash_map<Value, Value> replaced_;
  absl::flat_hash_map<std::pair<Value, Cut::Kind>, Value> stand_ins_;
  absl::flat_hash_map<Value, int> passes_;
  CutGraph out_;
};

CutGraph CutUntilSettled(absl::Span<const Value> results, const Sharding& sharding, bool refuses) {
  const std::vector<Value> unchecked = WithoutChecks(results);
  for (Lessons lessons;;) {
    ThrowIfError(InterruptScope::Check());
    const size_t kept = lessons.kept.size();
    try {
      CutGraph graph = Cutter(sharding, refuses, lessons).Run(unchecked);
      if (lessons.kept.size() == kept) return graph;
    } catch (const Regroup& regroup) {
      lessons.regrouped[regroup.rows->size()] = regroup.rows;
    }
  }
}

}  // namespace

CutGraph CutAtTotals(absl::Span<const Value> results, const Sharding& sharding) {
  return CutUntilSettled(results, sharding, /*refuses=*/false);
}

std::optional<CutGraph> WithEarlyWork(CutGraph graph, int64_t most_elements) {
  if (graph.cuts.empty() || graph.cuts.back().pass < 0) return std::nullopt;
  const int last = graph.cuts.back().pass;
  std::vector<Value> awaited;
  for (const Cut& cut : graph.cuts) {
    if (cut.pass == last) awaited.push_back(cut.stand_in);
  }
  const std::vector<Value> order = TopologicalOrder(graph.results);
  const auto is_large = [&](Value node) {
    return IsStored(node) && node->fixed && node.elements() > most_elements;
  };
  if (std::ranges::any_of(order, is_large)) return std::nullopt;

  const absl::flat_hash_set<Value> late = Dependents(order, awaited);
  absl::flat_hash_map<Value, Value> early;  // What each new Input stands for.
  graph.results = Rewrite(graph.results, [&](Value old, Value rebuilt) {
    const bool at_hand = old->kind == Kind::kConstant || (old->kind == Kind::kInput && !old->fixed);
    if (late.contains(old) || at_hand || old->kind == Kind::kView) return rebuilt;
    const Value input =
        Input(old.graph(), absl::StrCat("`early ", old->id, "`"), old.type(), false);
    early[input] = old;
    return input;
  });
  for (const Value input : InputsUnder(graph.results, /*fixed=*/false)) {
    if (early.contains(input))
      graph.cuts.push_back({Cut::Kind::kFirst, early[input], input, {}, last});
  }
  return graph;
}

std::vector<Value> InputsUnder(absl::Span<const Value> roots, bool fixed) {
  std::vector<Value> inputs = TopologicalOrder(roots);
  std::erase_if(inputs,
                [&](Value node) { return node->kind != Kind::kInput || node->fixed != fixed; });
  return inputs;
}

void RefuseCrossings(absl::Span<const Value> results, const Sharding& sharding) {
  CutUntilSettled(results, sharding, /*refuses=*/true);
}

}  // namespace gradport::shards
