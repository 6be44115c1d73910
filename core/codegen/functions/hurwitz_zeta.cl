// The sum of (x + k)^-s over k >= 0, for x >= 0 and a whole s from 2 to 171, by Euler and Maclaurin.
__attribute__((noinline))
double gp_hurwitz_zeta(double s, double x) {
  double sum = 0;
  for (int k = 0; k < 200 && x < 12 + s; ++k, x += 1) sum += pown(x, -(int)s);

  // The Bernoulli numbers B(2k) / (2k)!.
  const double coefficients[] = {1.0 / 12,
                                 -1.0 / 720,
                                 1.0 / 30240,
                                 -1.0 / 1209600,
                                 1.0 / 47900160,
                                 -691.0 / 1307674368000,
                                 1.0 / 74724249600,
                                 -3617.0 / 10670622842880000.0};
  double series = 1 / (s - 1) + 0.5 / x;
  double factor = s / x / x;
  for (int k = 0; k < 8; ++k) {
    series += coefficients[k] * factor;
    factor *= (s + 2 * k + 1) * (s + 2 * k + 2) / x / x;
  }
  return sum + pown(x, 1 - (int)s) * series;
}
