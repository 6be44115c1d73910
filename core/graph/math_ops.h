// Functions whose value and derivatives come from one costly call. That call is an operand of
// theirs which carries no derivative, so that a kernel makes it once.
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
