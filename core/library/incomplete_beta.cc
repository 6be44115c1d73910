#include "core/library/incomplete_beta.h"

#include <numbers>

#include "absl/strings/str_cat.h"
#include "core/library/arrays.h"
#include "core/library/special.h"

namespace gradport {
namespace {

// Below this shape a tail may be nearly 1, and beta_tail.cl takes another leading term.
constexpr double kSmallShape = 0.5;

Value RequireShape(Value value, Value shape, absl::string_view name) {
  return Require(value, Less(0, shape) & Less(shape, kInfinity), shape,
                 absl::StrCat(name, " must be positive and finite"));
}

Value RequireGammaDomain(Value value, Value a, Value x) {
  return Require(RequireShape(value, a, "a of the incomplete gamma function"), ~Less(x, 0), x,
                 "x of the incomplete gamma function must be at least 0");
}

Value LowerGamma(Value a, Value x) {
  return RequireGammaDomain(GammaTails(x, a, FullLike(x, 1)).cdf, a, x);
}

Value UpperGamma(Value a, Value x) {
  return RequireGammaDomain(InverseGammaTails(FullLike(x, 1), a, x).cdf, a, x);
}

Value IncompleteBeta(Value a, Value b, Value x) {
  Value share = BetaTails(x, a, b).cdf;
  share = RequireShape(share, a, "a of the incomplete beta function");
  share = RequireShape(share, b, "b of the incomplete beta function");
  return Require(share, ~(Less(x, 0) | Less(1, x)), x,
                 "x of the incomplete beta function must be between 0 and 1");
}

}  // namespace

BetaEnd EndAt(Value shape, Value distance, Value log_distance) {
  return {shape, distance / shape, log_distance - Log(shape), distance / (1.0 + shape),
          log_distance - Log1p(shape)};
}

BetaEnd EndAtItsShape(Value shape) {
  const Value inverse = 1.0 / shape;
  return {shape, FullLike(shape, 1), FullLike(shape, 0), 1.0 / (1.0 + inverse), -Log1p(inverse)};
}

NearTail NearerTail(const BetaEnd& lower, const BetaEnd& upper, Value log_density) {
  const Value is_lower = Less(lower.reach, upper.reach);
  const auto near = [&](Value BetaEnd::*part) { return Where(is_lower, lower.*part, upper.*part); };
  const auto far = [&](Value BetaEnd::*part) { return Where(is_lower, upper.*part, lower.*part); };

  const Value shape = near(&BetaEnd::shape);
  const Value log_ratio = Apply("beta_tail", shape, far(&BetaEnd::shape),
                                near(&BetaEnd::reach) / far(&BetaEnd::reach), 0.0, 0.0, 0.0);
  const Value small = Less(shape, kSmallShape);
  const Value log_power = shape * (near(&BetaEnd::log_reach) - far(&BetaEnd::log_reach));
  // A density is infinite only at an end, where the tail is empty.
  const Value log_height = Where(Less(log_density, kInfinity), log_density, -kInfinity);
  const Value log_rest = Where(small, log_power, log_height) + log_ratio;
  // Outside the exponential, the factor keeps the curvature of a tail that is nearly straight.
  return {.is_lower = is_lower,
          .share = Where(small, 1.0, near(&BetaEnd::factor)) * Exp(log_rest),
          .log_share = Where(small, 0.0, near(&BetaEnd::log_factor)) + log_rest,
          .log_ratio = log_ratio};
}

Tails TailsBetween(const BetaEnd& lower, const BetaEnd& upper, Value log_density) {
  const NearTail near = NearerTail(lower, upper, log_density);
  const Value large = Less(-std::numbers::ln2, near.log_share);
  const Value rest = Where(large, -Apply("expm1", near.log_share), 1.0 - near.share);
  const Value log_rest = Where(large, Log(rest), Log1p(-near.share));
  return Choose(near.is_lower, {near.log_share, log_rest, near.share},
                {log_rest, near.log_share, rest});
}

FunctionGroup IncompleteFunctions() {
  return {"Incomplete gamma and beta functions",
          {
              {"gamma_p, gammainc", "a, x", "gamma_cdf(x, a, 1)", OfFloats(LowerGamma)},
              {"gamma_q, gammaincc", "a, x", "1 - gamma_p(a, x)", OfFloats(UpperGamma)},
              {"inc_beta, betainc", "a, b, x", "beta_cdf(x, a, b)", OfFloats(IncompleteBeta)},
          }};
}

}  // namespace gradport
