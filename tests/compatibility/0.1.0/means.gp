data y, town, id
param a[levels(town)], b[levels(factor(id)) - 1]

output mean = a[town] + concatenate([[0], b])[factor(id)]
y ~ normal(mean, 1)
