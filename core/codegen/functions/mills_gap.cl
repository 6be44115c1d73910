// phi(x) / Phi(x) + x, whose terms cancel far to the left. `tail` is Phi(-abs(x)).
real gp_mills_gap(real x, real tail) {
  return x < -8 ? gp_mills_fraction(-x) : gp_inverse_mills(x, tail) + x;
}
