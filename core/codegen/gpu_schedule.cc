#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>

#include "absl/strings/str_format.h"
#include "core/codegen/schedules.h"
#include "core/codegen/tiling.h"
#include "core/codegen/work.h"
#include "core/codegen/writer.h"

namespace gradport {
namespace {

using Goal = Stage::Goal;

// OpenCL promises 32 KiB, and every GPU with float64 has 48.
constexpr int64_t kLocalSlots = (48 * 1024 - 64) / 8;

// One step of a thread along some of a stage's axes.
struct Point {
  absl::flat_hash_map<Expr, Expr> axes;  // Always in range, so loads need no test.
  Expr in_array = nullptr;               // False past the end of one of the stage's own axes.
  Expr in_rows = nullptr;                // False past the last row.
};

// For each stage, the stages that it reads from local memory: those whose values it does not find
// in its own thread's registers. Only writing the kernel shows which, so it is written twice.
using LocalReads = std::map<int, std::set<int>>;

class GpuKernel {
 public:
  GpuKernel(Plan& plan, const Kernel& kernel, const RowKernel& work, const Tiling& tiling,
            LocalReads& local_reads)
      : plan_(plan),
        exprs_(plan.exprs),
        work_(work),
        tiling_(tiling),
        local_reads_(local_reads),
        out_(plan, kernel, false, [this](Expr expr) { return PrintRead(expr); }) {
    for (const auto& [reader, stages] : local_reads) shared_.insert(stages.begin(), stages.end());
  }

  Launch Write() {
    const int64_t groups = CountGroups();
    out_.Line("const long thread = get_local_id(0) % ", tiling_.group_size,
              ", group = first_group + get_group_id(0);");
    thread_ = out_.Symbol("thread");
    group_ = out_.Symbol("group");
    for (int number : work_.stages) Allocate(number);
    scratch_start_ = slots_;
    for (int number : work_.stages) {
      const Stage& stage = plan_.stages[number];
      if (!stage.per_row) WriteStage(number);
      if (stage.goal == Goal::kAccumulate || stage.goal == Goal::kScatter) {
        plan_.buffers[stage.buffer].type.shape[0] = groups;
        StartPartials(number);
      }
    }
    if (work_.rows > 0) WriteTileLoop(groups);
    for (int number : work_.stages) {
      if (plan_.stages[number].goal == Goal::kScatter) FinishScatter(number);
    }
    scratch_start_ = 0;  // The tiles' arrays are done with.
    FinishAccumulators();
    return out_.Finish(groups, tiling_.group_size,
                       slots_ == 0 ? ""
                                   : absl::StrCat("  local double memory[", slots_,
                                                  "] __attribute__((aligned(16)));\n"));
  }

  int64_t local_slots() const { return slots_; }

 private:
  int64_t CountGroups() const {
    const bool partials = std::ranges::any_of(work_.stages, [&](int number) {
      return plan_.stages[number].goal == Goal::kAccumulate ||
             plan_.stages[number].goal == Goal::kScatter;
    });
    const int64_t rounds = RoundsOf(plan_, work_);
    return std::clamp<int64_t>(CeilDiv(work_.rows, tiling_.tile_rows), 1,
                               partials ? rounds * plan_.target.round(tiling_.group_size)
                                        : std::max<int64_t>(rounds, 8) * plan_.target.round());
  }

  // Local memory.

  // An odd stride keeps a column's elements in different banks.
  int64_t RowStride(const Stage& stage) const { return stage.per_row ? tiling_.tile_rows | 1 : 1; }

  static std::string LocalArray(DType dtype, int64_t slot) {
    return absl::StrCat("((local ", KernelWriter::TypeName(dtype), "*)(memory + ", slot, "))");
  }

  void Allocate(int number) {
    const Stage& stage = plan_.stages[number];
    if (!shared_.contains(number) && stage.goal != Goal::kScatter) return;
    arrays_[number] = LocalArray(stage.body->dtype, slots_);
    slots_ +=
        RoundUp(stage.goal == Goal::kScatter ? plan_.buffers[stage.buffer].node.elements()
                                             : Elements(stage.kept_shape()) * RowStride(stage),
                2);
  }

  std::string LocalElement(Expr read) {
    const Stage& stage = plan_.stages[read->number];
    Expr position =
        exprs_.Flatten(absl::MakeConstSpan(read->operands).last(stage.kept), stage.kept_shape());
    if (stage.per_row)
      position = exprs_.Add(exprs_.Multiply(position, exprs_.Integer(RowStride(stage))),
                            read->operands[0]);
    return absl::StrCat(arrays_[read->number], "[", out_.Print(position), "]");
  }

  std::string PrintRead(Expr expr) {
    if (expr->kind != ExprKind::kRead) return "";
    local_reads_[current_].insert(expr->number);
    return LocalElement(expr);
  }

  void Barrier() {
    out_.Barrier();
    unpublished_.clear();
    last_tile_may_read_ = false;
  }

  // Threads and points.

  Expr Coordinate(const AxisMapping& axis) {
    if (axis.threads == 1) return exprs_.Integer(0);
    const Expr position = exprs_.Divide(thread_, exprs_.Integer(axis.thread_stride));
    if (axis.thread_stride * axis.threads == tiling_.group_size) return position;
    return exprs_.Modulo(position, exprs_.Integer(axis.threads));
  }

  // True in one of each set of threads that share their coordinates on `outer_only ? outer : all`
  // axes.
  Expr IsFirst(const StageMapping& mapping, bool outer_only) {
    int64_t bits = tiling_.group_size - 1;
    for (const AxisMapping& axis : mapping) {
      if (axis.outer || !outer_only) bits &= ~((axis.threads - 1) * axis.thread_stride);
    }
    if (bits == 0) return nullptr;
    const Expr test = exprs_.NewSymbol(DType::kBool);
    out_.Bind(test, absl::StrCat("((thread & ", bits, ") == 0)"));
    return test;
  }

  LoopRange RangeOf(const Stage& stage, int axis) {
    if (axis == 0) return {exprs_.Integer(tiling_.tile_rows)};
    return out_.RangeOf(stage.axes[axis - 1], tile_, tiling_.tile_rows);
  }

  Point Step(Point point, const Stage& stage, int axis, const AxisMapping& mapping, Expr index,
             bool last) {
    if (axis == 0) {
      const Expr row = exprs_.Add(tile_, index);
      point.axes[exprs_.TileRow()] = index;
      point.axes[exprs_.Axis(0)] = exprs_.Min(row, exprs_.Argument(work_.rows - 1));
      point.in_rows = exprs_.Less(row, exprs_.Argument(work_.rows));
      return point;
    }
    const auto [extent, begin] = RangeOf(stage, axis);
    const bool even = begin == nullptr && IsLiteral(extent) &&
                      extent->constant.integer % (mapping.threads * mapping.unroll) == 0;
    if (!even && (last || mapping.loops)) {
      point.in_array = exprs_.And(point.in_array, exprs_.Less(index, extent));
      index = exprs_.Min(index, exprs_.Add(extent, exprs_.Integer(-1)));
    }
    point.axes[exprs_.Axis(axis)] = index;
    return point;
  }

  // Opens the loops of a stage's outer or inner axes, and returns the points of one trip.
  std::vector<Point> OpenAxes(int number, bool outer, int& loops) {
    const Stage& stage = plan_.stages[number];
    const StageMapping& mapping = tiling_.stages.at(number);
    std::vector<Point> points(1);
    for (int axis = stage.per_row ? 0 : 1; axis < mapping.size(); ++axis) {
      const AxisMapping& own = mapping[axis];
      if (own.outer != outer) continue;
      Expr start = Coordinate(own);
      if (own.loops) {
        start = exprs_.Add(start, out_.Symbol(out_.OpenLoop(RangeOf(stage, axis),
                                                            own.threads * own.unroll, true)));
        ++loops;
      }
      std::vector<Point> longer;
      for (const Point& point : points) {
        for (int64_t step = 0; step < own.unroll; ++step) {
          const Expr index = exprs_.Add(start, exprs_.Integer(step * own.threads));
          longer.push_back(Step(point, stage, axis, own, index, step + 1 == own.unroll));
        }
      }
      points = std::move(longer);
    }
    return points;
  }

  void CloseLoops(int count) {
    while (count-- > 0) out_.Close();
  }

  Expr At(const Point& point, Expr expr) {
    auto axes = point.axes;
    return exprs_.Substitute(expr, axes);
  }

  Indices At(const Point& point, Indices indices) {
    for (Expr& index : indices) index = At(point, index);
    return indices;
  }

  std::string If(Expr test) {
    return test == nullptr ? "" : absl::StrCat("if (", out_.Print(test), ") ");
  }

  // Starts the loads of some points together. Compilers move none across a function that branches.
  void Prefetch(const Stage& stage, const std::vector<Point>& points) {
    constexpr size_t kMaxPoints = 8;
    if (points.size() > kMaxPoints) return;
    for (Expr expr : Subexpressions({stage.body})) {
      if (expr->kind != ExprKind::kLoad) continue;
      for (const Point& point : points) out_.Print(At(point, expr));
    }
  }

  // Stages.

  void WriteTileLoop(int64_t groups) {
    if (!unpublished_.empty()) Barrier();
    out_.Line("#pragma unroll 1");
    out_.Open(absl::StrFormat("for (long tile = group * %1$d; tile < %2$s; tile += %3$s * %1$d)",
                              tiling_.tile_rows, out_.Print(exprs_.Argument(work_.rows)),
                              out_.Print(exprs_.NewArgument(groups))));
    tile_ = out_.Symbol("tile");
    last_tile_may_read_ = true;
    for (int number : work_.stages) {
      if (plan_.stages[number].per_row) WriteStage(number);
    }
    // Without a barrier the compiler would hoist whole tables into registers, and spill them.
    constexpr int64_t kMaxHoisted = 40;
    if (last_tile_may_read_ && scratch_start_ > kMaxHoisted) Barrier();
    out_.Close();
  }

  void WriteStage(int number) {
    const Stage& stage = plan_.stages[number];
    current_ = number;
    if (std::ranges::any_of(local_reads_[number],
                            [&](int read) { return unpublished_.contains(read); }))
      Barrier();
    const bool publishes = shared_.contains(number);
    const bool looped = std::ranges::any_of(tiling_.stages.at(number), [](const AxisMapping& axis) {
      return axis.outer && axis.loops;
    });
    if (publishes && looped && last_tile_may_read_) Barrier();

    int loops = 0;
    const std::vector<Point> points = OpenAxes(number, true, loops);
    if (stage.goal == Goal::kAccumulate) return Reduce(number, points, accumulators_.at(number));
    std::vector<std::string> values;
    if (stage.reduces() && (stage.goal == Goal::kHold || stage.goal == Goal::kStore)) {
      values = DeclareTotals(stage, points.size());
      Reduce(number, points, values);
      CombineThreads(number, values, 4);
    } else {
      Prefetch(stage, points);
      for (const Point& point : points) values.push_back(out_.Print(At(point, stage.body)));
    }
    if (publishes && last_tile_may_read_) Barrier();
    for (size_t k = 0; k < points.size(); ++k) Deliver(number, points[k], values[k]);
    CloseLoops(loops);
    if (publishes) unpublished_.insert(number);
  }

  std::vector<std::string> DeclareTotals(const Stage& stage, size_t count) {
    std::vector<std::string> totals(count);
    for (std::string& total : totals) {
      total =
          out_.Declare(stage.body->dtype, false, out_.Identity(stage.op, stage.body->dtype, false));
    }
    return totals;
  }

  // Takes this thread's share of the inner axes into one total for each outer point.
  void Reduce(int number, const std::vector<Point>& outer, const std::vector<std::string>& totals) {
    const Stage& stage = plan_.stages[number];
    int loops = 0;
    const std::vector<Point> inner_points = OpenAxes(number, false, loops);
    std::vector<Point> points;
    for (const Point& inner : inner_points) {
      for (const Point& point : outer)
        points.emplace_back(point).axes.insert(inner.axes.begin(), inner.axes.end());
    }
    Prefetch(stage, points);
    auto point = points.begin();
    for (const Point& inner : inner_points) {
      std::vector<std::string> steps;
      steps.reserve(totals.size());
      for (const std::string& total : totals)
        steps.push_back(out_.Accumulated(stage.op, total, At(*point++, stage.body), false));
      const std::string test = If(exprs_.And(inner.in_array, inner.in_rows));
      for (size_t k = 0; k < outer.size(); ++k) out_.Line(test, totals[k], " = ", steps[k], ";");
    }
    CloseLoops(loops);
  }

  // Gives every thread the totals of all threads that share its outer points, in a fixed order.
  void CombineThreads(int number, const std::vector<std::string>& totals, size_t per_round) {
    constexpr size_t kMaxReadByAll = 8;
    const Stage& stage = plan_.stages[number];
    const StageMapping& mapping = tiling_.stages.at(number);
    std::vector<int64_t> partners = {0};  // Local ids, from the first partner's.
    int64_t outer_bits = 0;
    for (const AxisMapping& axis : mapping) {
      if (axis.outer) outer_bits |= (axis.threads - 1) * axis.thread_stride;
      for (int64_t bit = axis.thread_stride; !axis.outer && bit < axis.thread_stride * axis.threads;
           bit *= 2) {
        for (size_t k = 0, known = partners.size(); k < known; ++k)
          partners.push_back(partners[k] + bit);
      }
    }
    if (partners.size() == 1) return;
    const size_t leaders = std::min(partners.size(), kMaxReadByAll);
    const DType dtype = stage.body->dtype;
    auto combine = [&](const std::string& total, absl::string_view element, size_t end,
                       size_t step) {
      for (size_t p = step; p < end; p += step) {
        const std::string term =
            out_.Declare(dtype, false, absl::StrCat(element, " + ", partners[p], "]"));
        out_.Line(total, " = ", KernelWriter::Combined(stage.op, dtype, total, term), ";");
      }
    };
    for (size_t first = 0; first < totals.size(); first += per_round) {
      const size_t count = std::min(per_round, totals.size() - first);
      slots_ = std::max<int64_t>(slots_,
                                 scratch_start_ + static_cast<int64_t>(count) * tiling_.group_size);
      auto scratch = [&](size_t k, absl::string_view thread) {
        return absl::StrCat(
            LocalArray(dtype, scratch_start_ + static_cast<int64_t>(k) * tiling_.group_size), "[",
            thread);
      };
      Barrier();
      for (size_t k = 0; k < count; ++k)
        out_.Line(scratch(k, "thread"), "] = ", totals[first + k], ";");
      Barrier();
      if (leaders < partners.size()) {
        out_.Open(absl::StrCat("if ((thread & ~", outer_bits | partners[leaders - 1], ") == 0)"));
        for (size_t k = 0; k < count; ++k) {
          combine(totals[first + k], scratch(k, "thread"), partners.size(), leaders);
          out_.Line(scratch(k, "thread"), "] = ", totals[first + k], ";");
        }
        out_.Close();
        Barrier();
      }
      for (size_t k = 0; k < count; ++k) {
        const std::string element = scratch(k, absl::StrCat("(thread & ", outer_bits, ")"));
        out_.Line(totals[first + k], " = ", element, "];");
        combine(totals[first + k], element, leaders, 1);
      }
    }
  }

  // Hands one point's value to the stage's goal.
  void Deliver(int number, const Point& point, const std::string& value) {
    const Stage& stage = plan_.stages[number];
    Expr test = exprs_.And(point.in_array, IsFirst(tiling_.stages.at(number), true));
    if (stage.goal == Goal::kHold) {
      Indices own;
      if (stage.per_row) own.push_back(exprs_.TileRow());
      for (int k = 0; k < stage.kept; ++k) own.push_back(exprs_.Axis(k + 1));
      const Expr read = exprs_.Read(number, stage.body->dtype, At(point, own));
      out_.Bind(read, value);
      if (!shared_.contains(number)) return;
      const std::string element = LocalElement(read);
      return out_.Line(If(test), element, " = ", value, ";");
    }

    test = exprs_.And(test, point.in_rows);
    if (!stage.per_row) test = exprs_.And(test, exprs_.Less(group_, exprs_.Integer(1)));
    Indices at = At(point, stage.indices);
    if (stage.goal == Goal::kAccumulate) at.insert(at.begin(), group_);
    const bool local = stage.goal == Goal::kScatter;
    const std::string address =
        out_.Print(local ? exprs_.Flatten(at, plan_.buffers[stage.buffer].node.shape())
                         : out_.Address(stage.buffer, at));
    const std::string array = local ? arrays_.at(number) : out_.Pointer(stage.buffer);
    if (local || stage.goal == Goal::kAtomicAdd) {
      out_.Line(If(test), "ADD_", KernelWriter::TypeName(stage.body->dtype),
                local ? "(local, " : "(global, ", array, " + ", address, ", ", value, ");");
    } else {
      out_.Line(If(test), array, "[", address, "] = ", value, ";");
    }
  }

  // Results that a group keeps across its tiles.

  std::string EachTargetElement(const Stage& stage) const {
    return absl::StrCat("for (long i = thread; i < ", plan_.buffers[stage.buffer].node.elements(),
                        "; i += ", tiling_.group_size, ") ");
  }

  void StartPartials(int number) {
    const Stage& stage = plan_.stages[number];
    if (stage.goal == Goal::kScatter) {
      out_.Line(EachTargetElement(stage), arrays_.at(number), "[i] = 0;");
      unpublished_.insert(number);
      return;
    }
    int loops = 0;
    accumulators_[number] = DeclareTotals(stage, OpenAxes(number, true, loops).size());
  }

  void FinishScatter(int number) {
    const Stage& stage = plan_.stages[number];
    Barrier();
    out_.Line(EachTargetElement(stage), out_.Pointer(stage.buffer), "[group * ",
              plan_.buffers[stage.buffer].node.elements(), " + i] = ", arrays_.at(number), "[i];");
  }

  // Stages that combine alike share their barriers.
  void FinishAccumulators() {
    const auto manner = [&](int number) {
      const Stage& stage = plan_.stages[number];
      return std::tuple(stage.op, stage.body->dtype, tiling_.stages.at(number));
    };
    std::map<int, std::vector<std::string>> alike;  // By the first of those stages.
    for (const auto& [number, totals] : accumulators_) {
      const auto known = std::ranges::find(alike, manner(number),
                                           [&](const auto& entry) { return manner(entry.first); });
      std::vector<std::string>& all = known == alike.end() ? alike[number] : known->second;
      all.insert(all.end(), totals.begin(), totals.end());
    }
    for (const auto& [number, totals] : alike) CombineThreads(number, totals, 8);
    for (const auto& [number, totals] : accumulators_) {
      int loops = 0;
      const std::vector<Point> points = OpenAxes(number, true, loops);
      for (size_t k = 0; k < points.size(); ++k) Deliver(number, points[k], totals[k]);
    }
  }

  Plan& plan_;
  ExprPool& exprs_;
  const RowKernel& work_;
  const Tiling& tiling_;
  LocalReads& local_reads_;
  KernelWriter out_;
  Expr thread_ = nullptr, group_ = nullptr, tile_ = nullptr;
  int current_ = 0;  // The stage being written.

  std::set<int> shared_;       // Stages whose values go through local memory.
  std::set<int> unpublished_;  // Those written since the last barrier.
  bool last_tile_may_read_ = false;
  std::map<int, std::string> arrays_;
  std::map<int, std::vector<std::string>> accumulators_;
  int64_t slots_ = 0;  // Of local memory, 8 bytes each.
  int64_t scratch_start_ = 0;
};

}  // namespace

Launch ScheduleForGpu(Plan& plan, const Kernel& kernel, const RowKernel& work) {
  const auto short_chunk = static_cast<uint64_t>(std::max(1.0, RowsInShortChunk(plan, work)));
  for (auto max_tile_rows = static_cast<int64_t>(std::bit_floor(short_chunk));;) {
    const Tiling tiling = ChooseTiling(plan, work, max_tile_rows);
    LocalReads local_reads;
    GpuKernel(plan, kernel, work, tiling, local_reads).Write();
    GpuKernel second(plan, kernel, work, tiling, local_reads);
    Launch launch = second.Write();
    if (second.local_slots() <= kLocalSlots || tiling.tile_rows == 1) return launch;
    max_tile_rows = tiling.tile_rows / 2;
  }
}

}  // namespace gradport
