// Halley's method from Abramowitz and Stegun's 26.2.23, which is within 4.5e-4. It solves for erf in
// the middle and for log_ndtr in the tail, so that each keeps its relative accuracy.
real gp_ndtri(real p) {
  const real tail = p > 0.5 ? 1 - p : p;
  const real log_tail = log(tail);
  const real t = sqrt(-2 * log_tail);
  real x = (2.515517 + t * (0.802853 + t * 0.010328)) /
               (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) -
           t;
  for (int k = 0; k < 2; ++k) {
    const real beyond = 0.5 * erfc(M_SQRT1_2 * fabs(x));
    const real slope = gp_inverse_mills(x, beyond);
    const real middle =
        (erf(M_SQRT1_2 * x) + (1 - 2 * tail)) * exp(0.5 * x * x) / (M_2_SQRTPI * M_SQRT1_2);
    const real step = tail > 0.25 ? middle : (gp_log_ndtr(x, beyond) - log_tail) / slope;
    x -= step / (1 + 0.5 * step * (tail > 0.25 ? x : x + slope));
  }
  x = tail == 0 ? (real)-INFINITY : tail == 0.5 ? (real)0 : x;
  return p > 0.5 ? -x : x;
}
