// Special functions of floating arrays, composed so that they and their derivatives keep their
// relative accuracy in the tails.
#pragma once

#include <initializer_list>

#include "core/graph/builder.h"
#include "core/graph/math_ops.h"
#include "core/library/accurate.h"

namespace gradport {

inline constexpr double kLogSqrtTwoPi = 0.91893853320467274178;
// From here on Stirling's series reaches full precision.
inline constexpr double kStirlingFrom = 10;

inline Value Square(Value x) { return x * x; }
inline Value Log1p(Value x) { return Apply("log1p", x); }
inline Value LogSigmoid(Value x) { return -Softplus(-x); }

// The derivative of a value with respect to `in` is `is`.
struct Slope {
  Value in;
  Value is;
};

// Gives `value` these derivatives and no others. Use it where differentiating the value's formula
// would cost more, or lose digits by cancellation. Higher derivatives are those of the slopes'
// formulas.
Value WithSlopes(Value value, std::initializer_list<Slope> slopes);

Value Ndtr(Value x);
Value Log1mExp(Value x);
// log(1 - exp(-hazard)), even where the hazard underflows.
Value LogChanceOfEvent(Value hazard, Value log_hazard);
Value LogAddExp(Value a, Value b);
Value LogDiffExp(Value a, Value b);
Value Logit(Value p);
// log(1 + x * x)
Value Log1pSquare(Value x);

// lgamma(x + 1) less Stirling's (x + 1/2) log(x) - x + log(2 pi) / 2.
Value StirlingError(Value x);
// lgamma(x + n) - lgamma(x)
Value LogRising(Value x, Value n);
Value LogBeta(Value a, Value b);
Value LogChoose(Value n, Value k);

// Counting densities are small differences of huge terms. They split without loss into the log
// mass at the mean that fits the count best, and the fall from there (Loader, 2000).

// The Poisson log mass of k at mean k.
Value PoissonPeak(Value k);
// The Poisson log mass of k at mean k + gap, less that peak. `log_ratio` is log(1 + gap / k).
Value PoissonFall(Value k, Value gap, Value log_ratio);
// Both take counts that need not be whole.
Value PoissonLogMass(Value k, Value rate, Value time);
Value BinomialLogMass(Value successes, Value failures, Value p);

}  // namespace gradport
