"""Seeded random models over a table, and the comparison of two servers' answers."""

import numpy as np

PREDICTORS = [
    "X @ b",
    "a * x",
    "u[g]",
    "u[g] * x",
    "v[factor(id)]",
    "tanh(X @ b + a)",
    "a * (x - mean(x)) / (1 + std(x))",
    "sum(sin(X * b), axis=1) * w",
    "where(x > 0, a, -a) * arange(len(x)) / len(x)",
    "logsumexp(X * b, axis=1)",
    "max(X * b, axis=1)",
]
# Each uses a total of `{}` in a later pass.
CENTRINGS = [
    "{}",
    "{0} - mean({0})",
    "{0} - max({0})",
    "{0} / sqrt(1 + sum(square({0})))",
    "{0} - segment_sum(tanh({0}), g)[g] / len(g)",
    "log_softmax({})",
]
TERMS = [
    "y ~ normal(eta, s)",
    "y ~ student_t(4, eta, s)",
    "yes ~ bernoulli_logit(eta)",
    "count ~ neg_binomial_2_log(tanh(eta), s)",
    "k ~ categorical_logit(stack([eta, a * x, -eta], axis=1))",
    "target += w * log_mix(0.3, normal_lpdf(y, eta, s), normal_lpdf(y, 0, 1))",
    "target += -log(1 + sum(square(y - eta)))",
]


def table(rows, seed=0):
    random = np.random.default_rng(seed)
    return {
        "X": random.normal(size=(rows, 3)),
        "x": random.normal(size=rows),
        "y": random.normal(size=rows),
        "w": random.random(rows),
        "yes": random.random(rows) < 0.4,
        "count": random.poisson(3, rows),
        "k": random.integers(0, 3, rows),
        # Sorted, so that the last rank alone has the largest code and ID.
        "g": np.sort(random.integers(0, 6, rows)),
        "id": np.sort(random.integers(0, 9, rows)) * 1001,
    }


def random_model(seed):
    random = np.random.default_rng(seed)
    predictor = " + ".join(random.choice(PREDICTORS, 3, replace=False))
    return f"""
        data X, x, y, w, yes, count, k, g, id
        param a, b[3], s <lower=0>, u[levels(g)], v[levels(factor(id))]
        u ~ normal(0, s)
        raw = {predictor}
        eta = {random.choice(CENTRINGS).format("raw")}
        {random.choice(TERMS)}
        output fitted = eta
        output by_group = segment_sum(eta, g)
    """


def answers(model, seed=0):
    """The value, gradient, a Hessian product and the outputs, at each point of a batch."""
    points, tangents = np.random.default_rng(seed).normal(0, 0.3, (2, 2, model.ndim))
    found = model.evaluate(
        points, gradient=True, hvp=True, tangent=tangents, outputs=model.output_names
    )
    assert not found.failures
    return {"value": found.value, "gradient": found.gradient, "hvp": found.hvp, **found.outputs}


def assert_agree(found, expected, tolerance=1e-12):
    """Relative to the largest element of each array."""
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        scale = np.max(np.abs(array), initial=0)
        np.testing.assert_allclose(found[name], array, rtol=0, atol=tolerance * scale, err_msg=name)
