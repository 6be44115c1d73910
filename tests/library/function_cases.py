"""The elementary and special functions, from their definitions."""

import mpmath as mp

from library.oracle import Case, grid, line, signed

SMALL = [1e-200, 1e-60, 3e-17, 1e-9, 2e-5, 0.003]
MIDDLE = [0.04, 0.13, 0.26, 0.45, 0.51, 0.69, 0.7, 0.93, 1.1, 1.7, 2.3, 3.4, 5.2, 7.9, 8.1]
LARGE = [9.9, 10.1, 14.5, 19.3, 26.1, 37.2, 45.5, 120.7]
TAIL = [370.3, 650.4]
HUGE = [4321.5, 2.3e5, 1.7e9, 3e15, 1e40, 1e120, 1e200]
MODERATE = SMALL + MIDDLE + LARGE
POSITIVE = MODERATE + TAIL + HUGE
BELOW_ONE = [1 - 2**-53, 1 - 1e-12, 1 - 1e-7, 0.999]
UNIT = SMALL + [x for x in MIDDLE if x < 1] + BELOW_ONE
ABOVE_ONE = [1 + 2**-52, 1 + 1e-12, 1 + 1e-7, 1.001]
BETWEEN_POLES = [
    -1e-30,
    -1e-7,
    -0.3,
    -0.9,
    -1 - 1e-9,
    -1.7,
    -2 + 1e-12,
    -5.5,
    -12.25,
    -77.1,
    -160.6,
]
FAR_BETWEEN_POLES = [-1234.56, -1e7 - 0.125, -1e14 - 0.25]

EXPONENTS = line(0, *signed(*MODERATE, *TAIL))
WHOLE_LINE = line(0, *signed(*POSITIVE))
FEW = [1e-30, 1e-8, 0.02, 0.6, 1.3, 4.5, 9.5, 11.5, 37.5, 640.5, 1e6, 1e14]
LOGS = [0, *signed(1e-12, 1e-4, 0.4, 3.1, 41, 600)]
PLANE = grid(*[signed(1e-120, 1e-9, 0.7, 3, 1e9, 1e120)] * 2, most=80)


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def softplus(x):
    return mp.log1p(mp.exp(x))


def log1m_exp(x):
    return mp.log(-mp.expm1(x)) if x > -1 else mp.log1p(-mp.exp(x))


def log_ndtr(x):
    return mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))


def ndtri(p):
    if p > 0.5:
        return -ndtri(1 - p)
    x = -mp.sqrt(-2 * mp.log(2 * p))
    for _ in range(20):  # Newton's method, which doubles the digits each time.
        step = mp.log(mp.ncdf(x) / p) * mp.ncdf(x) / mp.npdf(x)
        x -= step
        if abs(step) < mp.sqrt(mp.eps):
            break
    return x


def lgamma(x):
    return mp.loggamma(x).real


def lbeta(a, b):
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def lchoose(n, k):
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def polygamma(n, x):
    if x > 0:
        return mp.psi(n, x)
    cotangent = mp.diff(lambda t: mp.cospi(t) / mp.sinpi(t), x, n)
    return (-1) ** n * mp.psi(n, 1 - x) - mp.pi * cotangent


def descending(points):
    return [(a, b) for a, b in points if a > b]


ELEMENTARY = [
    Case("exp", mp.exp, EXPONENTS),
    Case("exp2", lambda x: 2**x, EXPONENTS),
    Case("expm1", mp.expm1, EXPONENTS),
    Case("log", mp.log, line(*POSITIVE, *BELOW_ONE, *ABOVE_ONE)),
    Case("log2", lambda x: mp.log(x, 2), line(*POSITIVE, *BELOW_ONE, *ABOVE_ONE)),
    Case("log10", mp.log10, line(*POSITIVE, *BELOW_ONE, *ABOVE_ONE)),
    Case("log1p", mp.log1p, line(0, *POSITIVE, *(-x for x in UNIT))),
    Case("log1m", lambda x: mp.log1p(-x), line(0, *UNIT, *(-x for x in POSITIVE))),
    Case("sqrt", mp.sqrt, line(*POSITIVE)),
    Case("cbrt", lambda x: mp.sign(x) * mp.cbrt(abs(x)), line(*signed(*POSITIVE))),
    Case("square", lambda x: x * x, WHOLE_LINE),
    Case("reciprocal", lambda x: 1 / x, line(*signed(*POSITIVE))),
    Case("inv_sqrt", lambda x: 1 / mp.sqrt(x), line(*POSITIVE)),
    Case("inv_square", lambda x: x**-2, line(*signed(*POSITIVE))),
    Case("sin", mp.sin, line(0, *signed(*MODERATE, *TAIL, *HUGE[:4]))),
    Case("cos", mp.cos, line(0, *signed(*MODERATE, *TAIL, *HUGE[:4]))),
    Case("tan", mp.tan, line(0, *signed(1.5707963267948966, *MODERATE, *TAIL, *HUGE[:4]))),
    Case("arcsin", mp.asin, line(0, *signed(*UNIT))),
    Case("arccos", mp.acos, line(0, *signed(*UNIT))),
    Case("arctan", mp.atan, WHOLE_LINE),
    Case("sinh", mp.sinh, EXPONENTS),
    Case("cosh", mp.cosh, EXPONENTS),
    Case("tanh", mp.tanh, EXPONENTS),
    Case("arcsinh", mp.asinh, WHOLE_LINE),
    Case("arccosh", mp.acosh, line(*ABOVE_ONE, *(x for x in POSITIVE if x > 1))),
    Case("arctanh", mp.atanh, line(0, *signed(*UNIT))),
    Case("divide", lambda a, b: a / b, PLANE),
    Case("power", mp.power, grid([*FEW, 1 + 1e-9], signed(1e-9, 0.5, 1, 2, 3.7, 9), most=99)),
    Case("hypot", mp.hypot, PLANE),
    Case("arctan2", mp.atan2, PLANE),
    Case(
        "ldexp", lambda x, n: x * 2**n, grid(FEW, [-900, -3, 0, 800]), [1], "ldexp({0}, int({1}))"
    ),
    Case(
        "fmod",
        lambda a, b: mp.sign(a) * (abs(a) % abs(b)),
        grid(signed(1e-9, 2.3, 77.7, 1e12), signed(0.3, 1.9, 13)),
    ),
    Case("fdim", lambda a, b: max(a - b, mp.mpf(0)), grid(signed(1e-9, 2.3), signed(0.3, 1e9))),
]

SPECIAL = [
    Case("sigmoid", sigmoid, EXPONENTS),
    Case("logit", lambda p: mp.log(p / (1 - p)), line(*UNIT, 0.5 + 1e-9, 0.5 - 1e-13)),
    Case("softplus", softplus, EXPONENTS + line(800, 1e20)),
    Case("log_expit", lambda x: -softplus(-x), EXPONENTS + line(-800, -1e20)),
    Case("log1m_inv_logit", lambda x: -softplus(x), EXPONENTS + line(800, 1e20)),
    Case(
        "log_inv_logit_diff",
        lambda a, b: log1m_exp(b - a) - softplus(-a) - softplus(b),
        descending(grid(LOGS, LOGS, most=169)),
    ),
    # Its second derivative has a zero at 0.
    Case(
        "inv_cloglog", lambda x: -mp.expm1(-mp.exp(x)), line(0, *signed(*MODERATE[5:]), 6.4, -650)
    ),
    Case("log1m_exp", log1m_exp, line(*(-x for x in MODERATE + TAIL))),
    Case("logaddexp", lambda a, b: max(a, b) + softplus(-abs(a - b)), grid(LOGS, LOGS, most=99)),
    Case("log_diff_exp", lambda a, b: a + log1m_exp(b - a), descending(grid(LOGS, LOGS, most=169))),
    Case(
        "log_mix",
        lambda theta, a, b: mp.log(theta * mp.exp(a) + (1 - theta) * mp.exp(b)),
        grid([1e-20, 1e-6, 0.3, 0.8, 1 - 1e-9], [0, 1e-9, -2.5, 40, -300], [-1e-7, 0.7, -35, 90]),
    ),
    Case("xlogy", lambda x, y: x * mp.log(y), grid([0, -2.5, 1e-9, 1e9], FEW)),
    Case("xlog1py", lambda x, y: x * mp.log1p(y), grid([0, -2.5, 1e9], [*FEW, -1e-9, -0.999999])),
    Case("erf", mp.erf, line(0, *signed(*MODERATE))),
    Case("erfc", mp.erfc, line(0, *signed(*MODERATE))),
    Case("ndtr", mp.ncdf, line(0, *signed(*MODERATE))),
    Case("log_ndtr", log_ndtr, line(0, *signed(*MODERATE), *(-x for x in TAIL + HUGE[:5]))),
    Case("ndtri", ndtri, line(*UNIT, 1e-140, 0.24, 0.5 + 1e-9, 0.5 - 1e-13)),
    Case("Phi_approx", lambda x: sigmoid(0.07056 * x**3 + 1.5976 * x), line(0, *signed(*MODERATE))),
    Case("gamma", mp.gamma, line(1, 2, 169.5, *MODERATE[1:], *BETWEEN_POLES)),
    Case(
        "gammaln",
        lgamma,
        line(*POSITIVE[1:], *BELOW_ONE, *ABOVE_ONE, 2 + 1e-9, *BETWEEN_POLES, *FAR_BETWEEN_POLES),
    ),
    Case(
        "digamma",
        lambda x: polygamma(0, x),
        line(1, 1.46, *POSITIVE[1:-2], *BETWEEN_POLES, *FAR_BETWEEN_POLES),
    ),
    Case(
        "trigamma",
        lambda x: polygamma(1, x),
        line(*FEW, *BETWEEN_POLES[1:], *FAR_BETWEEN_POLES, -100.5),
    ),
    Case(
        "polygamma",
        lambda n, x: polygamma(int(n), x),
        grid([2, 3, 8, 25], [1e-7, 0.6, 4.5, 37.5, 1e6, -0.3, -12.25, -7.5]),
        [0],
        "polygamma(int({0}), {1})",
    ),
    Case("beta", mp.beta, [*grid(FEW[:9], FEW, most=50), (-0.3, 2.5), (-1.7, -2.6), (4.2, -6.5)]),
    Case("betaln", lbeta, grid(FEW, FEW)),
    Case("lchoose", lchoose, descending(grid(FEW[2:], [0, *FEW[1:]], most=120))),
]

ORDERS = [-0.7, 0, 0.5, 1, 2, 7.3, 45, 1e3]
RADII = [1e-60, 1e-9, 0.3, 1.9, 2.1, 11, 39.9, 40.1, 130, 690]
FAR_RADII = [*RADII, 1e4, 1e8, 1e14]


def bessel(v, x):
    return mp.besseli(v, x, maxterms=10**6)


def scaled_bessel(v, x):
    return bessel(v, x) * mp.exp(-abs(x))


BESSEL = [
    Case(
        "log_modified_bessel_first_kind",
        lambda v, x: mp.log(bessel(v, x)),
        [*grid(ORDERS, FAR_RADII, most=70), (1e7, 3), (1e7, 500), (1e4, 2e4)],
    ),
    Case("modified_bessel_first_kind", bessel, grid(ORDERS, RADII, most=40)),
    Case("ive", scaled_bessel, grid(ORDERS, FAR_RADII, most=40)),
    Case("i0", lambda x: bessel(0, x), line(0, *signed(*RADII))),
    Case("i1", lambda x: bessel(1, x), line(0, *signed(*RADII))),
    Case("i0e", lambda x: scaled_bessel(0, x), line(*signed(*FAR_RADII))),
    Case("i1e", lambda x: scaled_bessel(1, x), line(*signed(*FAR_RADII))),
]
