"""A small regression that the tests of this folder share, so that it compiles once."""

import numpy as np

TEXT = """
data y, x, site, visits
param a[levels(site)], b, sigma <lower=0>, W[2, 3]
a ~ normal(0, 5)
b ~ normal(0, 5)
sigma ~ exponential(1)
W ~ normal([[0, 10, 20], [30, 40, 50]], 1)
output expected = a[site] + b * x
y ~ normal(expected, sigma)
visits[1:] ~ poisson_log(0.5 * b)
"""
SITES = ["east", "north", "west"]

_rng = np.random.default_rng(0)
CODES = np.arange(30) % 3
X = _rng.standard_normal(30)
Y = CODES + 2 * X + 0.5 * _rng.standard_normal(30)
DATA = {"y": Y, "x": X, "site": [SITES[k] for k in CODES], "visits": _rng.poisson(np.e, 30)}
SHORT = {"warmup": 300, "draws": 400, "seed": 1}
