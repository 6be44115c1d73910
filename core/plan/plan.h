// A plan: the buffers and kernels that compute a graph's results. It knows nothing of OpenCL.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/base/array.h"
#include "core/base/layout.h"
#include "core/graph/graph.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/structure.h"
#include "core/loops/loops.h"
#include "core/plan/cost_model.h"
#include "core/plan/options.h"

namespace gradport {

// The facts about a device that shape a plan.
struct DeviceFacts {
  bool gpu = false;           // Decides layouts.
  bool gpu_schedule = false;  // See Schedule.
  int compute_units = 1;
  int nvidia_capability = 0;
  bool tensor_cores = false;  // For float64, and faster than plain arithmetic.
  ScatterStrategy scatter = ScatterStrategy::kAuto;
  // The driver finishes compiling a kernel at its first launch. So a builder launches each from a
  // negative group, which must do nothing.
  bool launched_idly = false;
  int64_t local_bytes = kUsualLocalBytes;  // Of a work-group. More than the usual goes unused.
  bool int64_atomics = true;

  bool short_of_local_memory() const { return local_bytes < kUsualLocalBytes; }
  // The cost model's count of local elements, less what this device lacks.
  int64_t FitLocally(int64_t slots) const {
    return slots - std::max<int64_t>(kUsualLocalBytes - local_bytes, 0) / 8;
  }
  // The longest side of a block that is factored or solved in local memory.
  int64_t diagonal_block() const { return short_of_local_memory() ? 32 : 64; }

  // How many work-groups keep the device busy. Rows are cut in that many chunks, each with its own
  // partial results, and those of a long kernel in several such rounds.
  int64_t round(int64_t group_size = 1) const {
    return int64_t{compute_units} * 12 * 128 / std::max<int64_t>(group_size, 128);
  }
};

struct Buffer {
  enum class Role : uint8_t { kData, kLiteral, kArgument, kResult, kTemporary };

  Role role = Role::kTemporary;
  int port = 0;    // Which argument or result.
  Value node;      // What it holds, or holds partial results of.
  ArrayType type;  // Of its words; see decode.h.
  Layout layout;
  bool resident = false;  // An allocation of its own; otherwise it lies in the arena.
  int64_t offset = 0;     // In the arena. Set by LayOutArena.
  bool scratch = false;   // The kernels of `node` fill it for their own use.

  bool is_partial() const {
    return role == Role::kTemporary && !scratch && type.shape != node.shape();
  }
};

// One pass: what runs once, and then at most one loop over rows, which is the last statement.
struct RowKernel {
  int64_t rows = 0;   // 0 when there is no such loop.
  int64_t parts = 1;  // Above 1, a loop over the parts of a long sum is around that over the rows.
  Block body;
};

// The loops of a BlockKernel or ScanKernel, as the numbers of their variables.
enum BlockLoop : uint8_t { kI, kJ, kK, kBatch, kSplit };

// A fixed algorithm over i < m, j < n and k < k, with expressions for what goes in and comes out.
// It computes each `total`, and stores `result` to `buffer` at `indices`.
struct BlockKernel {
  enum class Kind : uint8_t {
    kProduct,   // total(i, j) = the sum over k of a(i, k) * b(k, j)
    kCholesky,  // In each diagonal block, total(i, j) is the lower factor of a(i, j)
    kPanel,     // total solves total @ f.T = b, where f is the lower factor of a(i, j)
    kSolve,     // The sum over k <= i of a(i, k) * total(k, j) is b(i, j)
  };

  Kind kind = Kind::kProduct;
  int64_t batch = 1, m = 1, n = 1, k = 1;
  Expr a = nullptr, b = nullptr;
  Expr total = nullptr;  // A variable of the algorithm's.
  Expr result = nullptr;
  int buffer = -1;
  Indices indices;
  int64_t tile = 0;    // The side of a diagonal block.
  int64_t splits = 1;  // See SplitsOf.
  Band band;           // Over kI, kJ and kK. A product skips the tiles outside it.
  // Where zeros must annihilate, a product whose plain total is NaN sums this instead.
  Expr careful_term = nullptr;
  SolveInfo solve;
};

// A recurrence along k < length for each column j, cut in runs. Run i is one thread's or one
// lane's, and carries a state of a few values from step to step.
struct ScanKernel {
  int64_t length = 0, columns = 1, run = 0;
  Indices earlier, later;  // These stand for two states, in the expressions below.
  Indices first, next;     // The state after a run's first step; after `earlier` and one more.
  // Above 1, each run's last state is then joined to those of the earlier runs in its team.
  int64_t team = 1;
  Indices joined;
  std::vector<Assign> stores;  // Of the state `earlier`, when the run ends or after each step.
  bool stores_each_step = false;
};

// The variables of a RecurrenceKernel: a series at one point of the batch, which is the faster to
// vary. The second is the same, except that it names another item once its own series has ended.
// The third is its place in its work-group.
enum RecurrenceAxis : uint8_t { kItem, kActiveItem, kMember };

// A loop of one item, whose arrays are written out as scalars.
struct StepLoop {
  struct Carried {
    Expr variable = nullptr, initial = nullptr, next = nullptr;
    Expr saved = nullptr;  // Where it waits for the next launch, if there is one.
  };

  Expr step = nullptr, length = nullptr;
  Expr stop = nullptr;  // See Recurrence::stops. Null, or one of the carried variables.
  bool backward = false;
  bool ragged = false;  // There are several series, longest first.
  Indices invariants;   // Computed before the first step.
  std::vector<Carried> carried;
  // Each step runs these loops, then stores, and then sets the carried variables.
  std::vector<StepLoop> inner;
  std::vector<Assign> stores;
};

// Each item runs the loops one after another, and then stores. A long loop is alone, and is cut in
// several launches so that it takes turns.
struct RecurrenceKernel {
  int64_t items = 0, longest = 0, steps_in_launch = 0;
  int64_t width = 1;  // The items of a work-group.
  // So many groups run at once, and the next use their scratch memory again.
  int64_t together = 1;
  double work = 0;
  std::vector<StepLoop> loops;
  std::vector<Assign> stores;

  int64_t groups() const { return CeilDiv(items, width); }
  int64_t launches() const { return CeilDiv(longest, steps_in_launch); }
};

struct Kernel {
  std::variant<RowKernel, BlockKernel, ScanKernel, RecurrenceKernel> work;
  std::vector<int> reads;  // Buffers.
  std::vector<int> writes;
  std::string computes;
  std::string reason;  // Why it is not part of an earlier kernel.
};

struct Plan {
  DeviceFacts device;
  ExprPool exprs;
  std::vector<Buffer> buffers;
  std::vector<Kernel> kernels;  // In the order they run.
  std::vector<std::string> notes;
};

inline bool IsLongFunction(Expr expr) {
  return expr->kind == ExprKind::kMap && expr->op->cost >= kLongFunction && IsFloat(expr->dtype);
}

inline std::vector<Expr> RootsOf(const BlockKernel& block) {
  std::vector<Expr> roots = {block.a, block.b, block.result, block.careful_term};
  std::erase(roots, nullptr);
  return roots;
}

inline std::vector<Expr> RootsOf(const ScanKernel& scan) {
  std::vector<Expr> roots(scan.first.begin(), scan.first.end());
  roots.insert(roots.end(), scan.next.begin(), scan.next.end());
  return roots;
}

}  // namespace gradport
