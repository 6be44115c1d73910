// Arithmetic that looks at how its operands were made, and so keeps what their values have lost to
// rounding. sigmoid(40) is 1, but log(1 - sigmoid(40)) is -40 here. Where nothing is known, each
// function is the plain operation.
#pragma once

#include "core/graph/builder.h"

namespace gradport {

// These four record a fact about their first argument in the graph's Hints, and return it.

// `log` is an accurate logarithm of `p`, which lies between 0 and 1.
Value WithLog(Value p, Value log);
// exp(log_p) and exp(other) add up to 1.
Value WithOtherTail(Value log_p, Value other);
// `gap` is x - lower, or upper - x.
Value WithLowerBound(Value x, Value lower, Value gap);
Value WithUpperBound(Value x, Value upper, Value gap);

// True when the way that `p` was computed keeps it between 0 and 1, and gives accurate logarithms
// of both p and 1 - p.
bool IsProbability(Value p);

Value Plus(Value a, Value b);
Value Minus(Value a, Value b);
Value Complement(Value p);  // 1 - p

Value LogOf(Value x);
Value Log1pOf(Value x);
// log(a / b), for a and b of at least 0. Its derivative in each does not involve the other.
Value LogRatio(Value a, Value b);
Value Xlogy(Value x, Value y);
Value Xlog1py(Value x, Value y);
// True where x equals `end`, which is 0 or inf, and has not merely underflowed or overflowed to it.
Value IsTruly(Value x, double end);

// log(1 - exp(x)), and log(exp(a) - exp(b))
Value LogComplement(Value x);
Value LogDifference(Value a, Value b);

}  // namespace gradport
