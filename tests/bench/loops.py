"""Times models with loops beside JAX, and how the time depends on the lengths of the series.

One call takes the parameters from the client's memory, and brings the value and gradient back. JAX
gets its data by step, and its time is the better of a rolled scan and one unrolled ten times.
"""

import argparse
import dataclasses
import os
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import gradport
from bench.recipes import Arrays
from bench.timing import time_calls

HMM = """
z = (y[:, None] - mu) * exp(-ls)
A = softmax(logits, axis=1)
sum(hmm_marginal(-0.5 * z * z - ls, A, mean(A, axis=0), id))
"""
HMM_BY_HAND = """
A = softmax(logits, axis=1)
for i in series(id) {
  state alpha = [0.25, 0.25, 0.25, 0.25]
  z = (y[i] - mu) * exp(-ls)
  joint = (alpha @ A) * exp(-0.5 * z * z - ls)
  target += log(sum(joint))
  next alpha = joint / sum(joint)
}
"""
DOSING = """
def slope(t, s, ka, vm) = [-ka * s[0], ka * s[0] - vm * s[1] / (exp(lkm) + s[1])]
for i in series(id) {
  state s = [10, 0]
  later = ode(slope, s, 0, 1, exp(lka)[id[i]], exp(lvm)[id[i]], steps=20)
  target += -0.5 * (y[i] - later[1]) ** 2
  next s = later
}
"""
KALMAN = """
constants = sum(~isnan(y)) * log(2 * pi) / 2
sum(kalman_marginal(y, F, exp(lq), [1, 0, 0], exp(lr), zeros(3), 1, id)) + constants
"""
KALMAN_BY_HAND = """
for i in series(id) {
  state m = zeros(3), P = eye(3)
  mean = F @ m
  spread = F @ P @ F.T + diag(exp(lq))
  seen = ~isnan(y[i])
  S = spread[0, 0] + exp(lr)
  r = where(seen, y[i], 0) - mean[0]
  K = seen * spread[:, 0] / S
  target += seen * -0.5 * (log(S) + r * r / S)
  next m = mean + K * r, P = spread - outer(K, spread[0])
}
"""


@dataclasses.dataclass
class Workload:
    texts: dict[str, str]
    point: Arrays
    y: Any  # [series, steps]
    peer: Callable[..., Any]  # Takes jax, how far to unroll, the point, and y by step.


def hmm(series: int) -> Workload:
    def peer(jax: Any, unroll: int, p: Any, y: Any) -> Any:
        jnp, A = jax.numpy, jax.nn.softmax(p["logits"], axis=1)

        def step(carry: Any, y: Any) -> Any:
            z = (y[:, None] - p["mu"]) * jnp.exp(-p["ls"])
            joint = (carry[0] @ A) * jnp.exp(-0.5 * z * z - p["ls"])
            total = joint.sum(1)
            return (joint / total[:, None], carry[1] + jnp.log(total)), None

        start = jnp.full((y.shape[1], 4), 0.25), jnp.zeros(y.shape[1])
        return jax.lax.scan(step, start, y, unroll=unroll)[0][1].sum()

    rng = np.random.default_rng(7)
    point = {"logits": rng.normal(size=(4, 4)), "mu": np.linspace(-1, 1, 4), "ls": np.zeros(4)}
    texts = {"hmm_marginal": HMM, "for": HMM_BY_HAND}
    return Workload(texts, point, rng.normal(size=(series, 100)), peer)


def dosing(series: int) -> Workload:
    def peer(jax: Any, unroll: int, p: Any, y: Any) -> Any:
        jnp, h = jax.numpy, 1 / 20
        ka, vm, km = jnp.exp(p["lka"]), jnp.exp(p["lvm"]), jnp.exp(p["lkm"])

        def slope(s: Any) -> Any:
            return jnp.stack([-ka * s[0], ka * s[0] - vm * s[1] / (km + s[1])])

        def substep(s: Any, _: None) -> Any:
            k1 = slope(s)
            k2 = slope(s + h / 2 * k1)
            k3 = slope(s + h / 2 * k2)
            return s + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(s + h * k3)), None

        def step(s: Any, y: Any) -> Any:
            s = jax.lax.scan(substep, s, length=20, unroll=unroll)[0]
            return s, -0.5 * jnp.sum((y - s[1]) ** 2)

        start = jnp.stack([jnp.full(series, 10.0), jnp.zeros(series)])
        return jax.lax.scan(step, start, y)[1].sum()

    rng = np.random.default_rng(7)
    lka, lvm = rng.normal(0, 0.1, (2, series))
    point = {"lka": lka, "lvm": lvm, "lkm": np.array(0.5)}
    return Workload({"for, ode": DOSING}, point, rng.uniform(0, 5, (series, 12)), peer)


def kalman(series: int) -> Workload:
    def peer(jax: Any, unroll: int, p: Any, y: Any) -> Any:
        jnp, F = jax.numpy, p["F"]

        def step(carry: Any, y: Any) -> Any:
            m, P = F @ carry[0], F @ carry[1] @ F.T + jnp.diag(jnp.exp(p["lq"]))
            seen, S = ~jnp.isnan(y), P[0, 0] + jnp.exp(p["lr"])
            r, K = jnp.where(seen, y, 0) - m[0], seen * P[:, 0] / S
            return (m + K * r, P - jnp.outer(K, P[0])), seen * -0.5 * (jnp.log(S) + r * r / S)

        def one(y: Any) -> Any:
            return jax.lax.scan(step, (jnp.zeros(3), jnp.eye(3)), y, unroll=unroll)[1].sum()

        return jax.vmap(one, 1)(y).sum()

    rng = np.random.default_rng(7)
    point = {"F": 0.8 * np.eye(3) + rng.normal(0, 0.05, (3, 3)), "lq": np.zeros(3)}
    y = np.where(rng.random((series, 200)) < 0.1, np.nan, rng.normal(size=(series, 200)))
    texts = {"kalman_marginal": KALMAN, "for": KALMAN_BY_HAND}
    return Workload(texts, point | {"lr": np.array(0.0)}, y, peer)


WORKLOADS = {"hmm": (hmm, 100_000), "dosing": (dosing, 20_000), "kalman": (kalman, 20_000)}


def time_jax(workload: Workload, seconds: float) -> dict[str, Any]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call,unused-ignore]
    y = jax.device_put(np.ascontiguousarray(workload.y.T))

    def timed(unroll: int) -> dict[str, Any]:
        function = jax.jit(jax.value_and_grad(partial(workload.peer, jax, unroll)))
        return time_calls(lambda: jax.device_get(function(workload.point, y)), seconds)

    return min(timed(1), timed(10), key=lambda result: result["ms"])


def time_model(
    gp: gradport.Connection, text: str, point: Arrays, y: Any, lengths: Any, seconds: float
) -> dict[str, Any]:
    ids = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    with gp.compile(text, {"y": y.ravel()[: len(ids)], "id": ids}) as model:
        result = time_calls(partial(model.value_and_grad, point), seconds)
        kernels = model.evaluate(point, gradient=True, time_kernels=True).kernel_seconds
        return result | {"kernel_ms": 1e3 * kernels}


def difference(ours: dict[str, Any], theirs: dict[str, Any]) -> float:
    """The largest gap in the value or a gradient, relative to that array's largest element."""
    pairs = [(ours["value"], theirs["value"])]
    pairs += [(ours["gradient"][name], part) for name, part in theirs["gradient"].items()]
    return float(np.max([np.abs(np.subtract(a, b)).max() / np.abs(b).max() for a, b in pairs]))


def compare(gp: gradport.Connection, name: str, scale: float, seconds: float) -> bool:
    make, series = WORKLOADS[name]
    workload = make(int(series * scale))
    peer, agree = time_jax(workload, seconds), True
    lengths = np.full(len(workload.y), workload.y.shape[1])
    for form, text in workload.texts.items():
        ours = time_model(gp, text, workload.point, workload.y, lengths, seconds)
        gap = difference(ours["numbers"], peer["numbers"])
        agree &= gap < 1e-10
        print(
            f"{name:8}{form:17}{ours['ms']:9.3f}{ours['kernel_ms']:9.3f}{peer['ms']:9.3f}"
            f"{peer['ms'] / ours['ms']:10.1f}{ours['first_s']:9.1f}{gap:12.1e}",
            flush=True,
        )
    return agree


def vary_lengths(gp: gradport.Connection, scale: float, seconds: float) -> None:
    workload = hmm(int(100_000 * scale))
    count, long = len(workload.y), int(100_000 * scale)
    uneven = np.minimum(np.ceil(np.random.default_rng(1).lognormal(3.5, 1.2, count)), 1000)
    cases = {
        "even": np.full(count, 70),
        "uneven": uneven.astype(int),
        "one long among many": np.array([long] + [70] * (count - 1)),
        "one long alone": np.array([long]),
    }
    print(f"\n{'hmm_marginal':22}{'series':>9}{'longest':>9}{'steps':>11}{'ms':>10}")
    for name, lengths in cases.items():
        ms = time_model(gp, HMM, workload.point, workload.y, lengths, seconds)["ms"]
        print(f"{name:22}{len(lengths):9}{lengths.max():9}{lengths.sum():11}{ms:10.3f}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench loops", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(WORKLOADS)} and lengths")
    parser.add_argument("--scale", type=float, default=1, help="of the number of series")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each timing")
    parser.add_argument("--device", help="as for gradport-server")
    options = parser.parse_args()
    names = options.names or [*WORKLOADS, "lengths"]
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(CUDA_CACHE_PATH=cache, POCL_CACHE_DIR=cache, GRADPORT_SERVER="")
        with gradport.connect(device=options.device, progress=None) as gp:
            print(" " * 25 + "       ms  kernels      JAX  speed-up  first s  difference")
            compared = [name for name in names if name != "lengths"]
            agree = [compare(gp, name, options.scale, options.seconds) for name in compared]
            if "lengths" in names:
                vary_lengths(gp, options.scale, options.seconds)
    return 0 if all(agree) else 1
