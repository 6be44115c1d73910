// Scalar expressions: what a kernel computes at one iteration of its loops.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

struct ExprNode;
// Interned: equal expressions are equal pointers, so whatever is shared is computed once.
using Expr = const ExprNode*;
using Indices = absl::InlinedVector<Expr, 4>;

enum class ExprKind : uint8_t {
  kConstant,  // A kernel argument if it comes from a shape, and otherwise a literal.
  kAxis,      // The variable of loop `number`, before it is scheduled.
  kBuiltin,   // Builtin `number`.
  kMap,
  kDivide,  // Of indices, which are not negative.
  kModulo,
  kLoad,  // From buffer `number`, at the operands.
  kRead,  // From the kernel's variable `number`, at the operands if it is an array.
};

// Numbers that the device provides.
enum class Builtin : uint8_t {
  kGroup,   // Which work-group this is. Each has its own row in a buffer of partial results.
  kThread,  // Which of the group's threads.
  kLane,    // The vector 0, 1, 2, ...
};

// Bit k stands for the variable of loop k.
using AxisSet = uint32_t;

// The width of the vectors of the CPU schedule.
inline constexpr int kLanes = 8;

struct ExprNode {
  ExprKind kind;
  DType dtype = DType::kInt64;
  Indices operands;
  int number = 0;
  const ScalarOp* op = nullptr;
  Constant constant;
  AxisSet axes = 0;  // The loops that it varies with.
  // Above 1, a vector. Scalar operands count in every lane. A vector kLoad at a scalar position
  // takes the elements that follow it.
  int lanes = 1;
};

// Owns expressions, and simplifies index arithmetic while building them.
class ExprPool {
 public:
  ExprPool();
  ExprPool(ExprPool&&) noexcept;
  ~ExprPool();

  Expr Number(Constant constant, DType dtype);
  Expr Integer(int64_t value);
  // Like Integer, but a size above `longest_literal` stays out of the kernel's source.
  Expr Size(int64_t value, int64_t longest_literal = kLongestLiteral);
  // A size that never stands in the source.
  Expr Argument(int64_t value) { return Size(value, -1); }
  // Likewise, and never shared with another that happens to be equal.
  Expr NewArgument(int64_t value);
  Expr Axis(int number);
  Expr Of(Builtin builtin);
  Expr Map(const ScalarOp* op, DType dtype, Indices operands);
  Expr Map(absl::string_view op, DType dtype, Indices operands);
  Expr Cast(Expr value, DType dtype);
  // One step of a reduction.
  Expr Combine(ReduceOp op, Expr total, Expr term);
  Expr Identity(ReduceOp op, DType dtype);
  Expr Load(int buffer, DType dtype, Indices indices, int lanes = 1);

  // A number that no other variable has. Later ones are greater.
  int NewVariable();
  // `within` has the loops around the variable's declaration: it differs in each of their steps.
  Expr Read(int variable, DType dtype, Indices indices = {}, AxisSet within = 0, int lanes = 1);

  // On int64 indices.
  Expr Add(Expr a, Expr b);
  Expr Multiply(Expr a, Expr b);
  Expr Divide(Expr a, Expr b);
  Expr Modulo(Expr a, Expr b);
  Expr Less(Expr a, Expr b);
  Expr Min(Expr a, Expr b);
  Expr And(Expr a, Expr b);  // Null stands for true.
  // `value` where `test` holds. Null stands for true.
  Expr OrZero(Expr test, Expr value);
  // Keeps `index` in [0, size).
  Expr Clamp(Expr index, int64_t size);
  // The row-major position of `indices` in `shape`.
  Expr Flatten(absl::Span<const Expr> indices, absl::Span<const int64_t> shape);
  Indices Unflatten(Expr position, absl::Span<const int64_t> shape);

  // The operation of `expr` on other operands.
  Expr Rebuild(Expr expr, Indices operands);

  using Replacements = absl::flat_hash_map<Expr, Expr>;
  // `root` with other expressions in the place of some that vary with a loop. `done` starts with
  // those, and grows. `read` makes each kRead anew, from the old one and its new operands.
  Expr Substitute(Expr root, Replacements& done, absl::FunctionRef<Expr(Expr, Indices)> read);
  Expr Substitute(Expr root, Replacements& done);

  // Row counts are seldom this small, and column counts seldom change.
  static constexpr int64_t kLongestLiteral = 32;
  static constexpr int64_t kLongestLiteralStride = 4096;

 private:
  Expr Intern(ExprNode node);
  Expr SimplifyIndex(absl::string_view op, Expr a, Expr b);

  struct Nodes;
  std::unique_ptr<Nodes> nodes_;
};

// True for a constant that stands in the source.
inline bool IsLiteral(Expr expr) {
  return expr->kind == ExprKind::kConstant && !expr->constant.from_shape;
}
bool IsMap(Expr expr, absl::string_view op);
AxisSet AxesOf(absl::Span<const Expr> indices);

// Each distinct expression under `roots`, themselves included.
std::vector<Expr> Subexpressions(absl::Span<const Expr> roots);

// Calls `visit` on `root` and the expressions under it, operands first, and perhaps more than once.
// It does not look below one that `is_known`. It does not recurse, so `root` may be very deep.
void VisitOperandsFirst(Expr root, absl::FunctionRef<bool(Expr)> is_known,
                        absl::FunctionRef<void(Expr)> visit);

}  // namespace gradport
