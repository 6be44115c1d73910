double4 gp_jet_product(double4 a, double4 b) {
  double4 c = a.s0 * b;
  c.s1 += a.s1 * b.s0;
  c.s2 += a.s2 * b.s0;
  c.s3 += a.s3 * b.s0 + (a.s2 * b.s1 + a.s1 * b.s2);
  return c;
}
