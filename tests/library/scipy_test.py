"""Every distribution has the parameters that Stan gives it, here spelled in SciPy's terms."""

import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

A, B, M, P = 2.5, 1.7, -0.4, 0.3
REALS = np.array([-3.2, -0.5, 0.3, 6])
POSITIVES = np.array([0.05, 0.9, 1.8, 7])
SHARES = np.array([0.01, 0.3, 0.6, 0.97])
COUNTS = np.array([0.0, 1, 4, 9])
BITS = np.array([0.0, 1, 1, 0])
SKEW = np.sqrt(P / (1 - P))

WITH_TAILS = [
    ("std_normal", (), stats.norm(), REALS),
    ("normal", (M, B), stats.norm(M, B), REALS),
    ("student_t", (A, M, B), stats.t(A, M, B), REALS),
    ("cauchy", (M, B), stats.cauchy(M, B), REALS),
    ("logistic", (M, B), stats.logistic(M, B), REALS),
    ("double_exponential", (M, B), stats.laplace(M, B), REALS),
    (
        "skew_double_exponential",
        (M, B, P),
        stats.laplace_asymmetric(SKEW, M, B * SKEW / (2 * P)),
        REALS,
    ),
    ("gumbel", (M, B), stats.gumbel_r(M, B), REALS),
    ("exp_mod_normal", (M, B, A), stats.exponnorm(1 / (A * B), M, B), REALS),
    ("uniform", (-1, A), stats.uniform(-1, A + 1), REALS),
    ("exponential", (B,), stats.expon(scale=1 / B), POSITIVES),
    ("lognormal", (M, B), stats.lognorm(B, scale=np.exp(M)), POSITIVES),
    ("gamma", (A, B), stats.gamma(A, scale=1 / B), POSITIVES),
    ("weibull", (A, B), stats.weibull_min(A, scale=B), POSITIVES),
    ("frechet", (P, B), stats.invweibull(P, scale=B), POSITIVES),
    ("rayleigh", (B,), stats.rayleigh(scale=B), POSITIVES),
    ("pareto", (P, A), stats.pareto(A, scale=P), POSITIVES),
    ("pareto_type_2", (M, B, A), stats.lomax(A, M, B), REALS),
    ("bernoulli", (P,), stats.bernoulli(P), BITS),
    ("poisson", (A,), stats.poisson(A), COUNTS),
    ("chi_square", (A,), stats.chi2(A), POSITIVES),
    ("inv_gamma", (A, B), stats.invgamma(A, scale=B), POSITIVES),
    ("inv_chi_square", (A,), stats.invgamma(A / 2, scale=0.5), POSITIVES),
    ("scaled_inv_chi_square", (A, B), stats.invgamma(A / 2, scale=A * B * B / 2), POSITIVES),
    ("beta", (A, B), stats.beta(A, B), SHARES),
    ("beta_proportion", (P, A), stats.beta(P * A, (1 - P) * A), SHARES),
    ("binomial", (9, P), stats.binom(9, P), COUNTS),
    ("binomial_logit", (9, M), stats.binom(9, special.expit(M)), COUNTS),
    ("poisson_log", (M,), stats.poisson(np.exp(M)), COUNTS),
    ("neg_binomial", (A, B), stats.nbinom(A, B / (1 + B)), COUNTS),
    ("neg_binomial_2", (B, A), stats.nbinom(A, A / (A + B)), COUNTS),
    ("neg_binomial_2_log", (M, A), stats.nbinom(A, A / (A + np.exp(M))), COUNTS),
    ("loglogistic", (B, A), stats.fisk(A, scale=B), POSITIVES),
    ("von_mises", (M, A), stats.vonmises(A, M), SHARES - 1),
]
WITHOUT_TAILS = [
    ("skew_normal", (M, B, A), stats.skewnorm(A, M, B), REALS),
    ("bernoulli_logit", (M,), stats.bernoulli(special.expit(M)), BITS),
    ("beta_binomial", (9, A, B), stats.betabinom(9, A, B), COUNTS),
]


def check(gp, expected, arrays):
    text = "\n".join(f"output `{call}` = {call}" for call in expected)
    got = gp.evaluate(text, arrays, outputs=list(expected))
    assert not got.failures
    for call, values in expected.items():
        np.testing.assert_allclose(got.outputs[call], values, rtol=1e-12, err_msg=call)


def log_tail(logarithm, other_tail):
    """SciPy often takes the logarithm of a tail that is nearly 1."""
    return lambda y: np.where(other_tail(y) < 0.01, special.log1p(-other_tail(y)), logarithm(y))


def test_distributions_of_one_number(gp):
    expected, arrays = {}, {}
    for name, parameters, law, y in WITH_TAILS + WITHOUT_TAILS:
        suffixes = {"lpmf": law.logpmf} if hasattr(law, "pmf") else {"lpdf": law.logpdf}
        if any(name == other for other, *_ in WITH_TAILS):
            lcdf, lccdf = log_tail(law.logcdf, law.sf), log_tail(law.logsf, law.cdf)
            suffixes |= {"cdf": law.cdf, "lcdf": lcdf, "lccdf": lccdf}
        arrays[f"y_{name}"] = y
        for suffix, function in suffixes.items():
            arguments = ", ".join([f"y_{name}", *map(str, parameters)])
            expected[f"{name}_{suffix}({arguments})"] = function(y)
    check(gp, expected, arrays)


@pytest.mark.slow
def test_distributions_of_vectors(gp):
    random = np.random.default_rng(1)
    x, mu = random.normal(size=(2, 4, 3))
    S = np.cov(random.normal(size=(3, 9)))
    p, k = special.softmax(x, axis=1), np.array([2, 0, 1, 2])
    n, alpha = random.multinomial(11, p), np.exp(mu[0])
    normal = stats.multivariate_normal(cov=S).logpdf(x - mu)
    below = special.expit(np.array([-np.inf, M, B, np.inf]) - x[:, :1])
    probit = special.ndtr(np.array([-np.inf, M, B, np.inf]) - x[:, :1])
    distance = np.linalg.norm((x[:, None] - mu) / alpha, axis=2)
    s3, s5 = np.sqrt(3) * distance, np.sqrt(5) * distance
    # With eta = 1 the correlations are uniform on a set of volume pi**2 / 2.
    R = np.linalg.cholesky(S / np.sqrt(np.outer(np.diag(S), np.diag(S))))
    expected = {
        "multi_normal_lpdf(x, mu, S)": normal,
        "multi_normal_cholesky_lpdf(x, mu, cholesky(S))": normal,
        "dirichlet_lpdf(p, alpha)": stats.dirichlet(alpha).logpdf(p.T),
        "multinomial_lpmf(n, p)": stats.multinomial(11, p).logpmf(n),
        "categorical_lpmf(k, p)": np.log(p[range(4), k]),
        "categorical_logit_lpmf(k, x)": np.log(p[range(4), k]),
        "categorical_logit_lpmf(k, x[0])": np.log(p[0, k]),
        f"ordered_logistic_lpmf(k, x[:, 0], [{M}, {B}])": np.log(np.diff(below)[range(4), k]),
        f"ordered_probit_lpmf(k, x[:, 0], [{M}, {B}])": np.log(np.diff(probit)[range(4), k]),
        "lkj_corr_cholesky_lpdf(R, 1)": np.log(R[1, 1] / (np.pi**2 / 2)),
        "gp_exp_quad_cov(x, mu, 2, alpha)": 4 * np.exp(-(distance**2) / 2),
        "gp_exponential_cov(x, mu, 2, alpha)": 4 * np.exp(-distance),
        "gp_matern32_cov(x, mu, 2, alpha)": 4 * (1 + s3) * np.exp(-s3),
        "gp_matern52_cov(x, mu, 2, alpha)": 4 * (1 + s5 + s5**2 / 3) * np.exp(-s5),
        "gp_dot_prod_cov(x, 2)": 4 + x @ x.T,
    }
    check(gp, expected, {"x": x, "mu": mu, "S": S, "p": p, "k": k, "n": n, "alpha": alpha, "R": R})


EDGES = np.array(
    [-np.inf, -1e308, -800, -2.5, -2, -1, -0.5, 0, 0.5, 1, 2, 2.5, 800, np.inf, np.nan]
)
AS_NUMPY = """exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tan arcsin arccos arctan sinh
    cosh tanh arcsinh arccosh arctanh abs sign floor ceil round trunc isnan isinf isfinite"""
AS_SCIPY = "expit logit log_expit erf erfc ndtr log_ndtr ndtri"


@pytest.mark.slow
@np.errstate(all="ignore")
def test_edges_and_infinities_are_as_in_numpy_and_scipy(gp):
    x, y = (np.ravel(z) for z in np.meshgrid(EDGES, EDGES))
    expected = {f"{name}(x)": getattr(np, name)(x) for name in AS_NUMPY.split()}
    expected |= {f"{name}(x)": getattr(special, name)(x) for name in AS_SCIPY.split()}
    for name in ("power", "hypot", "arctan2", "logaddexp", "maximum", "minimum", "fmax", "fmin"):
        expected[f"{name}(x, y)"] = getattr(np, name)(x, y)
    expected |= {
        "fmod(x, y)": np.fmod(x, y),
        "x % y": x % y,
        "xlogy(x, y)": special.xlogy(x, y),
        "xlog1py(x, y)": special.xlog1py(x, y),
        "softplus(x)": np.logaddexp(0, x),
        "clip(x, -1, y)": np.clip(x, -1, y),
        "gammaln(abs(x))": special.gammaln(abs(x)),
        "gamma(abs(x))": special.gamma(abs(x)),
        "digamma(abs(x))": special.digamma(abs(x)),
    }
    check(gp, expected, {"x": x, "y": y})


# The first eight share a vector on the CPU, and none of them needs a reflection.
GAMMA_EDGES = np.array(
    [0, 1e-200, 0.3, 9.99, 10, 1e150, np.inf, np.nan, 0.3, -0.3, -1e-200, -1, -2, -7.25, 10, -1e20]
)


def test_trigamma_and_its_slope_at_poles_and_infinities(gp):
    x = np.resize(GAMMA_EDGES, 1024)
    got = gp.evaluate("trigamma(x)", {"x": x}, wrt=["x"], seed=np.ones_like(x), gradient=True)
    np.testing.assert_allclose(got.value, special.polygamma(1, x), rtol=1e-14)
    np.testing.assert_allclose(got.gradient["x"], special.polygamma(2, x), rtol=1e-14)


def test_trigamma_and_its_slope_on_both_sides_of_the_series(gp):
    x = np.concatenate([np.linspace(0.01, 25, 512), np.arange(512) / -16 - 1 / 32])
    got = gp.evaluate("trigamma(x)", {"x": x}, wrt=["x"], seed=np.ones_like(x), gradient=True)
    with mp.workdps(30):
        value, slope = ([float(mp.psi(n, each)) for each in x] for n in (1, 2))
    np.testing.assert_allclose(got.value, value, rtol=3e-15)
    np.testing.assert_allclose(got.gradient["x"], slope, rtol=3e-15)


def test_lgamma_and_its_slope_at_poles_and_infinities(gp):
    x = np.resize(GAMMA_EDGES, 1024)
    got = gp.evaluate("lgamma(x)", {"x": x}, wrt=["x"], seed=np.ones_like(x), gradient=True)
    np.testing.assert_allclose(got.value, special.gammaln(x), rtol=1e-14)
    np.testing.assert_allclose(got.gradient["x"], special.digamma(x), rtol=1e-14)


def test_lgamma_and_its_slope_keep_their_relative_accuracy_near_their_roots(gp):
    roots = np.array([1, 1.4616321449683623, 2])
    near = roots[:, None] + np.outer([-1, 1], np.geomspace(1e-15, 0.1, 50)).ravel()
    x = np.concatenate([roots, near.ravel(), np.geomspace(1e-3, 25, 1024 - 303)])
    got = gp.evaluate("lgamma(x)", {"x": x}, wrt=["x"], seed=np.ones_like(x), gradient=True)
    with mp.workdps(50):
        value, slope = ([float(f(each)) for each in x] for f in (mp.loggamma, mp.digamma))
    np.testing.assert_allclose(got.value, value, rtol=2e-15)
    np.testing.assert_allclose(got.gradient["x"], slope, rtol=2e-15)
