"""Workloads on tables like those of practice: flags, small counts, and groups of uneven size."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from bench.recipes import Array, Arrays, Recipe, SparseRecipe, Workload, codes, normal


def _table(rows: int, flags: int, counts: int, reals: int) -> Recipe:
    """A float64 matrix with so many columns of each kind."""
    width = flags + counts + reals

    def draw(rng: np.random.Generator, at: range) -> Array:
        skipped, n = at.start % width, len(at) // width + 2
        kinds = [
            rng.random((n, flags), np.float32) < 0.3,
            rng.integers(0, 90, (n, counts), np.int8),
            rng.standard_normal((n, reals)),
        ]
        return np.hstack(kinds).ravel()[skipped : skipped + len(at)]

    return Recipe((rows, width), draw)


def _skewed(rng: np.random.Generator, count: int, levels: int, power: int) -> Array:
    return (levels * rng.random(count) ** power).astype(np.int32)


def _uneven_codes(rows: int, levels: int, power: int = 2) -> Recipe:
    """Low codes are the most common, and every level occurs."""

    def draw(rng: np.random.Generator, at: range) -> Array:
        row = np.arange(at.start, at.stop)
        return np.where(row < levels, row, _skewed(rng, len(at), levels, power))

    return Recipe((rows,), draw, "int32")


def _bernoulli_logit(m: Any, y: Any, eta: Any) -> Any:
    return m.sum(y * eta - m.softplus(eta))


def claims(n: int) -> Workload:
    """A logistic regression whose columns are mostly flags."""

    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        return _bernoulli_logit(m, d["y"], d["X"] @ p["beta"])

    text = """
        data X, y
        param beta[cols(X)]
        y ~ bernoulli_logit(X @ beta)
    """
    data = {"X": _table(n, flags=44, counts=8, reals=4), "y": codes(n, 2)}
    return Workload(text, function, {"beta": normal(56, scale=0.004)}, data)


def survey(n: int) -> Workload:
    """A logistic regression on six crossed factors."""
    factors = dict(enumerate([2, 5, 7, 51, 300, 3000]))

    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        return _bernoulli_logit(m, d["y"], sum(p[f"a{i}"][d[f"g{i}"]] for i in factors))

    text = f"""
        data y, {", ".join(f"g{i}" for i in factors)}
        param {", ".join(f"a{i}[{levels}]" for i, levels in factors.items())}
        y ~ bernoulli_logit({" + ".join(f"a{i}[g{i}]" for i in factors)})
    """
    parameters = {f"a{i}": normal(levels, scale=0.2) for i, levels in factors.items()}
    groups = {f"g{i}": _uneven_codes(n, levels) for i, levels in factors.items()}
    return Workload(text, function, parameters, {"y": codes(n, 2)} | groups)


def overdispersed(n: int) -> Workload:
    """A negative binomial regression."""

    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        odds, phi, y = d["X"] @ p["beta"] - p["lp"], m.exp(p["lp"]), m.real(d["y"])
        choices = m.lgamma(y + phi) - m.lgamma(phi) - m.lgamma(y + 1)
        return m.sum(choices + y * odds - (y + phi) * m.softplus(odds))

    text = """
        data X, y
        param beta[cols(X)], lp
        y ~ neg_binomial_2_log(X @ beta, exp(lp))
    """
    counts = Recipe((n,), lambda rng, at: rng.negative_binomial(2, 0.3, len(at)), "int32")
    data = {"X": _table(n, flags=6, counts=0, reals=4), "y": counts}
    return Workload(text, function, {"beta": normal(10, scale=0.2), "lp": normal(scale=0.2)}, data)


def hazards(n: int) -> Workload:
    """Cox's partial likelihood, with the longest survivor first."""

    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        eta = d["X"] @ p["beta"]
        return m.sum(d["died"] * (eta - m.log(m.cumsum(m.exp(eta), 0))))

    text = """
        data X, died
        param beta[cols(X)]
        eta = X @ beta
        target += died * (eta - logcumsumexp(eta))
    """
    data = {"X": _table(n, flags=14, counts=0, reals=6), "died": codes(n, 2)}
    return Workload(text, function, {"beta": normal(20, scale=0.2)}, data)


def ratings(n: int, users: int, items: int) -> Workload:
    """A matrix factorisation of rank 8, from one to five stars."""
    constant = 0.5 * n * math.log(2 * math.pi)

    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        r = d["y"] - (p["U"][d["u"]] * p["V"][d["i"]]).sum(1)
        return m.sum(-0.5 * r * r) - constant

    text = f"""
        data u, i, y
        param U[{users}, 8], V[{items}, 8]
        y ~ normal(sum(U[u] * V[i], axis=1), 1)
    """
    parameters = {"U": normal(users, 8, scale=0.2), "V": normal(items, 8, scale=0.2)}
    stars = Recipe((n,), lambda rng, at: rng.integers(1, 6, len(at)))
    data = {"u": _uneven_codes(n, users), "i": _uneven_codes(n, items, power=4), "y": stars}
    return Workload(text, function, parameters, data)


def sparse_logistic(n: int, k: int) -> Workload:
    """A logistic regression with about 20 entries in a row, most often in the first columns."""

    def function(m: Any, p: Arrays, d: Arrays) -> Any:
        return _bernoulli_logit(m, d["y"], m.sparse_product(d["X"], p["beta"]))

    def draw(rng: np.random.Generator) -> Any:
        starts = np.r_[0, rng.poisson(20, n).cumsum()].astype(np.int32)
        entries = rng.standard_normal(starts[-1]), _skewed(rng, starts[-1], k, power=3), starts
        X = sparse.csr_array(entries, shape=(n, k))
        X.sum_duplicates()
        return X

    text = """
        data X, y
        param beta[cols(X)]
        y ~ bernoulli_logit(X @ beta)
    """
    data: dict[str, Recipe | SparseRecipe] = {"X": SparseRecipe(draw), "y": codes(n, 2)}
    return Workload(text, function, {"beta": normal(k, scale=0.2)}, data)
