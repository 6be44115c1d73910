// Goes through the exact remainder, because a / b may round up to a whole number.
real gp_floor_divide(real a, real b) {
  const real r = fmod(a, b);
  const real toward_zero = rint((a - r) / b);
  return b == 0 ? a / b : r != 0 && (r < 0) != (b < 0) ? toward_zero - 1 : toward_zero;
}
