// A kernel as a tree of loops. The planner writes one that says what is computed together. A
// schedule turns that into another, which says what each thread does. print.h shows either as text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/loops/expr.h"

namespace gradport {

// The numbers that identify a planned kernel's loops. From the outside in, they run over the parts
// into which a long sum is cut, over the rows, over the *shared loops* that contain several
// statements, and over a single statement's *own loops*.
inline constexpr int kPartLoop = 31;
inline constexpr int kRowLoop = 0;
inline constexpr int kFirstSharedLoop = 1;
inline constexpr int kFirstOwnLoop = 5;

inline constexpr AxisSet BitOf(int loop) { return AxisSet{1} << loop; }
inline constexpr AxisSet kRowBit = BitOf(kRowLoop);
inline constexpr AxisSet kSharedBits = BitOf(kFirstOwnLoop) - BitOf(kFirstSharedLoop);
inline constexpr AxisSet kOwnBits = BitOf(kPartLoop) - BitOf(kFirstOwnLoop);

// The values that a loop's variable takes.
struct Range {
  Expr variable = nullptr;  // A kAxis when planned, and a kRead when scheduled.
  int64_t extent = 0;       // The number of values. If that varies, it is the usual number.
  // A null `begin` means 0, and a null `end` means `extent`. Both may use the variables of outer
  // loops, and load from buffers.
  Expr begin = nullptr, end = nullptr;
  Expr step = nullptr;  // Null for 1.
  // When not negative, this is a buffer of partial results, and the loop runs over its chunks. The
  // schedule chooses how many there are.
  int chunks_of = -1;
  // The loop may skip steps outside row + lowest <= variable <= row + highest, because its terms
  // are structural zeros there.
  std::optional<int64_t> lowest, highest;

  bool varies() const { return begin || end || chunks_of >= 0 || lowest || highest; }
  AxisSet bit() const { return variable->axes; }

  bool operator==(const Range&) const = default;
  template <typename H>
  friend H AbslHashValue(H h, const Range& range) {
    return H::combine(std::move(h), range.variable, range.extent);
  }
};

using Ranges = absl::InlinedVector<Range, 2>;

struct Statement;
using Block = std::vector<Statement>;

// Declares a variable, which lives to the end of its block. One that is declared before a loop and
// assigned inside carries its value from step to step.
struct Let {
  int variable = 0;
  DType dtype = DType::kFloat64;
  Shape shape;
  Expr initial = nullptr;  // The first value of every element. May be null.
  int lanes = 1;
  // Set for an array that a work-group shares. It is the array's offset in local memory, in units
  // of 8 bytes.
  std::optional<int64_t> slot;
};

// Gives `value` to `destination`, a kRead or kLoad, at each iteration of the statement's own loops.
struct Assign {
  enum class Mode : uint8_t {
    kSet,
    kReduce,     // Combines the values along the loops `reduced`, with `op`.
    kScatter,    // Adds, at a position that other steps of this work-group may have too.
    kAtomicAdd,  // Adds, at a position that other work-groups may have too.
  };

  Expr destination = nullptr;
  Expr value = nullptr;
  Mode mode = Mode::kSet;
  ReduceOp op = ReduceOp::kSum;
  AxisSet reduced = 0;  // May have its own loops, and those around it.
  Ranges loops;         // Its own loops. The reduced ones come last.
  // Null if the assignment always happens. For a scalar destination it is a condition. For a vector
  // it is the number of leading lanes to store.
  Expr guard = nullptr;
};

struct Loop {
  enum class Kind : uint8_t {
    kParallel,    // No step affects another.
    kReduction,   // Steps meet only in assignments that reduce or add.
    kSequential,  // Steps run in order.
  };

  Kind kind = Kind::kSequential;
  Range range;
  Block body;
  bool keep_rolled = false;
};

struct Branch {
  Expr test = nullptr;
  Block body;
};

// Waits for the work-group's other threads, and makes this thread's writes to local memory visible
// to them.
struct Barrier {};

struct Statement : std::variant<Let, Assign, Loop, Branch, Barrier> {
  using variant::variant;

  template <typename T>
  const T* as() const {
    return std::get_if<T>(this);
  }
  // Null unless it is a loop or a branch.
  const Block* body() const;
};

// The expressions that a statement evaluates, without those of the statements inside it.
std::vector<Expr> RootsOf(const Statement& statement);
std::vector<Expr> RootsOf(const Assign& assign);

// Calls `visit` for each assignment, in order, with the loops of `block` that are around it.
void ForEachAssign(const Block& block,
                   absl::FunctionRef<void(const Assign&, absl::Span<const Loop* const>)> visit);

// The product of the extents of those `loops` that are in `axes`.
int64_t IterationsOf(const Ranges& loops, AxisSet axes = ~AxisSet{0});

}  // namespace gradport
