#include "core/laplace/taps.h"

#include <algorithm>
#include <functional>
#include <list>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/node_hash_map.h"
#include "core/cholesky/triangle.h"
#include "core/graph/builder.h"
#include "core/graph/linear_algebra.h"
#include "core/graph/loop.h"
#include "core/graph/loop_axes.h"
#include "core/graph/traverse.h"
#include "core/laplace/dependence.h"

namespace gradport::laplace {
namespace {

constexpr size_t kMostTaps = 128;          // Each pair of them is a block of the Hessian.
constexpr size_t kMostPlacesOfNode = 256;  // A recurrence that is written out may double them.

// A recurrence or a solve that is linear in what varies, as a product with a constant matrix.
Value AsProduct(Value node) {
  Graph& graph = node.graph();
  const Value b = node->operands[1];
  const int rank = node.rank(), along = node->kind == Kind::kScan ? 0 : rank - 2;
  const Shape space = Joined(node.shape(), {node.shape()[along]});
  Value matrix;
  if (node->kind == Kind::kScan) {
    const Value unit = Equal(Iota(graph, space, 0), Iota(graph, space, rank));
    matrix = Scan(BroadcastInto(node->operands[0], space, AllAxes(rank)), Cast(unit, b.dtype()));
  } else {
    const Value lower = node->operands[0];
    const Value unit = Cast(OnDiagonal(graph, lower.shape()), b.dtype());
    matrix = BroadcastInto(TriangularSolve(lower, unit, node->as<SolveInfo>()), space,
                           OtherAxes(rank + 1, {rank - 1}));
  }
  Axes axes = AllAxes(rank);
  axes[along] = rank;
  return Sum(matrix * BroadcastInto(b, space, axes), {rank});
}

// The same place, in a space of only these axes.
Place Restricted(Place place, const Axes& kept) {
  for (auto& [line, table] : place) {
    if (table) table = KeepAxes(table, kept);
    if (line.axis != WindowAxis::kNoAxis) line.axis = absl::c_find(kept, line.axis) - kept.begin();
  }
  return place;
}

// The same place, in a space with more axes at its end.
Place Extended(Place place, const Shape& space) {
  for (auto& [line, table] : place) {
    if (table) table = BroadcastInto(table, space, AllAxes(table.rank()));
  }
  return place;
}

struct SlotLists {
  Integers padded;         // [series, most steps]. A series that has ended repeats its last slot.
  Integers series, steps;  // Of each slot.
};

SlotLists SlotsOf(const Recurrence& loop, Tables& tables) {
  const int64_t count = loop.series(), most = loop.offsets.elements();
  const Integers offsets = tables.Clamped(loop.offsets, loop.slots);
  SlotLists lists = {Zeros(count * most), Zeros(loop.slots), Zeros(loop.slots)};
  for (int32_t step = 0; step < most; ++step) {
    const int64_t running = (step + 1 < most ? offsets[step + 1] : loop.slots) - offsets[step];
    for (int32_t series = 0; series < count; ++series) {
      int32_t* slot = &lists.padded[series * most + step];
      if (series < running) {
        *slot = offsets[step] + series;
        lists.series[*slot] = series;
        lists.steps[*slot] = step;
      } else if (step > 0) {
        *slot = slot[-1];
      }
    }
  }
  return lists;
}

// Works in two sweeps, so that deep graphs need no recursion. From the term down, each node learns
// at which places it is needed. From the effects up, it is built for each.
class Tapper {
 public:
  Tapper(Value term, absl::Span<const Value> effects, Tables& tables, TappedTerm& out)
      : term_(term),
        graph_(term.graph()),
        dependence_({term}, effects),
        tables_(tables),
        out_(out) {}

  // False if it cannot be done.
  bool Run(const Place& place) {
    const Later value = Ask(term_, out_.rows, place);
    const std::vector<Value> order = TopologicalOrder({term_});
    for (const Value& node : std::views::reverse(order)) {
      if (needs_[node].size() > kMostPlacesOfNode) return false;
      const OnBehalfOf origin(node);
      for (Need& need : needs_[node]) {
        need.build = Plan(node, need.space, need.place);
        if (!need.build || out_.taps.size() > kMostTaps) return false;
      }
    }
    for (const Value node : order) {
      const OnBehalfOf origin(node);
      for (Need& need : needs_[node]) {
        need.result = need.build();
        if (node->kind != Kind::kMap || need.space != out_.rows || node.shape() != out_.rows ||
            need.place != Everywhere(out_.rows))
          continue;
        out_.before.push_back(node);
        out_.after.push_back(need.result);
      }
    }
    out_.value = value();
    return true;
  }

 private:
  using Later = std::function<Value()>;
  struct Need {
    Shape space;
    Place place;
    Later build;
    Value result;
  };
  // For each slot of a scatter, the updates that add to it. Short lists repeat their last.
  struct Sources {
    Shape shape;               // The slots', and the length of the longest list.
    std::vector<Integers> at;  // For each axis of the indices.
    Value counts;
  };

  // The axes of the rows, and those others along which the place varies.
  Axes AxesOf(const Shape& space, const Place& place) const {
    Axes kept;
    for (int axis = 0; axis < space.size(); ++axis) {
      const auto varies = [&](const Coordinate& c) { return c.Varies(axis); };
      if (axis < out_.rows.size() || std::ranges::any_of(place, varies)) kept.push_back(axis);
    }
    return kept;
  }

  Later Ask(Value node, const Shape& space, Place place) {
    for (int k = 0; k < node.rank(); ++k) {
      if (node.shape()[k] == 1) place[k] = {};
    }
    if (!dependence_.Varies(node)) return [picked = Pick(node, space, place)] { return picked; };
    if (node->kind == Kind::kInput) DropIdleAxes(node, space, place);
    const Axes kept = AxesOf(space, place);
    const Need wanted = {SizesAt(space, kept), Restricted(place, kept)};
    std::list<Need>& needs = needs_[node];
    auto need = std::ranges::find_if(needs, [&](const Need& known) {
      return known.space == wanted.space && known.place == wanted.place;
    });
    if (need == needs.end()) need = needs.insert(need, wanted);
    return [need, space, kept] { return BroadcastInto(need->result, space, kept); };
  }

  // The rows of a group read one effect, which only the contents of the tables show.
  void DropIdleAxes(Value effect, const Shape& space, Place& place) {
    for (size_t k = 0; k < place.size(); ++k) {
      Value& table = place[k].table;
      for (int axis = static_cast<int>(out_.rows.size()); table && axis < space.size(); ++axis) {
        if (!VariesAlong(table, axis)) continue;
        Axes varying = AllAxes(table.rank());
        const auto repeats = [&](int own) { return !VariesAlong(table, own); };
        varying.erase(std::remove_if(varying.begin(), varying.end(), repeats), varying.end());
        if (Elements(SizesAt(space, varying)) > cholesky::kMaxTerms) break;
        const Value first = BroadcastTo(Slice(table, axis, 0, 1), space);
        const auto contents = [&](Value x) {
          return tables_.Clamped(KeepAxes(x, varying), effect.shape()[k]);
        };
        if (contents(table) == contents(first)) table = first;
      }
    }
  }

  // Null if indexing does not pass through the node.
  Later Plan(Value node, const Shape& space, const Place& place) {
    switch (node->kind) {
      case Kind::kInput:
        out_.taps.push_back({FreshInput(graph_, space), node, place});
        return [input = out_.taps.back().input] { return input; };
      case Kind::kMap:
        return PlanMap(node, space, place);
      case Kind::kView:
        return Ask(node->operands[0], space, ThroughView(node, space, place));
      case Kind::kEmbed:
        return PlanEmbed(node, space, place);
      case Kind::kReshape:
        return PlanReshape(node, space, place);
      case Kind::kReduce:
        return PlanReduce(node, space, place);
      case Kind::kGather:
      case Kind::kScatterAdd:
        if (!std::all_of(node->operands.begin() + 1, node->operands.end(),
                         [](Value index) { return index->fixed; }))
          return nullptr;
        return node->kind == Kind::kGather ? PlanGather(node, space, place)
                                           : PlanScatter(node, space, place);
      case Kind::kLoop:
        return PlanLoop(node, space, place);
      default:
        return nullptr;
    }
  }

  Later PlanMap(Value node, const Shape& space, const Place& place) {
    std::vector<Later> operands;
    for (const Value operand : node->operands) operands.push_back(Ask(operand, space, place));
    return [node, operands] {
      std::vector<Value> built(operands.size());
      std::ranges::transform(operands, built.begin(), [](const Later& later) { return later(); });
      return Rebuild(node, built);
    };
  }

  // Outside the embedded part, a row reads the nearest element and drops it.
  Later PlanEmbed(Value node, const Shape& space, const Place& place) {
    const Value operand = node->operands[0];
    const Window& window = node->as<Window>();
    Place inner(operand.rank());
    for (int k = 0; k < node.rank(); ++k) {
      const auto [axis, start, step] = window[k];
      if (axis == WindowAxis::kNoAxis) continue;
      if (IsAligned(window, k, node.shape(), operand.shape())) {
        inner[axis] = place[k];
        continue;
      }
      Integers nearest = Zeros(node.shape()[k]);
      for (int64_t i = 0; i < nearest.size(); ++i)
        nearest[i] = std::clamp<int64_t>((i - start) / step, 0, operand.shape()[axis] - 1);
      inner[axis] = LookUp(graph_, {node.shape()[k]}, nearest, space, {place[k]});
    }
    const Value ones = Full(graph_, 1, {DType::kBool, operand.shape()});
    const Value inside = Pick(Embed(ones, node.shape(), window), space, place);
    return [inside, read = Ask(operand, space, inner)] { return Masked(inside, read()); };
  }

  Later PlanReshape(Value node, const Shape& space, const Place& place) {
    const Value operand = node->operands[0];
    const Axes images = ImagesOf(node, 0);
    const Axes mixed = OtherAxes(node.rank(), images);
    if (Elements(SizesAt(node.shape(), mixed)) > cholesky::kMaxTerms) return nullptr;
    std::vector<std::vector<int64_t>> lists;
    Place among_mixed;
    for (const int axis : mixed) {
      const int64_t stride = Elements(Shape(node.shape().begin() + axis + 1, node.shape().end()));
      std::vector<int64_t>& list = lists.emplace_back(node.shape()[axis]);
      for (int64_t i = 0; i < list.size(); ++i) list[i] = i * stride;
      among_mixed.push_back(place[axis]);
    }
    const std::vector<int64_t> positions = OuterSums(lists);
    Place inner(operand.rank());
    int64_t stride = 1;
    for (int k = operand.rank(); k-- > 0; stride *= operand.shape()[k]) {
      if (images[k] >= 0) {
        inner[k] = place[images[k]];
        continue;
      }
      Integers own(positions.size());
      for (size_t i = 0; i < own.size(); ++i) own[i] = positions[i] / stride % operand.shape()[k];
      inner[k] = LookUp(graph_, SizesAt(node.shape(), mixed), own, space, among_mixed);
    }
    return Ask(operand, space, inner);
  }

  Later PlanReduce(Value node, const Shape& space, const Place& place) {
    const Value operand = node->operands[0];
    const Reduction& reduction = node->as<Reduction>();
    const Shape wider = Joined(space, SizesAt(operand.shape(), reduction.axes));
    if (!IsValid(wider)) return nullptr;
    Place inner = Extended(place, wider);
    Axes added;
    for (const int axis : reduction.axes) {
      added.push_back(static_cast<int>(space.size() + added.size()));
      inner.insert(inner.begin() + axis, Coordinate{{.axis = added.back()}});
    }
    return [op = reduction.op, added, read = Ask(operand, wider, inner)] {
      return Reduce(op, read(), added);
    };
  }

  Later PlanGather(Value node, const Shape& space, const Place& place) {
    const auto listed = place.begin() + node->operands[1].rank();
    Place inner;
    for (const Value& index : node->operands | std::views::drop(1))
      inner.push_back(CoordinateFrom(Pick(index, space, {place.begin(), listed})));
    inner.insert(inner.end(), listed, place.end());
    return Ask(node->operands[0], space, inner);
  }

  Later PlanScatter(Value node, const Shape& space, const Place& place) {
    const std::optional<Sources> sources = SourcesOf(node);
    if (!sources) return nullptr;
    const int last = static_cast<int>(space.size());
    const Shape wider = Joined(space, {sources->shape.back()});
    if (!IsValid(wider)) return nullptr;
    const Place outer = Extended(place, wider);
    const auto indexed = outer.begin() + std::ssize(node->operands) - 1;
    Place slot(outer.begin(), indexed), inner;
    const Value real = Less(Iota(graph_, wider, last), Pick(sources->counts, wider, slot));
    slot.push_back({{.axis = last}});
    for (const Integers& at : sources->at)
      inner.push_back(LookUp(graph_, sources->shape, at, wider, slot));
    inner.insert(inner.end(), indexed, outer.end());
    return [real, last, read = Ask(node->operands[0], wider, inner)] {
      return Sum(Masked(real, read()), {last});
    };
  }

  std::optional<Sources> SourcesOf(Value scatter) {
    const Shape& listed = scatter->operands[1].shape();
    const Shape slots(scatter.shape().begin(),
                      scatter.shape().begin() + scatter->operands.size() - 1);
    if (std::max(Elements(listed), Elements(slots)) > cholesky::kMaxTerms) return std::nullopt;
    Integers slot_of(Elements(listed));
    for (size_t k = 0; k < slots.size(); ++k) {
      const Integers index = tables_.Clamped(scatter->operands[k + 1], slots[k]);
      for (size_t i = 0; i < index.size(); ++i) slot_of[i] = slot_of[i] * slots[k] + index[i];
    }
    const cholesky::Lists lists = cholesky::PositionsByKey(slot_of, Elements(slots));
    Integers counts(lists.size());
    for (int32_t slot = 0; slot < lists.size(); ++slot) counts[slot] = std::ssize(lists[slot]);
    const int64_t longest = std::max(std::ranges::max(counts), 2);
    if (longest * lists.size() > cholesky::kMaxTerms) return std::nullopt;

    Sources sources = {Joined(slots, {longest}), std::vector<Integers>(listed.size()),
                       IntegerTable(graph_, slots, counts)};
    for (int32_t slot = 0; slot < lists.size(); ++slot) {
      for (int32_t k = 0; k < longest; ++k) {
        int64_t position = counts[slot] == 0 ? 0 : lists[slot][std::min(k, counts[slot] - 1)];
        for (size_t axis = listed.size(); axis-- > 0; position /= listed[axis])
          sources.at[axis].push_back(static_cast<int32_t>(position % listed[axis]));
      }
    }
    return sources;
  }

  // Each row runs the series that it needs, alone, as one point of a batch.
  Later PlanLoop(Value node, const Shape& space, const Place& place) {
    const Recurrence loop = RecurrenceOf(node);
    const auto own = place.begin() + loop.lengths.rank();
    const int64_t count = loop.series(), steps = loop.offsets.elements();
    if (std::max(count, Elements(space)) > cholesky::kMaxTerms / steps) return nullptr;
    const SlotLists slots = SlotsOf(loop, tables_);
    Place series(place.begin(), own);
    Coordinate step;
    if (node->as<LoopInfo>().part != LoopInfo::Part::kLast) {
      step = LookUp(graph_, {loop.slots}, slots.steps, space, {series.back()});
      series.back() = count == 1
                          ? Coordinate()
                          : LookUp(graph_, {loop.slots}, slots.series, space, {series.back()});
    }
    const Axes kept = AxesOf(space, series);
    const Shape lanes = SizesAt(space, kept), by_step = Joined(lanes, {steps});
    series = Restricted(series, kept);
    const Place batch(series.begin(), series.end() - 1);
    Place slot = Extended(series, by_step);
    const Coordinate in_turn = {{.axis = static_cast<int>(lanes.size())}};
    slot.back() = LookUp(graph_, {count, steps}, slots.padded, by_step, {slot.back(), in_turn});

    const auto ask = [&](Value whole, const Shape& leading, const Place& at) {
      const Shape rest(whole.shape().begin() + at.size(), whole.shape().end());
      Place inner = Extended(at, Joined(leading, rest));
      std::ranges::copy(Everywhere(rest, std::ssize(leading)), std::back_inserter(inner));
      return Ask(whole, Joined(leading, rest), inner);
    };
    std::vector<Later> reads = {ask(loop.lengths, Joined(lanes, {1}), series)};
    for (const auto& state : loop.states)
      reads.push_back(ask(state.initial, Joined(lanes, {1}), series));
    for (const auto& array : loop.fed) reads.push_back(ask(array.whole, by_step, slot));
    for (const auto& array : loop.shared) reads.push_back(ask(array.whole, lanes, batch));
    Place result;
    for (const int axis : kept) result.push_back({{.axis = axis}});
    result.push_back(step);
    result.insert(result.end(), own, place.end());

    return [node, steps, reads, space, result] {
      Recurrence alone = RecurrenceOf(node);
      auto read = reads.begin();
      alone.lengths = (*read++)();
      alone.offsets = Iota(node.graph(), {steps}, 0);
      alone.slots = steps;
      for (auto& state : alone.states) state.initial = (*read++)();
      for (auto& array : alone.fed) array.whole = (*read++)();
      for (auto& array : alone.shared) array.whole = (*read++)();
      return Pick(LoopResults(alone).Like(node), space, result);
    };
  }

  static Value Masked(Value mask, Value x) { return Where(mask, x, FullLike(x, 0)); }

  const Value term_;
  Graph& graph_;
  const Dependence dependence_;
  Tables& tables_;
  TappedTerm& out_;
  absl::node_hash_map<Value, std::list<Need>> needs_;
};

}  // namespace

TappedTerm WithTaps(Value term, Value weight, absl::Span<const Value> effects, Tables& tables) {
  const Dependence dependence({term}, effects);
  const Value plain = Rewrite({term}, [&](Value old, Value rebuilt) {
    const bool sequential = old->kind == Kind::kScan || old->kind == Kind::kTriangularSolve;
    const bool linear = sequential && dependence.Varies(old) && dependence.IsLinearStep(old);
    return linear && IsValid(Joined(old.shape(), old.shape())) ? AsProduct(rebuilt) : rebuilt;
  })[0];

  TappedTerm whole = {.value = Sum(Chain(weight, term), AllAxes(term.rank())),
                      .weight = Scalar(term.graph(), 1)};
  int64_t effects_size = 0;
  for (const Value node : TopologicalOrder({term})) {
    if (!absl::c_linear_search(effects, node)) continue;
    whole.taps.push_back({FreshInput(term.graph(), node.shape()), node, Everywhere(node.shape())});
    whole.value = Replace({whole.value}, {node}, {whole.taps.back().input})[0];
    effects_size += node.elements();
  }

  TappedTerm tapped;
  Place place(term.rank());
  for (int k = 0; k < term.rank(); ++k) {
    if (term.shape()[k] == 1) continue;
    place[k].line.axis = static_cast<int>(tapped.rows.size());
    tapped.rows.push_back(term.shape()[k]);
  }
  if (!Tapper(plain, effects, tables, tapped).Run(place)) return whole;
  int64_t width = 0;
  for (const Tap& tap : tapped.taps) width += std::min(tapped.WidthOf(tap.input), effects_size);
  tapped.weight = Pick(weight, tapped.rows, place);
  return width < effects_size ? tapped : whole;
}

}  // namespace gradport::laplace
