real gp_sigmoid(real x) {
  const real e = exp(-fabs(x));
  return (x >= 0 ? (real)1 : e) / (1 + e);
}
