// With no branch, so that a thread can work on several at once. It is 2^k exp(r), where 2^k
// comes in two factors, so that it overflows and underflows only as the result does.
real gp_exp(real x) {
  const real bounded = fabs(x) > 750 ? copysign((real)750, x) : x;
  // The sum's lowest bits are k, moved towards 0 by 128, as the exponent of a float64.
  const real shift = x > 0 ? (real)(0x1.8p52 + 1023 - 128) : (real)(0x1.8p52 + 1023 + 128);
  const real sum = fma(bounded, (real)1.4426950408889634, shift);
  const real k = sum - shift;
  const real r = fma(k, (real)-2.3190468138462996e-17, fma(k, (real)-0.6931471805599453, bounded));
  // Chebyshev's approximation of (exp(r) - 1 - r) / r^2.
  const double terms[] = {2.5100472505694996e-08, 2.7620201591031547e-07, 2.7557268276905696e-06, 2.4801521057868204e-05, 0.00019841269863171557, 0.0013888888917367081, 0.008333333333330039, 0.041666666666623824, 0.16666666666666669, 0.5000000000000001};
  real series = terms[0];
  for (int j = 1; j < 10; ++j) series = fma(series, r, (real)terms[j]);
  series = fma(fma(series, r, (real)1), r, (real)1);
  return series * as_real(as_bits(sum) << 52) * (x > 0 ? (real)0x1p128 : (real)0x1p-128);
}
