// The schedule of schedule.h for block kernels.

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/schedule/emitter.h"
#include "core/schedule/schedule.h"

namespace gradport {
namespace {

using Kind = BlockKernel::Kind;

constexpr int64_t kProductThreads = 4 * kWarp;

std::vector<Expr> LoadsIn(Expr root) {
  std::vector<Expr> loads = Subexpressions({root});
  std::erase_if(loads, [](Expr expr) { return expr->kind != ExprKind::kLoad; });
  return loads;
}

double CostOf(Expr root) {
  double cost = 1;
  for (Expr expr : Subexpressions({root})) {
    if (expr->kind == ExprKind::kLoad) cost += kStreamCost;
    if (expr->kind == ExprKind::kMap) cost += expr->op->cost;
  }
  return cost;
}

class BlockSchedule {
 public:
  BlockSchedule(Plan& plan, const BlockKernel& block)
      : plan_(plan),
        exprs_(plan.exprs),
        block_(block),
        gpu_(plan.device.gpu_schedule),
        out_(plan, [this](Expr expr) {
          return expr->kind == ExprKind::kAxis ? loops_[expr->number] : nullptr;
        }) {}

  ScheduledKernel Write() {
    // The side of the square of threads that shares a diagonal block.
    const int64_t side = gpu_ ? 16 : 1;
    Define("$BLOCK", RoundUp(block_.tile, side));
    Define("$SIDE", side);
    // Unrolling keeps a GPU's arrays in registers. On a CPU it mostly lengthens the compile.
    constexpr absl::string_view kUnroll = "_Pragma(\"unroll\")", kRolled = "_Pragma(\"unroll 1\")";
    Define("$UNROLL", plan_.device.gpu || !gpu_ ? kUnroll : "");
    Define("$IN_REGISTERS", plan_.device.gpu && gpu_ ? kUnroll : "");
    Define("$ROLLED", kRolled);
    switch (block_.kind) {
      case Kind::kProduct:
        return gpu_ ? GpuProduct() : FillProduct("product_cpu", 1);
      case Kind::kCholesky:
        Define("$BELOW", 0);
        return Fill("cholesky", 0, block_.batch * CeilDiv(block_.m, block_.tile), side * side);
      case Kind::kPanel: {
        const int64_t below = gpu_ ? kGpuPanelRows : kCpuPanelRows;
        Define("$BELOW", below);
        return Fill("cholesky", 0, block_.batch * CeilDiv(block_.m, below), side * side);
      }
      case Kind::kSolve:
        algorithm_.has_chains = block_.solve.chain;
        Define("$A_ALONG_K", RunsAlongK(block_.a));
        Define("$UNIT_DIAGONAL", block_.solve.unit_diagonal);
        Define("$TIMES", block_.solve.chain ? "CHAIN" : "PLAIN");
        Define("$TIMES_ADD", block_.solve.chain ? "CHAIN_ADD" : "fma");
        return Fill("solve", 0, block_.batch * CeilDiv(block_.n, side), side * side);
    }
    return {};
  }

 private:
  void Define(absl::string_view name, const absl::AlphaNum& value) {
    algorithm_.constants.emplace_back(name, value.Piece());
  }

  // A variable that the template declares.
  Expr Named(absl::string_view name, DType dtype = DType::kInt64) {
    const int variable = exprs_.NewVariable();
    algorithm_.names.emplace(variable, name);
    return exprs_.Read(variable, dtype);
  }

  // Whether the widest load under `factor` walks along memory as k grows.
  bool RunsAlongK(Expr factor) const {
    int64_t widest = 0;
    bool along_k = true;
    for (Expr expr : LoadsIn(factor)) {
      const Buffer& buffer = plan_.buffers[expr->number];
      if (buffer.type.bytes() <= widest) continue;
      widest = buffer.type.bytes();
      along_k = ContiguousLoop(buffer, expr->operands) == kK;
    }
    return along_k;
  }

  // How many values a thread loads for its part of a factor, which is `length` long on `side`.
  int64_t ValuesLoaded(Expr factor, BlockLoop side, int64_t length, int64_t steps) const {
    const AxisSet between_elements = BitOf(RunsAlongK(factor) ? side : kK);
    int64_t values = 0;
    for (Expr load : LoadsIn(factor))
      values += (load->axes & between_elements) != 0 ? length * steps / kProductThreads : 1;
    return values;
  }

  // Of the tiles that fit in registers, the one with which the product should end soonest.
  ProductTile ChooseTile() const {
    const auto rank = [&](const ProductTile& tile) {
      const auto [rows, columns, steps, cost] = tile;
      const int64_t values = rows * columns / kProductThreads +
                             ValuesLoaded(block_.a, kI, rows, steps) +
                             ValuesLoaded(block_.b, kJ, columns, steps);
      // The last group on each compute unit runs alone, at about half the speed.
      const int64_t groups = GroupsWith(tile) + plan_.device.compute_units;
      const double time = cost * static_cast<double>(groups * rows * columns) *
                          static_cast<double>(SplitLengthWith(tile));
      return std::pair{std::max(values, kMostTileValues), time};
    };
    if (plan_.device.short_of_local_memory())
      return std::ranges::min({kMediumTile, kSmallTile}, {}, rank);
    return std::ranges::min({kLargeTile, kMediumTile, kSmallTile}, {}, rank);
  }

  int64_t GroupsWith(const ProductTile& tile) const {
    return block_.splits * block_.batch * tile.CountIn(block_.m, block_.n);
  }

  int64_t SplitLengthWith(const ProductTile& tile) const {
    return RoundUp(CeilDiv(block_.k, block_.splits), tile.steps);
  }

  // Arithmetic that follows a load waits for it, and so delays the next load or the tensor cores.
  // This lets a template first load for `count` elements of a hole, and compute them later.
  void LoadAhead(const std::string& hole, Expr expr, int64_t count) {
    for (Expr load : LoadsIn(expr))
      ahead_[hole].emplace_back(load, out_.DeclareArray({.dtype = load->dtype, .shape = {count}}));
  }

  ScheduledKernel GpuProduct() {
    // Consumer cards have the instruction, but run it no faster than plain arithmetic.
    constexpr int kFirstWithTensorCores = 80;
    const int capability = plan_.device.nvidia_capability;
    Define("$TENSOR", block_.total->dtype == DType::kFloat64 && capability >= kFirstWithTensorCores
                          ? capability
                          : 0);
    tile_ = ChooseTile();
    // A thread has this many totals in each half of the tile.
    int64_t together = tile_.rows / 2 * tile_.columns / kProductThreads;
    const double most =
        std::clamp<double>(kCostFinishedTogether / CostOf(block_.result), 1, kMostFinishedTogether);
    while (static_cast<double>(together) > most) together /= 2;
    Define("$TOGETHER", together);
    Define("$THREADS", kProductThreads);
    Define("$SHORT_M", block_.m < tile_.rows);
    Define("$SHORT_N", block_.n < tile_.columns);
    Define("$SHORT_K", block_.k < tile_.steps);
    Define("$A_ALONG_K", RunsAlongK(block_.a));
    Define("$B_ALONG_K", RunsAlongK(block_.b));
    Define("$OUT_ALONG_J", ContiguousLoop(plan_.buffers[block_.buffer], block_.indices) == kJ);
    LoadAhead("a", block_.a, tile_.rows * tile_.steps / kProductThreads);
    LoadAhead("b", block_.b, tile_.columns * tile_.steps / kProductThreads);
    LoadAhead("result", block_.result, together);
    return FillProduct("product_gpu", kProductThreads);
  }

  ScheduledKernel FillProduct(absl::string_view file, int64_t group_size) {
    Define("$ROWS", tile_.rows);
    Define("$COLUMNS", tile_.columns);
    Define("$STEPS", tile_.steps);
    Define("$CAREFUL", block_.careful_term == nullptr        ? "0"
                       : IsMap(block_.careful_term, "chain") ? "defined(GUARDED)"
                                                             : "1");
    return Fill(file, SplitLengthWith(tile_), GroupsWith(tile_), group_size);
  }

  ScheduledKernel Fill(absl::string_view file, int64_t split_length, int64_t groups,
                       int64_t group_size) {
    algorithm_.file = std::string(file);
    algorithm_.dtype = block_.total->dtype;
    for (const auto& [name, value] : {std::pair{"batches", exprs_.NewArgument(block_.batch)},
                                      {"m", exprs_.NewArgument(block_.m)},
                                      {"n", exprs_.NewArgument(block_.n)},
                                      {"inner", exprs_.NewArgument(block_.k)},
                                      {"split_length", exprs_.NewArgument(split_length)},
                                      {"group", exprs_.Of(Builtin::kGroup)}}) {
      algorithm_.names.emplace(out_.Declare(value)->number, name);
    }
    Block body = out_.Take();
    // Some templates count in int.
    for (const char* name : {"i", "j", "k", "batch", "split"})
      loops_.push_back(Named(absl::StrCat("((long)", name, ")")));
    FillHoles();
    return {std::move(body), std::move(algorithm_), groups, group_size};
  }

  void FillHoles() {
    const Expr total = block_.total, value = Named("value", total->dtype), element = Named("e");
    algorithm_.names.emplace(total->number, "total");
    for (const auto& [hole, expr] :
         {std::pair{"a", block_.a}, {"b", block_.b}, {"result", block_.result}}) {
      for (const auto& [load, array] : ahead_[hole])
        out_.Set(out_.Element(array, element), out_.Emit(load));
      algorithm_.holes[absl::StrCat(hole, "_loads")] = out_.Take();
      for (const auto& [load, array] : ahead_[hole]) out_.Bind(load, out_.Element(array, element));
      if (expr != nullptr) out_.Set(value, out_.Emit(expr));
      algorithm_.holes[hole] = out_.Take();
    }
    out_.Set(out_.ElementOf(block_.buffer, block_.indices), value);
    algorithm_.holes["store"] = out_.Take();
    if (block_.careful_term != nullptr)
      out_.Set(total, out_.Accumulated(ReduceOp::kSum, total, block_.careful_term));
    algorithm_.holes["careful"] = out_.Take();
    Narrow();
    algorithm_.holes["narrow"] = out_.Take();
  }

  void Narrow() {
    const Expr begin = Named("k_begin"), end = Named("k_end");
    const Expr starts[] = {Named("i0"), Named("j0")};  // By BlockLoop.
    const int64_t lengths[] = {tile_.rows, tile_.columns};
    const auto larger = [&](Expr a, Expr b) {
      return exprs_.Map("maximum", DType::kInt64, {a, b});
    };
    for (const auto& [axis, limit, offset] : block_.band) {
      if (limit == kK) {
        out_.Set(begin,
                 larger(begin, out_.Emit(exprs_.Add(starts[axis], exprs_.NewArgument(-offset)))));
        continue;
      }
      const Expr past =
          out_.Emit(exprs_.Add(starts[limit], exprs_.NewArgument(lengths[limit] + offset)));
      if (axis == kK) {
        out_.Set(end, exprs_.Min(end, past));
      } else {
        out_.Set(end, exprs_.Integer(0),
                 exprs_.Map("less_equal", DType::kBool, {past, starts[axis]}));
      }
    }
    out_.Set(end, larger(end, begin));
  }

  Plan& plan_;
  ExprPool& exprs_;
  const BlockKernel& block_;
  const bool gpu_;
  ProductTile tile_ = plan_.device.short_of_local_memory() ? kSmallTile : kCpuTile;
  std::map<std::string, std::vector<std::pair<Expr, Let>>> ahead_;  // By hole. See LoadAhead.
  Indices loops_;                                                   // By BlockLoop.
  Template algorithm_;
  Emitter out_;
};

}  // namespace

ScheduledKernel ScheduleBlock(Plan& plan, const BlockKernel& block) {
  return BlockSchedule(plan, block).Write();
}

}  // namespace gradport
