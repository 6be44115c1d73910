real gp_log_ndtr(real x) {
  const double log_sqrt_two_pi = 0.91893853320467274178;
  const real tail = 0.5 * erfc(M_SQRT1_2 * fabs(x));
  const real logarithm = log(x < -8 ? gp_mills_fraction(-x) - x : tail);
  return x > 0 ? log1p(-tail) : x < -8 ? -0.5 * x * x - log_sqrt_two_pi - logarithm : logarithm;
}
