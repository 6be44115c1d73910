"""Formulas as users write them, whose parts round to 0 or 1 though the whole is well defined."""

import mpmath as mp
from mpmath import exp, log

from library.function_cases import lchoose, log_ndtr, softplus
from library.oracle import Case, grid, line, signed

LOGITS = line(*signed(1e-9, 0.6, 4, 23, 36, 45, 600, 900))
PROBITS = line(*signed(1e-9, 0.6, 4, 8.5, 24, 45, 300))
HAZARDS = line(-900, -45, -4, -0.3, 0.6, 3, 6, 30)
# (a, b) with a below b: in both tails, and across the middle.
INTERVALS = [(a, a + width) for a, width in grid(signed(0.4, 3, 9, 50, 120), [0.5, 3, 70])]


def log_sigmoid(x):
    return -softplus(-x)


def log_between(log_cdf):
    """For a symmetric distribution."""

    def formula(a, b):
        a, b = (-b, -a) if a + b > 0 else (a, b)
        return log_cdf(b) + mp.log1p(-exp(log_cdf(a) - log_cdf(b)))

    return formula


def log1m_exp(x):
    return mp.log1p(-exp(x)) if x < -1 else log(-mp.expm1(x))


def log_event(x):
    return log1m_exp(-exp(x))


def binomial(log_p):
    return lambda x: lchoose(12, 5) + 5 * log_p(x) + 7 * log_p(-x)


def truncated_normal(a, b):
    y = (3 * a + b) / 4
    return -(y**2) / 2 - log(2 * mp.pi) / 2 - log_between(log_ndtr)(a, b)


def poisson_mass(k, rate):
    return exp(k * log(rate) - rate - mp.loggamma(k + 1))


def case(call, formula, points):
    return Case(call.format("a", "b"), formula, points, call=call)


COMPOSED = [
    case("bernoulli_lpmf(0, sigmoid({0}))", lambda x: log_sigmoid(-x), LOGITS),
    case("bernoulli_lpmf(1, 1 / (1 + exp(-{0})))", log_sigmoid, LOGITS),
    case("log(1 - exp({0}) / (1 + exp({0})))", lambda x: log_sigmoid(-x), LOGITS),
    case("log((1 - sigmoid({0}))**3)", lambda x: 3 * log_sigmoid(-x), LOGITS),
    case("binomial_lpmf(5, 12, sigmoid({0}))", binomial(log_sigmoid), LOGITS),
    case("binomial_lpmf(5, 12, Phi({0}))", binomial(log_ndtr), PROBITS),
    case("bernoulli_lpmf(0, Phi({0}))", lambda x: log_ndtr(-x), PROBITS),
    case("log1m(normal_cdf({0}, 0, 1))", lambda x: log_ndtr(-x), PROBITS),
    case("log1m_exp(std_normal_lcdf({0}))", lambda x: log_ndtr(-x), PROBITS),
    case("bernoulli_lpmf(1, inv_cloglog({0}))", log_event, HAZARDS),
    case("bernoulli_lpmf(0, inv_cloglog({0}))", lambda x: -exp(x), HAZARDS),
    case("bernoulli_lpmf(1, 1 - exp(-exp({0})))", log_event, HAZARDS),
    case("poisson_lpmf(3, exp({0}))", lambda x: 3 * x - exp(x) - log(6), HAZARDS),
    case(
        "bernoulli_lpmf(0, 0.25 + 0.75 * sigmoid({0}))",
        lambda x: log(0.75) + log_sigmoid(-x),
        LOGITS,
    ),
    case("log(1 - tanh({0})**2)", lambda x: -2 * log(mp.cosh(x)), line(*signed(0.6, 4, 23, 600))),
    case("log(Phi({1}) - Phi({0}))", log_between(log_ndtr), INTERVALS),
    case("log(sigmoid({1}) - sigmoid({0}))", log_between(log_sigmoid), INTERVALS),
    case(
        "log_diff_exp(normal_lcdf({1}, 0, 1), normal_lcdf({0}, 0, 1))",
        log_between(log_ndtr),
        INTERVALS,
    ),
    case(
        "log_diff_exp(normal_lccdf({0}, 0, 1), normal_lccdf({1}, 0, 1))",
        log_between(log_ndtr),
        INTERVALS,
    ),
    case("normal_linterval({0}, {1}, 0, 1)", log_between(log_ndtr), INTERVALS),
    case("logistic_linterval({0}, {1}, 0, 1)", log_between(log_sigmoid), INTERVALS),
    case("truncated_normal_lpdf((3 * {0} + {1}) / 4, 0, 1, {0}, {1})", truncated_normal, INTERVALS),
    case(
        "weibull_linterval(2, 3, 1.5, {0})",
        lambda s: -((2 / s) ** 1.5) + log1m_exp((2 / s) ** 1.5 - (3 / s) ** 1.5),
        line(1e-3, 0.02, 1, 40, 1e9),
    ),
    case(
        "truncated_poisson_lpmf(2, {0}, lower=1)",
        lambda rate: log(poisson_mass(2, rate)) - log1m_exp(-rate),
        line(1e-9, 0.02, 3, 900),
    ),
    case(
        "truncated_poisson_lpmf(4, {0}, 3, 5)",
        lambda rate: log(poisson_mass(4, rate) / sum(poisson_mass(k, rate) for k in (3, 4, 5))),
        line(0.02, 3, 40),
    ),
]
