// log(1 + x) - x for abs(x) up to 1/4, by the series of log(1 + x) = 2 atanh(x / (2 + x)).
real gp_log1pmx(real x) {
  const real s = x / (2 + x);
  const real square = s * s;
  real series = 0;
  for (int k = 19; k >= 3; k -= 2) series = (series + 2.0 / k) * square;
  return s * (series - x);
}
