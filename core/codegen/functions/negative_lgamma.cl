// The driver's own, which is long and slow.
__attribute__((noinline))
real gp_negative_lgamma(real x) { return lgamma(x); }
