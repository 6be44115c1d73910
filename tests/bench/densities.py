"""Times the kernels of every density's gradient and Hessian-vector product, and gives their ratio.

A case is named by its function and a form:
  rows    every continuous argument, the observation too, is a regression on a covariate
  usual   the observation is data, one argument is a regression, and the rest are shared by all rows
  shared  the observation is data, and every other argument is shared by all rows
"""

import argparse
import contextlib
import functools
import math
import os
import queue
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import gradport
from bench.recipes import Arrays

_ELEMENTS = 2**22
_SIZE = 3  # Of each axis of a row's vector or matrix.
_CALLS = 9
_MOST_GRADIENTS = 5
_REFERENCE = Path(__file__).parents[2] / "docs/functions.md"

# Stands for a new quantity in that domain, with the rank in its suffix. The usual form makes a
# regression of those in capitals.
_PLACEHOLDER = re.compile(r"\b(real|positive|share)(\d?)\b", re.IGNORECASE)
_LINKS = {"real": "", "positive": "exp", "share": "sigmoid"}

_DEFINITIONS = """
def simplex_of(v) = softmax(v, axis=-1)
def unit_rows(A) = A / sqrt(sum(A * A, axis=-1))[..., None]
"""

_ARGUMENTS = {
    "std_normal": ["real"],
    "normal": ["real", "REAL", "positive"],
    "student_t": ["real", "positive", "REAL", "positive"],
    "cauchy": ["real", "REAL", "positive"],
    "logistic": ["real", "REAL", "positive"],
    "double_exponential": ["real", "REAL", "positive"],
    "skew_double_exponential": ["real", "REAL", "positive", "share"],
    "gumbel": ["real", "REAL", "positive"],
    "skew_normal": ["real", "REAL", "positive", "real"],
    "exp_mod_normal": ["real", "REAL", "positive", "positive"],
    "von_mises": ["share", "SHARE", "positive"],
    "uniform": ["share", "-POSITIVE", "1 + positive"],
    "exponential": ["positive", "POSITIVE"],
    "lognormal": ["positive", "REAL", "positive"],
    "gamma": ["positive", "positive", "POSITIVE"],
    "chi_square": ["positive", "POSITIVE"],
    "inv_gamma": ["positive", "positive", "POSITIVE"],
    "inv_chi_square": ["positive", "POSITIVE"],
    "scaled_inv_chi_square": ["positive", "positive", "POSITIVE"],
    "loglogistic": ["positive", "POSITIVE", "positive"],
    "weibull": ["positive", "positive", "POSITIVE"],
    "frechet": ["positive", "positive", "POSITIVE"],
    "rayleigh": ["positive", "POSITIVE"],
    "pareto": ["1 + positive", "share", "POSITIVE"],
    "pareto_type_2": ["positive", "-positive", "POSITIVE", "positive"],
    "beta": ["share", "POSITIVE", "positive"],
    "beta_proportion": ["share", "SHARE", "positive"],
    "bernoulli": ["bit", "SHARE"],
    "bernoulli_logit": ["bit", "REAL"],
    "binomial": ["count", "30", "SHARE"],
    "binomial_logit": ["count", "30", "REAL"],
    "beta_binomial": ["count", "30", "POSITIVE", "positive"],
    "poisson": ["count", "POSITIVE"],
    "poisson_log": ["count", "REAL"],
    "neg_binomial": ["count", "positive", "POSITIVE"],
    "neg_binomial_2": ["count", "POSITIVE", "positive"],
    "neg_binomial_2_log": ["count", "REAL", "positive"],
    "categorical": ["category", "simplex_of(REAL1)"],
    "categorical_logit": ["category", "REAL1"],
    "ordered_logistic": ["category", "REAL", "stack([-positive, positive], axis=-1)"],
    "ordered_probit": ["category", "REAL", "stack([-positive, positive], axis=-1)"],
    "multi_normal": ["real1", "REAL1", f"positive2 * eye({_SIZE}) + positive[..., None, None]"],
    "multi_normal_cholesky": ["real1", "REAL1", "positive2"],
    "dirichlet": ["simplex_of(real1)", "POSITIVE1"],
    "multinomial": ["counts", "simplex_of(REAL1)"],
    "lkj_corr_cholesky": ["unit_rows(tril(positive2))", "POSITIVE"],
}

# Bernoulli's tails are constant from 1 on.
_TAIL_ARGUMENTS = _ARGUMENTS | {"bernoulli": ["0 * bit", "SHARE"]}


@dataclass(frozen=True)
class Case:
    text: str
    data: Arrays
    point: Arrays

    def queries(self) -> list[dict[str, Any]]:
        """The gradient and the product. Each comes with the value."""
        return [{"gradient": True}, {"hvp": True, "tangent": self.point}]


@functools.cache
def _uniform(shape: tuple[int, ...], seed: int) -> Any:
    return np.random.default_rng(seed).uniform(-1, 1, shape)


@functools.cache
def _counts(rows: int) -> Arrays:
    rng = np.random.default_rng(1)
    return {
        "bit": rng.integers(0, 2, rows, np.int32),
        "category": rng.integers(0, _SIZE, rows, np.int32),
        "count": rng.integers(0, 30, rows, np.int32),
        "counts": rng.integers(0, 30, (rows, _SIZE), np.int32),
    }


def _make_case(density: str, function: str, form: str, scale: float) -> Case:
    is_tail = function.endswith("cdf")
    observation, *others = (_TAIL_ARGUMENTS if is_tail else _ARGUMENTS)[density]
    ranks = [int(rank or 0) for _, rank in _PLACEHOLDER.findall(" ".join([observation, *others]))]
    rows = math.ceil(_ELEMENTS * scale / _SIZE ** max(ranks))
    data: Arrays = {"x": _uniform((rows,), seed=0), **_counts(rows)}
    point: Arrays = {}

    def parameter(shape: tuple[int, ...]) -> str:
        name = f"p{len(point)}"
        point[name] = _uniform(shape, seed=len(point) + 2)
        return name

    def fill(match: re.Match[str], observed: bool) -> str:
        shape = (_SIZE,) * int(match[2] or 0)
        if form == "rows" or (form == "usual" and match[1].isupper()):
            free = f"{parameter(shape)} + {parameter(shape)} * x[:{', None' * len(shape)}]"
        elif observed:
            free, data["y"] = "y", _uniform((rows, *shape), seed=1)
        else:
            free = parameter(shape)
        return f"{_LINKS[match[1].lower()]}({free})"

    left = _PLACEHOLDER.sub(functools.partial(fill, observed=True), observation)
    right = _PLACEHOLDER.sub(functools.partial(fill, observed=False), ", ".join(others))
    statement = (
        f"target += {function}({left}, {right})" if is_tail else f"{left} ~ {density}({right})"
    )
    declared = [f"{name}{list(array.shape) or ''}" for name, array in point.items()]
    text = f"data {', '.join(data)}\nparam {', '.join(declared)}{_DEFINITIONS}{statement}"
    return Case(text, data, point)


def cases(scale: float) -> Iterator[tuple[str, Case]]:
    """Of every distribution in the reference, so one that has no arguments here is an error."""
    listed = re.findall(r"^\| `((\w+)_lp[dm]f)\(.*?` \|(.*?)\|", _REFERENCE.read_text(), re.M)
    for log_density, density, tails in listed:
        wanted = [(log_density, form) for form in ("rows", "usual", "shared")]
        form = "usual" if len(_ARGUMENTS[density]) > 1 else "rows"
        wanted += [(f"{density}_{tail}", form) for tail in re.findall(r"lc?cdf", tails)]
        texts = set()
        for function, form in wanted:
            case = _make_case(density, function, form, scale)
            if case.point and case.text not in texts:
                texts.add(case.text)
                yield f"{function} {form}", case


def _compiled(gp: gradport.Connection, case: Case) -> gradport.Model:
    model = gp.compile(case.text, data=case.data)
    for query in case.queries():
        call = model.evaluate(case.point, **query)
        derivatives = (call.gradient or call.hvp).values()
        if call.failures or not all(np.isfinite(each).all() for each in derivatives):
            raise ValueError(f"this has no finite derivatives: {case.text}")
    return model


def _all_compiled(servers: list[gradport.Connection], chosen: list[Case]) -> list[gradport.Model]:
    """Drivers build one program at a time in a process, so each case takes an idle server."""
    idle: queue.SimpleQueue[gradport.Connection] = queue.SimpleQueue()
    for gp in servers:
        idle.put(gp)

    def on_an_idle_server(case: Case) -> gradport.Model:
        gp = idle.get()
        try:
            return _compiled(gp, case)
        finally:
            idle.put(gp)

    with ThreadPoolExecutor(len(servers)) as pool:
        return list(pool.map(on_an_idle_server, chosen))


def _least_seconds(model: gradport.Model, case: Case) -> list[float]:
    """For each query. They alternate, so that they meet the same noise."""
    rounds = [
        [model.evaluate(case.point, time_kernels=True, **q).kernel_seconds for q in case.queries()]
        for _ in range(_CALLS)
    ]
    return [min(seconds) for seconds in zip(*rounds, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev bench densities",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("pattern", nargs="?", default="", help="a regex that picks cases by name")
    parser.add_argument("--device", default="", help="gpu, cpu or an index")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of rows")
    parser.add_argument(
        "--jobs",
        type=int,
        default=len(os.sched_getaffinity(0)),
        help="servers that compile at once",
    )
    arguments = parser.parse_args()
    chosen = {name: c for name, c in cases(arguments.scale) if re.search(arguments.pattern, name)}
    if not chosen:
        parser.error(f"no case matches {arguments.pattern}")

    ratios = {}
    with contextlib.ExitStack() as held:
        servers = [
            held.enter_context(gradport.connect(device=arguments.device or None, progress=None))
            for _ in range(min(arguments.jobs, len(chosen)))
        ]
        print(f"{servers[0].info()['device']['name']}: compiling {len(chosen)} cases", flush=True)
        models = _all_compiled(servers, list(chosen.values()))

        print(f"{'':38}{'rows':>9}{'gradient ms':>13}{'product ms':>12}{'ratio':>7}")
        for (name, case), model in zip(chosen.items(), models, strict=True):
            gradient, product = _least_seconds(model, case)
            ratios[name] = product / gradient
            print(
                f"{name:38}{len(case.data['x']):9}{1e3 * gradient:13.3f}{1e3 * product:12.3f}"
                f"{ratios[name]:7.2f}",
                flush=True,
            )
    worst = max(ratios, key=ratios.__getitem__)
    print(f"The worst ratio is {ratios[worst]:.2f}, for {worst}.")
    return int(ratios[worst] > _MOST_GRADIENTS)
