// log(1 + x) for x from 0 to 1, with no branch for a GPU's threads to part at. It is 2 atanh(s),
// for an s that halving the larger sums keeps below 0.172.
real gp_log1p_of_share(real x, int without_branches) {
  const real halved = x > 0.4142 ? (real)1 : (real)0;
  const real above = x - halved, below = x + (2 + halved);
  const real s = without_branches ? gp_share(above, below) : above / below;
  const real square = s * s;
  real series = 2.0 / 21;
  for (int k = 19; k >= 3; k -= 2) series = fma(series, square, (real)(2.0 / k));
  return fma(halved, (real)0.6931471805599453, s * fma(series, square, (real)2));
}
