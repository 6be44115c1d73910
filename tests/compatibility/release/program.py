"""Makes every call of the first release with its own client, and prints the answers as JSON.

Usage: PYTHONPATH=THE_WHEEL python program.py ADDRESS
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import gradport
from gradport import graph as g

TEXT = """
data y, x, town, w
param a[levels(town)], b, s <lower=0>
output expected = a[town] + b * x
target += w * normal_lpdf(y, expected, s)
"""
ROWS = np.arange(12)
TABLE = pd.DataFrame(
    {"y": np.sin(ROWS) + ROWS / 4, "x": ROWS / 2, "town": ["west", "east"] * 6, "w": 1.0}
)
POINTS = np.linspace(-1, 1, 8).reshape(2, 4)


def derivatives(gp, model):
    yield "value and gradient", model.value_and_grad(POINTS[0])
    yield "batch", model.value_and_grad_batch(POINTS)
    yield "hessian", model.hessian(POINTS[0])
    yield "natural units", model.constrain(POINTS[0])
    yield "flat", model.unconstrain({"a": [1, 2], "b": 3, "s": 4})
    yield "failed points", list(model.evaluate({"a": [1, 2], "b": 3, "s": -1}).failures)
    yield "passes", model.explain()["passes"]["y"]

    layer = gp.compile(g.tanh(g.data("X") @ g.variable("v")), {"X": gp.upload(POINTS)})
    forward = layer.evaluate({"v": POINTS[1]}, keep_tape=True, resident=True)
    yield "resident result", forward.value.numpy()
    yield "tape", forward.tape.gradient(forward.value)


def fits(model):
    fit = model.fit()
    yield "names", [fit.outcome, *fit.names, *fit.labels["town"]]
    yield "fit", {"estimate": fit.estimate, "std_error": fit.std_error}
    yield "new rows", model.outputs(fit.estimate, data={"x": [9.0], "town": ["west"]})


def jobs(gp, model):
    yield "job of points", model.submit_points(POINTS).wait()
    job = model.submit_fits(bootstraps=2, weights="w", seed=1)
    yield "bootstrap", job.wait()["estimates"]
    job.cancel()
    job.delete()
    yield "jobs", [status["kind"] for status in gp.jobs()]


def example(gp):
    """examples/oral_dose.gp has been rewritten since."""
    data = {"Subject": ROWS // 4, "Dose": np.full(12, 4.0), "Time": 1.0 + ROWS % 4, "conc": TABLE.y}
    model = gp.compile(Path(__file__).with_name("oral_dose.gp").read_text(), data)
    yield "oral_dose.gp", model.value_and_grad(np.full(6, 0.25))


with gradport.connect(sys.argv[1]) as gp:
    assert ".whl" in gradport.__file__ and gp.devices()["devices"]
    model = gp.compile(TEXT, TABLE)
    answers = dict([*derivatives(gp, model), *fits(model), *jobs(gp, model), *example(gp)])
    print(json.dumps(answers, default=lambda array: array.tolist()))
