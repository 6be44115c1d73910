__attribute__((noinline))
jet gp_jet_log1p(jet x) {
  jet y = x / (1 + x.s0);
  y.s0 = log1p(x.s0);
#ifdef WIDE_JETS
  y.s7 += 2 * y.s1 * y.s2 * y.s4 - (y.s6 * y.s1 + y.s5 * y.s2 + y.s3 * y.s4);
  y.s6 -= y.s2 * y.s4;
  y.s5 -= y.s1 * y.s4;
#endif
  y.s3 -= y.s1 * y.s2;
  return y;
}
