// P(T > z) over the density at z >= 0, for Student's t; or, near the middle, minus P(0 < T < z) over
// the same. Both solve one differential equation.
__attribute__((noinline))
double gp_student_tail_ratio(double nu, double z) {
  const double square = z * z;
  if (square < fmin(nu, 4.0)) {
    const double y = square / (nu + square);
    double term = z;
    double sum = z;
    for (int k = 0; k < 100 && term > 1e-18 * sum; ++k) {
      term *= y * (nu + 1 + 2 * k) / (3 + 2 * k);
      sum += term;
    }
    return -sum;
  }
  // Gauss's continued fraction, whose terms are all positive.
  double fraction = 1;
  for (int k = 120; k >= 1; --k)
    fraction = 1 + k / square * (nu / (nu + (2 * k - 2))) * ((nu + (k - 1)) / (nu + 2 * k)) / fraction;
  return (1 / z + z / nu) / fraction;
}
