// log(I(x; a, b) / t^a) in jets, as a sum of terms that each vanish with a, so that the other tail
// follows from it however small a is. In m = x / q the density is a multiple of
// m^(a - 1) (1 - x)^(b - 1). Its power series gives the mass up to t and up to t = 1, and the other
// tail's fraction gives the rest.
__attribute__((noinline))
jet gp_beta_series(jet a, jet b_inverse, jet p, jet q, jet t) {
  const jet one = gp_jet_constant(1);
  const jet tq = gp_jet_product(t, q);

  // At each end, the series' integral over m^a without its first term. At the last, its sum.
  jet integral[2], power;
  for (int end = 0; end < 2; ++end) {
    const jet m = gp_jet_quotient(end == 0 ? t : one, p + (end == 0 ? tq : q));
    const jet x = gp_jet_product(q, m);
    jet term = one;
    double bound = 1;
    power = one;
    integral[end] = 0;
    for (double k = 1; k <= 3 || bound > 1e-18; ++k) {
      term = gp_jet_product(term, x + (x - m) / k);
      bound *= x.s0 + m.s0 / k;
      power = power + term;
      integral[end] = integral[end] + gp_jet_quotient(term, a + k * one);
    }
  }

  const jet rest = gp_jet_quotient(gp_jet_product(gp_jet_product(power, p), one + b_inverse),
                                       one + gp_beta_fraction(q, p, one));
  return gp_jet_product(a, gp_jet_log1p(gp_jet_quotient(q - tq, p + tq))) +
         gp_jet_log1p(gp_jet_product(a, integral[0])) -
         gp_jet_log1p(gp_jet_product(a, integral[1] + rest));
}
