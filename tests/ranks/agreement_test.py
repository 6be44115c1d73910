"""Sharded data gives the answers of one device."""

import subprocess

import numpy as np
import pytest
import scipy.sparse

import gradport
from bench.mpi import group_of
from ranks.models import answers, assert_agree, random_model, table

REGRESSION = """
    data X, y
    param b[3], s <lower=0>
    y ~ normal(X @ b, s)
    output fitted = X @ b
"""
SERIES = """
    data y, subject
    param q <lower=0>, r <lower=0>
    for i in series(subject) {
      state level = 0, spread = 10
      ahead = spread + q
      y[i] ~ normal(level, sqrt(ahead + r))
      next level = level + ahead / (ahead + r) * (y[i] - level)
      next spread = ahead * r / (ahead + r)
    }
    output forecast = level
    output latest = last(level)
"""


def compare(gp, ranks, text, data, shard=None):
    sharded = ranks.compile(text, data, shard=list(data) if shard is None else shard)
    assert_agree(answers(sharded), answers(gp.compile(text, data)))
    return sharded


@pytest.mark.parametrize("rows", [2, 1000])
def test_a_random_model_agrees_even_with_an_empty_rank(gp, ranks, rows):
    compare(gp, ranks, random_model(0), table(rows))


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_random_models_agree(gp, count):
    with group_of(count) as group, gradport.connect(group.address) as ranks:
        for seed in range(1, 10):
            rows = [3, 1001, 70_003][seed % 3]
            data = table(rows, seed)
            # An array with the same rows is dealt out too, whether or not it is sharded.
            compare(gp, ranks, random_model(seed), data, [name for name in data if name != "w"])


def test_the_same_ranks_give_the_same_bits(ranks):
    data = table(1000)
    first = answers(ranks.compile(REGRESSION, data, shard=["X", "y"]))
    with group_of(3) as group, gradport.connect(group.address) as others:
        assert_agree(answers(others.compile(REGRESSION, data, shard=["X", "y"])), first, 0)


def test_the_keyword_changes_nothing_on_an_ordinary_server(gp, programs):
    data = table(1000)
    sharded = gp.compile(REGRESSION, data, shard=["X", "y"])
    assert_agree(answers(sharded), answers(gp.compile(REGRESSION, data)), 0)
    assert not gp.info()["ranks"]
    assert "libmpi" not in subprocess.check_output(["ldd", programs / "gradport-server"], text=True)


def test_series_are_brought_together_wherever_their_rows_lie(gp, ranks):
    random = np.random.default_rng(0)
    compare(
        gp, ranks, SERIES, {"y": random.normal(size=300), "subject": random.integers(0, 11, 300)}
    )


def test_a_point_that_fails_on_one_rank_fails_as_on_one_device(gp, ranks):
    text = "data x, y; param a; y ~ normal(0, a + x)"
    data = {"x": np.append(np.ones(99), -1), "y": np.ones(100)}
    expected = gp.compile(text, data).evaluate([[2.0], [0.5]], gradient=True)
    found = ranks.compile(text, data, shard=["x", "y"]).evaluate([[2.0], [0.5]], gradient=True)
    assert found.failures == expected.failures
    assert "element [99] is -0.5" in str(found.failures)
    assert found.value[1] == -np.inf
    np.testing.assert_allclose(found.gradient, [expected.gradient[0], [0]], rtol=1e-12)


@pytest.mark.parametrize("crossing", ["cumsum(y)", "y[1:] - y[:-1]", "y[:, None] - y", "y[0]"])
def test_what_crosses_rows_is_refused_with_its_line(ranks, crossing):
    text = f"data y\nparam a\nz = {crossing}\ntarget += -square(z - a)"
    with pytest.raises(gradport.InvalidArgument, match="line 3: .*across the rows of `y`"):
        ranks.compile(text, {"y": np.arange(10.0)}, shard=["y"])


@pytest.mark.slow
def test_every_kind_of_call_agrees(gp, ranks):
    data = table(1000)
    point = np.array([0.1, 0.2, -0.3, 0.4])

    def calls(connection):
        model = connection.compile(REGRESSION, data, shard=["X", "y"])
        single = connection.compile(REGRESSION, data, shard=["X", "y"], dtype=np.float32)
        kept = model.evaluate(point, outputs=["fitted"], gradient=True, resident=True)
        seeds = {"fitted": connection.upload(data["w"])}
        return {
            "hessian": model.hessian(point),
            "resident": np.asarray(kept.outputs["fitted"]),
            "seeded": model.evaluate(point, gradient=True, output_seeds=seeds).gradient,
            "predicted": model.outputs(point, data=table(7, 1))["fitted"],
        }, {"float32": single.value_and_grad(point)[1]}

    (found, rough), (expected, expected_rough) = calls(ranks), calls(gp)
    assert_agree(found, expected)
    assert_agree(rough, expected_rough, 1e-5)

    model = ranks.compile(REGRESSION, data, shard=["X", "y"])
    plan = model.explain()
    assert plan["passes"]["X"] == 1
    assert "from the totals" not in str(plan["kernels"])  # The host does the little that is left.
    assert "the rows are on 3 ranks, whose totals are joined 1 time" in str(plan["notes"])
    assert model.evaluate(point, gradient=True, time_kernels=True).kernel_seconds > 0


@pytest.mark.slow
def test_unusual_models_agree(gp, ranks):
    data = table(1000) | {"many": np.random.default_rng(1).integers(0, 200, 1000)}
    data["S"] = scipy.sparse.random(1000, 3, 0.3, "csr", random_state=0)
    for text in [
        "data x, y, many; param b; target += y * (b * x - segment_logsumexp(b * x, many)[many])",
        "data S, y; param b[3]; y ~ normal(S @ b, 1)",
        "data y; param u[len(y)]; u[1:] ~ normal(u[:-1], 1); y ~ normal(u, 1)",
        "data x; param b; target += log(prod(1 + b * x / 100))",
        # Zero times infinity, on the ranks that have such a row.
        "data count; param b <lower=0>; target += where(count > 0, sqrt(b * count), 0)",
    ]:
        compare(gp, ranks, text, data, [name for name in data if name != "S"])
