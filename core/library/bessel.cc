// The modified Bessel function of the first kind, I(v, x).

#include "core/library/arrays.h"
#include "core/library/function.h"
#include "core/library/special.h"

namespace gradport {
namespace {

// Up to here the power series serves, and from here Debye's expansion.
constexpr double kDebyeFrom = 40;

// log(I(v, x) / (x / 2)^v), and anything finite beyond kDebyeFrom.
Value LogSeries(Value v, Value x) {
  const Value square = Where(Less(kDebyeFrom, Abs(x)), 0.0, 0.25 * Square(x));
  return Apply("bessel_series", v, square, 0.0, 0.0) - Lgamma(v + 1.0);
}

// log(I(v, x) / exp(x)), and anything finite below kDebyeFrom.
Value LogDebye(Value v, Value x) {
  x = Where(Less(x, kDebyeFrom), kDebyeFrom, x);
  const Value h = Apply("hypot", v, x);
  return v * (v / (h + x) - Apply("asinh", v / x)) - 0.5 * Log(h) - kLogSqrtTwoPi +
         Apply("debye_series", 1.0 / h, Square(v / h), 0.0, 0.0);
}

enum class Scale : uint8_t { kPlain, kOverExp };

// For the absolute value of x.
Value LogBessel(Value v, Value x, Scale scale) {
  const Value size = Abs(x);
  const Value near = Xlogy(v, 0.5 * size) + LogSeries(v, x);
  const Value far = LogDebye(v, size);
  const Value is_far = Less(kDebyeFrom, size);
  if (scale == Scale::kOverExp) return Where(is_far, far, near - size);
  return Where(Equal(size, kInfinity), size, Where(is_far, far + size, near));
}

// I(-n, x) is I(n, x) for a whole n.
Value Order(Value v) {
  const Value whole = Equal(v, Apply("floor", v));
  return Require(Where(whole & Less(v, 0), -v, v), (Less(-1, v) | whole) & Less(Abs(v), kInfinity),
                 v, "the order v of a Bessel function must be finite, and whole or more than -1");
}

// Near 0 the power stays outside the exponential, for the slopes there.
template <Scale scale>
Value Bessel(Value v, Value x) {
  v = Order(v);
  const Value small = Less(Abs(x), 2);
  const Value series = scale == Scale::kOverExp ? LogSeries(v, x) - Abs(x) : LogSeries(v, x);
  return Apply("power", Where(small, 0.5 * x, Apply("sign", x)), v) *
         Exp(Where(small, series, LogBessel(v, x, scale)));
}

template <int order, Scale scale>
Value OfOrder(Value x) {
  return Bessel<scale>(FullLike(x, order), x);
}

Value LogOfBessel(Value v, Value x) {
  return Require(LogBessel(Order(v), x, Scale::kPlain), ~Less(x, 0), x,
                 "x of log_modified_bessel_first_kind must be at least 0");
}

}  // namespace

FunctionGroup BesselFunctions() {
  using enum Scale;
  return {
      "Bessel functions",
      {
          {"modified_bessel_first_kind, iv", "v, x",
           "I(v, x), for an order v that is whole or more than -1. A negative x needs a whole v.",
           OfFloats(Bessel<kPlain>)},
          {"log_modified_bessel_first_kind", "v, x", "log(iv(v, x)), for x from 0.",
           OfFloats(LogOfBessel)},
          {"ive", "v, x", "iv(v, x) * exp(-abs(x))", OfFloats(Bessel<kOverExp>)},
          {"i0", "x", "iv(0, x)", OfFloats(OfOrder<0, kPlain>)},
          {"i1", "x", "iv(1, x)", OfFloats(OfOrder<1, kPlain>)},
          {"i0e", "x", "ive(0, x)", OfFloats(OfOrder<0, kOverExp>)},
          {"i1e", "x", "ive(1, x)", OfFloats(OfOrder<1, kOverExp>)},
      }};
}

}  // namespace gradport
