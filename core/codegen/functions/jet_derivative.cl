// The derivative along the first `order` infinitesimals.
double gp_jet_derivative(double4 jet, double order) {
  return order == 0 ? jet.s0 : order == 1 ? jet.s1 : order == 2 ? jet.s3 : NAN;
}
