// Functions whose value and derivatives all follow from one costly call, as softplus and sigmoid
// follow from exp(-abs(x)). Each takes that call as an extra operand that carries no derivative, so
// a kernel makes the call once for all of them.
#pragma once

#include "core/graph/graph.h"

namespace gradport {

Value Softplus(Value x);
Value Sigmoid(Value x);

Value LogNdtr(Value x);
// phi(x) / Phi(x), the slope of LogNdtr.
Value InverseMills(Value x);

Value Lgamma(Value x);
Value Digamma(Value x);

}  // namespace gradport
