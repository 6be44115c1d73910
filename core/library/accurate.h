// Arithmetic that looks at how its operands were made, and so keeps what their values have lost to
// rounding. sigmoid(40) is 1, but log(1 - sigmoid(40)) is -40 here. Where nothing is known, each
// function is the plain operation.
#pragma once

#include "core/graph/builder.h"

namespace gradport {

// Each returns its first argument, which from then on knows the rest.

// `p` is from 0 to 1.
Value WithLog(Value p, Value log);
// exp(log_p) and exp(other) add up to 1.
Value WithOtherTail(Value log_p, Value other);
// `gap` is x - lower, or upper - x.
Value WithLowerBound(Value x, Value lower, Value gap);
Value WithUpperBound(Value x, Value upper, Value gap);

// True when `p` is from 0 to 1 by its making, and knows the logarithms of p and 1 - p.
bool IsProbability(Value p);

Value Plus(Value a, Value b);
Value Minus(Value a, Value b);
Value Complement(Value p);  // 1 - p

Value LogOf(Value x);
Value Log1pOf(Value x);
// log(a / b) for a and b from 0, whose slope in each does not involve the other.
Value LogRatio(Value a, Value b);
Value Xlogy(Value x, Value y);
Value Xlog1py(Value x, Value y);
// Where x is 0 or inf, and has not merely underflowed or overflowed.
Value IsTruly(Value x, double end);

// log(1 - exp(x)), and log(exp(a) - exp(b))
Value LogComplement(Value x);
Value LogDifference(Value a, Value b);

}  // namespace gradport
