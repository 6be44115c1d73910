# Cox's proportional hazards, with Breslow's rule for tied times.
data time, event, X
param beta[cols(X)]

latest_first = argsort(-time)
at_risk = searchsorted(-time[latest_first], -time, right=True)  # How many, at each time.
eta = X @ beta
target += event * (eta - logcumsumexp(eta[latest_first])[at_risk - 1])
