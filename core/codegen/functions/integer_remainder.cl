// Has the sign of the divisor, as in NumPy. Divisors of 0 and -1 could trap.
long gp_integer_remainder(long a, long b) {
  if (b == 0 || b == -1) return 0;
  const long r = a % b;
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}
