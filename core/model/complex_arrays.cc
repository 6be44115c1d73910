#include "core/model/complex_arrays.h"

#include <memory>
#include <utility>

#include "core/graph/builder.h"

namespace gradport {
namespace {

ArrayType PackedType(const ArrayType& type) {
  return IsComplex(type.dtype) ? AsNumbers(type) : type;
}

DeviceArrayPtr WithType(const DeviceArray& array, const ArrayType& type) {
  return std::make_shared<const DeviceArray>(DeviceArray{type, array.layout, array.memory});
}

}  // namespace

ArrayType AsNumbers(const ArrayType& type) {
  if (!IsComplex(type.dtype)) return {type.dtype, {Elements(type.shape)}};
  return {type.dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64,
          {2 * Elements(type.shape)}};
}

ArrayType AsComplex(ArrayType pairs) {
  pairs.dtype = pairs.dtype == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128;
  pairs.shape.pop_back();
  return pairs;
}

Value InputFor(Graph& graph, std::string name, const ArrayType& type, bool fixed) {
  return Input(graph, std::move(name), PackedType(type), fixed);
}

Value Unpacked(Value input, ArrayType type) {
  if (!IsComplex(type.dtype)) return input;
  type.shape.push_back(2);
  return Reshape(input, type.shape);
}

DeviceArrayPtr Packed(const DeviceArrayPtr& array) {
  return IsComplex(array->type.dtype) ? WithType(*array, AsNumbers(array->type)) : array;
}

Argument Packed(const Argument& argument) {
  if (const auto* host = std::get_if<HostView>(&argument)) {
    return HostView{PackedType(host->type), host->bytes};
  }
  return Packed(std::get<DeviceArrayPtr>(argument));
}

void Retype(Result& result, const ArrayType& type) {
  if (auto* host = std::get_if<HostArray>(&result)) {
    host->type = type;
  } else {
    result = WithType(*std::get<DeviceArrayPtr>(result), type);
  }
}

}  // namespace gradport
