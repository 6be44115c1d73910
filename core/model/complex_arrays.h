// Graphs are real: a complex array has a last axis for its two parts. It enters and leaves an
// executable as a real vector, which has the same bytes on the host and on the device.
#pragma once

#include <string>

#include "core/runtime/executable.h"

namespace gradport {

// The type of a vector of all the real numbers in an array.
ArrayType AsNumbers(const ArrayType& type);
// The complex type that a real one with a last axis of 2 stands for.
ArrayType AsComplex(ArrayType pairs);

// The Input that an array of `type` is bound to.
Value InputFor(Graph& graph, std::string name, const ArrayType& type, bool fixed);
// The array that such an Input holds, as a graph sees it.
Value Unpacked(Value input, ArrayType type);

// The same bytes as what InputFor takes. Real arrays stay as they are.
DeviceArrayPtr Packed(const DeviceArrayPtr& array);
Argument Packed(const Argument& argument);
// Gives a result of type AsNumbers(type) its complex `type`.
void Relabel(Result& result, const ArrayType& type);

}  // namespace gradport
