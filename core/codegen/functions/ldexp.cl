double gp_ldexp(double x, double n) { return ldexp(x, (int)fmax(fmin(n, 4096.0), -4096.0)); }
