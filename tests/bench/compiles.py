"""Times first calls with empty caches: of models that are long to write, and of bad points."""

import argparse
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

import gradport
from bench import PROGRAMS
from bench.recipes import Arrays
from bench.service import serving
from bench.sharing import chain

# The steps' log matrices are multiplied in pairs, 7 times over. Steps that emit nothing fill the
# series to 128.
MARKOV_CHAIN = """
    data y
    param theta1[2] <simplex>, theta2[2] <simplex>, mu[2] <positive_ordered>
    mu ~ normal([3, 10], 1)
    emit = normal_lpdf(y[:, None], mu, 1)
    padded = concatenate([emit, zeros([128 - len(emit), 2])])
    move = where(arange(128)[:, None, None] > 0, log(stack([theta1, theta2])), 0)
    def halve(M) = logsumexp(M[0::2, :, :, None] + M[1::2, None, :, :], axis=2)
    def eighth(M) = halve(halve(halve(M)))
    target += logsumexp(halve(eighth(eighth(move + padded[:, None, :])))[0, 0])
"""

# Two Runge-Kutta steps a year, on the logarithms of two populations.
PREDATORS = f"""
    data y_init, y
    param theta[4] <lower=0>, z_init[2] <lower=0>, sigma[2] <lower=0>
    alone = stack([theta[0], -theta[2]])
    meeting = stack([-theta[1], theta[3]])
    def rate(s) = alone + meeting * exp(flip(s))
    def finish(s, a, b, c) = s + (a + 2 * b + 2 * c + rate(s + c / 2)) / 12
    def third(s, a, b) = finish(s, a, b, rate(s + b / 4))
    def second(s, a) = third(s, a, rate(s + a / 4))
    def half_year(s) = second(s, rate(s))
    def year(s) = half_year(half_year(s))
    s0 = log(z_init)
    {"; ".join(f"s{k + 1} = year(s{k})" for k in range(20))}
    path = stack([{", ".join(f"s{k}" for k in range(21))}])
    theta ~ normal([1, 0.05, 1, 0.05], [0.5, 0.05, 0.5, 0.05])
    z_init ~ lognormal(log(10), 1)
    sigma ~ lognormal(-1, 1)
    concatenate([y_init[None, :], y]) ~ lognormal(path, sigma)
"""

COUNTS = """
    data X, y, g
    param b[cols(X)], a[levels(g)], phi, tau
    a ~ student_t(4, 0, tau)
    y ~ neg_binomial_2_log(X @ b + a[g], phi)
"""


@dataclass(frozen=True)
class Case:
    text: str
    data: Arrays
    # Bad points, by what is wrong with them.
    later_points: dict[str, Arrays] = field(default_factory=dict)


def cases() -> Iterator[tuple[str, Case]]:
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((10_000, 400)), rng.integers(0, 2, 10_000)
    columns = {f"x{k}": np.ascontiguousarray(X[:, k]) for k in range(X.shape[1])}
    names, likelihood = ", ".join(columns), "param b[400]; y ~ bernoulli_logit(X @ b)"
    yield "400 columns as a matrix", Case(f"data X, y; {likelihood}", {"X": X, "y": y})
    stacked = f"data y, {names}; X = stack([{names}], axis=1); {likelihood}"
    yield "400 columns stacked", Case(stacked, columns | {"y": y})
    yield "hidden Markov chain", Case(MARKOV_CHAIN, {"y": rng.normal(6, 3, 100)})
    counts = rng.lognormal(3, 0.5, (21, 2))
    yield "predators and prey", Case(PREDATORS, {"y_init": counts[0], "y": counts[1:]})
    yield "1,250 nodes in a chain", Case(chain(250), {"h0": np.linspace(0, 1, 1000)})

    data = {"X": X[:, :8], "y": rng.poisson(2, len(X)), "g": rng.integers(0, 200, len(X))}
    good = {"b": np.zeros(8), "a": np.zeros(200), "phi": 1.0, "tau": 1.0}
    bad_points = {
        "a target of -inf": good | {"a": np.r_[-np.inf, np.zeros(199)]},
        "a negative scale": good | {"tau": -1.0},
        "a NaN term": good | {"b": np.full(8, np.nan)},
    }
    yield "overdispersed counts", Case(COUNTS, data, bad_points)


def measure(gp: gradport.Connection, name: str, case: Case) -> None:
    start = time.perf_counter()
    model = gp.compile(case.text, case.data)
    bound = time.perf_counter()
    point = np.full(model.ndim, 0.1)
    value, _ = model.value_and_grad(point)
    first = time.perf_counter() - bound
    plan = model.explain(point, source=True)
    print(
        f"{name:28}{bound - start:9.2f}{first:9.2f}{len(plan['source']) / 1e3:11.0f}"
        f"{len(plan['kernels']):9}{value:22.15g}",
        flush=True,
    )
    for what, later in case.later_points.items():
        # Named parameters make another query, whose own first call is not the one in question.
        model.evaluate(model.constrain(point), gradient=True)
        start = time.perf_counter()
        model.evaluate(later, gradient=True)
        print(f"  then {what:30}{time.perf_counter() - start:9.2f}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench compiles", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex that picks cases by name")
    parser.add_argument("--device", default="", help="gpu, cpu or an index")
    arguments = parser.parse_args()

    server = PROGRAMS / "gradport-server"
    flags = ["--listen", "127.0.0.1:0", "--exit-on-stdin-close", "--log-level", "warn"]
    flags += ["--device", arguments.device] if arguments.device else []
    print(f"{'':28}{'bind s':>9}{'first s':>9}{'source kB':>11}{'kernels':>9}{'value':>22}")
    device = ""
    for name, case in cases():
        if not re.search(arguments.pattern, name):
            continue
        with (
            tempfile.TemporaryDirectory(prefix="gradport-bench-") as state,
            serving(server, *flags, "--state-dir", state) as (address, _),
            gradport.connect(address) as gp,
        ):
            measure(gp, name, case)
            device = gp.info()["device"]["name"]
    print(f"on {device}")
    return 0
