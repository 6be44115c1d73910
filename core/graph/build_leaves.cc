// The leaves of builder.h.

#include <utility>

#include "core/graph/builder.h"

namespace gradport {

Value Input(Graph& graph, std::string name, const ArrayType& type, bool fixed) {
  return graph.Intern(
      {Kind::kInput, type.dtype, type.shape, {}, InputInfo{std::move(name), fixed}});
}

Value Literal(Graph& graph, HostArray array) {
  auto shared = std::make_shared<const HostArray>(std::move(array));
  return graph.Intern({Kind::kLiteral, shared->type.dtype, shared->type.shape, {}, shared});
}

Value MakeConstant(Graph& graph, Constant constant, DType dtype) {
  if (dtype == DType::kBool) constant = {.integer = constant.real != 0};
  if (dtype == DType::kFloat32) constant.real = static_cast<float>(constant.real);
  if (IsFloat(dtype)) {
    constant.integer = 0;
  } else {
    constant.real = static_cast<double>(constant.integer);
  }
  return graph.Intern({Kind::kConstant, dtype, {}, {}, constant});
}

Value Scalar(Graph& graph, double value, DType dtype) {
  return MakeConstant(graph, {value, IsInteger(dtype) ? static_cast<int64_t>(value) : 0}, dtype);
}

Value Integer(Graph& graph, int64_t value) {
  return MakeConstant(graph, {.integer = value}, DType::kInt64);
}

Value Extent(Graph& graph, int64_t value) {
  return MakeConstant(graph, {.integer = value, .from_shape = true}, DType::kInt64);
}

Value Full(Graph& graph, double value, const ArrayType& type) {
  return BroadcastTo(Scalar(graph, value, type.dtype), type.shape);
}

Value Iota(Graph& graph, const Shape& shape, int axis) {
  return BroadcastInto(graph.Intern({Kind::kIota, DType::kInt64, {shape[axis]}}), shape, {axis});
}

std::optional<Constant> UniformConstant(Value value) {
  if (value->kind == Kind::kView) value = value->operands[0];
  if (value->kind != Kind::kConstant) return std::nullopt;
  return value->as<Constant>();
}

bool IsUniform(Value value, double number) {
  const std::optional<Constant> constant = UniformConstant(value);
  return constant && !constant->from_shape && constant->real == number;
}

}  // namespace gradport
