#include "core/codegen/tiling.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "core/graph/scalar_ops.h"

namespace gradport {
namespace {

using Goal = Stage::Goal;

constexpr int64_t kWarp = 32;

int64_t PowerOfTwoAbove(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(value));
}
int64_t PowerOfTwoBelow(int64_t value) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(value, 1)));
}
bool Has(AxisSet axes, size_t axis) { return (axes >> axis & 1) != 0; }

// A load or store in global memory.
struct Access {
  int buffer = 0;
  AxisSet axes = 0;
  int contiguous = -1;   // The loop that walks along memory, if any does.
  int64_t elements = 1;  // For one row.
};

Access Describe(const Plan& plan, const Stage& stage, int buffer, const Indices& indices) {
  Access access{.buffer = buffer, .axes = AxesOf(indices)};
  for (size_t k = 0; k < stage.axes.size(); ++k) {
    if (Has(access.axes, k + 1)) access.elements *= stage.axes[k].extent;
  }
  access.contiguous = ContiguousLoop(plan.buffers[buffer], indices);
  return access;
}

// What a stage's body does, in the terms that its cost depends on.
struct Profile {
  std::vector<Access> accesses;
  std::vector<AxisSet> reads;
  std::map<AxisSet, double> arithmetic;  // By the loops that it varies with.
  int64_t size = 0;                      // Instructions for one point.
  int64_t calls = 0;                     // The part of those that lies in long functions.
};

Profile ProfileOf(const Plan& plan, const Stage& stage) {
  Profile profile;
  for (Expr expr : Subexpressions(RootsOf(stage))) {
    if (expr->kind == ExprKind::kLoad)
      profile.accesses.push_back(Describe(plan, stage, expr->number, expr->operands));
    if (expr->kind == ExprKind::kRead) profile.reads.push_back(expr->axes);
    if (expr->kind != ExprKind::kMap) continue;
    profile.arithmetic[expr->axes] += expr->op->cost;
    if (expr->axes <= kRowBit && !stage.axes.empty()) continue;
    profile.size += expr->op->cost;
    if (expr->op->cost >= kLongFunction) profile.calls += expr->op->cost;
  }
  if (stage.goal == Goal::kStore)
    profile.accesses.push_back(Describe(plan, stage, stage.buffer, stage.indices));
  profile.size = std::max<int64_t>(profile.size, 1);
  return profile;
}

// What all the stages of a kernel agree on.
struct Frame {
  int64_t group_size = 0;
  int64_t tile_rows = 1;
  int64_t row_threads = 1;  // Stages that use this many can pass values in registers.
  bool rows_fastest = true;
  int64_t accumulator_lanes = 1;  // How many threads must share the accumulators.
};

// Searches the ways to deal a group's threads to one stage's axes.
class StageSearch {
 public:
  StageSearch(const Stage& stage, const Profile& profile, const Frame& frame)
      : stage_(stage),
        profile_(profile),
        frame_(frame),
        extents_{stage.per_row ? frame.tile_rows : 1} {
    for (const LoopAxis& axis : stage.axes) extents_.push_back(axis.extent);
    // Neighbouring threads take the axis along which most is read.
    std::vector<int64_t> traffic(extents_.size());
    for (const Access& access : profile.accesses) {
      if (access.contiguous > 0)
        traffic[access.contiguous] += access.elements * (Has(access.axes, 0) ? 64 : 1);
    }
    for (int axis = static_cast<int>(stage.axes.size()); axis > 0; --axis) order_.push_back(axis);
    std::ranges::stable_sort(order_, std::greater(), [&](int axis) { return traffic[axis]; });
  }

  StageMapping Best() {
    StageMapping mapping(extents_.size());
    const bool scatter = stage_.goal == Goal::kScatter || stage_.goal == Goal::kAtomicAdd;
    for (size_t axis = 1; axis < mapping.size(); ++axis)
      mapping[axis].outer = scatter || axis <= stage_.kept;
    mapping[0].outer = stage_.goal != Goal::kAccumulate;
    const int64_t most = stage_.per_row ? frame_.row_threads : 1;
    for (int64_t threads = most; threads >= (stage_.axes.empty() ? most : 1); threads /= 2) {
      mapping[0].threads = threads;
      mapping[0].thread_stride = frame_.rows_fastest ? 1 : frame_.group_size / threads;
      Deal(mapping, 0, frame_.rows_fastest ? threads : 1, frame_.group_size / threads);
    }
    return best_;
  }

 private:
  void Deal(StageMapping& mapping, size_t position, int64_t stride, int64_t spare) {
    if (position == order_.size()) {
      Unroll(mapping);
      if (const double cost = Cost(mapping); cost < best_cost_) best_cost_ = cost, best_ = mapping;
      return;
    }
    // With many axes, the first few that are dealt to take all that they can.
    constexpr size_t kSearchedAxes = 4;
    const int axis = order_[position];
    const int64_t most = std::min(spare, PowerOfTwoAbove(extents_[axis]));
    for (int64_t threads = most; threads >= (position + kSearchedAxes < order_.size() ? most : 1);
         threads /= 2) {
      mapping[axis].threads = threads;
      mapping[axis].thread_stride = stride;
      Deal(mapping, position + 1, stride * threads, spare / threads);
    }
  }

  int64_t Steps(const StageMapping& mapping, size_t axis) const {
    return CeilDiv(extents_[axis], mapping[axis].threads);
  }

  // Unrolls the outer or the inner axes to at most `limit` points, and returns how many they have.
  int64_t UnrollUpTo(StageMapping& mapping, bool outer, int64_t whole_limit, int64_t limit) const {
    auto points = [&] {
      double product = 1;
      for (const AxisMapping& axis : mapping)
        product *= axis.outer == outer ? static_cast<double>(axis.unroll) : 1;
      return product;
    };
    bool known = true;
    for (size_t axis = 0; axis < mapping.size(); ++axis) {
      if (mapping[axis].outer != outer) continue;
      mapping[axis].unroll = Steps(mapping, axis);
      known &= axis == 0 || !stage_.axes[axis - 1].varies();
    }
    if (known && points() <= static_cast<double>(whole_limit))
      return static_cast<int64_t>(points());
    while (points() > static_cast<double>(std::max<int64_t>(limit, 1))) {
      AxisMapping& longest = *std::ranges::max_element(mapping, {}, [&](const AxisMapping& axis) {
        return axis.outer == outer ? axis.unroll : 0;
      });
      longest.unroll = PowerOfTwoBelow(longest.unroll - 1);
    }
    return static_cast<int64_t>(points());
  }

  void Unroll(StageMapping& mapping) const {
    constexpr int64_t kMaxInstructions = 2048;
    const int64_t room = std::max<int64_t>(1, kMaxInstructions / profile_.size);
    const int64_t outer = stage_.goal == Goal::kAccumulate
                              ? UnrollUpTo(mapping, true, std::numeric_limits<int64_t>::max(), 0)
                              : UnrollUpTo(mapping, true, std::min<int64_t>(room, 32),
                                           std::min<int64_t>(room, stage_.reduces() ? 16 : 4));
    const bool retiled = stage_.per_row && mapping[0].threads != frame_.row_threads;
    UnrollUpTo(mapping, false, std::min<int64_t>(room, retiled ? 64 : 256) / outer,
               std::min<int64_t>({room / outer, 64 / outer, 16}));
    for (size_t axis = 0; axis < mapping.size(); ++axis) {
      mapping[axis].loops = mapping[axis].unroll < Steps(mapping, axis) ||
                            (axis > 0 && (stage_.axes[axis - 1].varies() ||
                                          extents_[axis] > ExprPool::kLongestLiteralStride));
    }
  }

  // How often one thread evaluates something that varies with `axes`.
  double Evaluations(const StageMapping& mapping, AxisSet axes) const {
    double count = 1;
    for (size_t axis = 0; axis < mapping.size(); ++axis) {
      const int64_t trips = CeilDiv(Steps(mapping, axis), mapping[axis].unroll);
      count *= static_cast<double>(trips * (Has(axes, axis) ? mapping[axis].unroll : 1));
    }
    return count;
  }

  // How many different values of `axes` the threads of one warp have.
  static double InWarp(const StageMapping& mapping, AxisSet axes) {
    int64_t count = 1;
    for (size_t axis = 0; axis < mapping.size(); ++axis) {
      if (Has(axes, axis))
        count *= std::clamp<int64_t>(kWarp / mapping[axis].thread_stride, 1, mapping[axis].threads);
    }
    return static_cast<double>(count);
  }

  // One thread's time for a tile, in float64 instructions.
  double Cost(const StageMapping& mapping) const {
    constexpr double kBarrier = 30;
    constexpr double kPerLine = 16;  // Elements in a cache line, and in the banks of local memory.
    double cost = Evaluations(mapping, ~AxisSet{0});
    for (const auto& [axes, instructions] : profile_.arithmetic) {
      // The body itself is counted above, and fuses with the sum when it is a product.
      cost += instructions * Evaluations(mapping, axes);
    }
    for (AxisSet axes : profile_.reads)
      cost += (1 + 2 * InWarp(mapping, axes) / kPerLine) * Evaluations(mapping, axes);
    for (const Access& access : profile_.accesses) {
      const AxisSet along = access.contiguous < 0 ? 0 : AxisSet{1} << access.contiguous;
      const double lines =
          InWarp(mapping, access.axes & ~along) * std::max(1.0, InWarp(mapping, along) / kPerLine);
      cost += (2 + 2 * lines) * Evaluations(mapping, access.axes);
    }

    int64_t sharing = 1, kept_threads = 1, results = 1;
    for (size_t axis = 0; axis < mapping.size(); ++axis) {
      (mapping[axis].outer ? kept_threads : sharing) *=
          axis == 0 && mapping[0].outer ? 1 : mapping[axis].threads;
      results *= mapping[axis].outer ? Steps(mapping, axis) : 1;
    }
    const int64_t kept = Elements(stage_.kept_shape());
    const bool retiled = stage_.per_row && mapping[0].threads != frame_.row_threads;
    if (retiled) cost += kBarrier + cost / 8;
    if (stage_.goal == Goal::kAccumulate) {
      constexpr double kSpill = 1e6;
      return cost + kSpill * static_cast<double>(std::max<int64_t>(
                                 0, results - CeilDiv(kept, frame_.accumulator_lanes)));
    }
    if (sharing > 1)
      cost += kBarrier + static_cast<double>(results * (4 + 3 * std::min<int64_t>(sharing, 16)));
    if (stage_.goal == Goal::kHold && kept_threads > 1 && stage_.per_row)
      cost += kBarrier + static_cast<double>(2 * kept);
    return cost;
  }

  const Stage& stage_;
  const Profile& profile_;
  const Frame& frame_;
  Shape extents_;
  Axes order_;  // The stage's own axes, from the one whose threads are neighbours.
  StageMapping best_;
  double best_cost_ = std::numeric_limits<double>::infinity();
};

Frame ChooseFrame(const Plan& plan, const RowKernel& work, const std::map<int, Profile>& profiles,
                  int64_t max_tile_rows) {
  // What one thread keeps in registers.
  constexpr int64_t kRowElements = 32;
  Frame frame{.group_size = 256};
  if (work.rows == 0) return frame;

  bool finishes = false;                // Adds up partial results, in few groups.
  std::map<int, int64_t> row_elements;  // By buffer.
  int64_t along_rows = 0, along_columns = 0, accumulators = 0, size = 0, longest_loop = 1;
  int64_t calls = 0, widest_call = 1, wide_accesses = 0;
  bool far_columns = false;  // A row's elements lie a whole column apart.
  for (const auto& [number, profile] : profiles) {
    const Stage& stage = plan.stages[number];
    if (!stage.per_row) continue;
    int64_t points = 1;
    for (const LoopAxis& axis : stage.axes) points *= axis.extent;
    longest_loop = std::max(longest_loop, points);
    finishes |=
        !stage.axes.empty() && stage.axes.back().chunks_of >= 0 && stage.axes.back().extent > kWarp;
    size += profile.size * std::min<int64_t>(points, 1024);
    calls += profile.calls * std::min<int64_t>(points, 1024);
    if (profile.calls > 0) widest_call = std::max(widest_call, points);
    if (stage.goal == Goal::kAccumulate) accumulators += Elements(stage.kept_shape());
    for (const Access& access : profile.accesses) {
      if (!Has(access.axes, 0)) continue;
      row_elements[access.buffer] = std::max(row_elements[access.buffer], access.elements);
      wide_accesses += access.elements > kRowElements;
      far_columns |= access.elements > kRowElements && access.contiguous == 0 &&
                     plan.buffers[access.buffer].layout.panel == 1;
      if (access.contiguous >= 0)
        (access.contiguous == 0 ? along_rows : along_columns) += access.elements;
    }
  }
  int64_t width = 0, widest = 1;
  for (const auto& [buffer, elements] : row_elements) {
    width += elements;
    widest = std::max(widest, elements);
  }
  frame.rows_fastest = along_rows >= along_columns;
  far_columns &= !finishes;  // Partial results are in the cache, and want every lane they can get.
  // Smaller groups fill a multiprocessor's registers more evenly, when they can hold a row.
  if (std::max(widest, accumulators) <= 64 * kRowElements && !finishes && !far_columns)
    frame.group_size = 128;
  // Accumulators that mirror the row sit beside it. More than that need their own tiling.
  const int64_t accumulators_each = accumulators <= width + 4 ? kRowElements + 4 : 18;
  frame.accumulator_lanes =
      std::min(frame.group_size, PowerOfTwoAbove(CeilDiv(accumulators, accumulators_each)));

  // Lanes are the threads that share a row. A run of neighbouring threads must fill cache lines.
  int64_t lanes = PowerOfTwoAbove(CeilDiv(widest, kRowElements));
  // A row that is used once, and leaves nothing behind, streams through one thread.
  if (frame.rows_fastest && wide_accesses == 1 && accumulators <= kRowElements && !finishes)
    lanes = 1;
  if (!frame.rows_fastest) lanes = std::max(lanes, std::min(kWarp / 2, PowerOfTwoBelow(widest)));
  // Long functions branch, so only more threads hide their latency.
  constexpr int64_t kCallsEach = 400;
  lanes = std::max(lanes, PowerOfTwoBelow(std::min<int64_t>({calls / kCallsEach, widest_call, 8})));
  const int64_t most_lanes = frame.group_size / (!frame.rows_fastest ? 1 : far_columns ? kWarp : 8);
  // Few long rows need more lanes to occupy the device.
  constexpr int64_t kLongLoop = 128;
  while (longest_loop / lanes > kLongLoop &&
         work.rows * lanes < frame.group_size * plan.target.round())
    lanes *= 2;
  frame.row_threads = std::min(frame.group_size / std::min(lanes, most_lanes), max_tile_rows);

  // A thread with little to read takes several rows, to keep enough loads in flight.
  constexpr int64_t kLoadsInFlight = 8;
  constexpr int64_t kLightRow = 256;
  const int64_t loads = std::max<int64_t>(1, width * frame.row_threads / frame.group_size);
  const int64_t rows_each = PowerOfTwoBelow(std::min<int64_t>(
      {4, kLoadsInFlight / loads, kLightRow / std::max<int64_t>(1, size / lanes)}));
  frame.tile_rows = std::min(frame.row_threads * rows_each, max_tile_rows);
  return frame;
}

}  // namespace

int ContiguousLoop(const Buffer& buffer, const Indices& indices) {
  const Shape& shape = buffer.type.shape;
  if (shape.empty()) return -1;
  size_t fastest = buffer.layout.panel > 1 ? 0 : shape.size() - 1;
  while (fastest > 0 && shape[fastest] == 1) --fastest;
  // Of several loops in one index, a reshape's last is the one with step 1.
  return static_cast<int>(std::bit_width(indices[fastest]->axes)) - 1;
}

Tiling ChooseTiling(const Plan& plan, const RowKernel& work, int64_t max_tile_rows) {
  std::map<int, Profile> profiles;
  for (int number : work.stages) profiles.emplace(number, ProfileOf(plan, plan.stages[number]));
  const Frame frame = ChooseFrame(plan, work, profiles, max_tile_rows);
  Tiling tiling{.group_size = frame.group_size, .tile_rows = frame.tile_rows};
  for (const auto& [number, profile] : profiles) {
    tiling.stages.emplace(number, StageSearch(plan.stages[number], profile, frame).Best());
  }
  return tiling;
}

}  // namespace gradport
