# Repeated oral doses, with a clearance and a volume for each subject. Fit it with --integrate eta.
# A row is a dose, or a sample of the concentration. doses.csv is simulated, by simulate.py.
data subject, time, dose, conc
g = factor(subject)
param log_ka, log_clearance <offset=1>, log_volume <offset=3>
param omega[2] <lower=0>, sigma <lower=0>, eta[levels(g), 2]

eta ~ normal(0, omega)
ka = exp(log_ka)
clearance = exp(log_clearance + eta[g, 0])
volume = exp(log_volume + eta[g, 1])

for i in series(subject) {
  state amount = [0, 0], before = time[i]       # In the gut, and in the blood.
  rates = [[-ka, 0], [ka, -clearance[i] / volume[i]]]
  now = expm(rates * (time[i] - before)) @ amount
  output expected = now[1] / volume[i]
  target += where(isnan(conc[i]), 0, lognormal_lpdf(conc[i], log(expected), sigma))
  next amount = now + [dose[i], 0], before = time[i]
}
