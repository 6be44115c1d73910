jet gp_jet_product(jet a, jet b) {
  jet c = a.s0 * b;
  c.s1 += a.s1 * b.s0;
  c.s2 += a.s2 * b.s0;
  c.s3 += a.s3 * b.s0 + (a.s2 * b.s1 + a.s1 * b.s2);
#ifdef WIDE_JETS
  c.s4 += a.s4 * b.s0;
  c.s5 += a.s5 * b.s0 + (a.s4 * b.s1 + a.s1 * b.s4);
  c.s6 += a.s6 * b.s0 + (a.s4 * b.s2 + a.s2 * b.s4);
  c.s7 += a.s7 * b.s0 + (a.s6 * b.s1 + a.s5 * b.s2 + a.s3 * b.s4) +
          (a.s4 * b.s3 + a.s2 * b.s5 + a.s1 * b.s6);
#endif
  return c;
}
