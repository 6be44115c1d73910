# Poisson counts, of which a share theta is 0 for another reason.
data y, X
param alpha, beta[cols(X)]
param theta <lower=0, upper=1>

count = poisson_log_lpmf(y, alpha + X @ beta)
target += log_mix(theta, where(y == 0, 0, -inf), count)
