// lgamma(x) less (x - 1/2) log(x) - x + log(2 pi) / 2, for x from 10.
real gp_stirling_series(real x) {
  const double terms[] = {-3617.0 / 122400, 1.0 / 156,  -691.0 / 360360, 1.0 / 1188,
                          -1.0 / 1680,      1.0 / 1260, -1.0 / 360,      1.0 / 12};
  const real inverse = 1 / x;
  real sum = terms[0];
  for (int k = 1; k < 8; ++k) sum = fma(sum, inverse * inverse, (real)terms[k]);
  return sum * inverse;
}
