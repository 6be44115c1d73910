#include "tests/reference/host_ops.h"

#include <algorithm>
#include <cmath>

#include "core/graph/scalar_ops.h"
#include "tests/reference/device_functions.h"

namespace gradport::reference {
namespace {

// Each fills an entry from one expression in the operands x[0], x[1], ...
#define GP_REAL(expression) .real = [](const double* x) -> double { return expression; }
#define GP_INTEGER(expression) \
  .integer = [](const int64_t* x) { return static_cast<int64_t>(expression); }
#define GP_BOTH(expression) GP_REAL(expression), GP_INTEGER(expression)

// Python's remainder, which has the sign of the divisor.
double Remainder(double a, double b) {
  const double r = std::fmod(a, b);
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

WideInteger IntegerRemainder(WideInteger a, WideInteger b) { return b == 0 ? 0 : (a % b + b) % b; }

double FloorDivide(double a, double b) {
  if (b == 0) return a / b;
  const double r = std::fmod(a, b);
  return std::round((a - r) / b) - (r != 0 && (r < 0) != (b < 0) ? 1 : 0);
}

const HostOp kHostOps[] = {
    {.name = "add", GP_REAL(x[0] + x[1]), GP_INTEGER(WideInteger{x[0]} + x[1])},
    {.name = "subtract", GP_REAL(x[0] - x[1]), GP_INTEGER(WideInteger{x[0]} - x[1])},
    {.name = "multiply", GP_REAL(x[0] * x[1]), GP_INTEGER(WideInteger{x[0]} * x[1])},
    {.name = "chain", GP_REAL(x[0] == 0 || x[1] == 0 ? 0 : x[0] * x[1])},
    {.name = "divide", GP_REAL(x[0] / x[1])},
    {.name = "negative", GP_REAL(-x[0]), GP_INTEGER(-WideInteger{x[0]})},
    {.name = "abs", GP_REAL(std::abs(x[0])), GP_INTEGER(x[0] < 0 ? -WideInteger{x[0]} : x[0])},
    {.name = "sign", GP_BOTH(x[0] > 0 ? 1 : (x[0] < 0 ? -1 : x[0]))},
    {.name = "floor_divide",
     GP_REAL(FloorDivide(x[0], x[1])),
     GP_INTEGER(x[1] == 0 ? 0 : (x[0] - IntegerRemainder(x[0], x[1])) / x[1])},
    {.name = "remainder", GP_REAL(Remainder(x[0], x[1])), GP_INTEGER(IntegerRemainder(x[0], x[1]))},
    {.name = "maximum", GP_BOTH(std::isnan(x[1]) ? x[1] : std::max(x[0], x[1]))},
    {.name = "minimum", GP_BOTH(std::isnan(x[1]) ? x[1] : std::min(x[0], x[1]))},
    {.name = "fmax", GP_REAL(std::fmax(x[0], x[1])), GP_INTEGER(std::max(x[0], x[1]))},
    {.name = "fmin", GP_REAL(std::fmin(x[0], x[1])), GP_INTEGER(std::min(x[0], x[1]))},
    {.name = "less", GP_BOTH(x[0] < x[1])},
    {.name = "less_equal", GP_BOTH(x[0] <= x[1])},
    {.name = "equal", GP_BOTH(x[0] == x[1])},
    {.name = "not_equal", GP_BOTH(x[0] != x[1])},
    {.name = "isnan", GP_REAL(std::isnan(x[0]))},
    {.name = "isfinite", GP_REAL(std::isfinite(x[0]))},
    {.name = "logical_and", GP_INTEGER(x[0] && x[1])},
    {.name = "logical_or", GP_INTEGER(x[0] || x[1])},
    {.name = "logical_not", GP_INTEGER(!x[0])},
    {.name = "where", GP_BOTH(x[0] != 0 ? x[1] : x[2])},
    {.name = "cast", GP_BOTH(x[0])},  // The interpreter converts every result to its node's type.
    {.name = "stop_gradient", GP_BOTH(x[0])},

    {.name = "exp", GP_REAL(std::exp(x[0]))},
    {.name = "expm1", GP_REAL(std::expm1(x[0]))},
    {.name = "log", GP_REAL(std::log(x[0]))},
    {.name = "log1p", GP_REAL(std::log1p(x[0]))},
    {.name = "sqrt", GP_REAL(std::sqrt(x[0]))},
    {.name = "power", GP_REAL(std::pow(x[0], x[1]))},
    {.name = "sin", GP_REAL(std::sin(x[0]))},
    {.name = "cos", GP_REAL(std::cos(x[0]))},
    {.name = "tanh", GP_REAL(std::tanh(x[0]))},
    {.name = "floor", GP_REAL(std::floor(x[0]))},
    {.name = "decay", GP_REAL(std::exp(-std::abs(x[0])))},
    {.name = "softplus", GP_REAL(std::max(x[0], 0.0) + x[1])},
    {.name = "sigmoid", GP_REAL((x[0] < 0 ? x[1] : 1) / (1 + x[1]))},
    {.name = "sigmoid_slope", GP_REAL(x[1] / (1 + x[1]) / (1 + x[1]))},
    {.name = "normal_tail", GP_REAL(0.5 * std::erfc(M_SQRT1_2 * std::abs(x[0])))},
    {.name = "exp2", GP_REAL(std::exp2(x[0]))},
    {.name = "log2", GP_REAL(std::log2(x[0]))},
    {.name = "log10", GP_REAL(std::log10(x[0]))},
    {.name = "cbrt", GP_REAL(std::cbrt(x[0]))},
    {.name = "tan", GP_REAL(std::tan(x[0]))},
    {.name = "asin", GP_REAL(std::asin(x[0]))},
    {.name = "acos", GP_REAL(std::acos(x[0]))},
    {.name = "atan", GP_REAL(std::atan(x[0]))},
    {.name = "sinh", GP_REAL(std::sinh(x[0]))},
    {.name = "cosh", GP_REAL(std::cosh(x[0]))},
    {.name = "asinh", GP_REAL(std::asinh(x[0]))},
    {.name = "acosh", GP_REAL(std::acosh(x[0]))},
    {.name = "atanh", GP_REAL(std::atanh(x[0]))},
    {.name = "ceil", GP_REAL(std::ceil(x[0]))},
    {.name = "trunc", GP_REAL(std::trunc(x[0]))},
    {.name = "erf", GP_REAL(std::erf(x[0]))},
    {.name = "erfc", GP_REAL(std::erfc(x[0]))},
    {.name = "lgamma", GP_REAL(std::lgamma(x[0]))},
    {.name = "round", GP_REAL(std::rint(x[0]))},
    {.name = "gamma", GP_REAL(std::tgamma(x[0]))},
    {.name = "hypot", GP_REAL(std::hypot(x[0], x[1]))},
    {.name = "atan2", GP_REAL(std::atan2(x[0], x[1]))},
    {.name = "fmod", GP_REAL(std::fmod(x[0], x[1]))},
    {.name = "direction_cosine", GP_REAL(device::gp_direction_cosine(x[0], x[1]))},
    {.name = "log_ratio", GP_REAL(device::gp_log_ratio(x[0], x[1]))},
    {.name = "xlogy", GP_REAL(device::gp_xlogy(x[0], x[1]))},
    {.name = "xlog1py", GP_REAL(device::gp_xlog1py(x[0], x[1]))},
    {.name = "inverse_mills", GP_REAL(device::gp_inverse_mills(x[0], x[1]))},
    {.name = "mills_gap", GP_REAL(device::gp_mills_gap(x[0], x[1]))},
    {.name = "log_ndtr", GP_REAL(device::gp_log_ndtr(x[0], x[1]))},
    {.name = "ndtri", GP_REAL(device::gp_ndtri(x[0]))},
    {.name = "digamma", GP_REAL(device::gp_digamma(x[0], x[1]))},
    {.name = "stirling_series", GP_REAL(device::gp_stirling_series(x[0]))},
    {.name = "trigamma", GP_REAL(device::gp_trigamma(x[0]))},
    {.name = "tetragamma", GP_REAL(device::gp_tetragamma(x[0]))},
    {.name = "polygamma", GP_REAL(device::gp_polygamma(x[0], x[1]))},
    {.name = "ldexp", GP_REAL(device::gp_ldexp(x[0], x[1]))},
    {.name = "log1p_of_share", GP_REAL(std::log1p(x[0]))},
    {.name = "forward_only", GP_REAL(x[0])},
    {.name = "with_slope", GP_REAL(x[0])},
    {.name = "unless_dropped", GP_REAL(x[1] == 0 && std::isinf(x[0]) ? 0 : x[0])},
    {.name = "log1pmx", GP_REAL(device::gp_log1pmx(x[0]))},
    {.name = "beta_tail", GP_REAL(device::gp_beta_tail(x[0], x[1], x[2], x[3], x[4], x[5]))},
    {.name = "bessel_series", GP_REAL(device::gp_bessel_series(x[0], x[1], x[2], x[3]))},
    {.name = "debye_series", GP_REAL(device::gp_debye_series(x[0], x[1], x[2], x[3]))},
    {.name = "beta_tail_third", GP_REAL(device::gp_beta_tail(x[0], x[1], x[2], x[3], x[4], x[5]))},
    {.name = "bessel_series_third", GP_REAL(device::gp_bessel_series(x[0], x[1], x[2], x[3]))},
    {.name = "debye_series_third", GP_REAL(device::gp_debye_series(x[0], x[1], x[2], x[3]))},
    {.name = "arc_moment", GP_REAL(device::gp_arc_moment(x[0], x[1], x[2]))},
};

#undef GP_BOTH
#undef GP_INTEGER
#undef GP_REAL

}  // namespace

const HostOp* FindHostOp(absl::string_view name) {
  const HostOp* found = std::ranges::find(kHostOps, name, &HostOp::name);
  return found == std::end(kHostOps) ? nullptr : found;
}

}  // namespace gradport::reference
