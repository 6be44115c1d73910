"""The distributions of one number, from their definitions."""

import mpmath as mp
from mpmath import exp, log, log1p

from library.function_cases import lbeta, lchoose, lgamma, log_ndtr, sigmoid, softplus
from library.oracle import Case, grid, signed

Z = [*signed(1e-9, 0.3, 1.4, 3.3, 8.5, 24), 0.8]
FAR_Z = [*Z, *signed(300, 1e5, 1e12)]
SCALES = [1e-6, 0.7, 45]
RATIOS = [1e-20, 1e-7, 0.02, 0.4, 0.9, 1.3, 3.1, 22, 400, 1e8]
SHAPES = [1e-4, 0.3, 1, 2.5, 9.5, 31, 1200]
LARGE_SHAPES = [*SHAPES, 1e7]
SHARES = [1e-20, 1e-7, 0.03, 0.42, 0.8, 1 - 1e-9]
COUNTS = [0, 1, 2, 7, 12, 150, 5000]
LOGITS = [0, *signed(1e-9, 0.6, 4, 23, 45, 600)]
MEANS = [1e-12, 0.003, 0.8, 6, 20, 170, 5100, 1e9]
PRECISIONS = [1e-6, 0.2, 3, 11, 450, 2e5, 1e10, 1e15]


def located(zs, *shapes, most=50):
    """(y, mu, sigma, shape...), with y at each z."""
    points = grid(zs, SCALES, *shapes, most=most)
    return [(sigma * (z - 1.7), -1.7 * sigma, sigma, *rest) for z, sigma, *rest in points]


def scaled(*shapes, most=50):
    """(y, shape..., sigma), with y at each of RATIOS times sigma."""
    points = grid(RATIOS, SCALES, *shapes, most=most)
    return [(ratio * sigma, *rest, sigma) for ratio, sigma, *rest in points]


def about_the_mean(shapes, most=50):
    """(y, shape, rate) of a gamma."""
    points = grid(RATIOS, shapes, SCALES, most=most)
    return [(ratio * shape / rate, shape, rate) for ratio, shape, rate in points]


def trials(*others, most=60):
    """(y, N, other...)"""
    pairs = [(0, 1), (1, 1), (0, 9), (4, 9), (9, 9), (1, 300), (130, 300), (41000, 100000)]
    return [(*pair, *rest) for pair, *rest in grid(pairs, *others, most=most)]


def log_of(share, rest):
    return log(share) if share < 0.5 else log1p(-rest)


def distribution(name, points, density, tails=None, constant=(), kind="lpdf"):
    """`tails` gives P(Y <= y) and P(Y > y)."""
    cases = [Case(f"{name}_{kind}", density, points, constant)]
    if tails:
        cases += [
            Case(f"{name}_cdf", lambda *x: tails(*x)[0], points, constant),
            Case(f"{name}_lcdf", lambda *x: log_of(*tails(*x)), points, constant),
            Case(f"{name}_lccdf", lambda *x: log_of(*tails(*x)[::-1]), points, constant),
        ]
    return cases


def discrete(name, points, mass, tails=None, constant=(0,)):
    return distribution(name, points, mass, tails, constant, kind="lpmf")


def location_scale(name, points, density, tails=None):
    """From the standard form."""
    return distribution(
        name,
        points,
        lambda y, mu, sigma, *shape: density((y - mu) / sigma, *shape) - log(sigma),
        tails and (lambda y, mu, sigma, *shape: tails((y - mu) / sigma, *shape)),
    )


def normal(z):
    return -z * z / 2 - log(2 * mp.pi) / 2


def normal_tails(z):
    return one_tail(z < 0, mp.ncdf(-abs(z)))


def hazard_tails(hazard):
    return -mp.expm1(-hazard), exp(-hazard)


def one_tail(is_lower, share):
    return (share, 1 - share) if is_lower else (1 - share, share)


def student(y, nu, mu, sigma):
    z = (y - mu) / sigma
    return -lbeta(nu / 2, 0.5) - log(nu) / 2 - (nu + 1) / 2 * log1p(z * z / nu) - log(sigma)


def von_mises(y, mu, kappa):
    return kappa * mp.cos(y - mu) - log(2 * mp.pi * mp.besseli(0, kappa))


def skew_laplace_tails(z, tau):
    return one_tail(z < 0, tau * exp(2 * (1 - tau) * z) if z < 0 else (1 - tau) * exp(-2 * tau * z))


def exp_mod_term(y, mu, sigma, rate):
    z, s = (y - mu) / sigma, rate * sigma
    return s * s / 2 - s * z + log_ndtr(z - s)


def exp_mod_tails(y, mu, sigma, rate):
    lower, upper = normal_tails((y - mu) / sigma)
    term = exp(exp_mod_term(y, mu, sigma, rate))
    return lower - term, upper + term


def gamma(y, shape, rate):
    return shape * log(rate) - lgamma(shape) + (shape - 1) * log(y) - rate * y


def inverse_gamma(y, shape, scale):
    return gamma(1 / y, shape, scale) - 2 * log(y)


def beta(y, a, b):
    return (a - 1) * log(y) + (b - 1) * log1p(-y) - lbeta(a, b)


def poisson(y, mean):
    return y * log(mean) - mean - lgamma(y + 1)


def negative_binomial(y, mu, phi):
    return lchoose(y + phi - 1, y) - y * log1p(phi / mu) - phi * log1p(mu / phi)


ANGLES = [*signed(1e-9, 0.02, 0.4, 1.5, 2.9), 3.14159]
STUDENT = [(y, nu, mu, s) for y, mu, s, nu in located(FAR_Z, [0.2, 1, 4, 19, 33, 1e4, 1e12])]
EXTREMES = [p for p in scaled([0.05, 0.6, 1, 2.5, 30]) if 1e-99 < (p[0] / p[2]) ** p[1] < 1e99]

REAL_LINE = [
    *distribution("std_normal", grid([0, *FAR_Z]), normal, normal_tails),
    *location_scale("normal", located([0, *FAR_Z]), normal, normal_tails),
    *distribution("student_t", STUDENT, student),
    *distribution(
        "von_mises",
        grid([*ANGLES, 40], [0, -0.3], [1e-12, 1e-3, 0.8, 7, 22, 24, 900, 1e6, 1e14]),
        von_mises,
    ),
    *location_scale(
        "cauchy",
        located([0, *FAR_Z]),
        lambda z: -log(mp.pi * (1 + z * z)),
        lambda z: (mp.atan2(1, -z) / mp.pi, mp.atan2(1, z) / mp.pi),
    ),
    *location_scale(
        "logistic",
        located([0, *FAR_Z]),
        lambda z: -softplus(z) - softplus(-z),
        lambda z: (sigmoid(z), sigmoid(-z)),
    ),
    *location_scale(
        "double_exponential",
        located(FAR_Z),
        lambda z: -abs(z) - log(2),
        lambda z: one_tail(z < 0, exp(-abs(z)) / 2),
    ),
    *location_scale(
        "skew_double_exponential",
        located(FAR_Z, [1e-6, 0.3, 0.95], most=30),
        lambda z, tau: log(2 * tau * (1 - tau)) - 2 * z * (tau - (z < 0)),
        skew_laplace_tails,
    ),
    *location_scale(
        "gumbel",
        located([0, *Z, 300, 1e5]),
        lambda z: -z - exp(-z),
        lambda z: hazard_tails(exp(-z))[::-1],
    ),
    *location_scale(
        "skew_normal",
        located([*Z, 1e5], [0, -0.4, 3, 200]),
        lambda z, alpha: log(2) + normal(z) + log_ndtr(alpha * z),
    ),
    *distribution(
        "exp_mod_normal",
        [(y, mu, s, k / s) for y, mu, s, k in located([*Z, 300], [0.01, 0.6, 4, 50], most=40)],
        lambda *x: log(x[3]) + exp_mod_term(*x),
        exp_mod_tails,
    ),
    *distribution(
        "uniform",
        [(a + share * w, a, a + w) for share, a, w in grid(SHARES[1:], [-0.4, 0], SCALES)],
        lambda y, a, b: -log(b - a),
        lambda y, a, b: ((y - a) / (b - a), (b - y) / (b - a)),
    ),
]

BOUNDED_BELOW = [
    *distribution(
        "exponential",
        [(y, 1 / sigma) for y, sigma in scaled()],
        lambda y, rate: log(rate) - rate * y,
        lambda y, rate: hazard_tails(rate * y),
    ),
    *distribution(
        "lognormal",
        grid(RATIOS, [-3, 0.4], [0.01, 0.7, 45], most=40),
        lambda y, mu, sigma: normal((log(y) - mu) / sigma) - log(sigma * y),
        lambda y, mu, sigma: normal_tails((log(y) - mu) / sigma),
    ),
    *distribution("gamma", about_the_mean(LARGE_SHAPES), gamma),
    *distribution(
        "loglogistic",
        [(y, s, b) for y, b, s in EXTREMES],
        lambda y, a, b: log(b / y) - softplus(b * log(y / a)) - softplus(b * log(a / y)),
        lambda y, a, b: (1 / (1 + (a / y) ** b), 1 / (1 + (y / a) ** b)),
    ),
    *distribution(
        "chi_square",
        [(ratio * nu, nu) for ratio, nu in grid(RATIOS, LARGE_SHAPES)],
        lambda y, nu: gamma(y, nu / 2, mp.mpf(0.5)),
    ),
    *distribution(
        "inv_gamma", [(1 / y, a, b) for y, a, b in about_the_mean(LARGE_SHAPES)], inverse_gamma
    ),
    *distribution(
        "inv_chi_square",
        [(ratio / nu, nu) for ratio, nu in grid(RATIOS, LARGE_SHAPES)],
        lambda y, nu: inverse_gamma(y, nu / 2, mp.mpf(0.5)),
    ),
    *distribution(
        "scaled_inv_chi_square",
        [(y * s, nu, s) for y, nu, s in scaled(LARGE_SHAPES)],
        lambda y, nu, s: inverse_gamma(y, nu / 2, nu * s * s / 2),
    ),
    *distribution(
        "weibull",
        EXTREMES,
        lambda y, a, s: log(a / y) + a * log(y / s) - (y / s) ** a,
        lambda y, a, s: hazard_tails((y / s) ** a),
    ),
    *distribution(
        "frechet",
        EXTREMES,
        lambda y, a, s: log(a / y) + a * log(s / y) - (s / y) ** a,
        lambda y, a, s: hazard_tails((s / y) ** a)[::-1],
    ),
    *distribution(
        "rayleigh",
        scaled(),
        lambda y, s: log(y / s**2) - (y / s) ** 2 / 2,
        lambda y, s: hazard_tails((y / s) ** 2 / 2),
    ),
    *distribution(
        "pareto",
        [(s + y, s, a) for y, a, s in scaled(SHAPES) if s + y > s],
        lambda y, low, a: log(a / y) - a * log(y / low),
        lambda y, low, a: hazard_tails(a * log(y / low)),
    ),
    *distribution(
        "pareto_type_2",
        [(y + s, s, s, a) for y, a, s in scaled(SHAPES, most=40) if s + y > s],
        lambda y, mu, s, a: log(a / s) - (a + 1) * log1p((y - mu) / s),
        lambda y, mu, s, a: hazard_tails(a * log1p((y - mu) / s)),
    ),
    *distribution("beta", grid(SHARES, LARGE_SHAPES, LARGE_SHAPES, most=70), beta),
    *distribution(
        "beta_proportion",
        grid(SHARES, SHARES[1:], LARGE_SHAPES),
        lambda y, mu, kappa: beta(y, mu * kappa, (1 - mu) * kappa),
    ),
]

DISCRETE = [
    *discrete("bernoulli", grid([0, 1], SHARES), lambda y, p: log(p) if y else log1p(-p)),
    *discrete("bernoulli", grid([0], SHARES), None, lambda y, p: (1 - p, p))[1:],
    *discrete("bernoulli_logit", grid([0, 1], LOGITS), lambda y, a: -softplus((1 - 2 * y) * a)),
    *discrete(
        "binomial",
        trials(SHARES),
        lambda y, n, p: lchoose(n, y) + y * log(p) + (n - y) * log1p(-p),
        constant=[0, 1],
    ),
    *discrete(
        "binomial_logit",
        trials([-0.36, *LOGITS], most=120),
        lambda y, n, a: lchoose(n, y) - y * softplus(-a) - (n - y) * softplus(a),
        constant=[0, 1],
    ),
    *discrete(
        "beta_binomial",
        trials(LARGE_SHAPES, LARGE_SHAPES, most=80),
        lambda y, n, a, b: lchoose(n, y) + lbeta(y + a, n - y + b) - lbeta(a, b),
        constant=[0, 1],
    ),
    *discrete("poisson", grid(COUNTS, MEANS), poisson),
    *discrete(
        "poisson_log",
        grid(COUNTS, [-600, -30, -1.2, 0.3, 2, 5.1, 8.5, 40]),
        lambda y, a: poisson(y, exp(a)),
    ),
    *discrete(
        "neg_binomial",
        [(y, phi, phi / mu) for y, mu, phi in grid(COUNTS, MEANS, PRECISIONS, most=90)],
        lambda y, a, b: negative_binomial(y, a / b, a),
    ),
    *discrete("neg_binomial_2", grid(COUNTS, MEANS, PRECISIONS, most=150), negative_binomial),
    *discrete(
        "neg_binomial_2_log",
        grid(COUNTS, [-300, -30, -1.2, 2, 5.1, 8.5, 40, 800], PRECISIONS, most=90),
        lambda y, eta, phi: negative_binomial(y, exp(eta), phi),
    ),
]
