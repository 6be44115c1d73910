real gp_logaddexp(real a, real b) {
  const real gap = a == b ? (real)0 : fabs(a - b);  // Equal infinities have no difference.
  return fmax(a, b) + log1p(exp(-gap));
}
