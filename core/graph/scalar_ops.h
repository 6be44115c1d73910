// The table of elementwise operations. An entry is all that the builder, both modes of
// differentiation and the kernel generator know about an operation.
#pragma once

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Wide enough that folding int64 operands cannot overflow unseen.
__extension__ using WideInteger = __int128;

enum class TypeRule : uint8_t {
  kArithmetic,  // Floats stay; integers and bools become int64.
  kFloating,    // Integers and bools become floats.
  kSame,        // The operands' common type.
  kComparison,  // Operands as kSame; the result is bool.
  kPredicate,   // Operands as kFloating; the result is bool.
  kLogical,     // Operands and result are bool.
  kSelect,      // A bool, then operands as kSame.
};

// An application y = op(x[0], x[1], ...), and the operand to differentiate by.
struct Application {
  absl::Span<const Value> x;
  Value y;
  int by = 0;
};

struct ScalarOp {
  absl::string_view name;
  int arity = 1;
  TypeRule types = TypeRule::kFloating;
  // An OpenCL C expression in $0, $1, ..., valid for scalars and vectors; $T is the operands' type.
  // gp_NAME(...) calls core/codegen/functions/NAME.cl, in float64.
  absl::string_view opencl;
  absl::string_view opencl_for_integers;      // Empty if `opencl` serves integers too.
  absl::string_view opencl_without_branches;  // For float64, if the driver's version branches.
  // Roughly the float64 instructions for one element. The planner avoids repeating costly
  // operations.
  int cost = 1;
  // dy/dx[by], as more graph. Null for a piecewise constant operation.
  Value (*partial)(const Application&) = nullptr;
  // These evaluate the operation on constants while the graph is built. They may be null. A unary
  // operation ignores `b`.
  double (*fold)(double a, double b) = nullptr;
  WideInteger (*fold_integers)(WideInteger a, WideInteger b) = nullptr;
};

// Arithmetic, comparisons, logic and selection.
absl::Span<const ScalarOp> BasicOps();
// Elementary and special functions.
absl::Span<const ScalarOp> MathOps();
// Functions that are correct only for certain operands. core/library calls them with those.
absl::Span<const ScalarOp> RestrictedOps();

// Null for an unknown name.
const ScalarOp* FindScalarOp(absl::string_view name);

// The binary operation with which a reduction combines elements, such as "add" for a sum.
const ScalarOp& CombiningOp(ReduceOp op);

// True when `value` is an application of the operation called `name`.
bool IsMap(Value value, absl::string_view name);

}  // namespace gradport
