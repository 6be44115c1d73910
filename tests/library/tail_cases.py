"""Tails that take a series, a continued fraction or a quadrature."""

import functools
import itertools
import operator

import mpmath as mp
from mpmath import exp

from library.distribution_cases import (
    ANGLES,
    COUNTS,
    LARGE_SHAPES,
    LOGITS,
    MEANS,
    PRECISIONS,
    RATIOS,
    SCALES,
    SHAPES,
    SHARES,
    STUDENT,
    distribution,
    one_tail,
)
from library.incomplete import beta_tails, gamma_tails, remembered
from library.oracle import Case, grid


def tails_of(name, points, tails, constant=()):
    return distribution(name, points, None, tails, constant)[1:]


def student_tails(y, nu, mu, sigma):
    z = (y - mu) / sigma
    return one_tail(z < 0, beta_tails(nu / 2, 0.5, nu / (z * z))[0] / 2)


@functools.cache
def fourier_terms(kappa, digits):
    """I(n, kappa) / (n I(0, kappa)) from n = 1, by Miller's backward recurrence."""
    ratios = [0]
    for n in range(int(digits + 4 * mp.sqrt(kappa * digits)), 0, -1):
        ratios.append(1 / (2 * n / kappa + ratios[-1]))
    shares = itertools.accumulate(reversed(ratios[1:]), operator.mul)
    return [share / n for n, share in enumerate(shares, 1)]


@remembered
def von_mises_tails(y, mu, kappa):
    with mp.extradps(int(kappa * (1 - mp.cos(y - mu)) / 2) + 20):
        angle = abs(y - mu)
        turn = mp.expj(angle)
        waves = turn * mp.polyval(fourier_terms(kappa, mp.mp.dps)[::-1], turn)
        return one_tail(y < mu, (mp.pi - angle - 2 * waves.imag) / (2 * mp.pi))


def binomial_tails(y, n, odds):
    return beta_tails(y + 1, n - y, odds)[::-1]


def negative_binomial_tails(y, mu, phi):
    return beta_tails(y + 1, phi, mu / phi)[::-1]


def counts_and_means(means, most):
    """(y, mean, precision)"""
    return grid(COUNTS, means, PRECISIONS, most=most)


# (x, shape) of a gamma with rate 1: all over, at the shapes where methods meet, and in the bulk.
GAMMAS = [
    *((ratio * a, a) for ratio, a in grid(RATIOS, LARGE_SHAPES, most=44)),
    *grid([1e-12, 0.6, 1.45, 1.6, 30], [1e-4, 0.499, 0.5, 1], most=16),
    *((a + z * a**0.5, a) for z, a in grid([-6, -0.3, 0.1, 2], [40, 1e5])),
]
FEW_GAMMAS = GAMMAS[::4]
BETAS = [
    *grid(SHARES, LARGE_SHAPES, LARGE_SHAPES, most=50),
    *grid([1e-9, 0.35, 0.999], [1e-4, 0.499, 1], [1e-3, 0.5, 2], most=14),
    *[(0.2497, 1e5, 3e5), (0.254, 1e5, 3e5), (2e-7, 2.5, 1e7), (4e-8, 0.3, 1e7), (2e-7, 1e-4, 1e7)],
]
BELOW_ALL = [(0, 1), (0, 9), (4, 9), (8, 9), (1, 300), (130, 300), (41900, 100000)]

# For each distribution, its cdf, lcdf and lccdf.
TAILS = [
    tails_of(
        "student_t",
        STUDENT + grid([-1e60, -30, -1.8, 1.7], [1e-4, 0.99, 2, 1e5], [0], [1]),
        student_tails,
    ),
    tails_of("von_mises", grid(ANGLES, [0], [0.01, 0.8, 7, 22, 60, 300], most=30), von_mises_tails),
    tails_of(
        "gamma",
        [(x / rate, a, rate) for (x, a), rate in zip(GAMMAS, itertools.cycle(SCALES))],
        lambda y, shape, rate: gamma_tails(rate * y, shape),
    ),
    tails_of(
        "chi_square",
        [(2 * x, 2 * a) for x, a in FEW_GAMMAS],
        lambda y, nu: gamma_tails(y / 2, nu / 2),
    ),
    tails_of(
        "inv_gamma",
        [(0.7 / x, a, 0.7) for x, a in GAMMAS[::2]],
        lambda y, shape, scale: gamma_tails(scale / y, shape)[::-1],
    ),
    tails_of(
        "inv_chi_square",
        [(0.5 / x, 2 * a) for x, a in FEW_GAMMAS],
        lambda y, nu: gamma_tails(0.5 / y, nu / 2)[::-1],
    ),
    tails_of(
        "scaled_inv_chi_square",
        [(9 * a / x, 2 * a, 3) for x, a in FEW_GAMMAS],
        lambda y, nu, s: gamma_tails(nu * s * s / 2 / y, nu / 2)[::-1],
    ),
    tails_of("beta", BETAS, lambda y, a, b: beta_tails(a, b, y / (1 - y))),
    tails_of(
        "beta_proportion",
        grid(SHARES, SHARES[1:], SHAPES, most=25),
        lambda y, mu, kappa: beta_tails(mu * kappa, (1 - mu) * kappa, y / (1 - y)),
    ),
    tails_of(
        "binomial",
        [(*pair, p) for pair, p in grid(BELOW_ALL, SHARES)],
        lambda y, n, p: binomial_tails(y, n, p / (1 - p)),
        [0, 1],
    ),
    tails_of(
        "binomial_logit",
        [(*pair, a) for pair, a in grid(BELOW_ALL, [-0.32, *LOGITS[3:], -800], most=40)],
        lambda y, n, a: binomial_tails(y, n, exp(a)),
        [0, 1],
    ),
    tails_of(
        "neg_binomial",
        [(y, phi, phi / mu) for y, mu, phi in counts_and_means(MEANS, most=40)],
        lambda y, a, b: negative_binomial_tails(y, a / b, a),
        [0],
    ),
    tails_of("neg_binomial_2", counts_and_means(MEANS, most=90), negative_binomial_tails, [0]),
    tails_of(
        "neg_binomial_2_log",
        counts_and_means([-800, -30, -1.2, 2, 5.1, 8.5, 40, 800], most=40),
        lambda y, eta, phi: negative_binomial_tails(y, exp(eta), phi),
        [0],
    ),
    tails_of("poisson", grid(COUNTS, MEANS), lambda y, m: gamma_tails(m, y + 1)[::-1], [0]),
    tails_of(
        "poisson_log",
        grid(COUNTS, [-800, -30, -1.2, 0.3, 2, 5.1, 8.5, 40], most=30),
        lambda y, a: gamma_tails(exp(a), y + 1)[::-1],
        [0],
    ),
]

INCOMPLETE = [
    Case("gamma_p", lambda a, x: gamma_tails(x, a)[0], [(a, x) for x, a in GAMMAS[1::3]]),
    Case("gamma_q", lambda a, x: gamma_tails(x, a)[1], [(a, x) for x, a in GAMMAS[1::3]]),
    Case(
        "inc_beta",
        lambda a, b, x: beta_tails(a, b, x / (1 - x))[0],
        [(a, b, x) for x, a, b in BETAS[::3]],
    ),
]
