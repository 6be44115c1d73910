// The GPU schedule of schedule.h.

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "core/plan/cost_model.h"
#include "core/schedule/emitter.h"
#include "core/schedule/schedule.h"
#include "core/schedule/tensor_writer.h"
#include "core/schedule/tiling.h"
#include "core/schedule/work.h"
#include "core/schedule/work_group.h"

namespace gradport {
namespace {

using Mode = Assign::Mode;

// One step of a thread along some of an assignment's axes.
struct Iteration {
  ExprPool::Replacements axes;              // Always in range, so loads need no test.
  std::array<Expr, kFirstOwnLoop> slots{};  // Its position in the tile of each loop around.
  std::map<int, Expr> in_range;             // For the loops whose end it may be past.
};

// For each assignment, the variables that it reads from local memory: those whose values it does
// not find in its own thread's registers. Only writing the kernel shows which, so it is written
// twice.
using LocalReads = std::map<const Assign*, std::set<const Let*>>;

class GpuKernel {
 public:
  GpuKernel(Plan& plan, const RowKernel& kernel, const Tiling& tiling, LocalReads& local_reads)
      : plan_(plan),
        exprs_(plan.exprs),
        kernel_(kernel),
        tiling_(tiling),
        local_reads_(local_reads),
        out_(plan, [this](Expr expr) { return ReadFromLocal(expr); }),
        threads_(plan, out_, tiling.group_size),
        tensors_(plan, out_, threads_, tiling.group_size, tiling.products,
                 std::bind_front(&GpuKernel::Sample, this)),
        group_(out_.Emit(exprs_.Of(Builtin::kGroup))),
        first_tile_(group_) {
    for (const auto& [reader, lets] : local_reads) published_.insert(lets.begin(), lets.end());
  }

  ScheduledKernel Write() {
    Write(kernel_.body);
    if (AddsPartials(kernel_) && kernel_.rows <= kMaxAccumulators) threads_.ClaimComputeUnit();
    return {.body = out_.Take(),
            .groups = groups_ * kernel_.parts,
            .group_size = tiling_.group_size,
            .avoids_branches = !tiling_.products.empty()};
  }

  int64_t local_slots() const { return threads_.most_slots(); }

 private:
  // The steps of a loop that the group works on at once.
  struct Tile {
    int64_t size = 1;
    Expr start = nullptr, end = nullptr;
    bool even = false;  // No tile passes the end.
  };

  struct Variable {
    const Let* let = nullptr;
    size_t level = 0;  // How many tiles are around it. A read has its slots in those first.
  };

  // Variables in local memory.

  Shape TileShape(size_t level) const {
    Shape shape;
    for (size_t k = 0; k < level; ++k) shape.push_back(tiles_[k].size);
    return shape;
  }

  // How far apart a variable's slots lie, and its elements. An odd stride keeps neighbours in
  // different banks. It goes on the longer side, where it wastes less.
  std::pair<int64_t, int64_t> StridesOf(const Variable& variable) const {
    const int64_t elements = Elements(variable.let->shape);
    if (variable.level > 0 && elements > kMaxRowArray) return {elements | 1, 1};
    return {1, Elements(TileShape(variable.level)) | 1};
  }

  void Declare(const Let& let) {
    const Variable& variable = variables_[let.variable] = {&let, tiles_.size()};
    if (!published_.contains(&let)) return;
    const auto [by_slot, by_element] = StridesOf(variable);
    arrays_[&let] = threads_.Allocate(
        let.dtype,
        std::max(by_slot * Elements(TileShape(variable.level)), by_element * Elements(let.shape)));
  }

  Expr LocalElement(Expr read) {
    const Variable& variable = variables_.at(read->number);
    const auto [by_slot, by_element] = StridesOf(variable);
    const absl::Span<const Expr> at = read->operands;
    const Expr element = exprs_.Flatten(at.subspan(variable.level), variable.let->shape);
    const Expr slot = exprs_.Flatten(at.first(variable.level), TileShape(variable.level));
    return out_.Element(arrays_[variable.let],
                        exprs_.Add(exprs_.Multiply(element, exprs_.Integer(by_element)),
                                   exprs_.Multiply(slot, exprs_.Integer(by_slot))));
  }

  Expr ReadFromLocal(Expr expr) {
    if (expr->kind != ExprKind::kRead || !variables_.contains(expr->number)) return nullptr;
    local_reads_[current_].insert(variables_.at(expr->number).let);
    return LocalElement(expr);
  }

  // The variable in local memory that an assignment fills, if it does.
  const Variable* PublishedBy(const Assign& assign) const {
    const auto found = variables_.find(assign.destination->number);
    const bool holds = assign.destination->kind == ExprKind::kRead && found != variables_.end();
    return holds && published_.contains(found->second.let) ? &found->second : nullptr;
  }

  void AwaitReads(const Assign& assign) {
    for (const Let* let : local_reads_[&assign]) threads_.BeforeReading(arrays_[let]);
    if (scatters_.contains(&assign)) threads_.BeforeReading(scatters_.at(&assign));
  }

  void AwaitRoom(const Assign& assign) {
    if (const Variable* variable = PublishedBy(assign)) threads_.BeforeWriting(variable->level);
  }

  // Iterations.

  Bounds BoundsAlong(const Assign& assign, int loop) {
    if (loop < kFirstOwnLoop) return {.end = exprs_.Integer(tiles_[loop].size)};
    const Tile rows = tiles_.empty() ? Tile{} : tiles_[kRowLoop];
    return BoundsOf(plan_, assign.loops[loop - kFirstOwnLoop], rows.start, rows.size);
  }

  static bool Divides(int64_t tile, const Bounds& bounds) {
    return bounds.begin == nullptr && IsLiteral(bounds.end) &&
           bounds.end->constant.integer % tile == 0;
  }

  // In a loop's first trip, `index` is below `reach` in every thread.
  Iteration Step(Iteration iteration, const Assign& assign, const AxisMapping& axis, Expr index,
                 int64_t reach) {
    const Bounds bounds = BoundsAlong(assign, axis.loop);
    Expr end = bounds.end;
    bool inside = Divides(axis.tile(), bounds) || (!axis.loops && reach <= end->constant.integer);
    if (axis.loop < kFirstOwnLoop) {
      const Tile& tile = tiles_[axis.loop];
      iteration.slots[axis.loop] = index;
      std::tie(index, end, inside) = std::tuple(exprs_.Add(tile.start, index), tile.end, tile.even);
    }
    if (!inside) {
      iteration.in_range[axis.loop] = exprs_.Less(index, end);
      index = exprs_.Min(index, LastBefore(end));
    }
    iteration.axes[exprs_.Axis(axis.loop)] = index;
    return iteration;
  }

  Expr LastBefore(Expr end) {
    const bool argument = end->kind == ExprKind::kConstant && !IsLiteral(end);
    return argument ? exprs_.Argument(end->constant.integer - 1)
                    : exprs_.Add(end, exprs_.Integer(-1));
  }

  // Opens the loops of an assignment's outer or inner axes, and returns the iterations of one trip.
  std::vector<Iteration> OpenAxes(const Assign& assign, bool outer) {
    std::vector<Iteration> iterations(1);
    for (const AxisMapping& axis : tiling_.assigns.at(&assign)) {
      if (axis.outer != outer) continue;
      Expr start = threads_.Coordinate(axis);
      if (axis.loops) {
        start = exprs_.Add(start, out_.OpenLoop(BoundsAlong(assign, axis.loop),
                                                exprs_.Integer(axis.tile()), true));
      }
      std::vector<Iteration> longer;
      for (const Iteration& iteration : iterations) {
        for (int64_t step = 0; step < axis.unroll; ++step) {
          const Expr index = exprs_.Add(start, exprs_.Integer(step * axis.threads));
          longer.push_back(Step(iteration, assign, axis, index, (step + 1) * axis.threads));
        }
      }
      iterations = std::move(longer);
    }
    return iterations;
  }

  Expr At(Iteration& iteration, Expr expr) {
    return exprs_.Substitute(expr, iteration.axes, [&](Expr read, Indices at) {
      at.insert(at.begin(), iteration.slots.begin(),
                iteration.slots.begin() + variables_.at(read->number).level);
      return exprs_.Read(read->number, read->dtype, std::move(at));
    });
  }

  // Null for true.
  Expr InRange(const Iteration& iteration, AxisSet loops = ~AxisSet{0}) {
    Expr all = nullptr;
    for (const auto& [loop, test] : iteration.in_range) {
      if ((loops & BitOf(loop)) != 0) all = exprs_.And(all, test);
    }
    return all;
  }

  TensorWriter::Sample Sample(const Assign& assign, Expr expr, const TensorWriter::Position& a,
                              const TensorWriter::Position& b) {
    current_ = &assign;
    Iteration iteration =
        Step(Step({}, assign, a.axis, a.index, a.reach), assign, b.axis, b.index, b.reach);
    return {At(iteration, expr), InRange(iteration)};
  }

  // Starts the loads of some iterations together. Compilers move none across a function that
  // branches.
  void Prefetch(const Assign& assign, absl::Span<Iteration> iterations) {
    if (iterations.size() > kLoadsInFlight) return;
    for (Expr expr : Subexpressions({assign.value})) {
      if (expr->kind != ExprKind::kLoad) continue;
      for (Iteration& iteration : iterations) out_.Emit(At(iteration, expr));
    }
  }

  // Loops.

  void Write(const Block& block) {
    // All first, so that none shares its place with a variable of an inner loop.
    for (const Statement& statement : block) {
      if (const auto* let = statement.as<Let>()) Declare(*let);
    }
    for (const Statement& statement : block) {
      if (const auto* assign = statement.as<Assign>()) Write(*assign);
      if (const auto* loop = statement.as<Loop>()) Write(*loop);
    }
    if (tiles_.size() == 1 && outer_slots_ > kMaxHoisted) threads_.BeforeWriting(1);
    for (const Statement& statement : block) {
      if (const auto* let = statement.as<Let>()) variables_.erase(let->variable);
    }
  }

  void Write(const Loop& loop) {
    if (loop.range.bit() == BitOf(kPartLoop)) {
      const Expr parts = exprs_.Argument(kernel_.parts);
      out_.Bind(loop.range.variable, out_.Emit(exprs_.Modulo(group_, parts)));
      first_tile_ = out_.Emit(exprs_.Divide(group_, parts));
      return Write(loop.body);
    }
    const bool over_rows = loop.range.bit() == kRowBit;
    const int64_t size = tiling_.loops.at(&loop).tile();
    if (over_rows) groups_ = CountGroups(size);
    // Those whose results are complete when this loop ends.
    std::vector<const Assign*> lasting;
    ForEachAssign(loop.body, [&](const Assign& assign, auto) {
      if ((assign.reduced & -assign.reduced) == loop.range.bit() ||
          (over_rows && WritesPartials(assign)))
        lasting.push_back(&assign);
    });
    for (const Assign* assign : lasting) Start(*assign);
    // A barrier before the loop spares one in each trip.
    ForEachAssign(loop.body, [&](const Assign& assign, auto) {
      AwaitReads(assign);
      AwaitRoom(assign);
    });

    Bounds bounds = BoundsOf(plan_, loop.range, nullptr, 0);
    Expr step = exprs_.Integer(size);
    if (over_rows) {
      outer_slots_ = threads_.slots_in_use();
      bounds = {exprs_.Multiply(first_tile_, step), exprs_.Argument(kernel_.rows)};
      step = exprs_.Multiply(exprs_.NewArgument(groups_), step);
    }
    tiles_.push_back(
        {size, out_.OpenLoop(bounds, step, true), bounds.end, size == 1 || Divides(size, bounds)});
    threads_.EnterLoop();
    if (over_rows) tensors_.StartTile(loop, step);
    Write(loop.body);
    threads_.LeaveLoop();
    tiles_.pop_back();
    out_.Close();
    Finish(lasting);
  }

  int64_t CountGroups(int64_t tile_rows) const {
    const DeviceFacts& device = plan_.device;
    const int64_t rounds = RoundsOf(plan_, kernel_);
    // A group on tensor cores has the work of its warps, and as many partial results as a large
    // one.
    const int64_t round = tiling_.products.empty()      ? device.round(tiling_.group_size)
                          : tiling_.group_size == kWarp ? device.round()
                                                        : device.round() / 2;
    return std::clamp<int64_t>(CeilDiv(kernel_.rows, tile_rows), 1,
                               PartialsOf(kernel_).empty()
                                   ? std::max(rounds, kLeastRounds) * device.round()
                                   : rounds * round);
  }

  // Assignments.

  void Write(const Assign& assign) {
    current_ = &assign;
    AwaitReads(assign);
    const Mapping& mapping = tiling_.assigns.at(&assign);
    if (std::ranges::any_of(mapping,
                            [](const AxisMapping& axis) { return axis.outer && axis.loops; }))
      AwaitRoom(assign);

    const size_t depth = out_.depth();
    std::vector<Iteration> iterations = OpenAxes(assign, true);
    if (totals_.contains(&assign)) return Reduce(assign, iterations, totals_.at(&assign));
    std::vector<Expr> values;
    if (assign.mode == Mode::kReduce) {
      values = DeclareTotals(assign, iterations.size());
      Reduce(assign, iterations, values);
      threads_.Combine(mapping, assign.op, values, kCombinedInLoop);
    } else {
      for (size_t k = 0; k < iterations.size(); ++k) {
        if (k % kLoadsInFlight == 0)
          Prefetch(assign, absl::MakeSpan(iterations).subspan(k, kLoadsInFlight));
        values.push_back(out_.Emit(At(iterations[k], assign.value)));
      }
    }
    Deliver(assign, iterations, values);
    out_.CloseTo(depth);
  }

  std::vector<Expr> DeclareTotals(const Assign& assign, size_t count) {
    std::vector<Expr> totals(count);
    for (Expr& total : totals)
      total = out_.Declare(exprs_.Identity(assign.op, assign.value->dtype));
    return totals;
  }

  // Takes this thread's share of the inner axes into one total for each outer iteration.
  void Reduce(const Assign& assign, const std::vector<Iteration>& outer,
              const std::vector<Expr>& totals) {
    if (tiling_.products.contains(&assign)) return tensors_.Multiply(assign, totals);
    const size_t depth = out_.depth();
    const std::vector<Iteration> inner_iterations = OpenAxes(assign, false);
    std::vector<Iteration> iterations;
    for (const Iteration& inner : inner_iterations) {
      for (const Iteration& iteration : outer) {
        Iteration& both = iterations.emplace_back(iteration);
        both.axes.insert(inner.axes.begin(), inner.axes.end());
        for (size_t k = 0; k < inner.slots.size(); ++k) {
          if (inner.slots[k] != nullptr) both.slots[k] = inner.slots[k];
        }
      }
    }
    Prefetch(assign, absl::MakeSpan(iterations));
    auto iteration = iterations.begin();
    for (const Iteration& inner : inner_iterations) {
      std::vector<Expr> steps;
      steps.reserve(totals.size());
      for (Expr total : totals)
        steps.push_back(out_.Accumulated(assign.op, total, At(*iteration++, assign.value)));
      for (size_t k = 0; k < totals.size(); ++k) out_.Set(totals[k], steps[k], InRange(inner));
    }
    out_.CloseTo(depth);
  }

  // Hands each iteration's value to the assignment's destination.
  void Deliver(const Assign& assign, std::vector<Iteration>& iterations,
               const std::vector<Expr>& values) {
    AwaitRoom(assign);
    const Variable* published = PublishedBy(assign);
    Expr chosen = threads_.IsFirst(tiling_.assigns.at(&assign));
    const bool holds = assign.destination->kind == ExprKind::kRead;
    if (!holds && tiles_.empty() && !WritesPartials(assign))
      chosen = exprs_.And(chosen, exprs_.Less(group_, exprs_.Integer(1)));
    for (size_t k = 0; k < iterations.size(); ++k) {
      const Expr place = At(iterations[k], assign.destination);
      // Each slot has a place of its own, even past the end of its loop.
      const AxisSet tested = holds ? AxesOf(assign.destination->operands) : ~AxisSet{0};
      const Expr test = exprs_.And(InRange(iterations[k], tested), chosen);
      if (holds) {
        out_.Bind(place, values[k]);
        if (published != nullptr) out_.Set(LocalElement(place), values[k], test);
      } else if (assign.mode == Mode::kScatter) {
        const Expr position = exprs_.Flatten(absl::MakeConstSpan(place->operands).subspan(1),
                                             plan_.buffers[place->number].node.shape());
        out_.Set(out_.Element(scatters_.at(&assign), position), values[k], test, Mode::kAtomicAdd);
      } else {
        out_.Set(out_.ElementOf(place->number, place->operands), values[k], test,
                 assign.mode == Mode::kAtomicAdd ? assign.mode : Mode::kSet);
      }
    }
    if (published != nullptr) threads_.AfterWriting(arrays_.at(published->let));
  }

  // Results that last through a loop.

  // Opens a loop in which the threads share the elements of `array`.
  Expr OpenElements(const Let& array) {
    return out_.OpenLoop({threads_.thread(), exprs_.Integer(array.shape[0])},
                         exprs_.Integer(tiling_.group_size));
  }

  void Start(const Assign& assign) {
    const Expr destination = assign.destination;
    if (WritesPartials(assign)) plan_.buffers[destination->number].type.shape[0] = groups_;
    if (assign.mode == Mode::kReduce) {
      totals_[&assign] = DeclareTotals(assign, OpenAxes(assign, true).size());
      return;
    }
    threads_.Synchronize();  // Its place may be one where threads have just combined their totals.
    const Let& array = scatters_[&assign] =
        threads_.Allocate(destination->dtype, plan_.buffers[destination->number].node.elements());
    out_.Set(out_.Element(array, OpenElements(array)), exprs_.Number({}, destination->dtype));
    out_.Close();
    threads_.AfterWriting(array);
  }

  void FinishScatter(const Assign& assign) {
    const Let& array = scatters_.at(&assign);
    threads_.Synchronize();
    const Expr i = OpenElements(array);
    const Expr position = exprs_.Add(exprs_.Multiply(group_, exprs_.Integer(array.shape[0])), i);
    out_.Set(exprs_.Load(assign.destination->number, array.dtype, {out_.Emit(position)}),
             out_.Element(array, i));
    out_.Close();
  }

  // Totals that the same threads combine in the same way share their barriers.
  void Finish(std::vector<const Assign*> lasting) {
    for (const Assign* assign : lasting) {
      if (assign->mode == Mode::kScatter) FinishScatter(*assign);
    }
    std::erase_if(lasting, [](const Assign* assign) { return assign->mode == Mode::kScatter; });
    if (tiles_.empty()) threads_.Release();

    std::map<std::tuple<ReduceOp, DType, int64_t, int64_t>, std::pair<Mapping, std::vector<Expr>>>
        alike;
    for (const Assign* assign : lasting) {
      const Mapping& mapping = tiling_.assigns.at(assign);
      int64_t bits[2] = {};
      for (const AxisMapping& axis : mapping) bits[axis.outer] |= axis.thread_bits();
      auto& [manner, totals] = alike[{assign->op, assign->value->dtype, bits[0], bits[1]}];
      manner = mapping;
      totals.insert(totals.end(), totals_.at(assign).begin(), totals_.at(assign).end());
    }
    for (const auto& [key, group] : alike) {
      threads_.Combine(group.first, std::get<ReduceOp>(key), group.second,
                       tiles_.empty() ? kCombinedAtEnd : kCombinedInLoop);
    }
    for (const Assign* assign : lasting) {
      std::vector<Iteration> iterations = OpenAxes(*assign, true);
      Deliver(*assign, iterations, totals_.at(assign));
    }
  }

  Plan& plan_;
  ExprPool& exprs_;
  const RowKernel& kernel_;
  const Tiling& tiling_;
  LocalReads& local_reads_;
  std::set<const Let*> published_;     // The variables whose values go through local memory.
  std::map<int, Variable> variables_;  // Those in scope, by planned number.
  std::map<const Let*, Let> arrays_;
  std::map<const Assign*, Let> scatters_;
  std::map<const Assign*, std::vector<Expr>> totals_;
  std::vector<Tile> tiles_;  // Of the open loops, by their numbers.
  const Assign* current_ = nullptr;
  int64_t groups_ = 1;       // For each part.
  int64_t outer_slots_ = 0;  // Of local memory, in use before the loop over rows.
  Emitter out_;
  WorkGroup threads_;
  TensorWriter tensors_;
  const Expr group_;
  Expr first_tile_;
};

}  // namespace

ScheduledKernel ScheduleForGpu(Plan& plan, const RowKernel& kernel) {
  for (int64_t most_slots = kLargeGroup * kLargeGroup, most_rows = most_slots;;) {
    const Tiling tiling = ChooseTiling(plan, kernel, most_rows, most_slots);
    LocalReads local_reads;
    GpuKernel(plan, kernel, tiling, local_reads).Write();
    GpuKernel second(plan, kernel, tiling, local_reads);
    ScheduledKernel scheduled = second.Write();
    if (second.local_slots() <= plan.device.FitLocally(kLocalSlots) || tiling.slots == 1)
      return scheduled;
    // Fewer rows leave each more lanes. Fewer slots leave threads idle.
    if (tiling.rows > 1) {
      most_rows = tiling.rows / 2;
    } else {
      most_rows = 1;
      most_slots = tiling.slots / 2;
    }
  }
}

}  // namespace gradport
