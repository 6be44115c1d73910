// A derivative of the log of the incomplete beta function I(x; a, b) over its leading term. That is
// x^a (1 - x)^(b - 1) / (a B(a, b)), or t^a for a below 1/2, where
// t = x (1 + b) / ((1 - x) (1 + a)) is at most 1. Either shape may be infinite.
__attribute__((noinline))
double gp_beta_tail(double a, double b, double t, double by_a, double by_b, double by_t) {
  if (!(a > 0 && b > 0 && t >= 0 && t <= 1)) return NAN;
  const jet one = gp_jet_constant(1);
  const jet a_jet = gp_jet_variable(a, 0, by_a);
  const jet b_jet = gp_jet_variable(b, by_a, by_b);
  const jet t_jet = gp_jet_variable(t, by_a + by_b, by_t);
  const jet p = gp_jet_quotient(one, one + a_jet);
  const jet q = gp_jet_quotient(one, one + b_jet);
  const double order = by_a + by_b + by_t;
  if (a >= 0.5) return -gp_jet_derivative(gp_jet_log1p(gp_beta_fraction(p, q, t_jet)), order);
  return gp_jet_derivative(gp_beta_series(a_jet, gp_jet_quotient(one, b_jet), p, q, t_jet), order);
}
