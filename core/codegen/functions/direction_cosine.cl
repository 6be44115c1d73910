// a / hypot(a, b), and 0 at the origin.
real gp_direction_cosine(real a, real b) {
  return a == 0 ? a : fabs(a) == INFINITY ? copysign((real)1, a) : a / hypot(a, b);
}
