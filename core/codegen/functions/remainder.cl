// Has the sign of the divisor, as in NumPy.
real gp_remainder(real a, real b) {
  const real r = fmod(a, b);
  return r == 0 ? copysign(r, b) : (r < 0) != (b < 0) ? r + b : r;
}
