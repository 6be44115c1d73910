"""Measures what one tenant can cost another, and how the server bears large models."""

import argparse
import contextlib
import itertools
import multiprocessing
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from multiprocessing.synchronize import Event
from pathlib import Path

import numpy as np

import gradport
from bench import PROGRAMS
from bench.service import REGRESSION, regression_data, serving

TOKENS = {name: f"token-of-the-{name}" for name in ("flood", "neighbour")}

Action = Callable[[], object]


def evaluating(gp: gradport.Connection, text: str, **data: object) -> Action:
    model = gp.compile(text, data)
    return lambda: model.value_and_grad(np.full(model.ndim, 0.1))


def short_calls(gp: gradport.Connection, scale: float) -> Action:
    return evaluating(gp, REGRESSION, **regression_data(int(2e6 * scale), 32))


def long_sums(gp: gradport.Connection, scale: float) -> Action:
    return evaluating(gp, f"param a; target += sin(a * arange({int(1e11 * scale)}) / 1e9)")


def long_rows(gp: gradport.Connection, scale: float) -> Action:
    text = "data x; param a; target += logsumexp(-a * (x[:, None] - x)**2, axis=1)"
    return evaluating(gp, text, x=np.linspace(0, 1, int(3e5 * scale**0.5)))


def large_products(gp: gradport.Connection, scale: float) -> Action:
    size = int(11_000 * scale ** (1 / 3))
    text = f"param a[{size}]; A = sin(a + arange({size})[:, None]); target += tanh(A @ A)"
    return evaluating(gp, text)


def compiles(gp: gradport.Connection, scale: float) -> Action:
    numbers = itertools.count(os.getpid() * 1000)
    data = regression_data(1000, 20)
    return lambda: evaluating(gp, f"{REGRESSION}; a ~ normal({next(numbers)}, 1)", **data)()


def uploads(gp: gradport.Connection, scale: float) -> Action:
    array = np.ones((int(2e6 * scale), 8))
    return lambda: gp.upload(array).release()


FLOODS = [short_calls, long_sums, long_rows, large_products, compiles, uploads]


def timed(action: Action) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def flood(address: str, kind: int, scale: float, begun: Event, ended: Event) -> None:
    def repeat() -> None:
        with contextlib.suppress(gradport.Error):  # The end of the flood cuts calls short.
            while True:
                action()

    with gradport.connect(address, token=TOKENS["flood"]) as gp:
        action = FLOODS[kind](gp, scale)
        action()
        print(f"{FLOODS[kind].__name__}, each {timed(action):.4f} s alone: ", end="", flush=True)
        threads = [threading.Thread(target=repeat, daemon=True) for _ in range(16)]
        for thread in threads:
            thread.start()
        begun.set()
        ended.wait()
        os._exit(0 if all(thread.is_alive() for thread in threads) else 1)


def percentiles(action: Action, seconds: float) -> str:
    times, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end:
        times.append(1000 * timed(action))
    median, high, most = np.percentile(times, [50, 99, 100])
    return f"{len(times)} calls, median {median:.1f} ms, 99% {high:.1f}, longest {most:.1f}"


def beside_floods(address: str, scale: float, seconds: float) -> None:
    context = multiprocessing.get_context("spawn")
    with gradport.connect(address, token=TOKENS["neighbour"]) as gp:
        small = evaluating(gp, REGRESSION, **regression_data(1000, 20))
        small()
        print(f"{gp.info()['device']['name']}\nno flood: {percentiles(small, seconds)}", flush=True)
        for kind in range(len(FLOODS)):
            begun, ended = context.Event(), context.Event()
            process = context.Process(target=flood, args=(address, kind, scale, begun, ended))
            process.start()
            while not begun.wait(0.1) and process.is_alive():
                pass
            print(percentiles(small, seconds), flush=True)
            ended.set()
            process.join()
            if process.exitcode != 0:
                raise SystemExit("the flood failed")


def chain(steps: int) -> str:
    """Five operations a step, each step unlike the others."""
    lines = [f"h{k + 1} = h{k} + tanh(h{k} * a + {k / steps}) * b" for k in range(steps)]
    return "\n".join(["data h0; param a, b", *lines, f"target += h{steps}"])


def large_models() -> Iterator[tuple[str, str, dict[str, object]]]:
    column = np.linspace(0, 1, 1000)
    for nodes in 1250, 2500, 5000, 10_000:
        yield f"{nodes} nodes in a chain", chain(nodes // 5), {"h0": column}
    for inputs in 125, 250, 500, 1000:
        each = range(inputs // 2)
        lines = [f"data x{k}; param b{k}" for k in each]
        lines.append(f"target += softplus({' + '.join(f'b{k} * x{k}' for k in each)})")
        yield f"{inputs} inputs", "\n".join(lines), {f"x{k}": column + k for k in each}


def growth(gp: gradport.Connection) -> None:
    for name, text, data in large_models():
        start = time.perf_counter()
        model = gp.compile(text, data)
        kernels = len(model.explain()["kernels"])
        planned = time.perf_counter() - start
        point = np.full(model.ndim, 0.5)
        times = [timed(lambda: model.value_and_grad(point)) for _ in range(8)]  # noqa: B023
        print(
            f"{name}: {kernels} kernels planned in {planned:.2f} s, first call {times[0]:.2f} s, "
            f"then {1000 * np.median(times):.2f} ms",
            flush=True,
        )


def refusals(gp: gradport.Connection) -> None:
    doubling = [f"def f{k + 1}(x) = f{k}(f{k}(x))" for k in range(40)]
    for text in [
        "x" * 5_000_000,
        "-" * 1000 + "x",
        "param x\n" + "".join(f"target += x * {k}\n" for k in range(150_000)),
        "\n".join(["param x; def f0(x) = sin(x)", *doubling, "target += f40(x)"]),
        chain(30_000).replace("data h0", "param h0"),  # Only its gradient is too long.
        "param x; target += sin(x * arange(1000000000000000))",
    ]:
        start = time.perf_counter()
        try:
            evaluate = evaluating(gp, text)
            start = time.perf_counter()  # Of the call that is refused.
            evaluate()
        except gradport.ResourceExhausted as error:
            print(f"refused in {time.perf_counter() - start:.2f} s: {error}", flush=True)
        else:
            raise SystemExit(f"not refused: {text[:50]}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench sharing", description=__doc__)
    add = parser.add_argument
    add("--only", choices=["floods", "refusals", "growth"], help="by default all")
    add("--scale", type=float, default=1.0, help="multiplies the floods' work (default 1)")
    add("--seconds", type=float, default=5.0, help="how long each flood lasts (default 5)")
    arguments = parser.parse_args()

    server = PROGRAMS / "gradport-server"
    with tempfile.TemporaryDirectory(prefix="gradport-bench-") as state:
        tokens = Path(state, "tokens")
        tokens.write_text("".join(f"{name} {token}\n" for name, token in TOKENS.items()))
        flags = ["--listen", "127.0.0.1:0", "--exit-on-stdin-close", "--log-level", "warn"]
        with (
            serving(server, *flags, "--token-file", tokens, "--state-dir", state) as (address, _),
            gradport.connect(address, token=TOKENS["flood"]) as gp,
        ):
            if arguments.only in (None, "floods"):
                beside_floods(address, arguments.scale, arguments.seconds)
            if arguments.only in (None, "refusals"):
                refusals(gp)
            if arguments.only in (None, "growth"):
                growth(gp)
    return 0
