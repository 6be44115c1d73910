# One compartment after an oral dose. Absorption and clearance vary by subject, and are summed out
# on a grid. The offsets start the fit near the maximum where absorption is faster than elimination.
data Subject, Dose, Time, conc
param log_ke <offset=-3>, log_ka, log_cl <offset=-4>
param omega_ka <lower=0>, omega_cl <lower=0>, sigma <lower=0>

z = linspace(-5, 5, 51)
weight = log_softmax(-z**2 / 2)
ke = exp(log_ke)
ka = exp(log_ka + omega_ka * z)
t = Time[:, None]
curve = Dose[:, None] * ke * ka / (ka - ke) * (exp(-ke * t) - exp(-ka * t))
sample = normal_lpdf(conc[:, None, None], curve[:, :, None] / exp(log_cl + omega_cl * z), sigma)
target += logsumexp(segment_sum(sample, groups(Subject)) + weight[:, None] + weight, axis=[1, 2])
output half_life = log(2) / ke
