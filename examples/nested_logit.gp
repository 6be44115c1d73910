# A nested logit, with one row for each mode that a trip was offered. The first mode is the reference.
data trip, mode, nest, cost, time, chosen
param constant[levels(mode) - 1], per_cost, per_time, lambda <lower=0, upper=1>

t = groups(trip)
v = (concatenate([[0], constant])[mode] + per_cost * cost + per_time * time) / lambda
by_nest = segment_logsumexp(where(one_hot(nest) == 1, v[:, None], -inf), t)
log_share = v + (lambda - 1) * by_nest[t, nest] - logsumexp(lambda * by_nest, axis=1)[t]
target += chosen * log_share
output probability = exp(log_share)
output value_of_time = 60 * per_time / per_cost
