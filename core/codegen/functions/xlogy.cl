real gp_xlogy(real x, real y) { return x == 0 && y == y ? (real)0 : x * log(y); }
