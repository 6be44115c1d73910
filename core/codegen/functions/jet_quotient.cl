// Solves the product's equations for one factor, from the lowest order up.
double4 gp_jet_quotient(double4 a, double4 b) {
  const double inverse = 1 / b.s0;
  const double4 d = inverse * b;
  double4 c = inverse * a;
  c.s1 -= d.s1 * c.s0;
  c.s2 -= d.s2 * c.s0;
  c.s3 -= d.s3 * c.s0 + (d.s2 * c.s1 + d.s1 * c.s2);
  return c;
}
