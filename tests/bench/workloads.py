"""The workloads. Each is written twice: as a model's text, and as a function for the peers."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bench import nested, tables
from bench.recipes import Arrays, Recipe, SparseRecipe, Workload, codes, design, given, normal

Job = dict[str, Any]

_PIECE = 1 << 21


def logistic(n: int, k: int, points: int = 0) -> Workload:
    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        eta = d["X"] @ p["beta"]
        return m.sum(d["y"] * eta - m.softplus(eta))

    text = """
        data X, y
        param beta[cols(X)]
        eta = X @ beta
        target += y * eta - softplus(eta)
    """
    beta = normal(points, k) if points else normal(k)
    data = {"X": design(n, k), "y": codes(n, 2)}
    return Workload(text, function, {"beta": beta}, data, batched=points > 0)


def multilevel(n: int, k: int, few: int, many: int) -> Workload:
    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        eta = d["X"] @ p["beta"] + p["a1"][d["g1"]] + p["a2"][d["g2"]]
        likelihood = m.sum(d["y"] * eta - m.exp(eta))
        return likelihood - 0.5 * m.sum(p["a1"] ** 2) - 0.5 * m.sum(p["a2"] ** 2)

    text = f"""
        data X, y, g1, g2
        param beta[cols(X)], a1[{few}], a2[{many}]
        eta = X @ beta + a1[g1] + a2[g2]
        target += sum(y * eta - exp(eta)) - 0.5 * sum(a1 ** 2) - 0.5 * sum(a2 ** 2)
    """
    parameters = {"beta": normal(k), "a1": normal(few, scale=0.1), "a2": normal(many, scale=0.1)}
    counts = Recipe((n,), lambda rng, at: rng.poisson(2, len(at)), "int32")
    data = {"X": design(n, k), "y": counts, "g1": codes(n, few), "g2": codes(n, many)}
    return Workload(text, function, parameters, data)


def softmax(n: int, k: int, classes: int) -> Workload:
    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        z = d["X"] @ p["W"]
        return m.sum(z * (d["y"][:, None] == d["c"][None, :])) - m.sum(m.logsumexp(z, 1))

    text = """
        data X, y, c
        param W[cols(X), len(c)]
        z = X @ W
        target += sum(z * (y[:, None] == c[None, :])) - sum(logsumexp(z, axis=1))
    """
    labels = given(np.arange(classes, dtype=np.int32))
    data = {"X": design(n, k), "y": codes(n, classes), "c": labels}
    return Workload(text, function, {"W": normal(k, classes)}, data)


def mixture(n: int, c: int) -> Workload:
    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        z = (d["x"][:, None] - p["mu"][None, :]) * m.exp(-p["ls"])[None, :]
        weights = p["w"] - m.logsumexp(p["w"], 0) - p["ls"]
        return m.sum(m.logsumexp(weights[None, :] - 0.5 * z * z, 1))

    text = f"""
        data x
        param mu[{c}], ls[{c}], w[{c}]
        z = (x[:, None] - mu[None, :]) * exp(-ls)[None, :]
        weights = w - logsumexp(w) - ls
        target += logsumexp(weights[None, :] - 0.5 * z * z, axis=1)
    """
    parameters = {"mu": normal(c), "ls": normal(c, scale=0.1), "w": normal(c)}
    return Workload(text, function, parameters, {"x": normal(n)})


def dense(n: int, h: int) -> Workload:
    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        r = m.tanh((d["X"] * p["s"][None, :]) @ d["W1"]) @ d["W2"] - d["Y"]
        return m.sum(r * r)

    text = """
        data X, Y, W1, W2
        param s[cols(X)]
        r = tanh((X * s[None, :]) @ W1) @ W2 - Y
        target += r * r
    """
    data = {"X": design(n, h), "Y": design(n, h), "W1": design(h, h), "W2": design(h, h)}
    return Workload(text, function, {"s": given(np.ones(h))}, data)


def gaussian_process(n: int) -> Workload:
    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        t = p["t"]
        r = (d["x"][:, None] - d["x"][None, :]) * m.exp(-t[1])
        L = m.cholesky(m.exp(2 * t[0] - 0.5 * r * r) + m.exp(2 * t[2]) * d["I"])
        z = m.solve_lower(L, d["y"])
        return -0.5 * m.sum(z * z) - m.sum(m.log(m.diagonal(L)))

    text = """
        data x, y, I
        param t[3]
        r = (x[:, None] - x[None, :]) * exp(-t[1])
        L = cholesky(exp(2 * t[0] - 0.5 * r * r) + exp(2 * t[2]) * I)
        z = solve_triangular(L, y, lower=True)
        target += -0.5 * sum(z * z) - sum(log(diag(L)))
    """
    x = given(np.sort(np.random.default_rng(7).uniform(0, 100, n)))
    data = {"x": x, "y": normal(n, 1), "I": given(np.eye(n))}
    return Workload(text, function, {"t": given(np.array([0.0, 0.0, -1.0]))}, data)


# Each takes the scale: 1 is the full size, and the data's bytes shrink in proportion.
WORKLOADS: dict[str, Callable[[float], Workload]] = {
    "logistic": lambda s: logistic(math.ceil(4_000_000 * s), 64),
    "multilevel": lambda s: multilevel(math.ceil(10_000_000 * s), 8, 50, math.ceil(100_000 * s)),
    "softmax": lambda s: softmax(math.ceil(2_000_000 * s), 32, 8),
    "mixture": lambda s: mixture(math.ceil(10_000_000 * s), 8),
    "small": lambda _: logistic(1000, 8),
    "chains": lambda s: logistic(math.ceil(1_000_000 * s), 64, points=64),
    "dense": lambda s: dense(math.ceil(16_384 * s), 1024),
    "gp": lambda s: gaussian_process(math.ceil(4096 * s**0.5)),
    "tastes": lambda s: nested.tastes(math.ceil(20_000 * s), draws=200),
    "classes": lambda s: nested.latent_classes(math.ceil(200_000 * s), classes=2),
    "quadrature": lambda s: nested.quadrature(math.ceil(200_000 * s), nodes=25),
    "draws": lambda s: nested.noisy_counts(math.ceil(50_000 * s), draws=2000),
    "items": lambda s: nested.item_responses(math.ceil(50_000 * s), nodes=21, items=50),
    "exams": lambda s: nested.item_responses(math.ceil(4000 * s), nodes=7, items=2000),
    "clusters": lambda s: nested.clusters(math.ceil(300_000 * s), components=200, dimensions=4),
    "matrices": lambda s: nested.small_products(math.ceil(2_000_000 * s), 4),
    "covariances": lambda s: nested.small_covariances(math.ceil(500_000 * s), 5),
    "choices": lambda s: nested.ragged_choices(math.ceil(400_000 * s)),
    "panels": lambda s: nested.ragged_panels(math.ceil(200_000 * s), nodes=15),
    "claims": lambda s: tables.claims(math.ceil(8_000_000 * s)),
    "survey": lambda s: tables.survey(math.ceil(10_000_000 * s)),
    "overdispersed": lambda s: tables.overdispersed(math.ceil(8_000_000 * s)),
    "hazards": lambda s: tables.hazards(math.ceil(5_000_000 * s)),
    "ratings": lambda s: tables.ratings(
        math.ceil(10_000_000 * s), users=math.ceil(20_000 * s), items=math.ceil(3000 * s)
    ),
    "sparse": lambda s: tables.sparse_logistic(math.ceil(2_000_000 * s), 50_000),
}


def write_job(name: str, scale: float, seconds: float, folder: Path) -> Job:
    """Draws the workload's arrays into files, and says where they are."""
    workload = WORKLOADS[name](scale)
    data = {key: _write(recipe, folder / key) for key, recipe in workload.data.items()}
    return {
        "workload": name,
        "scale": scale,
        "seconds": seconds,
        "text": workload.text,
        "batched": list(workload.parameters) if workload.batched else [],
        "data_bytes": sum(file["bytes"] for file in data.values()),
        "parameters": {key: _write(r, folder / key) for key, r in workload.parameters.items()},
        "data": data,
    }


def _write(recipe: Recipe | SparseRecipe, path: Path) -> dict[str, Any]:
    if isinstance(recipe, Recipe):
        return _write_elements(recipe, path)
    matrix = recipe.draw(np.random.default_rng([*path.name.encode()]))
    sparse.save_npz(f"{path}.npz", matrix, compressed=False)
    size = sum(part.nbytes for part in (matrix.data, matrix.indices, matrix.indptr))
    return {"path": f"{path}.npz", "sparse": True, "bytes": size}


def _write_elements(recipe: Recipe, path: Path) -> dict[str, Any]:
    elements = np.memmap(path, recipe.dtype, "w+", shape=math.prod(recipe.shape))

    def fill(start: int) -> None:
        at = range(start, min(start + _PIECE, elements.size))
        rng = np.random.default_rng([start, *path.name.encode()])
        elements[at.start : at.stop] = recipe.draw(rng, at)

    with ThreadPoolExecutor() as threads:  # NumPy draws without the interpreter's lock.
        list(threads.map(fill, range(0, elements.size, _PIECE)))
    return {
        "path": str(path),
        "dtype": recipe.dtype,
        "shape": recipe.shape,
        "bytes": elements.nbytes,
    }


def _read(file: dict[str, Any]) -> Any:
    if "sparse" in file:
        return sparse.load_npz(file["path"])
    return np.fromfile(file["path"], file["dtype"]).reshape(file["shape"])


def read_arrays(files: dict[str, Any]) -> Arrays:
    return {name: _read(file) for name, file in files.items()}
