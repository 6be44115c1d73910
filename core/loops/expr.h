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
// Expressions are interned: equal ones have equal pointers. So a common subexpression is computed
// once.
using Expr = const ExprNode*;
using Indices = absl::InlinedVector<Expr, 4>;

enum class ExprKind : uint8_t {
  kConstant,  // A kernel argument if it comes from a shape, and otherwise a literal.
  kAxis,      // The variable of loop `number`, before it is scheduled.
  kBuiltin,   // Builtin `number`.
  kMap,
  kDivide,  // This and kModulo are for indices, which are not negative.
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
  // Above 1, the expression is a vector with this many lanes, and a scalar operand is repeated in
  // each. A vector kLoad at a scalar position loads consecutive elements from there.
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
  // Like Integer, but a size above `longest_literal` becomes an argument of the kernel, so that its
  // source does not depend on the size.
  Expr Size(int64_t value, int64_t longest_literal = kLongestLiteral);
  // A size that is always an argument of the kernel.
  Expr Argument(int64_t value) { return Size(value, -1); }
  // An argument that is not merged with others of equal value. The source is then the same whether
  // or not two sizes happen to be equal.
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
  // Reads a variable. `within` has the loops around the variable's declaration, because it has a
  // different value in each of their steps.
  Expr Read(int variable, DType dtype, Indices indices = {}, AxisSet within = 0, int lanes = 1);

  // On int64 indices.
  Expr Add(Expr a, Expr b);
  Expr Multiply(Expr a, Expr b);
  Expr Divide(Expr a, Expr b);
  Expr Modulo(Expr a, Expr b);
  Expr Less(Expr a, Expr b);
  Expr Min(Expr a, Expr b);
  Expr And(Expr a, Expr b);  // Null stands for true.
  // `value` where `test` holds, and otherwise zero. A null `test` stands for true.
  Expr OrZero(Expr test, Expr value);
  // Keeps `index` in [0, size).
  Expr Clamp(Expr index, int64_t size);
  // The row-major position of `indices` in `shape`.
  Expr Flatten(absl::Span<const Expr> indices, absl::Span<const int64_t> shape);
  Indices Unflatten(Expr position, absl::Span<const int64_t> shape);

  // The operation of `expr` on other operands.
  Expr Rebuild(Expr expr, Indices operands);

  using Replacements = absl::flat_hash_map<Expr, Expr>;
  // Replaces subexpressions of `root`. On entry, `done` maps each expression to replace to its
  // replacement, and those must vary with some loop. It also serves as the cache of results. `read`
  // rebuilds each kRead, given the old one and its new operands.
  Expr Substitute(Expr root, Replacements& done, absl::FunctionRef<Expr(Expr, Indices)> read);
  Expr Substitute(Expr root, Replacements& done);

  // Sizes up to these limits are written into the source. Row counts are seldom as small as the
  // first. Strides get the second, since they come from column counts, which seldom change.
  static constexpr int64_t kLongestLiteral = 32;
  static constexpr int64_t kLongestLiteralStride = 4096;

 private:
  Expr Intern(ExprNode node);
  Expr SimplifyIndex(absl::string_view op, Expr a, Expr b);

  struct Nodes;
  std::unique_ptr<Nodes> nodes_;
};

// True for a constant that is written into the source, and is not an argument of the kernel.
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
