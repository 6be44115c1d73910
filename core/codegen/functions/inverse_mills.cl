// phi(x) / Phi(x), the slope of log_ndtr. `tail` is Phi(-abs(x)).
real gp_inverse_mills(real x, real tail) {
  const real density = (0.5 * M_2_SQRTPI * M_SQRT1_2) * exp(-0.5 * x * x);
  return x < -8 ? gp_mills_fraction(-x) - x : density / (x > 0 ? 1 - tail : tail);
}
