__attribute__((noinline))
double gp_polygamma(double n, double x) {
  if (n == 0) return gp_digamma(x, log(x));
  if (!(n >= 1 && n <= 170)) return NAN;
  const double s = n + 1;
  double scale = -1;
  for (int k = 1; k <= n; ++k) scale *= -k;
  if (x >= 0) return scale * gp_hurwitz_zeta(s, x);

  // The sum over every whole k has period 1, and that over negative k is a zeta again.
  const double parity = scale > 0 ? 1 : -1;
  const double offset = x - rint(x);
  const double near = fabs(offset);
  const double periodic = gp_hurwitz_zeta(s, near) + parity * gp_hurwitz_zeta(s, 1 - near);
  return scale * ((offset < 0 ? parity : 1) * periodic - parity * gp_hurwitz_zeta(s, 1 - x));
}
