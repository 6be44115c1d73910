real gp_xlog1py(real x, real y) { return x == 0 && y == y ? (real)0 : x * log1p(y); }
