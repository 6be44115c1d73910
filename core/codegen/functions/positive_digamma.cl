// Below 10 it is digamma(1 + z), one step up from an x under 1. Without its root, that is a ratio
// of polynomials, fitted by least squares to a relative error of 2e-16.
real gp_positive_digamma(real x, real log_x) {
  const double terms[][2] = {{3.7145095441992244e-10, 1.4106264713445138e-07},
                             {8.480789355352925e-07, 2.2646066044593442e-05},
                             {9.875225572038677e-05, 0.0010175869839169516},
                             {0.0034425262241709687, 0.01895354473494639},
                             {0.050370268218128546, 0.171642099786303},
                             {0.35370146115882845, 0.8073935546891273},
                             {1.2379175886036875, 1.9748477620019549},
                             {2.047611289473291, 2.321137838825555},
                             {1.2503801375034052, 1}};
  const real z = x < 1 ? x : x - 1;
  real above = terms[0][0];
  real below = terms[0][1];
  for (int k = 1; k < 9; ++k) {
    above = fma(above, z, (real)terms[k][0]);
    below = fma(below, z, (real)terms[k][1]);
  }
  const real inverse = 1 / x;
  const real from_root = (z - 0.46163214496836236) + 1.5522348162858677e-17;
  const real small = fma(from_root, above / below, x < 1 ? -inverse : (real)0);

  const double series[] = {-1.0 / 12,  691.0 / 32760, -1.0 / 132, 1.0 / 240,
                           -1.0 / 252, 1.0 / 120,     -1.0 / 12};
  real sum = series[0];
  for (int k = 1; k < 7; ++k) sum = fma(sum, inverse * inverse, (real)series[k]);
  return x < 10 ? small : fma(fma(sum, inverse, (real)-0.5), inverse, log_x);
}
