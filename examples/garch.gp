# GARCH(1, 1) returns, started from the sample variance. The bounds keep it stationary.
data r
param mu, omega <lower=0>, alpha <lower=0, upper=1>, beta <lower=0, upper=1 - alpha>

news = omega + alpha * (r[:-1] - mu)**2
output volatility = sqrt(linear_recurrence(beta, concatenate([[var(r)], news])))
r ~ normal(mu, volatility)
