// Divisors of 0 and -1 could trap.
long gp_integer_floor_divide(long a, long b) {
  if (b == 0 || b == -1) return (long)((ulong)a * (ulong)b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}
