// The functions behind the language's operators.

#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/function.h"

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

}  // namespace

FunctionGroup Operators() {
  return {
      "Operators",
      {
          {"add", "a, b", "`a + b`", Primitive("add")},
          {"subtract", "a, b", "`a - b`", Primitive("subtract")},
          {"multiply", "a, b", "`a * b`", Primitive("multiply")},
          {"divide, true_divide", "a, b", "`a / b`, always a float.", Primitive("divide")},
          {"floor_divide", "a, b", "`a // b`",
           [](Value a, Value b) { return Divided("floor_divide", a, b); }},
          {"mod, remainder", "a, b", "`a % b`, with the sign of b.",
           [](Value a, Value b) { return Divided("remainder", a, b); }},
          {"power, pow", "a, b", "`a ** b`, always a float.", Primitive("power")},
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
