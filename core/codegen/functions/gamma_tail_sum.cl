// Below x = a + 1, the lower incomplete gamma function over x^a exp(-x). From there on, the t for
// which the upper one is x^a exp(-x) / (x - a + 1 + t). NaN when a is too large to converge.
__attribute__((noinline))
double gp_gamma_tail_sum(double a, double x) {
  const int most_terms = 100000;
  if (!(a > 0 && x >= 0 && a + x < INFINITY)) return NAN;
  if (x < a + 1) {
    double term = 1 / a;
    double sum = term;
    for (int k = 1; k < most_terms; ++k) {
      term *= x / (a + k);
      sum += term;
      if (term < 1e-18 * sum) return sum;
    }
    return NAN;
  }
  // Legendre's continued fraction, by Lentz's method.
  double b = x - a + 3;
  double c = b;
  double d = 0;
  double fraction = b;
  for (int k = 2; k < most_terms; ++k) {
    b += 2;
    d = 1 / (b + k * (a - k) * d);
    c = b + k * (a - k) / c;
    fraction *= c * d;
    if (fabs(c * d - 1) < 3e-16) return (a - 1) / fraction;
  }
  return NAN;
}
