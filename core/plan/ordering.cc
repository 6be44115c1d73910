#include "core/plan/ordering.h"

#include <algorithm>
#include <limits>
#include <list>
#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/graph/builder.h"
#include "core/graph/loop_axes.h"
#include "core/graph/take.h"
#include "core/graph/traverse.h"
#include "core/plan/large_product.h"
#include "core/plan/pieces.h"
#include "core/plan/traits.h"

namespace gradport {
namespace {

// A node that combines the rows, and the axis of its first operand that they are.
struct Total {
  Value node;
  int axis = 0;

  bool scatters() const { return node->kind == Kind::kScatterAdd; }
  absl::Span<const Value> indices() const { return absl::MakeConstSpan(node->operands).subspan(1); }
};

// True for a scatter by no other indices than these.
bool IsBy(const Total& total, const std::vector<Value>& indices) {
  return total.scatters() && std::ranges::all_of(total.indices(), [&](Value index) {
           return absl::c_linear_search(indices, index);
         });
}

// An index of scatters that is data.
struct Factor {
  Value index;
  int64_t levels = 0;
  int64_t width = 0;  // What each row adds by it.
  HostArray codes;    // Fetched when first needed.
};

// What some totals need for each row.
struct Demand {
  std::vector<Value> arrays;
  double bytes = 0, work = 0;
};

// One order of the rows.
class Ordering {
 public:
  // `in_order` has what stands for each array of data and for each factor.
  Ordering(Value valid, absl::flat_hash_map<Value, Value> in_order)
      : valid_(valid),
        // Every array that is taken from is given, so nothing reads the positions.
        taker_(Input(valid.graph(), "ordered rows", {DType::kInt32, valid.shape()}, true),
               [in_order = std::move(in_order)](Value node, int /*axis*/) {
                 return in_order.contains(node) ? in_order.at(node) : Value();
               }) {}

  Value Compute(const Total& total) {
    const Value node = total.node;
    if (!total.scatters()) {
      auto [op, axes] = node->as<Reduction>();
      for (int& axis : axes) axis += axis > total.axis;
      axes.insert(absl::c_find(axes, total.axis) + 1, total.axis + 1);
      return Reduce(op, Terms(total, op), axes);
    }
    const Value updates = Terms(total, ReduceOp::kSum);
    std::vector<Value> indices;
    for (Value index : total.indices()) indices.push_back(taker_.Take(index, 0));
    if (std::ranges::any_of(indices, [](Value index) { return VariesAlong(index, 1); }))
      return ScatterAdd(updates, indices, node.shape());
    for (Value& index : indices) index = KeepAxes(index, {0});
    return ScatterAdd(Sum(updates, {1}), indices, node.shape());
  }

 private:
  Value Terms(const Total& total, ReduceOp op) {
    const Value terms = taker_.Take(total.node->operands[0], total.axis);
    return Where(BroadcastInto(valid_, terms.shape(), {total.axis, total.axis + 1}), terms,
                 Identity(terms.graph(), op, terms.dtype()));
  }

  Value valid_;  // [pieces, steps]. False for padding.
  Taker taker_;
};

// For each total, how it is computed.
using Choices = absl::flat_hash_map<Value, std::pair<std::shared_ptr<Ordering>, int>>;

// Chooses the orderings for the totals along one loop.
class OrderingSearch {
 public:
  OrderingSearch(std::vector<Total> totals, const DeviceFacts& device, RowSource& source,
                 std::vector<std::string>& notes)
      : totals_(std::move(totals)),
        rows_(totals_[0].node->operands[0].shape()[totals_[0].axis]),
        device_(device),
        source_(source),
        notes_(notes) {
    for (const Total& total : totals_) {
      for (size_t k = 0; total.scatters() && k < total.indices().size(); ++k) {
        const Value index = total.indices()[k];
        if (!index->fixed) continue;
        auto factor = std::ranges::find(factors_, index, &Factor::index);
        if (factor == factors_.end()) factor = factors_.insert(factor, {index});
        factor->levels = std::max(factor->levels, total.node.shape()[k]);
        factor->width += total.node->operands[0].elements() / rows_;
      }
    }
    factors_.sort([](const Factor& a, const Factor& b) { return a.levels > b.levels; });
  }

  // The largest factor's order serves every total. Where a row is so light that to compute it
  // again beats storing its updates, another factor's scatters get an order of their own.
  void Run(Choices& choices) {
    const std::optional<Demand> whole = DemandOf(totals_, {});
    if (!whole || factors_.empty() || IsCheap(factors_.front(), kFewLevels) ||
        whole->bytes > kMostCopiedOverScattered * ScatterBytes(factors_.front()))
      return;
    std::optional<Group> main = TakeGroup();
    if (!main) return;
    while (!factors_.empty() && !IsCheap(factors_.front(), kFewGpuSlots)) {
      const Demand own = DemandOf(ScattersBy({factors_.front().index}), {}).value_or(*whole);
      if (own.bytes + own.work / kWorkOfAByte > ScatterBytes(factors_.front())) {
        factors_.pop_front();
      } else if (const std::optional<Group> group = TakeGroup()) {
        Adopt(*group, ScattersBy(group->indices()), choices);
      }
    }
    std::erase_if(totals_, [&](const Total& total) { return choices.contains(total.node); });
    Adopt(*main, totals_, choices);
  }

 private:
  // Factors that share an order.
  struct Group {
    Cells cells;
    std::list<Factor> factors;

    std::vector<Value> indices() const {
      std::vector<Value> all;
      for (const Factor& factor : factors) all.push_back(factor.index);
      return all;
    }
  };

  // True when a kernel can keep its own sums for each level. A CPU has room for many.
  bool IsCheap(const Factor& factor, int64_t few_levels) const {
    return factor.levels <= few_levels ||
           (!device_.gpu_schedule && factor.levels * factor.width <= kMaxCpuScatter);
  }

  // What it would cost a row to store its updates, and to gather them in another order.
  static double ScatterBytes(const Factor& factor) {
    return kRandomReadBytes + 2 * sizeof(double) * static_cast<double>(factor.width);
  }

  std::vector<Total> ScattersBy(const std::vector<Value>& indices) const {
    std::vector<Total> scatters = totals_;
    std::erase_if(scatters, [&](const Total& total) { return !IsBy(total, indices); });
    return scatters;
  }

  // Nothing if a row needs more than the same row of data.
  std::optional<Demand> DemandOf(const std::vector<Total>& totals,
                                 const std::vector<Value>& known) const {
    std::vector<NodeAxis> roots;
    for (const Total& total : totals) {
      for (Value operand : total.node->operands) roots.emplace_back(operand, total.axis);
    }
    Demand demand;
    const auto rows = static_cast<double>(rows_);
    const auto is_known = [&](const NodeAxis& at) {
      return absl::c_linear_search(known, at.first);
    };
    for (const auto& [node, axis] : TakenFrom(roots, is_known)) {
      if (node.rank() == kMaxRank) return {};
      if (IsStored(node) && node->fixed && axis == 0) {
        demand.arrays.push_back(node);
        demand.bytes += static_cast<double>(source_.BytesOf(node)) / rows;
      } else if (!TakesFromOperands({node, axis})) {
        return {};
      } else if (node->kind == Kind::kMap) {
        demand.work +=
            node->as<const ScalarOp*>()->cost * static_cast<double>(node.elements()) / rows;
      }
    }
    return demand;
  }

  std::optional<Cells> Refined(const Cells& cells, Factor& factor) {
    if (factor.codes.bytes.empty())
      factor.codes = source_.Evaluate(Cast(factor.index, DType::kInt32));
    return cells.Refined(factor.codes.elements<int32_t>(), factor.levels);
  }

  // Removes the largest factor, and those that can join it without making the pieces shorter.
  std::optional<Group> TakeGroup() {
    std::list<Factor> taken;
    taken.splice(taken.end(), factors_, factors_.begin());
    std::optional<Cells> cells = Refined(Cells(rows_), taken.front());
    const int64_t steps = cells ? cells->BestSteps(kLongestPiece) : 0;
    if (steps == 0) return {};
    for (auto next = factors_.begin(); next != factors_.end();) {
      const auto factor = next++;
      std::optional<Cells> finer = Refined(*cells, *factor);
      if (!finer || finer->BestSteps(steps) < steps) continue;
      cells = std::move(finer);
      taken.splice(taken.end(), factors_, factor);
    }
    return Group{*std::move(cells), std::move(taken)};
  }

  void Adopt(const Group& group, const std::vector<Total>& totals, Choices& choices) {
    const std::optional<Demand> demand = DemandOf(totals, group.indices());
    if (totals.empty() || !demand) return;
    // A walk would keep a total for each slot of every other scatter in a single thread.
    const bool walks = std::ranges::none_of(totals, [&](const Total& total) {
      return total.scatters() && total.node.elements() > kFewLevels &&
             !IsBy(total, group.indices());
    });
    const Pieces pieces =
        group.cells.Cut(group.cells.BestSteps(walks ? kLongestWalk : kLongestPiece));
    const std::optional<std::vector<Value>> copies =
        source_.Copy(demand->arrays, pieces.rows, walks);
    if (!copies) {
      notes_.emplace_back("there is no room for a copy of the data in the order of a factor");
      return;
    }
    Graph& graph = totals[0].node.graph();
    const Shape& shape = pieces.rows.type.shape;
    const auto each_step = [&](const HostArray& by_piece, DType dtype) {
      return BroadcastInto(Cast(Literal(graph, by_piece), dtype), shape, {0});
    };
    absl::flat_hash_map<Value, Value> in_order;
    for (size_t k = 0; k < copies->size(); ++k) in_order.emplace(demand->arrays[k], (*copies)[k]);
    std::vector<int64_t> levels;
    for (const Factor& factor : group.factors) {
      HostArray codes = pieces.lengths;
      for (int64_t piece = 0; piece < shape[0]; ++piece) {
        codes.mutable_elements<int32_t>()[piece] =
            factor.codes.elements<int32_t>()[pieces.rows.elements<int32_t>()[piece * shape[1]]];
      }
      in_order.emplace(factor.index, each_step(codes, factor.index.dtype()));
      levels.push_back(factor.levels);
    }
    const auto ordering = std::make_shared<Ordering>(
        Less(Iota(graph, shape, 1), each_step(pieces.lengths, DType::kInt64)), std::move(in_order));
    for (const Total& total : totals) choices.emplace(total.node, std::pair(ordering, total.axis));
    notes_.push_back(absl::StrCat("the rows are read from a copy in the order of their groups (",
                                  absl::StrJoin(levels, " by "), "), in pieces of ", shape[1]));
  }

  std::vector<Total> totals_;
  const int64_t rows_;
  const DeviceFacts& device_;
  RowSource& source_;
  std::vector<std::string>& notes_;
  std::list<Factor> factors_;  // Those in no group yet, from the largest.
};

// By loop.
std::map<int, std::vector<Total>> TotalsOf(absl::Span<const Value> roots, const LoopAxes& axes) {
  std::map<int, std::vector<Total>> totals;
  for (Value node : TopologicalOrder(roots)) {
    if (!IsReduction(node) || node->fixed) continue;
    const bool scatters = node->kind == Kind::kScatterAdd;
    if (scatters && node->operands[1].rank() != 1) continue;
    for (int axis : scatters ? Axes{0} : node->as<Reduction>().axes)
      totals[axes.LoopOf(node->operands[scatters ? 1 : 0], axis)].push_back({node, axis});
  }
  return totals;
}

}  // namespace

std::vector<Value> OrderRows(absl::Span<const Value> roots, const DeviceFacts& device,
                             RowSource& source, std::vector<std::string>& notes) {
  const LoopAxes axes(roots);
  Choices choices;
  for (auto& [loop, totals] : TotalsOf(roots, axes)) {
    // An extreme is found again by comparison, so its terms must not be computed in two orders.
    const auto resists = [&](const Total& total) {
      return (IsExtreme(total.node) && IsFloat(total.node.dtype())) ||
             AsLargeProduct(total.node, device) || choices.contains(total.node);
    };
    const LoopAxes::Facts& facts = axes.FactsOf(loop);
    if (facts.extent < kLeastOrdered || facts.extent > std::numeric_limits<int32_t>::max() ||
        facts.moved || facts.repeated || std::ranges::any_of(totals, resists))
      continue;
    OrderingSearch(std::move(totals), device, source, notes).Run(choices);
  }
  return Rewrite(roots, [&](Value old, Value rebuilt) {
    // Its operands may have become so simple that it is no longer a total.
    if (!choices.contains(old) || rebuilt->kind != old->kind ||
        rebuilt->operands[0].shape() != old->operands[0].shape())
      return rebuilt;
    const auto& [ordering, axis] = choices.at(old);
    return ordering->Compute({rebuilt, axis});
  });
}

}  // namespace gradport
