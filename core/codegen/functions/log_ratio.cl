// log(a / b). What the division loses is put back, since near 1 it is a large part of the result.
real gp_log_ratio(real a, real b) {
  const real ratio = a / b;
  const real lost = fma(-ratio, b, a);
  return log(ratio) + (fabs(ratio - 1) < 0.01 ? lost / a : (real)0);
}
