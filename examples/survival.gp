# Weibull survival times. Where event is 0, the subject outlived the time.
data time, event, X
param alpha, beta[cols(X)]
param shape <lower=0>

scale = exp(alpha + X @ beta)
target += where(event == 1, weibull_lpdf(time, shape, scale), weibull_lccdf(time, shape, scale))
output median = scale * log(2) ** (1 / shape)
