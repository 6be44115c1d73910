# Ratings as a product of users' tastes and items' traits, in two dimensions.
data user, item, rating
u = factor(user)
i = factor(item)
param mu, sigma <lower=0>, user_bias[levels(u)], item_bias[levels(i)]
param U[levels(u), 2], V[levels(i), 2]

# Any rotation of U and V fits as well. The zero that tril puts in V picks one.
output expected = mu + user_bias[u] + item_bias[i] + sum(U[u] * tril(V)[i], axis=1)
user_bias ~ normal(0, 0.5)
item_bias ~ normal(0, 0.5)
U ~ std_normal()
V ~ std_normal()
rating ~ normal(expected, sigma)
