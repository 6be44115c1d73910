// Below 10 it is lgamma(1 + z), one step up from an x under 1. Without its roots, at 0 and 1, that
// is a ratio of polynomials, fitted by least squares to a relative error of 6e-17.
real gp_lgamma(real x, real log_x) {
  const double terms[][2] = {{9.390631230289932e-11, 4.163240858194304e-08},
                             {2.1526250789433614e-07, 7.830008867999159e-06},
                             {2.7795371144586927e-05, 0.00041497604672341247},
                             {0.0010891227960433876, 0.009254181419420826},
                             {0.018290337642619187, 0.10350154761523375},
                             {0.15388920530826544, 0.637941087766629},
                             {0.7034426790761876, 2.278585841229617},
                             {1.8092417421424745, 4.796340120438563},
                             {2.596695858418525, 5.831098535678422},
                             {1.930715573090797, 3.7697641868132155},
                             {0.5772156649015329, 1}};
  const real z = x < 1 ? x : x - 1;
  real above = terms[0][0];
  real below = terms[0][1];
  for (int k = 1; k < 11; ++k) {
    above = fma(above, z, (real)terms[k][0]);
    below = fma(below, z, (real)terms[k][1]);
  }
  const real small = fma(fma(z, z, -z), above / below, x < 1 ? -log_x : (real)0);

  const double offset = 0.41893853320467274178;  // (log(2 pi) - 1) / 2
  const real large = fma(x - 0.5, log_x - 1, offset + gp_stirling_series(x));
  const real value = x < 10 ? small : large;
  if (!any(-((x < 0) & 1))) return value;
  return x < 0 ? gp_negative_lgamma(x) : value;
}
