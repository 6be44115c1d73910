// `tail` is Phi(-abs(x)).
real gp_log_ndtr(real x, real tail) {
  const double log_sqrt_two_pi = 0.91893853320467274178;
  const real rest = 1 - tail;
  const real logarithm = log(x < -8 ? gp_mills_fraction(-x) - x : x > 0 ? rest : tail);
  const real lost = x > 0 ? ((1 - rest) - tail) / rest : (real)0;  // In rounding `rest`.
  return x < -8 ? -0.5 * x * x - log_sqrt_two_pi - logarithm : logarithm + lost;
}
