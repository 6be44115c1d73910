// The derivative along the first `order` infinitesimals.
double gp_jet_derivative(jet x, double order) {
#ifdef WIDE_JETS
  if (order == 3) return x.s7;
#endif
  return order == 0 ? x.s0 : order == 1 ? x.s1 : order == 2 ? x.s3 : NAN;
}
