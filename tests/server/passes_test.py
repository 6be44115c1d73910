"""Models as people write them read their data once, whichever way they are put."""

import numpy as np
import pytest

from server.wire import inline

ROWS = 20_011
random = np.random.default_rng(5)
DATA = {
    "X": random.standard_normal((ROWS, 12)),
    "y": random.integers(0, 2, ROWS),
    "g": random.integers(0, 50, ROWS),
    "h": random.integers(0, 5000, ROWS),
}
CROSSED = "param b[12], u[50], v[5000], s <lower=0>; eta = X @ b + s*u[g] + v[h]"
MODELS = {
    "logistic": "data X, y; param b[12]; eta = X @ b; target += y*eta - softplus(eta)",
    "logistic ~": "data X, y; param a, b[12]; b ~ normal(0, 1); y ~ bernoulli_logit(a + X @ b)",
    "crossed": f"data X, y, g, h; {CROSSED}; target += y*eta - exp(eta); target += -u*u/2",
    "crossed ~": f"data X, y, g, h; {CROSSED}; u ~ normal(0, 1); v ~ normal(0, s);"
    "y ~ poisson_log(eta)",
    "softmax": "data X, y; param W[12, 4]; z = X @ W;"
    "target += sum(z * (y[:, None] == arange(4)), axis=1) - logsumexp(z, axis=1)",
    "softmax ~": "data X, y; param W[12, 4]; W ~ normal(0, 1); y ~ categorical_logit(X @ W)",
    "two predictors": "data X, y; param b[12], c[12]; ls = X @ c; z = (y - X @ b) * exp(-ls);"
    "target += -z*z/2 - ls",
    "two predictors ~": "data X, y; param b[12], c[12]; y ~ normal(X @ b, exp(X @ c))",
    "log of a sum": "data X, y; param b[12]; r = y - X @ b; target += log(sum(r*r))",
    "unknown scale ~": "data X, y; param b[12], s <lower=0>; y ~ normal(X @ b, s)",
}


@pytest.fixture(scope="module")
def compiled(wire):
    data = {name: wire.upload(array) for name, array in DATA.items()}
    return lambda name, **options: wire("Compile", text=MODELS[name], data=data, options=options)


@pytest.mark.parametrize("schedule", ["SCHEDULE_GPU", "SCHEDULE_CPU"])
@pytest.mark.parametrize("name", MODELS)
def test_a_gradient_takes_one_pass(wire, compiled, name, schedule):
    model = compiled(name, schedule=schedule)
    by_name = {"model": model.handle, "gradient": True}
    as_samplers_ask = by_name | {"flat": {"shape": [model.flat_size]}, "log_jacobian": True}
    for call in by_name, as_samplers_ask:
        passes = wire("Explain", call=call).passes
        assert passes["X"] == 1
        assert passes.keys() <= DATA.keys()


@pytest.mark.parametrize("schedule", ["SCHEDULE_GPU", "SCHEDULE_CPU"])
@pytest.mark.parametrize("name", ["logistic", "logistic ~"])
def test_so_do_a_hessian_vector_product_and_a_batch(wire, compiled, name, schedule):
    model = compiled(name, schedule=schedule)
    point = inline(np.zeros(model.flat_size))
    call = {"model": model.handle, "gradient": True}
    product = call | {"flat": point, "flat_tangent": point, "hvp": True}
    assert wire("Explain", call=product).passes["X"] == 1
    assert wire("Explain", call=call | {"flat": {"shape": [8, model.flat_size]}}).passes["X"] == 1


def test_a_result_across_rows_that_rows_need_takes_another_and_says_why(wire):
    text = "data X; param b[12]; eta = X @ b; target += softplus(eta - sum(tanh(eta)))"
    model = wire("Compile", text=text, data={"X": wire.upload(DATA["X"])})
    plan = wire("Explain", call={"model": model.handle, "gradient": True})
    readers = [kernel for kernel in plan.kernels if "X" in kernel.reads]
    assert plan.passes["X"] == len(readers) > 1
    assert all(kernel.reason for kernel in readers[1:])
