data x
param mu, W[2, 2]
W ~ std_normal()
x ~ normal(mu, 1)
output twice = 2 * mu
