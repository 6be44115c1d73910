__attribute__((noinline))
real gp_lgamma(real x) { return lgamma(x); }
