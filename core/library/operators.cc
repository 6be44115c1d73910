// The functions behind the language's operators.

#include "core/graph/error.h"
#include "core/graph/math_ops.h"
#include "core/graph/scalar_ops.h"
#include "core/library/accurate.h"
#include "core/library/arrays.h"
#include "core/library/function.h"
#include "core/library/roots.h"

namespace gradport {
namespace {

// On integers NumPy's & | ~ work bit by bit, which is never what a model means.
Value Condition(Value x) {
  if (x.dtype() == DType::kBool) return x;
  Refuse("expected true or false, but found ", ToString(x.type()),
         "; put each comparison in parentheses, as in (x > 0) & (y != 0)");
}

Value Divided(absl::string_view op, Value a, Value b) {
  const Value result = Apply(op, a, b);
  if (!IsInteger(result.dtype())) return result;
  return Check(result, NotEqual(b, 0), b, CheckInfo::Scope::kCall,
               "an integer divisor must not be 0");
}

// The slope of a / (1 + exp(t)) passes through exp(-2 * t), which underflows long before it does.
Value Quotient(Value a, Value b) {
  for (int k = 0; k < 2 && IsMap(b, "add"); ++k) {
    const Value term = b->operands[k];
    if (!IsMap(term, "exp") || !IsUniform(b->operands[1 - k], 1)) continue;
    if (a == term) return Sigmoid(term->operands[0]);
    if (BroadcastShapes(a.shape(), b.shape())) return a * Sigmoid(-term->operands[0]);
  }
  return a / b;
}

// A general power costs as much as a hundred products, and its slope as much again.
Value Power(Value a, Value b) {
  if (b.rank() > 0) return Apply("power", a, b);
  const Value x = Cast(a, FloatType({a, b}));
  if (IsUniform(b, 2)) return Times(x, x);
  if (IsUniform(b, 3)) return x * x * x;
  if (IsUniform(b, 4)) return (x * x) * (x * x);
  if (IsUniform(b, 0.5)) return Sqrt(x);
  if (IsUniform(b, -1)) return Quotient(FullLike(x, 1), x);
  return Apply("power", a, b);
}

}  // namespace

FunctionGroup Operators() {
  return {
      "Operators",
      {
          {"add", "a, b", "`a + b`", Plus},
          {"subtract", "a, b", "`a - b`", Minus},
          {"multiply", "a, b", "`a * b`", Times},
          {"divide, true_divide", "a, b", "`a / b`, always a float.", Quotient},
          {"floor_divide", "a, b", "`a // b`",
           [](Value a, Value b) { return Divided("floor_divide", a, b); }},
          {"mod, remainder", "a, b", "`a % b`, with the sign of b.",
           [](Value a, Value b) { return Divided("remainder", a, b); }},
          {"power, pow", "a, b", "`a ** b`, always a float.", Power},
          {"negative", "x", "`-x`", Primitive("negative")},
          {"matmul", "a, b", "`a @ b`, batched over leading axes.", MatMul},
          {"less", "a, b", "`a < b`", Primitive("less")},
          {"less_equal", "a, b", "`a <= b`", Primitive("less_equal")},
          {"greater", "a, b", "`a > b`", [](Value a, Value b) { return Less(b, a); }},
          {"greater_equal", "a, b", "`a >= b`", [](Value a, Value b) { return LessEqual(b, a); }},
          {"equal", "a, b", "`a == b`", Primitive("equal")},
          {"not_equal", "a, b", "`a != b`", Primitive("not_equal")},
          {"logical_and", "a, b", "`a & b`, of bools.",
           [](Value a, Value b) { return Condition(a) & Condition(b); }},
          {"logical_or", "a, b", "`a | b`, of bools.",
           [](Value a, Value b) { return Condition(a) | Condition(b); }},
          {"logical_not", "x", "`~x`, of bools.", [](Value x) { return ~Condition(x); }},
          {"where", "condition, a, b",
           "a where the condition holds, and otherwise b. The other side never spoils a "
           "value or a derivative.",
           Primitive("where")},
          {"stop_gradient", "x", "x, treated as a constant by derivatives.",
           Primitive("stop_gradient")},
      }};
}

}  // namespace gradport
