// Gauss's continued fraction for 1 / 2F1(1 - b, 1; a + 1; -t q / p) - 1, in jets, where
// p = 1 / (1 + a) and q = 1 / (1 + b). It is t (2 q - 1) / (1 + even(1) / (1 + p + odd(1) /
// (1 + 2 p + even(2) / ...))), with
//   even(n) = t n (p + q + (n - 3) p q)   and   odd(n) = t ((n + 2) q - 1) (1 + (n - 1) p).
// Up to t = 1 it converges quickly, except near that end when both shapes are large. There it takes
// about 10 cbrt(min(a, b)) steps, and is NaN if they are too many.
__attribute__((noinline))
jet gp_beta_fraction(jet p, jet q, jet t) {
  // Steed's recurrence, two levels a step, sums the changes that each brings to
  // 1 / (1 + even(1) / ...). Where b is whole they end, but those of the derivatives go on.
  const int most_steps = 200000;
  int steps = 1;
  double sum = 0;
  double ratio = 1;
  double weight = 1;
  for (double bound = 1; bound > 1e-18 * ratio; ++steps) {
    if (steps == most_steps) return NAN;
    const double n = steps;
    const double even = t.s0 * n * (p.s0 + q.s0 + (n - 3) * p.s0 * q.s0);
    const double scale = t.s0 * (1 + (n - 1) * p.s0);
    const double rest = (n + 2) * q.s0 - 1;
    const double upper = 1 + (2 * n - 1) * p.s0 + even * ratio;
    const double lower = 1 + 2 * n * p.s0;
    const double inverse = 1 / (lower * upper + scale * rest);
    ratio = upper * inverse;
    sum -= weight * even * inverse * lower;
    weight *= (even * inverse) * (scale * rest * inverse);
    bound *= (fmax(even, t.s0 * p.s0 * q.s0) * inverse) *
             (scale * fmax(fabs(rest), q.s0) * inverse);
  }

  // Two derivatives in t alone follow from the value, by a differential equation. The second cancels
  // where t or its spread is small.
  const double spread = p.s0 + t.s0 * q.s0;
  bool follows = p.s1 == 0 && p.s2 == 0 && q.s1 == 0 && q.s2 == 0;
#ifdef WIDE_JETS
  follows = follows && t.s4 == 0;
#endif
  if (follows && (t.s2 == 0 ? spread > 1e-290 : t.s0 * spread > 0.01)) {
    const double first = 2 * q.s0 - 1;
    const double rate = (p.s0 - (1 - p.s0) * sum) / spread;
    jet result = gp_jet_constant(t.s0 * first * (1 + sum));
    const double slope = (1 + result.s0) * first * rate;
    result.s1 = t.s1 * slope;
    if (t.s2 == 0) return result;
    const double sum_slope = ((1 + result.s0) * rate - (1 + sum)) / t.s0;
    const double rate_slope = -((1 - p.s0) * sum_slope + q.s0 * rate) / spread;
    result.s2 = slope;
    result.s3 = t.s1 * first * (slope * rate + (1 + result.s0) * rate_slope);
    return result;
  }

  const jet one = gp_jet_constant(1);
  const jet tp = gp_jet_product(t, p);
  const jet tq = gp_jet_product(t, q);
  const jet tpq = gp_jet_product(tp, q);
  jet fraction = one + 2.0 * steps * p;
  for (double n = steps; n >= 1; --n) {
    const jet odd = ((n + 2) * tq - t) + (n - 1) * ((n + 2) * tpq - tp);
    const jet even = n * (tp + tq + (n - 3) * tpq);
    fraction = one + (2 * n - 1) * p + gp_jet_quotient(odd, fraction);
    fraction = one + (2 * n - 2) * p + gp_jet_quotient(even, fraction);
  }
  return gp_jet_quotient(2.0 * tq - t, fraction);
}
