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
  bool gpu = false;           // It decides the layout of arrays in memory.
  bool gpu_schedule = false;  // Whether to use Schedule::kGpu, which a CPU can run too.
  int compute_units = 1;
  int nvidia_capability = 0;
  bool tensor_cores = false;  // It has them for float64, and they beat plain arithmetic.
  ScatterStrategy scatter = ScatterStrategy::kAuto;
  // True if the driver finishes compiling a kernel only at its first launch. The builder process
  // then launches each kernel with a negative work-group number, for which the kernel must do
  // nothing.
  bool launched_idly = false;
  // Local memory of one work-group. Plans never use more than kUsualLocalBytes.
  int64_t local_bytes = kUsualLocalBytes;
  bool int64_atomics = true;

  bool short_of_local_memory() const { return local_bytes < kUsualLocalBytes; }
  // Reduces a limit of cost_model.h, in 8-byte elements, by the local memory that this device
  // lacks.
  int64_t FitLocally(int64_t slots) const {
    return slots - std::max<int64_t>(kUsualLocalBytes - local_bytes, 0) / 8;
  }
  // The longest side of a block that is factored or solved in local memory.
  int64_t diagonal_block() const { return short_of_local_memory() ? 32 : 64; }

  // A *round* is the number of work-groups that keeps the device busy. A kernel cuts its rows into
  // one round of chunks, or into several rounds if it is long. Each chunk has its own partial
  // results.
  int64_t round(int64_t group_size = 1) const {
    return int64_t{compute_units} * 12 * 128 / std::max<int64_t>(group_size, 128);
  }
};

struct Buffer {
  enum class Role : uint8_t { kData, kLiteral, kArgument, kResult, kTemporary };

  Role role = Role::kTemporary;
  int port = 0;    // Which argument or result.
  Value node;      // The node whose value, or whose partial results, it holds.
  ArrayType type;  // The type that kernels read and write. See decode.h.
  Layout layout;
  bool resident = false;  // It has an allocation of its own, outside the arena.
  int64_t offset = 0;     // In the arena. Set by LayOutArena.
  bool scratch = false;   // The kernels of `node` fill it for their own use.

  bool is_partial() const {
    return role == Role::kTemporary && !scratch && type.shape != node.shape();
  }
};

// A kernel that makes one pass over rows. Its body has statements that run once, and then at most
// one loop over rows, which is the last statement.
struct RowKernel {
  int64_t rows = 0;   // 0 when there is no such loop.
  int64_t parts = 1;  // Above 1, a loop over the parts of a long sum is around that over the rows.
  Block body;
};

// The loops of a BlockKernel or ScanKernel, as the numbers of their variables.
enum BlockLoop : uint8_t { kI, kJ, kK, kBatch, kSplit };

// A kernel that runs a hand-written algorithm from core/codegen/blocks. Its loops are i < m, j < n
// and k < k. The expressions `a` and `b` give the algorithm's operands. It computes each `total`,
// and stores `result`, an expression of that total, to `buffer` at `indices`.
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
  // Set when zero times inf or NaN must be zero. If a product's plain total is NaN, the kernel
  // computes it again as the sum of this term.
  Expr careful_term = nullptr;
  SolveInfo solve;
};

// One kernel of a scan along k < length, for each column j. The steps are cut into *runs* of `run`
// steps. One thread or lane takes run i, and carries a state of a few values from step to step.
struct ScanKernel {
  int64_t length = 0, columns = 1, run = 0;
  Indices earlier, later;  // Placeholders for two states, in the expressions below.
  // `first` is the state after a run's first step. `next` is the state one step after `earlier`.
  Indices first, next;
  // Above 1, this many neighbouring runs are a *team*. Each run's last state is then combined with
  // those of the team's earlier runs. `joined` is the combination of `earlier` and `later`.
  int64_t team = 1;
  Indices joined;
  // These store the state `earlier`, when the run ends or after each step.
  std::vector<Assign> stores;
  bool stores_each_step = false;
};

// The loop variables of a RecurrenceKernel. Its unit of work is an *item*: one series at one point
// of the batch. Items are numbered with the point varying fastest. kItem is that number.
// kActiveItem is the same until the item's series ends, and is then an item that is still running,
// so that loads stay in bounds. kMember is the item's position in its work-group.
enum RecurrenceAxis : uint8_t { kItem, kActiveItem, kMember };

// One recurrence, as a single item runs it. Every array of the step is written out as scalars.
struct StepLoop {
  // One element of a state.
  struct Carried {
    Expr variable = nullptr, initial = nullptr, next = nullptr;
    Expr saved = nullptr;  // Where it is stored between launches. Null if there is one launch.
  };

  Expr step = nullptr, length = nullptr;
  Expr stop = nullptr;  // The value that ends the loop early, or null. See Recurrence::stops.
  bool backward = false;
  bool ragged = false;  // There are several series, longest first.
  Indices invariants;   // Computed before the first step.
  std::vector<Carried> carried;
  // Each step runs the `inner` loops, then the `stores`, and then updates the carried variables.
  std::vector<StepLoop> inner;
  std::vector<Assign> stores;
};

// A kernel that runs a model's loops. Each item runs `loops` one after another, and then `stores`.
// A long recurrence has a kernel to itself, which is cut into several launches so that other calls
// can take turns with it.
struct RecurrenceKernel {
  int64_t items = 0, longest = 0, steps_in_launch = 0;
  int64_t width = 1;  // How many items one work-group has.
  // This many work-groups run at once. The next ones use the same scratch memory again.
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
