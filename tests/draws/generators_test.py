"""Replicated data follows each distribution of the library."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import gradport
from gradport._quantities import generate
from gradport.v1 import sample_pb2

LEAST_P_VALUE = 1e-4


def table(*shares):
    return stats.rv_discrete(values=(range(len(shares)), shares))


def between_cuts(latent, *cuts):
    return table(*np.diff(latent.cdf([-np.inf, *cuts, np.inf])))


class Truncated:
    """From the tail on the side of `near`, so that it keeps its digits."""

    def __init__(self, whole, above, up_to, near="upper"):
        tail = whole.logsf if near == "upper" else whole.logcdf
        most = max(tail(above), tail(up_to))
        self.mass = lambda y: np.exp(tail(np.clip(y, above, up_to)) - most)
        self.ends = self.mass(above), self.mass(up_to)

    def cdf(self, y):
        return (self.mass(y) - self.ends[0]) / (self.ends[1] - self.ends[0])


# The right side of ~, and the same distribution in SciPy. Some families change their method with
# their arguments, and have a case for each.
NUMBERS = {
    "std_normal()": stats.norm(),
    "normal(1, 2)": stats.norm(1, 2),
    "student_t(1.5, 1, 2)": stats.t(1.5, 1, 2),
    "student_t(inf, 1, 2)": stats.norm(1, 2),
    "cauchy(1, 2)": stats.cauchy(1, 2),
    "logistic(1, 2)": stats.logistic(1, 2),
    "double_exponential(1, 2)": stats.laplace(1, 2),
    "skew_double_exponential(1, 2, 0.2)": stats.laplace_asymmetric(0.5, 1, 2.5),
    "gumbel(1, 2)": stats.gumbel_r(1, 2),
    "skew_normal(1, 2, -3)": stats.skewnorm(-3, 1, 2),
    "exp_mod_normal(1, 2, 0.25)": stats.exponnorm(2, 1, 2),
    "von_mises(1, 0)": stats.uniform(1 - np.pi, 2 * np.pi),
    "von_mises(1, 0.7)": stats.vonmises(0.7, 1),
    "von_mises(1, 1.2)": stats.vonmises(1.2, 1),
    "von_mises(1, 1e12)": stats.norm(1, 1e-6),
    "uniform(-1, 2)": stats.uniform(-1, 3),
    "exponential(2)": stats.expon(0, 0.5),
    "lognormal(1, 2)": stats.lognorm(2, 0, np.e),
    "gamma(0.05, 2)": stats.gamma(0.05, 0, 0.5),
    "gamma(1, 2)": stats.gamma(1, 0, 0.5),
    "gamma(1e9, 2)": stats.gamma(1e9, 0, 0.5),
    "chi_square(3)": stats.chi2(3),
    "inv_gamma(3, 2)": stats.invgamma(3, 0, 2),
    "inv_chi_square(3)": stats.invgamma(1.5, 0, 0.5),
    "scaled_inv_chi_square(3, 2)": stats.invgamma(1.5, 0, 6),
    "loglogistic(2, 3)": stats.fisk(3, 0, 2),
    "weibull(3, 2)": stats.weibull_min(3, 0, 2),
    "frechet(3, 2)": stats.invweibull(3, 0, 2),
    "rayleigh(2)": stats.rayleigh(0, 2),
    "pareto(2, 3)": stats.pareto(3, 0, 2),
    "pareto_type_2(1, 2, 3)": stats.lomax(3, 1, 2),
    "beta(0.01, 0.6)": stats.beta(0.01, 0.6),
    "beta_proportion(0.2, 15)": stats.beta(3, 12),
    "bernoulli(0.3)": stats.bernoulli(0.3),
    "bernoulli_logit(-1)": stats.bernoulli(special.expit(-1)),
    "binomial(7, 0.3)": stats.binom(7, 0.3),
    "binomial(60, 0.97)": stats.binom(60, 0.97),
    "binomial(1000000000, 3e-9)": stats.binom(10**9, 3e-9),
    "binomial_logit(5000, 1)": stats.binom(5000, special.expit(1)),
    "beta_binomial(30, 2, 3)": stats.betabinom(30, 2, 3),
    "poisson(0.2)": stats.poisson(0.2),
    "poisson(26)": stats.poisson(26),
    "poisson(1e10)": stats.norm(1e10 - 0.5, 1e5),
    "poisson_log(3)": stats.poisson(np.exp(3)),
    "neg_binomial(2.5, 0.25)": stats.nbinom(2.5, 0.2),
    "neg_binomial_2(40, 0.5)": stats.nbinom(0.5, 0.5 / 40.5),
    "neg_binomial_2_log(1, 3)": stats.nbinom(3, 3 / (3 + np.e)),
    "categorical([0.2, 0, 0.5, 0.3])": table(0.2, 0, 0.5, 0.3),
    "categorical_logit([1, 0, -inf, 2])": table(*special.softmax([1, 0, -np.inf, 2])),
    "ordered_logistic(0.5, [-1, 0, 2])": between_cuts(stats.logistic(0.5), -1, 0, 2),
    "ordered_probit(0.5, [-1, 0, 2])": between_cuts(stats.norm(0.5), -1, 0, 2),
    "truncated_normal(1, 2, lower=0)": stats.truncnorm(-0.5, np.inf, 1, 2),
    "truncated_gamma(3, 1, None, 2)": Truncated(stats.gamma(3), 0, 2),
    "truncated_poisson(2, lower=1, upper=4)": Truncated(stats.poisson(2), 0, 4),
}
# The limits hold too little mass for a draw to land between them, or for every draw to.
FAR_TAILS = {
    "truncated_normal(0, 1, lower=2.8)": stats.truncnorm(2.8, np.inf),
    "truncated_normal(0, 1, lower=30)": stats.truncnorm(30, np.inf),
    "truncated_normal(0, 1, upper=-30)": stats.truncnorm(-np.inf, -30),
    "truncated_normal(0, 1, lower=-1e-5, upper=1e-5)": stats.uniform(-1e-5, 2e-5),
}
COSTLY_FAR_TAILS = {
    "truncated_poisson(9, lower=39.5)": Truncated(stats.poisson(9), 39, 200),
    "truncated_binomial(90, 0.5, upper=14)": Truncated(stats.binom(90, 0.5), -1, 14, "lower"),
    "truncated_gamma(3, 2, lower=20)": Truncated(stats.gamma(3, 0, 0.5), 20, 200),
    "truncated_student_t(30, 0, 1, upper=-9)": Truncated(stats.t(30), -1e3, -9, "lower"),
    "truncated_weibull(2, 1, lower=5)": Truncated(stats.weibull_min(2), 5, 20),
}
ARRAYS = """
data v, share, count, R
param a
Sigma = [[4, 1.2, 0], [1.2, 1, -0.5], [0, -0.5, 2]]
v ~ multi_normal([1, 2, 3], Sigma)
v ~ multi_normal_cholesky([1, 2, 3], cholesky(Sigma) + triu(ones([3, 3]), 1))
share ~ dirichlet([0.1, 2, 5])
count ~ multinomial([0.2, 0, 0.5, 0.3])
R ~ lkj_corr_cholesky(1.5)
"""


def replicate(model, flat, seed=1, data=None):
    request = sample_pb2.GenerateRequest(seed=seed, quantities={"predictive": True})
    return generate(model, request, np.array(flat, float), data).predictive


def replicate_each(gp, cases, rows):
    text = "data y; param a\n" + "\n".join(f"y ~ {right}" for right in cases)
    with gp.compile(text, {"y": np.zeros(rows)}) as model:
        found = replicate(model, np.zeros((2, 8, 1)))
    return {right: found[f"y_{k + 1}" if k else "y"] for k, right in enumerate(cases)}


def assert_follows(drawn, distribution):
    drawn = np.ravel(drawn)
    shares = distribution.cdf(drawn)
    if drawn.dtype.kind == "i":  # Any place within the step of the cdf.
        step = shares - distribution.cdf(drawn - 1)
        assert np.all(step > 0)
        shares -= step * np.random.default_rng(0).random(len(drawn))
    assert stats.kstest(shares, "uniform").pvalue > LEAST_P_VALUE


@pytest.fixture(scope="module")
def numbers(gp):
    return replicate_each(gp, NUMBERS, 2000)


@pytest.fixture(scope="module")
def arrays(gp):
    rows = 1000
    data = {
        "v": np.zeros((rows, 3)),
        "share": np.full((rows, 3), 1 / 3),
        "count": np.tile([[40, 0, 0, 0], [1, 0, 2, 0]], (rows // 2, 1)),
        "R": np.tile(np.eye(4), (rows, 1, 1)),
    }
    with gp.compile(ARRAYS, data) as model:
        found = replicate(model, np.zeros((1, 16, 1)))
    return {
        name: drawn.reshape(-1, *data[name.split("_")[0]].shape[1:])
        for name, drawn in found.items()
    }


def test_every_distribution_has_a_case(root):
    promised = (root / "tests/compatibility/promises.txt").read_text()
    names = set(re.findall(r"\b(?!truncated_)(\w+)_lp[dm]f\b", promised))
    assert len(names) > 40
    assert names <= set(re.findall(r"(\w+)\(", " ".join([*NUMBERS, ARRAYS])))


@pytest.mark.parametrize("right", NUMBERS)
def test_numbers(numbers, right):
    assert_follows(numbers[right], NUMBERS[right])


def test_counts_are_integers_and_no_two_streams_are_alike(numbers):
    assert numbers["poisson(26)"].dtype == np.int64
    one, other = numbers["std_normal()"], numbers["normal(1, 2)"]
    assert one.shape == (2, 8, 2000)
    assert len(np.unique(one)) == one.size
    assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 4 / np.sqrt(one.size)


def test_the_bits_are_philox(numbers):
    chain, draw, element, seed, of_replicates = 1, 5, 77, 1, 2
    statement = list(NUMBERS).index("uniform(-1, 2)")
    counter = (element << 64 | draw << 128 | chain << 192) - 1  # NumPy counts before it draws.
    key = seed | (statement << 32 | of_replicates) << 64
    bits = int(np.random.Philox(counter=counter, key=key).random_raw())
    assert numbers["uniform(-1, 2)"][chain, draw, element] == -1 + 3 * ((bits >> 12) + 0.5) / 2**52


@pytest.mark.parametrize(
    "cases", [FAR_TAILS, pytest.param(COSTLY_FAR_TAILS, marks=pytest.mark.slow)]
)
def test_far_tails(gp, cases):
    for right, drawn in replicate_each(gp, cases, 200).items():
        print(right)
        assert_follows(drawn, cases[right])


@pytest.mark.parametrize("name", ["v", "v_2"])
def test_multi_normal(arrays, name):
    factor = np.linalg.cholesky([[4, 1.2, 0], [1.2, 1, -0.5], [0, -0.5, 2]])
    white = np.linalg.solve(factor, (arrays[name] - [1, 2, 3]).T)
    assert_follows(white, stats.norm())
    assert_allclose(np.cov(white), np.eye(3), atol=0.05)


def test_dirichlet(arrays):
    assert_allclose(arrays["share"].sum(axis=1), 1)
    for shares, alpha in zip(arrays["share"].T, [0.1, 2, 5], strict=True):
        assert_follows(shares, stats.beta(alpha, 7.1 - alpha))


def test_multinomial_keeps_each_total(arrays):
    counts = arrays["count"]
    assert_array_equal(counts.sum(axis=1), np.tile([40, 3], len(counts) // 2))
    for column, share in zip(counts[::2].T, [0.2, 0, 0.5, 0.3], strict=True):
        assert_follows(column, stats.binom(40, share))


def test_lkj(arrays):
    factors = arrays["R"]
    assert_array_equal(factors, np.tril(factors))
    correlations = factors @ factors.transpose(0, 2, 1)
    assert_allclose(np.diagonal(correlations, axis1=1, axis2=2), 1)
    for i, j in zip(*np.tril_indices(4, -1), strict=True):
        assert_follows(correlations[:, i, j], stats.beta(2.5, 2.5, -1, 2))


def test_arguments_broadcast_and_new_rows_need_no_left_side(gp):
    text = """
    data y, v, row, column, centre
    param a
    y ~ normal(a + row[:, None], 1e-9 * column)
    v ~ multi_normal_cholesky(a * centre, 1e-9 * eye(2))
    """
    new = {"row": [10.0, 20.0, 30.0], "column": [1.0, 1e9], "centre": [[1.0, 2.0]]}
    fitted = {"y": np.zeros((1, 2)), "v": np.zeros((1, 2))} | new | {"row": [0.0]}
    flat = np.arange(40.0).reshape(2, 20, 1)
    with gp.compile(text, fitted) as model:
        found = replicate(model, flat, data=new)
        assert_allclose(found["y"][..., 0], flat + new["row"], atol=1e-7)
        assert_follows(found["y"][..., 1] - flat - new["row"], stats.norm())
        assert_allclose(found["v"][:, :, 0], flat * [1, 2], atol=1e-7)

        bad = r"line 4.*`y` at \[0, 1\].*argument of normal is outside its domain"
        with pytest.raises(gradport.InvalidArgument, match=bad):
            replicate(model, flat, data=new | {"column": [1.0, -1.0]})
        with pytest.raises(gradport.InvalidArgument, match="must have one size"):
            replicate(model, flat, data=new | {"centre": [[1.0, 2.0, 3.0]]})
        with pytest.raises(gradport.InvalidArgument, match="no array is supplied for centre"):
            replicate(model, flat, data={"row": [1.0], "column": [1.0]})


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("y - a ~ normal(0, 1)", "whose left side is data"),
        ("target += normal_lpdf(y, a, 1)", "can be made an `output`"),
        ("y ~ poisson_log(a + 50)", "too large for an integer"),
    ],
)
def test_what_has_no_replicate_says_why(gp, statement, message):
    model = gp.compile(f"data y; param a; {statement}", {"y": [1, 2]})
    with model, pytest.raises(gradport.InvalidArgument, match=message):
        replicate(model, [[[0.0]]])
