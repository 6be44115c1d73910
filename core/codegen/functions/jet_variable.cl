// The jet of x, with `count` of the two infinitesimals added, from number `first` on.
double4 gp_jet_variable(double x, double first, double count) {
  double4 jet = 0;
  jet.s0 = x;
  jet.s1 = first == 0 && count > 0;
  jet.s2 = first <= 1 && first + count > 1;
  return jet;
}
