"""Both tails of the beta and gamma distributions, in any number of digits and for any shapes.

mpmath's own give up on large shapes. Near the bulk a series of positive terms gives one tail, with
digits to spare for the other. Far above it, that other's continued fraction converges quickly.
"""

import functools
import itertools

import mpmath as mp

SPARE_DIGITS = 200


def remembered(tails):
    """The cdf, lcdf and lccdf of a distribution ask for the same points."""
    at_precision = functools.cache(lambda _, *x: tails(*map(mp.mpf, x)))
    return lambda *x: at_precision(mp.mp.prec, *x)


def fraction(numerators):
    """1 / (1 + n0 / (1 + n1 / ...)), by Lentz's method."""
    value, above, below = mp.mpf(1), mp.inf, mp.mpf(1)
    for numerator in numerators:
        above, below = 1 + numerator / above, 1 / (1 + numerator * below)
        value *= above * below
        if abs(above * below - 1) < 64 * mp.eps:
            break
    return value


def is_far(excess, variance):
    return excess > 150 + 20 * mp.sqrt(variance)


@remembered
def beta_tails(a, b, odds):
    """At the x whose odds are these."""
    if odds > 1:
        return beta_tails(b, a, 1 / odds)[::-1]
    with mp.extradps(SPARE_DIGITS):
        x = odds / (1 + odds)
        log_beta = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
        height = mp.exp(a * mp.log(x) + b * mp.log1p(-x) - log_beta)
        if not is_far((a + b) * x - a, a):
            lower = height / a * mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**7, maxprec=10**5)
            return lower, 1 - lower

    def numerators():
        for n in itertools.count():
            yield -(b + n) * (a + b + n) * (1 - x) / ((b + 2 * n) * (b + 2 * n + 1))
            yield (n + 1) * (a - n - 1) * (1 - x) / ((b + 2 * n + 1) * (b + 2 * n + 2))

    with mp.extradps(40):
        upper = height / b * fraction(numerators())
    return 1 - upper, upper


@remembered
def gamma_tails(x, a):
    with mp.extradps(SPARE_DIGITS):
        height = mp.exp(a * mp.log(x) - x - mp.loggamma(a))
        if not is_far(x - a, a):
            lower = height / a * mp.hyp1f1(1, a + 1, x, maxterms=10**7, force_series=True)
            return lower, 1 - lower
    numerators = (top / x for n in itertools.count(1) for top in (n - a, n))
    upper = height / x * fraction(numerators)
    return 1 - upper, upper
