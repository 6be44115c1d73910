// phi(x) / Phi(x), the slope of log_ndtr.
real gp_inverse_mills(real x) {
  const real direct = (M_2_SQRTPI * M_SQRT1_2) * exp(-0.5 * x * x) / erfc(-M_SQRT1_2 * x);
  return x < -8 ? gp_mills_fraction(-x) - x : direct;
}
