// By reflection.
__attribute__((noinline))
real gp_negative_digamma(real x) {
  const real offset = x - rint(x);
  const real cotangent = offset == 0 ? (real)NAN : cospi(offset) / sinpi(offset);
  return gp_positive_digamma(1 - x, log(1 - x)) - M_PI * cotangent;
}
