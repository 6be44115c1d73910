// A graph has only real numbers, so it sees a complex array as a real one with a last axis of size
// 2. Such an array enters and leaves an executable *packed*: as a real vector of alternating real
// and imaginary parts, which has the same bytes as the complex array on the host and on the device.
#pragma once

#include <string>

#include "core/runtime/executable.h"

namespace gradport {

// The type of a vector of all the real numbers in an array.
ArrayType AsNumbers(const ArrayType& type);
// The complex type that a real one with a last axis of 2 stands for.
ArrayType AsComplex(ArrayType pairs);

// Makes the Input node for an array of `type`. For a complex type it is the packed vector.
Value InputFor(Graph& graph, std::string name, const ArrayType& type, bool fixed);
// Reshapes such an Input to the array's shape, followed by the axis of parts. A real array is
// returned as it is.
Value Unpacked(Value input, ArrayType type);

// Views an array in the type that InputFor gives it, without copying. A real array is returned as
// it is.
DeviceArrayPtr Packed(const DeviceArrayPtr& array);
Argument Packed(const Argument& argument);
// Gives a result of type AsNumbers(type) its complex `type`.
void Retype(Result& result, const ArrayType& type);

}  // namespace gradport
