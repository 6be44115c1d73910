# A regression whose intercept and slope vary by group, and are correlated. Sample it, or fit it
# with --integrate z.
data y, x, id
group = factor(id)
param beta[2]
param sigma <lower=0>, tau[2] <lower=0>, L[2, 2] <cholesky_corr>
param z[levels(group), 2]

effects = beta + tau * (z @ L.T)
z ~ std_normal()
tau ~ exponential(1)
L ~ lkj_corr_cholesky(2)
y ~ normal(effects[group, 0] + effects[group, 1] * x, sigma)
output correlation = L[1, 0]
