// Covariance matrices of Gaussian processes. A point is an element of a vector or a row of a
// matrix.

#include <cmath>

#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/function.h"
#include "core/library/special.h"

namespace gradport {
namespace {

// The two sets of points, as [n, 1, d] and [m, d].
std::pair<Value, Value> Points(const Call& call) {
  const auto as_rows = [](Value x) {
    if (x.rank() != 1 && x.rank() != 2)
      Refuse("the points must be a vector or a matrix, but have shape ", ToString(x.shape()));
    return AsFloat(x.rank() == 1 ? AddLastAxis(x) : x);
  };
  const Value first = as_rows(call[0]);
  const Value second = call.Has("x2") ? as_rows(call.Array("x2")) : first;
  if (first.shape()[1] != second.shape()[1])
    Refuse("the points have ", first.shape()[1], " and ", second.shape()[1], " coordinates");
  return {ExpandDims(first, 1), second};
}

Value Scale(const Call& call, absl::string_view name, int64_t most) {
  const Value scale = AsFloat(call.Array(name));
  if (scale.rank() > 1 || (scale.elements() != 1 && scale.elements() != most))
    Refuse(name, " cannot have shape ", ToString(scale.shape()));
  return scale;
}

// `correlation` takes the distance in length scales, and its square. Only the square has second
// derivatives where two points meet, so a smooth correlation gives its slope in that.
Function Stationary(std::string names, absl::string_view formula,
                    ArrayFunction<Value> correlation) {
  const auto define = [correlation](const Call& call) {
    const auto [first, second] = Points(call);
    const Value sigma = Scale(call, "sigma", 1);
    const Value length = Scale(call, "length_scale", second.shape()[1]);
    const Value checked_length = Require(length, Less(0, length), length,
                                         "the length_scale of a covariance must be positive");
    const Value steps = (first - second) * (1.0 / checked_length);
    const Value square = SumLast(Square(steps));
    const Value distance = second.shape()[1] == 1 ? SumLast(Abs(steps)) : Sqrt(square);
    return Require(Square(sigma) * correlation({distance, square}), LessEqual(0, sigma), sigma,
                   "the sigma of a covariance must be at least 0");
  };
  return {std::move(names), "x, sigma, length_scale | x, x2, sigma, length_scale",
          absl::StrCat("sigma**2 * ", formula, ", at a distance of r length scales."), define};
}

Value DotProduct(const Call& call) {
  const auto [first, second] = Points(call);
  return Square(Scale(call, "sigma", 1)) + SumLast(first * second);
}

}  // namespace

FunctionGroup Covariances() {
  return {"Gaussian-process covariances",
          {
              Stationary("gp_exp_quad_cov, exp_quad_cov", "exp(-r**2 / 2)",
                         [](Value /*r*/, Value square) { return Exp(-0.5 * square); }),
              Stationary("gp_exponential_cov, exponential_cov", "exp(-r)",
                         [](Value r, Value /*square*/) { return Exp(-r); }),
              Stationary("gp_matern32_cov, matern32_cov", "(1 + sqrt(3) * r) * exp(-sqrt(3) * r)",
                         [](Value r, Value square) {
                           const Value s = std::sqrt(3) * r;
                           return WithSlopes((1.0 + s) * Exp(-s), {{square, -1.5 * Exp(-s)}});
                         }),
              Stationary("gp_matern52_cov, matern52_cov",
                         "(1 + sqrt(5) * r + 5 * r**2 / 3) * exp(-sqrt(5) * r)",
                         [](Value r, Value square) {
                           const Value s = std::sqrt(5) * r;
                           return WithSlopes((1.0 + s + 5.0 / 3 * square) * Exp(-s),
                                             {{square, -5.0 / 6 * (1.0 + s) * Exp(-s)}});
                         }),
              {"gp_dot_prod_cov, dot_prod_cov", "x, sigma | x, x2, sigma",
               "sigma**2 plus the inner product of two points.", DotProduct},
          }};
}

}  // namespace gradport
