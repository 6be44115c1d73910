// phi(x) / Phi(x) + x, whose terms cancel far to the left.
real gp_mills_gap(real x) { return x < -8 ? gp_mills_fraction(-x) : gp_inverse_mills(x) + x; }
