"""Times fits with standard errors of four simulated mixed models, and says where the time goes."""

import argparse
import importlib.util
import os
import re
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import gradport
from bench import PROGRAMS
from bench.recipes import Arrays
from bench.service import serving
from gradport.v1 import service_pb2

SEED = 20261229
LINEAR = "data X, y; param a, b[cols(X)]; fixed = a + X @ b\n"


def intercept(name: str) -> str:
    """Declares `u_NAME`, an effect for each level of the data NAME."""
    return f"""data {name}; param sd_{name} <lower=0>, z_{name}[levels({name})]
        z_{name} ~ std_normal(); u_{name} = sd_{name} * z_{name}\n"""


def skewed(rng: np.random.Generator, levels: int, rows: int) -> NDArray[np.int64]:
    """A level for each row. Group sizes are log-normal, and every level occurs."""
    weight = rng.lognormal(size=levels)
    rest = rng.choice(levels, rows - levels, p=weight / weight.sum())
    return rng.permutation(np.concatenate([np.arange(levels), rest]))


def intercepts(
    rng: np.random.Generator, X: NDArray[np.float64], link: NDArray[np.float64]
) -> Arrays:
    rows = len(X)
    group = rng.integers(rows // 50, size=rows)
    link += -0.5 + rng.normal(0, 0.8, rows // 50)[group]
    return {"y": rng.binomial(1, 1 / (1 + np.exp(-link))), "group": group}


def slopes(rng: np.random.Generator, X: NDArray[np.float64], link: NDArray[np.float64]) -> Arrays:
    rows = len(X)
    group = rng.integers(rows // 100, size=rows)
    correlation = np.array([[1, 0.4, -0.3], [0.4, 1, 0.2], [-0.3, 0.2, 1]])
    root = np.diag([0.5, 0.3, 0.2]) @ np.linalg.cholesky(correlation)
    u = (rng.normal(size=(rows // 100, 3)) @ root.T)[group]
    link += 0.5 + u[:, 0] + u[:, 1] * X[:, 0] + u[:, 2] * X[:, 1]
    return {"y": rng.poisson(np.exp(link)), "group": group}


def crossed(rng: np.random.Generator, X: NDArray[np.float64], link: NDArray[np.float64]) -> Arrays:
    rows = len(X)
    user, item = skewed(rng, rows // 50, rows), skewed(rng, rows // 500, rows)
    link += -0.5 + rng.normal(0, 0.8, rows // 50)[user] + rng.normal(0, 0.5, rows // 500)[item]
    return {"y": rng.binomial(1, 1 / (1 + np.exp(-link))), "user": user, "item": item}


def nested(rng: np.random.Generator, X: NDArray[np.float64], link: NDArray[np.float64]) -> Arrays:
    room = np.arange(len(X)) // 25
    school = room // 8
    link += 1 + rng.normal(0, 0.5, school[-1] + 1)[school]
    link += rng.normal(0, 0.3, room[-1] + 1)[room]
    return {"y": rng.negative_binomial(2, 2 / (2 + np.exp(link))), "school": school, "room": room}


@dataclass
class Workload:
    draw: Callable[[np.random.Generator, NDArray[np.float64], NDArray[np.float64]], Arrays]
    columns: int
    factors: list[str]
    text: str
    gpboost_likelihood: str | None  # It cannot correlate slopes.

    def simulate(self, rows: int) -> Arrays:
        rng = np.random.default_rng(SEED)
        X = rng.normal(size=(rows, self.columns)).round(4)
        return {"X": X} | self.draw(rng, X, X @ np.linspace(0.3, -0.2, self.columns))


WORKLOADS = {
    "intercepts": Workload(
        intercepts,
        10,
        ["group"],
        intercept("group") + "y ~ bernoulli_logit(fixed + u_group[group])",
        "bernoulli_logit",
    ),
    "slopes": Workload(
        slopes,
        5,
        ["group"],
        """data group; param sd[3] <lower=0>, L[3, 3] <cholesky_corr>, z_group[levels(group), 3]
        z_group ~ std_normal(); u = sd * (z_group @ L.T)
        y ~ poisson_log(fixed + u[group, 0] + u[group, 1] * X[:, 0] + u[group, 2] * X[:, 1])""",
        None,
    ),
    "nested": Workload(
        nested,
        5,
        ["school", "room"],
        intercept("school")
        + intercept("room")
        + "param phi <lower=0>\n"
        + "y ~ neg_binomial_2_log(fixed + u_school[school] + u_room[room], phi)",
        "negative_binomial",
    ),
    "crossed": Workload(
        crossed,
        5,
        ["user", "item"],
        intercept("user")
        + intercept("item")
        + "y ~ bernoulli_logit(fixed + u_user[user] + u_item[item])",
        "bernoulli_logit",
    ),
}


def cpu_seconds(pid: int) -> float:
    """Of the process itself, so without the server's compilers."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def time_gradport(
    gp: gradport.Connection, pid: int, workload: Workload, data: Arrays, kernels: bool
) -> None:
    start, cpu = time.perf_counter(), cpu_seconds(pid)
    integrate = [f"z_{name}" for name in workload.factors]
    with gp.compile(LINEAR + workload.text, data, integrate=integrate) as model:
        bound = time.perf_counter()
        fit = model.fit()
        end = time.perf_counter()
        peak = int(gp.info()["usage"]["peak_device_bytes"]) / 1e6
        print(
            f"  gradport {end - start:7.2f} s ({cpu_seconds(pid) - cpu:.2f} s of CPU),",
            f"{bound - start:.2f} of it to bind; {fit.outcome} at",
            f"{fit.value:.4f} after {fit.evaluations} evaluations; peak {peak:.0f} MB",
        )
        plan = model.explain(fit.flat)
        for note in plan["notes"]:
            if kernels or note.startswith(("the Hessian", "work so far")):
                print("   ", note, flush=True)
        if kernels:
            request = model._request(fit.flat, {"gradient": True, "time_kernels": True}).message
            reply = model._channel.call("Evaluate", request, service_pb2.EvaluateResponse)
            for kernel, seconds in zip(plan["kernels"], reply.each_kernel_seconds, strict=True):
                print(f"    {1e3 * seconds:8.3f} ms {kernel['rows']:>9} {kernel['computes'][:90]}")


def time_gpboost(workload: Workload, data: Arrays) -> None:
    import gpboost

    start, cpu = time.perf_counter(), time.process_time()
    groups = np.column_stack([data[name] for name in workload.factors])
    model = gpboost.GPModel(group_data=groups, likelihood=workload.gpboost_likelihood)
    model.fit(y=data["y"].astype(float), X=np.column_stack([np.ones(len(groups)), data["X"]]))
    model.get_coef(std_err=True)
    value = -model.get_current_neg_log_likelihood()
    wall, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"  GPBoost  {wall:7.2f} s ({cpu:.2f} s of CPU); at {value:.4f}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench mixed", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex for the workloads' names")
    parser.add_argument("--rows", type=int, nargs="+", default=[200_000])
    parser.add_argument("--runs", type=int, default=2, help="the first has empty kernel caches")
    parser.add_argument("--state-dir", help="keeps those caches, so that the first run is warm")
    parser.add_argument(
        "--kernels", action="store_true", help="times each kernel of a lone gradient"
    )
    parser.add_argument("--no-peer", action="store_true", help="leaves out GPBoost")
    arguments = parser.parse_args()

    server = PROGRAMS / "gradport-server"
    flags = ["--listen", "127.0.0.1:0", "--exit-on-stdin-close", "--log-level", "warn"]
    peer = not arguments.no_peer and importlib.util.find_spec("gpboost") is not None
    for name, workload in WORKLOADS.items():
        for rows in arguments.rows if re.search(arguments.pattern, name) else []:
            data = workload.simulate(rows)
            with tempfile.TemporaryDirectory(prefix="gradport-bench-") as state:
                for run in range(arguments.runs):
                    with (
                        serving(server, *flags, "--state-dir", arguments.state_dir or state) as own,
                        gradport.connect(own[0]) as gp,
                    ):
                        if run == 0:
                            print(f"{name}, {rows} rows, on {gp.info()['device']['name']}")
                        time_gradport(gp, own[1], workload, data, arguments.kernels and run == 0)
            if peer and workload.gpboost_likelihood:
                time_gpboost(workload, data)
    return 0
