// a / b, for b from 1 to 4 and abs(a) up to 1. NVIDIA's own division branches, for other operands.
real gp_share(real a, real b) {
#if NVIDIA_CAPABILITY
  if (sizeof(real) == sizeof(double)) {
    union { real whole; double first; } in = {b}, out;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(out.first) : "d"(in.first));
    const real error = fma(-b, out.whole, (real)1);
    const real inverse = fma(fma(error, error, error), out.whole, out.whole);
    return fma(fma(-b, a * inverse, a), inverse, a * inverse);
  }
#endif
  return a / b;
}
