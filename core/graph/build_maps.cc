// The elementwise operations of builder.h.

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"

namespace gradport {
namespace {

using Values = absl::InlinedVector<Value, 3>;

const ScalarOp& OpNamed(absl::string_view name) {
  const ScalarOp* op = FindScalarOp(name);
  if (op == nullptr) Refuse("there is no elementwise operation called ", name);
  return *op;
}

Shape CommonShape(absl::string_view op, absl::Span<const Value> operands) {
  std::optional<Shape> shape = operands[0].shape();
  for (Value operand : operands) {
    if (shape) shape = BroadcastShapes(*shape, operand.shape());
  }
  if (shape) return *shape;
  Refuse(op, " cannot broadcast shapes ",
         absl::StrJoin(operands, " and ", [](std::string* out, Value operand) {
           out->append(ToString(operand.shape()));
         }));
}

DType OperandType(TypeRule rule, absl::Span<const Value> operands) {
  if (rule == TypeRule::kLogical) return DType::kBool;
  const DType common = CommonType(operands.subspan(rule == TypeRule::kSelect ? 1 : 0));
  if (IsFloat(common)) return common;
  if (rule == TypeRule::kArithmetic) return DType::kInt64;
  const bool floating = rule == TypeRule::kFloating || rule == TypeRule::kPredicate;
  return floating ? operands[0].graph().default_float() : common;
}

bool FitsIn(WideInteger value, DType dtype) {
  return dtype == DType::kInt32 ? value == static_cast<int32_t>(value)
                                : value == static_cast<int64_t>(value);
}

// The result for constant operands; null when it must wait for the device.
Value Fold(const ScalarOp& op, DType dtype, const Values& operands) {
  if (!std::ranges::all_of(operands, [](Value x) { return x->kind == Kind::kConstant; })) return {};
  const auto& a = operands.front()->as<Constant>();
  const auto& b = operands.back()->as<Constant>();
  Constant result{.from_shape = a.from_shape || b.from_shape};
  if (op.name == "cast") {
    result = a;
    if (IsFloat(operands[0].dtype()) && IsInteger(dtype)) {
      if (!(std::abs(a.real) < 0x1p63)) return {};
      result.integer = static_cast<int64_t>(a.real);
    }
    if (!FitsIn(result.integer, dtype)) return {};
  } else if (IsFloat(operands[0].dtype())) {
    if (op.fold == nullptr) return {};
    result.real = op.fold(a.real, b.real);
  } else {
    if (op.fold_integers == nullptr) return {};
    const WideInteger wide = op.fold_integers(a.integer, b.integer);
    if (!FitsIn(wide, dtype))
      Refuse(op.name, " of ", a.integer, " and ", b.integer, " overflows int64");
    result.integer = static_cast<int64_t>(wide);
    result.real = static_cast<double>(result.integer);
  }
  return MakeConstant(operands[0].graph(), result, dtype);
}

// Identities that hold for every number, NaN and inf too. Null when none applies.
Value Simplify(absl::string_view op, const Values& x) {
  if (op == "where") {
    if (UniformConstant(x[0])) return IsUniform(x[0], 1) ? x[1] : x[2];
    if (x[1] == x[2]) return x[1];
  }
  if ((op == "multiply" || op == "divide" || op == "power") && IsUniform(x[1], 1)) return x[0];
  if (op == "multiply" && IsUniform(x[0], 1)) return x[1];
  if (op == "power" && IsUniform(x[1], 2)) return x[0] * x[0];
  if ((op == "negative" || op == "logical_not") && IsMap(x[0], op)) return x[0]->operands[0];
  if (op == "stop_gradient" && x[0]->fixed) return x[0];
  if (op == "logical_and" || op == "logical_or") {
    const double neutral = op == "logical_and" ? 1 : 0;
    if (UniformConstant(x[0])) return IsUniform(x[0], neutral) ? x[1] : x[0];
    if (UniformConstant(x[1])) return IsUniform(x[1], neutral) ? x[0] : x[1];
  }
  return {};
}

// `operands` already have one shape, and the types that `op` takes.
Value MakeMap(const ScalarOp& op, DType dtype, Values operands) {
  Graph& graph = operands[0].graph();
  const Shape shape = operands[0].shape();
  if (Elements(shape) == 0) return Full(graph, 0, {dtype, shape});

  // Where every operand repeats along an axis, compute once and repeat the result.
  Axes varying;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::any_of(operands, [&](Value x) { return VariesAlong(x, axis); })) {
      varying.push_back(axis);
    }
  }
  if (varying.size() < shape.size()) {
    for (Value& operand : operands) operand = KeepAxes(operand, varying);
    return BroadcastInto(MakeMap(op, dtype, std::move(operands)), shape, varying);
  }

  if (Value simpler = Simplify(op.name, operands)) return simpler;
  if (Value folded = Fold(op, dtype, operands)) return folded;
  return graph.Intern({Kind::kMap, dtype, shape, std::move(operands), &op});
}

// The bool behind a factor that is 0 or 1, or null.
Value AsMask(Value factor) {
  if (factor->kind == Kind::kView) {
    Value mask = AsMask(factor->operands[0]);
    return mask ? View(mask, factor.shape(), factor->as<Window>()) : mask;
  }
  const bool mask = IsMap(factor, "cast") && factor->operands[0].dtype() == DType::kBool;
  return mask ? factor->operands[0] : Value();
}

}  // namespace

DType CommonType(absl::Span<const Value> values) {
  std::optional<DType> strong;
  DType weak = DType::kBool;
  for (Value value : values) {
    const std::optional<Constant> constant = UniformConstant(value);
    const bool small = constant && FitsIn(constant->integer, DType::kInt32);
    // An integer that int32 may not hold must widen it. A float32 is no bare number: it stands for
    // an array, such as an empty one, whose type must last.
    if (value->weak && (IsInteger(value.dtype()) ? small : value.dtype() != DType::kFloat32)) {
      weak = std::max(weak, value.dtype());
    } else {
      strong = std::max(strong.value_or(DType::kBool), value.dtype());
    }
  }
  if (!strong) return weak;
  if (IsFloat(weak) && !IsFloat(*strong)) return std::min(weak, values[0].graph().default_float());
  return *strong == DType::kBool ? weak : *strong;
}

Value Cast(Value value, DType dtype) {
  return value.dtype() == dtype ? value : MakeMap(OpNamed("cast"), dtype, {value});
}

Value Map(absl::string_view name, absl::Span<const Value> operands) {
  const ScalarOp& op = OpNamed(name);
  if (operands.size() != op.arity) {
    Refuse(name, " takes ", op.arity, " operands, not ", operands.size());
  }
  const Shape shape = CommonShape(name, operands);
  const DType dtype = OperandType(op.types, operands);
  Values uniform;
  for (Value operand : operands) {
    const bool test = op.types == TypeRule::kSelect && uniform.empty();
    uniform.push_back(BroadcastTo(Cast(operand, test ? DType::kBool : dtype), shape));
  }
  const bool boolean = op.types == TypeRule::kComparison || op.types == TypeRule::kPredicate;
  return MakeMap(op, boolean ? DType::kBool : dtype, std::move(uniform));
}

DType FloatType(absl::Span<const Value> values) {
  const DType common = CommonType(values);
  return IsFloat(common) ? common : values[0].graph().default_float();
}

Value MapOperands(absl::string_view op, absl::Span<const Operand> operands) {
  Values values;
  for (const Operand& operand : operands) {
    if (operand.value) values.push_back(operand.value);
  }
  Graph& graph = values[0].graph();
  const DType real = FloatType(values);
  values.clear();
  for (const Operand& operand : operands) {
    const DType dtype = operand.integer ? DType::kInt64 : real;
    values.push_back(operand.value ? operand.value : Scalar(graph, operand.number, dtype));
  }
  return Map(op, values);
}

Value Chain(Value a, Value b) {
  const ArrayType type{OperandType(TypeRule::kFloating, {a, b}), CommonShape("chain", {a, b})};
  a = BroadcastTo(Cast(a, type.dtype), type.shape);
  b = BroadcastTo(Cast(b, type.dtype), type.shape);
  if (IsUniform(a, 0) || IsUniform(b, 0)) return Full(a.graph(), 0, type);
  for (auto [factor, other] : {std::pair{a, b}, std::pair{b, a}}) {
    if (IsUniform(factor, -1)) return -other;
    const std::optional<Constant> constant = UniformConstant(factor);
    if (constant && std::isnormal(constant->real)) return a * b;
  }
  if (Value mask = AsMask(b)) return Where(mask, a, 0.0);
  if (Value mask = AsMask(a)) return Where(mask, b, 0.0);
  return Map("chain", {a, b});
}

}  // namespace gradport
