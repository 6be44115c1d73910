real gp_softplus(real x) { return fmax(x, (real)0) + log1p(exp(-fabs(x))); }
