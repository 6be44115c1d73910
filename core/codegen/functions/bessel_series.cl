// A derivative of the log of 0F1(; v + 1; s), the sum of s^k / (k! (v + 1) ... (v + k)). For v
// above -1 and s up to 400.
__attribute__((noinline))
double gp_bessel_series(double v, double s, double by_v, double by_s) {
  const jet one = gp_jet_constant(1);
  const jet v_jet = gp_jet_variable(v, 0, by_v);
  const jet s_jet = gp_jet_variable(s, by_v, by_s);
  jet term = one;
  jet sum = 0;
  for (double k = 1; k <= 3 || (k <= 80 && term.s0 > 1e-22 * sum.s0); ++k) {
    term = gp_jet_quotient(gp_jet_product(term, s_jet), k * (v_jet + k * one));
    sum = sum + term;
  }
  return gp_jet_derivative(gp_jet_log1p(sum), by_v + by_s);
}
