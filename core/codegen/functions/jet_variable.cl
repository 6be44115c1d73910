// The jet of x, with `count` of the infinitesimals added, from number `first` on.
jet gp_jet_variable(double x, double first, double count) {
  jet y = 0;
  y.s0 = x;
  y.s1 = first == 0 && count > 0;
  y.s2 = first <= 1 && first + count > 1;
#ifdef WIDE_JETS
  y.s4 = first <= 2 && first + count > 2;
#endif
  return y;
}
