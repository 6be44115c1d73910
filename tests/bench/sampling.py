"""Times the way from a table to posterior draws, beside NumPyro and beside nutpie over JAX.

Starting, compiling and warm-up count. The figure is the least effective sample size of any
parameter's mean, for each second.
"""

import argparse
import importlib.util
import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import gradport
from bench.recipes import Arrays
from gradport._arrays import decode
from gradport._draws import Draws
from gradport._sampling import summarize
from gradport.v1 import sample_pb2

COLUMNS, GROUPS = 20, 300
MODEL = """
    data X, y, g
    param beta[cols(X)], mu, a[levels(g)]
    param tau <lower=0>
    beta ~ normal(0, 1); mu ~ normal(0, 1); tau ~ exponential(1); a ~ normal(mu, tau)
    y ~ bernoulli_logit(X @ beta + a[g])
"""


@dataclass
class Task:
    data: Arrays
    chains: int
    draws: int  # And as many of warm-up.
    seed: int

    def sample(self, model: gradport.Model, report: Callable[[Any], object]) -> gradport.Posterior:
        return model.sample(
            chains=self.chains, warmup=self.draws, draws=self.draws, seed=self.seed, progress=report
        )


def table(rows: int) -> Arrays:
    random = np.random.default_rng(3)
    X, g = random.standard_normal((rows, COLUMNS)), random.integers(0, GROUPS, rows)
    chances = random.random(rows)
    logits = X @ (0.3 * random.standard_normal(COLUMNS)) + 0.7 * random.standard_normal(GROUPS)[g]
    y = chances < 1 / (1 + np.exp(-logits))
    return {"X": X, "y": y.astype(np.int32), "g": g.astype(np.int32)}


def with_gradport(task: Task) -> Arrays:
    marks = {"": time.perf_counter()}

    def mark(report: dict[str, Any]) -> None:
        if report["gradients"]:
            marks.setdefault("kernels", time.perf_counter())
        if not report["warming_up"]:
            marks.setdefault("warm-up", time.perf_counter())
        if report["finished"] == report["total"]:
            marks["draws"] = time.perf_counter()

    with gradport.connect(progress=None) as gp:
        marks["server"] = time.perf_counter()
        model = gp.compile(MODEL, data=task.data)
        marks["data"] = time.perf_counter()
        found = task.sample(model, mark)
        marks["summary"] = time.perf_counter()
    marks["closing"] = time.perf_counter()
    parts = zip(list(marks)[1:], np.diff(list(marks.values())), strict=True)
    print("  seconds:", ", ".join(f"{part} {seconds:.2f}" for part, seconds in parts))
    print(f"  {found.gradients:,} gradients, {found.stats['n_steps'].mean():.1f} steps a draw")
    return found.draws


def with_numpyro(task: Task) -> Arrays:
    import jax
    import numpyro
    from numpyro import distributions

    def model(X: Any, y: Any, g: Any) -> None:
        beta = numpyro.sample("beta", distributions.Normal().expand([COLUMNS]))
        mu = numpyro.sample("mu", distributions.Normal())
        tau = numpyro.sample("tau", distributions.Exponential())
        a = numpyro.sample("a", distributions.Normal(mu, tau).expand([GROUPS]))
        numpyro.sample("y", distributions.BernoulliLogits(X @ beta + a[g]), obs=y)

    run = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model),
        num_warmup=task.draws,
        num_samples=task.draws,
        num_chains=task.chains,
        chain_method="vectorized",
        progress_bar=False,
        jit_model_args=True,
    )
    run.run(jax.random.key(task.seed), **task.data)
    return dict(jax.device_get(run.get_samples(group_by_chain=True)))


def with_nutpie(task: Task) -> Arrays:
    import jax
    import nutpie
    from jax import numpy as jnp
    from nutpie.compiled_pyfunc import from_pyfunc

    def target(flat: Any, X: Any, y: Any, g: Any) -> Any:
        beta, mu, a, log_tau = flat[:COLUMNS], flat[COLUMNS], flat[COLUMNS + 1 : -1], flat[-1]
        logits, tau = X @ beta + a[g], jnp.exp(log_tau)
        squares = beta @ beta + mu**2 + jnp.sum((a - mu) ** 2) / tau**2
        likelihood = jnp.sum(y * logits - jnp.logaddexp(0, logits))
        return likelihood - squares / 2 - tau + (1 - GROUPS) * log_tau

    data, compiled = jax.device_put(task.data), jax.jit(jax.value_and_grad(target))

    def value_and_grad(flat: Any) -> tuple[float, Any]:
        value, gradient = compiled(flat, **data)
        return float(value), np.asarray(gradient)

    size = COLUMNS + GROUPS + 2
    model = from_pyfunc(
        size,
        lambda: value_and_grad,
        lambda *_: lambda flat: {"flat": np.array(flat)},
        [np.dtype(float)],
        [(size,)],
        ["flat"],
    )
    trace = nutpie.sample(
        model,
        chains=task.chains,
        tune=task.draws,
        draws=task.draws,
        seed=task.seed,
        progress_bar=False,
    )
    return {"flat": trace.posterior["flat"].values}


PEERS = {"numpyro": with_numpyro, "nutpie": with_nutpie}


def least_ess(model: gradport.Model, draws: Arrays) -> float:
    stats = {"lp": np.zeros(next(iter(draws.values())).shape[:2])}
    summary = summarize(model, sample_pb2.SampleRequest(), Draws(parameters=draws, stats=stats))
    return min(np.min(decode(one.sd) / decode(one.mcse)) ** 2 for one in summary.variables)


def print_tick(model: gradport.Model, task: Task) -> None:
    """With the programs built, and while nearly all chains are still running."""
    reports: list[dict[str, Any]] = []
    found = task.sample(model, reports.append)
    first, *_, last = (
        r for r in reports if r["gradients"] > 0 and r["finished"] < 0.9 * r["total"]
    )
    tick = (
        task.chains
        * (last["seconds"] - first["seconds"])
        / (last["gradients"] - first["gradients"])
    )
    assert found.flat is not None
    points = found.flat[:, -1] if task.chains > 1 else found.flat[0, -1]
    calls = [
        model.evaluate(points, jacobian=True, gradient=True, time_kernels=True) for _ in range(99)
    ]
    kernels = statistics.median(call.kernel_seconds for call in calls)
    print(f"  a tick takes {1e6 * tick:.1f} us, and its kernels {1e6 * kernels:.1f} us")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench sampling", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", type=float, default=[2e3, 1e5, 2e6], help="(default 2e3 1e5 2e6)")
    add("--chains", type=int, default=4, help="(default 4)")
    add("--draws", type=int, default=300, help="and as many of warm-up (default 300)")
    add("--seed", type=int, default=1, help="(default 1)")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="(default both)")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", gradport.SampleWarning)
    os.environ |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "JAX_ENABLE_X64": "1"}
    contestants = {"gradport": with_gradport}
    for peer in arguments.peers:
        if importlib.util.find_spec(peer) and importlib.util.find_spec("jax"):
            contestants[peer] = PEERS[peer]
        else:
            print(f"{peer} or JAX is not installed, so {peer} is left out")

    for rows in map(int, arguments.rows):
        task = Task(table(rows), arguments.chains, arguments.draws, arguments.seed)
        with tempfile.TemporaryDirectory() as cache:
            os.environ |= {"CUDA_CACHE_PATH": cache, "POCL_CACHE_DIR": cache}
            print(f"{rows:,} rows", flush=True)
            runs = {}
            for name, run in contestants.items():
                start = time.perf_counter()
                runs[name] = run(task), time.perf_counter() - start
            with gradport.connect(progress=None) as gp:
                model = gp.compile(MODEL, data=task.data)
                print_tick(model, task)
                for name, (draws, seconds) in runs.items():
                    ess = least_ess(model, draws)
                    print(f"  {name:<9}{seconds:7.2f} s, ESS {ess:5.0f}, {ess / seconds:7.1f}/s")
                print(f"  on {model.device}", flush=True)
    return 0
