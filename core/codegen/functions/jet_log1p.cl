__attribute__((noinline))
double4 gp_jet_log1p(double4 x) {
  double4 y = x / (1 + x.s0);
  y.s0 = log1p(x.s0);
  y.s3 -= y.s1 * y.s2;
  return y;
}
