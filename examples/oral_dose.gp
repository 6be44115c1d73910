# One compartment after an oral dose. Absorption and clearance vary by subject: fit it with
# --integrate z. The offsets start the fit near the maximum where absorption is faster than elimination.
data Subject, Dose, Time, conc
subject = factor(Subject)
param log_ke <offset=-3>, log_ka, log_cl <offset=-4>
param omega_ka <lower=0>, omega_cl <lower=0>, sigma <lower=0>
param z[levels(subject), 2]

z ~ std_normal()
ke = exp(log_ke)
ka = exp(log_ka + omega_ka * z[subject, 0])
cl = exp(log_cl + omega_cl * z[subject, 1])
conc ~ normal(Dose * ke * ka / (cl * (ka - ke)) * (exp(-ke * Time) - exp(-ka * Time)), sigma)
output half_life = log(2) / ke
