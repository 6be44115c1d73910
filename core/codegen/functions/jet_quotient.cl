// Solves the product's equations for one factor, from the lowest order up.
jet gp_jet_quotient(jet a, jet b) {
  const double inverse = 1 / b.s0;
  const jet d = inverse * b;
  jet c = inverse * a;
  c.s1 -= d.s1 * c.s0;
  c.s2 -= d.s2 * c.s0;
  c.s3 -= d.s3 * c.s0 + (d.s2 * c.s1 + d.s1 * c.s2);
#ifdef WIDE_JETS
  c.s4 -= d.s4 * c.s0;
  c.s5 -= d.s5 * c.s0 + (d.s4 * c.s1 + d.s1 * c.s4);
  c.s6 -= d.s6 * c.s0 + (d.s4 * c.s2 + d.s2 * c.s4);
  c.s7 -= d.s7 * c.s0 + (d.s6 * c.s1 + d.s5 * c.s2 + d.s3 * c.s4) +
          (d.s4 * c.s3 + d.s2 * c.s5 + d.s1 * c.s6);
#endif
  return c;
}
