// The parts of reductions.cc that other reductions are built from.
#pragma once

#include <string>

#include "core/library/function.h"

namespace gradport {

// The table's entry for a reduction that takes axis= and keepdims=.
Function Reducing(std::string names, std::string doc, Value (*reduce)(Value, const Axes&));

Value Mean(Value x, const Axes& axes);

}  // namespace gradport
