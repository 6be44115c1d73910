#include "core/graph/scalar_ops.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "core/graph/builder.h"

namespace gradport {
namespace {

using enum TypeRule;

// Fills both folding fields of an entry from one expression in `a` and `b`.
#define GP_FOLD(expression)                                                           \
  .fold = [](double a, [[maybe_unused]] double b) -> double { return expression; },   \
  .fold_integers = [](WideInteger a, [[maybe_unused]] WideInteger b) -> WideInteger { \
    return expression;                                                                \
  }

Value One(const Application& f) { return FullLike(f.y, 1); }
Value OtherFactor(const Application& f) { return f.x[1 - f.by]; }

// For an operation that returns one of its two operands. A tie shares the slope.
Value Chosen(const Application& f) {
  return Where(Equal(f.x[0], f.x[1]), FullLike(f.y, 0.5), Cast(Equal(f.x[f.by], f.y), f.y.dtype()));
}

WideInteger FloorRemainder(WideInteger a, WideInteger b) { return b == 0 ? 0 : (a % b + b) % b; }

// clang-format off
const ScalarOp kBasicOps[] = {
    {.name = "add", .arity = 2, .types = kArithmetic, .opencl = "$0 + $1",
     .partial = One, GP_FOLD(a + b)},
    {.name = "subtract", .arity = 2, .types = kArithmetic, .opencl = "$0 - $1",
     .partial = [](const Application& f) { return FullLike(f.y, f.by == 0 ? 1 : -1); },
     GP_FOLD(a - b)},
    {.name = "multiply", .arity = 2, .types = kArithmetic, .opencl = "$0 * $1",
     .partial = OtherFactor, GP_FOLD(a * b)},
    {.name = "chain", .arity = 2, .opencl = "CHAIN($0, $1, ($T)0)",
     .partial = OtherFactor, .fold = [](double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }},
    // -y / x[1] does not overflow where x[1] squared would.
    {.name = "divide", .arity = 2, .opencl = "$0 / $1", .cost = 10,
     .partial = [](const Application& f) { return f.by == 0 ? 1.0 / f.x[1] : -(f.y / f.x[1]); },
     .fold = [](double a, double b) { return a / b; }},
    {.name = "negative", .types = kArithmetic, .opencl = "-$0",
     .partial = [](const Application& f) { return FullLike(f.y, -1); }, GP_FOLD(-a)},
    {.name = "abs", .types = kArithmetic, .opencl = "fabs($0)",
     .opencl_for_integers = "$0 < 0 ? -$0 : $0",
     .partial = [](const Application& f) { return Apply("sign", f.x[0]); },
     GP_FOLD(a <= 0 ? 0 - a : a)},
    {.name = "sign", .types = kArithmetic, .opencl = "$0 > 0 ? ($T)1 : $0 < 0 ? ($T)-1 : $0"},
    {.name = "floor_divide", .arity = 2, .types = kArithmetic, .opencl = "gp_floor_divide($0, $1)",
     .opencl_for_integers = "gp_integer_floor_divide($0, $1)", .cost = 40,
     .fold_integers = [](WideInteger a, WideInteger b) {
       return b == 0 ? 0 : (a - FloorRemainder(a, b)) / b; }},
    {.name = "remainder", .arity = 2, .types = kArithmetic, .opencl = "gp_remainder($0, $1)",
     .opencl_for_integers = "gp_integer_remainder($0, $1)", .cost = 40,
     .partial = [](const Application& f) {
       return f.by == 0 ? One(f) : -Apply("floor_divide", f.x[0], f.x[1]); },
     .fold_integers = FloorRemainder},

    {.name = "maximum", .arity = 2, .types = kSame, .opencl = "$0 > $1 || $0 != $0 ? $0 : $1",
     .opencl_for_integers = "max($0, $1)", .partial = Chosen, GP_FOLD(a > b || a != a ? a : b)},
    {.name = "minimum", .arity = 2, .types = kSame, .opencl = "$0 < $1 || $0 != $0 ? $0 : $1",
     .opencl_for_integers = "min($0, $1)", .partial = Chosen, GP_FOLD(a < b || a != a ? a : b)},
    {.name = "fmax", .arity = 2, .types = kSame, .opencl = "fmax($0, $1)",
     .opencl_for_integers = "max($0, $1)", .partial = Chosen},
    {.name = "fmin", .arity = 2, .types = kSame, .opencl = "fmin($0, $1)",
     .opencl_for_integers = "min($0, $1)", .partial = Chosen},

    {.name = "less", .arity = 2, .types = kComparison, .opencl = "$0 < $1", GP_FOLD(a < b)},
    {.name = "less_equal", .arity = 2, .types = kComparison, .opencl = "$0 <= $1", GP_FOLD(a <= b)},
    {.name = "equal", .arity = 2, .types = kComparison, .opencl = "$0 == $1", GP_FOLD(a == b)},
    {.name = "not_equal", .arity = 2, .types = kComparison, .opencl = "$0 != $1", GP_FOLD(a != b)},
    {.name = "isnan", .types = kPredicate, .opencl = "$0 != $0",
     .fold = [](double a, double) -> double { return std::isnan(a); }},
    {.name = "isfinite", .types = kPredicate, .opencl = "fabs($0) < INFINITY",
     .fold = [](double a, double) -> double { return std::isfinite(a); }},
    {.name = "logical_and", .arity = 2, .types = kLogical, .opencl = "$0 & $1", GP_FOLD(a && b)},
    {.name = "logical_or", .arity = 2, .types = kLogical, .opencl = "$0 | $1", GP_FOLD(a || b)},
    {.name = "logical_not", .types = kLogical, .opencl = "$0 ^ 1", GP_FOLD(!a)},

    {.name = "where", .arity = 3, .types = kSelect, .opencl = "$0 ? $1 : $2",
     .partial = [](const Application& f) { return Cast(f.by == 1 ? f.x[0] : ~f.x[0], f.y.dtype()); }},
    // Built by Cast, which gives the node its type. Out of range, it saturates; NaN becomes 0.
    {.name = "cast", .types = kSame, .opencl = "$0", .partial = One},
    {.name = "stop_gradient", .types = kSame, .opencl = "$0", .cost = 0},
};
// clang-format on

#undef GP_FOLD

}  // namespace

absl::Span<const ScalarOp> BasicOps() { return kBasicOps; }

const ScalarOp* FindScalarOp(absl::string_view name) {
  static const auto* const by_name = [] {
    auto* table = new absl::flat_hash_map<absl::string_view, const ScalarOp*>;
    for (absl::Span<const ScalarOp> group : {BasicOps(), MathOps(), RestrictedOps()}) {
      for (const ScalarOp& op : group) table->emplace(op.name, &op);
    }
    return table;
  }();
  auto found = by_name->find(name);
  return found == by_name->end() ? nullptr : found->second;
}

const ScalarOp& CombiningOp(ReduceOp op) {
  constexpr absl::string_view kNames[] = {"add", "multiply", "maximum", "minimum"};
  return *FindScalarOp(kNames[static_cast<int>(op)]);
}

bool IsMap(Value value, absl::string_view name) {
  return value->kind == Kind::kMap && value->as<const ScalarOp*>()->name == name;
}

}  // namespace gradport
