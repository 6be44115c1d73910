real gp_digamma(real x, real log_x) {
  const real value = gp_positive_digamma(x, log_x);
  if (!any(-((x < 0) & 1))) return value;
  return x < 0 ? gp_negative_digamma(x) : value;
}
