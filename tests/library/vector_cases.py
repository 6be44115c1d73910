"""Functions of vectors and matrices, each written out for one small size."""

import mpmath as mp
from mpmath import exp, log, sqrt

from library.distribution_cases import normal, normal_tails
from library.function_cases import lbeta, lgamma, log1m_exp, log_ndtr, softplus
from library.oracle import Case, grid

LOGITS = grid([-45, -0.7, 30], [-300, 0.2, 2.5], [-23, 0, 90])
SHAPES = [1e-4, 0.6, 3.5, 40, 1200]
SHARES = [1e-9, 0.3, 0.8]
PAIRS = grid([-0.3, 2], [-0.3 + 1e-3, 0.5, 40], [0.2, 30], [0.4, 9])
SPLIT = "stack([{0}, 1 - {0}], axis=-1)"


def log_softmax(first, *rest):
    return -mp.log1p(sum(exp(x - first) for x in rest))


def ordered_logistic(y, eta, low, high):
    if y == 1:
        return log1m_exp(low - high) - softplus(low - eta) - softplus(eta - high)
    return -softplus(eta - low if y == 0 else high - eta)


def ordered_probit(y, eta, low, high):
    if y != 1:
        return log_ndtr(low - eta if y == 0 else eta - high)
    (below, above_low), (below_high, above) = normal_tails(low - eta), normal_tails(high - eta)
    if low < eta < high:
        return mp.log1p(-below - above)
    return log(above_low - above if eta <= low else below_high - below)


def bivariate_normal(y, a, b, c):
    """At (y, 0.4) with mean 0 and the Cholesky factor [[a, 0], [b, c]]."""
    return normal(y / a) + normal((0.4 - b * y / a) / c) - log(a * c)


def matrix(a, b, c, d):
    return f"stack([stack([{a}, {b}], axis=-1), stack([{c}, {d}], axis=-1)], axis=-2)"


def covariance(name, correlation):
    """Entry (i, i) pairs the two points of row i. Scales must be scalars, so they act outside."""
    return Case(
        name,
        lambda x, y, sigma, length: sigma**2 * correlation(abs(x - y) / length),
        PAIRS,
        call=f"{{2}} ** 2 * diagonal({name}(({{0}} - {{1}}) / {{3}}, 0 * {{1}}, 1, 1))",
    )


THREE = "stack([{0}, {1}, {2}], axis=-1)"
OBSERVED = "stack([{0}, 0.4 + 0 * {0}], axis=-1), [0, 0]"

VECTORS = [
    Case(
        "logsumexp",
        lambda *x: max(x) - log_softmax(*sorted(x, reverse=True)),
        LOGITS,
        call=f"logsumexp({THREE}, axis=1)",
    ),
    Case(
        "softmax", lambda *x: exp(log_softmax(*x)), LOGITS, call=f"softmax({THREE}, axis=1)[:, 0]"
    ),
    Case("log_softmax", log_softmax, LOGITS, call=f"log_softmax({THREE}, axis=1)[:, 0]"),
    Case("categorical_logit_lpmf", log_softmax, LOGITS, call=f"categorical_logit_lpmf(0, {THREE})"),
    Case("categorical_lpmf", log, grid(SHARES), call=f"categorical_lpmf(0, {SPLIT})"),
    Case(
        "ordered_logistic_lpmf",
        ordered_logistic,
        grid([0, 1, 2], [-300, -23, 0.4, 45], [-30, 0.1], [0.1 + 1e-7, 1.5, 60]),
        [0],
        "ordered_logistic_lpmf({0}, {1}, stack([{2}, {3}], axis=-1))",
    ),
    Case(
        "ordered_probit_lpmf",
        ordered_probit,
        grid([0, 2], [-300, -7.5, 0.4, 25], [0.1], [1.5])
        + grid([1], [-300, -7.5, 0.2, 25], [-30, 0.1], [0.1 + 1e-7, 0.101, 0.12, 0.32, 1.5, 60]),
        [0],
        "ordered_probit_lpmf({0}, {1}, stack([{2}, {3}], axis=-1))",
    ),
    Case(
        "dirichlet_lpdf",
        lambda y, a, b: (a - 1) * log(y) + (b - 1) * log(1 - y) - lbeta(a, b),
        grid(SHARES[1:], SHAPES, SHAPES),
        call=f"dirichlet_lpdf({SPLIT}, stack([{{1}}, {{2}}], axis=-1))",
    ),
    Case(
        "multinomial_lpmf",
        lambda p, a, b: a * log(p) + b * log(1 - p) - lbeta(a + 1, b + 1) - log(a + b + 1),
        grid([0.03, 0.3, 0.75], [1, 7, 300, 30000], [0, 2, 100, 70000]),
        [1, 2],
        f"multinomial_lpmf(stack([{{1}}, {{2}}], axis=-1), {SPLIT})",
    ),
    Case(
        "multi_normal_cholesky_lpdf",
        bivariate_normal,
        grid([-30, 0.7], [1e-3, 2], [-0.9, 5], [0.01, 3]),
        call=f"multi_normal_cholesky_lpdf({OBSERVED}, {matrix('{1}', '0 * {1}', '{2}', '{3}')})",
    ),
    Case(
        "multi_normal_lpdf",
        lambda y, a, b, c: bivariate_normal(y, sqrt(a), b / sqrt(a), sqrt(c - b * b / a)),
        grid([-30, 0.7], [0.5, 40], [-0.9, 0.2], [2, 300]),
        call=f"multi_normal_lpdf({OBSERVED}, {matrix('{1}', '{2}', '{2}', '{3}')})",
    ),
    Case(
        "lkj_corr_cholesky_lpdf",
        lambda r, eta: (
            (eta - 1) * log(1 - r * r) + lgamma(eta + 0.5) - lgamma(eta) - log(mp.pi) / 2
        ),
        grid([-0.99, 0.1, 0.6], SHAPES),
        call=f"lkj_corr_cholesky_lpdf({matrix('1 + 0 * {0}', '0 * {0}', '{0}', 'sqrt(1 - {0}**2)')}"
        ", {1})",
    ),
    covariance("gp_exp_quad_cov", lambda r: exp(-r * r / 2)),
    covariance("gp_exponential_cov", lambda r: exp(-r)),
    covariance("gp_matern32_cov", lambda r: (1 + sqrt(3) * r) * exp(-sqrt(3) * r)),
    covariance("gp_matern52_cov", lambda r: (1 + sqrt(5) * r + 5 * r * r / 3) * exp(-sqrt(5) * r)),
]
