#include "core/library/complex_math.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/graph/builder.h"

namespace gradport {
namespace {

constexpr double kLargestMultipliedPower = 1024;
constexpr int64_t kFactorsAtOnce = 4;

Complex Reciprocal(Complex z) { return ComplexQuotient({FullLike(z.real, 1)}, z); }

// Exact where the logarithm is not, and defined at 0.
Complex WholePower(Complex square, int exponent) {
  std::optional<Complex> power;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) power = power ? ComplexProduct(*power, square) : square;
    square = ComplexProduct(square, square);
  }
  return power.value_or(Complex{FullLike(square.real, 1), FullLike(square.real, 0)});
}

}  // namespace

Value ImaginaryOrZero(Complex z) { return z.imaginary ? z.imaginary : FullLike(z.real, 0); }

Complex Bilinear(Complex a, Complex b, absl::FunctionRef<Value(Value, Value)> product) {
  const Value reals = product(a.real, b.real);
  if (!a.imaginary) return {reals, product(a.real, ImaginaryOrZero(b))};
  if (!b.imaginary) return {reals, product(a.imaginary, b.real)};
  return {reals - product(a.imaginary, b.imaginary),
          product(a.real, b.imaginary) + product(a.imaginary, b.real)};
}

Complex ComplexProduct(Complex a, Complex b) {
  return Bilinear(a, b, [](Value x, Value y) { return x * y; });
}

// It multiplies groups of elements, then groups of those, and never divides. So derivatives are
// right with any number of zeros.
Complex ComplexProductAlong(Complex z, const Axes& axes) {
  const int rank = z.real.rank();
  Axes order = OtherAxes(rank, axes);
  const Shape kept = SizesAt(z.real.shape(), order);
  const int last = static_cast<int>(kept.size());
  order.insert(order.end(), axes.begin(), axes.end());
  int64_t length = Elements(SizesAt(z.real.shape(), axes));
  const auto each_part = [&](absl::FunctionRef<Value(Value, double)> change) {
    return Complex{change(z.real, 1), change(ImaginaryOrZero(z), 0)};
  };

  z = each_part(
      [&](Value x, double) { return Reshape(Transpose(x, order), Joined(kept, {length})); });
  while (length != 1) {
    const int64_t factors = std::clamp<int64_t>(length, 1, kFactorsAtOnce);
    const int64_t groups = std::max<int64_t>(CeilDiv(length, factors), 1);
    if (const int64_t missing = groups * factors - length; missing > 0) {
      z = each_part([&](Value x, double one) {
        return Concatenate({x, Full(x.graph(), one, {x.dtype(), Joined(kept, {missing})})}, last);
      });
    }
    const auto factor = [&](int64_t k) {
      return each_part([&](Value x, double) { return Slice(x, last, k * groups, groups); });
    };
    Complex product = factor(0);
    for (int64_t k = 1; k < factors; ++k) product = ComplexProduct(product, factor(k));
    z = product;
    length = groups;
  }
  return each_part([&](Value x, double) { return Reshape(x, kept); });
}

Complex ComplexQuotient(Complex a, Complex b) {
  if (!b.imaginary) return {a.real / b.real, ImaginaryOrZero(a) / b.real};
  // The scale cancels, and keeps the divisor's square in range.
  const Value scale = StopGradient(Apply("maximum", Abs(b.real), Abs(b.imaginary)));
  const Value c = b.real / scale;
  const Value d = b.imaginary / scale;
  const Value square = c * c + d * d;
  const Complex product = ComplexProduct(a, {c / square, -d / square});
  return {product.real / scale, product.imaginary / scale};
}

Complex ComplexPower(Complex base, Complex exponent) {
  const std::optional<Constant> constant = UniformConstant(exponent.real);
  const bool whole = constant && !exponent.imaginary && exponent.real.rank() == 0 &&
                     std::abs(constant->real) <= kLargestMultipliedPower &&
                     constant->real == std::round(constant->real);
  if (!whole) return ComplexExp(ComplexProduct(exponent, ComplexLog(base)));
  const int times = static_cast<int>(constant->real);
  return WholePower(times < 0 ? Reciprocal(base) : base, std::abs(times));
}

Complex ComplexExp(Complex z) {
  const Value magnitude = Exp(z.real);
  return {magnitude * Apply("cos", z.imaginary), magnitude * Apply("sin", z.imaginary)};
}

Complex ComplexLog(Complex z) { return {Log(Magnitude(z)), Angle(z)}; }

// The larger part comes from a sum that cannot cancel, and the smaller from dividing by it.
Complex ComplexSqrt(Complex z) {
  const Value left = Less(z.real, 0);
  const Value larger = Sqrt(0.5 * Magnitude(z) + 0.5 * Where(left, -z.real, z.real));
  const Value smaller = Where(Equal(larger, 0), 0, 0.5 * z.imaginary / larger);
  const Value below = Less(1 / z.imaginary, 0);  // True for -0 too.
  return {Where(left, Where(below, -smaller, smaller), larger),
          Where(left, Where(below, -larger, larger), smaller)};
}

Value Angle(Complex z) { return Apply("atan2", ImaginaryOrZero(z), z.real); }

Value Magnitude(Complex z) { return Apply("hypot", z.real, ImaginaryOrZero(z)); }

}  // namespace gradport
