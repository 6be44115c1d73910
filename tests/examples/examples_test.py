"""Each model of examples/ gives the log density that SciPy does, and its gradient."""

import numpy as np
import pytest
from scipy import special, stats

RANDOM = np.random.default_rng(4)
N = 60
X = RANDOM.normal(size=(N, 2))
X1, Y = X[:, 0].copy(), RANDOM.normal(size=N)
GROUP = np.arange(N) % 5
TIME = np.ceil(RANDOM.exponential(4, N))  # With ties.
EVENT = RANDOM.integers(0, 2, N)
COUNTS = RANDOM.poisson(1.5, N)
NEW = np.array([-0.5, 2.0])


def multilevel(beta, sigma, tau, L, z):
    effects = (beta + (np.diag(tau) @ L @ z.T).T)[GROUP]
    r = L[1, 0]
    prior = stats.norm.logpdf(z).sum() + stats.expon.logpdf(tau).sum()
    prior += stats.beta.logpdf(r, 2, 2, loc=-1, scale=2)
    likelihood = stats.norm.logpdf(Y, effects[:, 0] + effects[:, 1] * X1, sigma).sum()
    return prior + likelihood, {"correlation": r}


def survival(alpha, beta, shape):
    law = stats.weibull_min(shape, scale=np.exp(alpha + X @ beta))
    return np.where(EVENT, law.logpdf(TIME), law.logsf(TIME)).sum(), {"median": law.median()}


def zero_inflated(alpha, beta, theta):
    mass = stats.poisson.pmf(COUNTS, np.exp(alpha + X @ beta))
    return np.log(theta * (COUNTS == 0) + (1 - theta) * mass).sum(), {}


def mixture(weight, mu, sigma):
    joint = weight * stats.norm.pdf(Y[:, None], mu, sigma)
    total = joint.sum(axis=1, keepdims=True)
    return np.log(total).sum(), {"membership": joint / total}


def gaussian_process(amplitude, length, noise):
    def kernel(points):
        return amplitude**2 * np.exp(-0.5 * ((points[:, None] - X1) / length) ** 2)

    K = kernel(X1) + noise**2 * np.eye(N)
    smooth = kernel(NEW) @ np.linalg.solve(K, Y)
    return stats.multivariate_normal(cov=K).logpdf(Y), {"smooth": smooth}


def garch(mu, omega, alpha, beta):
    variances = [Y.var()]
    for r in Y[:-1]:
        variances.append(omega + alpha * (r - mu) ** 2 + beta * variances[-1])
    volatility = np.sqrt(variances)
    return stats.norm.logpdf(Y, mu, volatility).sum(), {"volatility": volatility}


def cox(beta):
    eta = X @ beta
    return sum(eta[i] - special.logsumexp(eta[TIME[i] <= TIME]) for i in np.flatnonzero(EVENT)), {}


EXAMPLES = {
    multilevel: {"y": Y, "x": X1, "id": 100 + 7 * GROUP},
    survival: {"time": TIME, "event": EVENT, "X": X},
    zero_inflated: {"y": COUNTS, "X": X},
    mixture: {"y": Y, "K": 3},
    gaussian_process: {"x": X1, "y": Y, "x_new": NEW},
    garch: {"r": Y},
    cox: {"time": TIME, "event": EVENT, "X": X},
}


@pytest.mark.slow
@pytest.mark.parametrize("oracle", EXAMPLES, ids=lambda oracle: oracle.__name__)
def test_example_agrees_with_scipy(gp, root, oracle):
    model = gp.compile((root / f"examples/{oracle.__name__}.gp").read_text(), EXAMPLES[oracle])
    flat = np.random.default_rng(5).uniform(-0.7, 0.7, model.ndim)
    steps = 1e-5 * np.eye(model.ndim)
    natural = model.constrain(np.vstack([flat, flat + steps, flat - steps]))
    truths = [oracle(**{k: v[i] for k, v in natural.items()}) for i in range(1 + 2 * model.ndim)]
    value, outputs = truths[0]
    up, down = np.reshape([truth[0] for truth in truths[1:]], (2, -1))

    got = model.evaluate(flat, gradient=True, outputs=model.output_names)
    assert got.value == pytest.approx(value, rel=1e-12)
    assert got.gradient == pytest.approx((up - down) / 2e-5, rel=1e-6, abs=1e-7)
    assert got.outputs.keys() == outputs.keys()
    for name, expected in outputs.items():
        np.testing.assert_allclose(got.outputs[name], expected, rtol=1e-10)
