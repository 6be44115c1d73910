// A derivative of the log of the sum in Debye's expansion of the Bessel function I(v, x). With
// h = hypot(v, x), it takes r = 1 / h, up to 1 / 40, and w = (v / h)^2. Term k is r^k times a
// polynomial of degree k in w, whose coefficients follow from those of the term before.
__attribute__((noinline))
double gp_debye_series(double r, double w, double by_r, double by_w) {
  const jet one = gp_jet_constant(1);
  const jet r_jet = gp_jet_variable(r, 0, by_r);
  const jet w_jet = gp_jet_variable(w, by_r, by_w);
  double coefficients[15] = {1};
  jet power = one;
  jet sum = 0;
  for (int k = 1; k <= 4 || (k < 15 && power.s0 > 1e-24); ++k) {
    jet polynomial = 0;
    for (int j = k; j >= 0; --j) {
      const double degree = k + 2 * j;
      const double lower = j > 0 ? coefficients[j - 1] : 0;
      coefficients[j] = coefficients[j] * ((degree - 1) / 2 + 0.125 / degree) -
                        lower * ((degree - 3) / 2 + 0.625 / degree);
      polynomial = gp_jet_product(polynomial, w_jet) + coefficients[j] * one;
    }
    power = gp_jet_product(power, r_jet);
    sum = sum + gp_jet_product(power, polynomial);
  }
  return gp_jet_derivative(gp_jet_log1p(sum), by_r + by_w);
}
