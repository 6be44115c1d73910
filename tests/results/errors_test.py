"""Intervals, criteria and robust errors of written models, beside statsmodels and closed forms."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special, stats

import gradport

TEXT = """
data y, age, region
param a[levels(region)], b
output eta = a[region] + b * age
output mean = exp(eta)
y ~ poisson_log(eta)
"""
NEW = pd.DataFrame({"age": [-2.0, 0.5, 3.0], "region": ["west", "east", "west"]}, index=[7, 8, 9])
Z = stats.norm.ppf(0.975)


@pytest.fixture(scope="module")
def model(gp, visits):
    return gp.compile(TEXT, data=visits)


@pytest.fixture(scope="module")
def glm(visits):
    glm = smf.glm("y ~ 0 + region + age", visits, family=sm.families.Poisson())
    return lambda **options: glm.fit(tol=1e-14, **options)


def test_the_table_of_a_fit(model, glm):
    fit, theirs = model.fit(level=0.9), glm()
    table = fit.to_frame()
    assert list(table.index) == fit.labelled_names == ["a[east]", "a[north]", "a[west]", "b"]
    assert fit.names == ["a[0]", "a[1]", "a[2]", "b"]
    expected = np.c_[theirs.params, theirs.bse, theirs.conf_int(0.1), theirs.pvalues]
    assert_allclose(table, expected, rtol=1e-6)
    assert fit.rows == 300
    assert_allclose([fit.aic, fit.bic], [theirs.aic, theirs.bic_llf], rtol=1e-12)
    assert "a[north]" in str(fit) and "95%" in str(fit)


def test_robust_errors(model, glm):
    assert_allclose(model.fit(robust=True).covariance, glm(cov_type="HC0").cov_params(), rtol=1e-6)


def test_errors_of_clusters(model, glm, visits):
    codes = pd.factorize(visits["clinic"])[0]
    theirs = glm(cov_type="cluster", cov_kwds={"groups": codes, "use_correction": False})
    fit = model.fit(cluster=visits["clinic"])
    assert_allclose(fit.covariance, theirs.cov_params() * 15 / 14, rtol=1e-6)
    assert_allclose(
        fit.predict(NEW).std_error["mean"],
        theirs.get_prediction(NEW).se_mean * (15 / 14) ** 0.5,
        rtol=1e-6,
    )


def test_any_number_is_the_id_of_a_cluster(model, visits):
    codes = pd.factorize(visits["clinic"])[0]
    assert_allclose(model.fit(cluster=codes / 4).covariance, model.fit(cluster=codes).covariance)


def test_predictions_have_intervals_on_both_scales(model, glm):
    fit, theirs = model.fit(), glm().get_prediction(NEW)
    table = fit.predict(NEW).to_frame()
    assert list(table.index) == [7, 8, 9]
    parts = ["", "_std_error", "_lower", "_upper"]
    assert_allclose(table[["mean" + part for part in parts]], theirs.summary_frame(), rtol=1e-6)
    assert_allclose(
        table[["eta" + part for part in parts]],
        theirs.linpred.summary_frame().iloc[:, :4],
        rtol=1e-6,
    )

    copy = pickle.loads(pickle.dumps(fit))
    assert model.predict(copy, NEW).to_frame().equals(table)
    with pytest.raises(gradport.InvalidArgument, match="south"):
        fit.predict(NEW.assign(region="south"))
    with pytest.raises(gradport.InvalidArgument, match="no population"):
        fit.predict(NEW, population=True)


def test_a_long_prediction_comes_whole(model):
    fit = model.fit()
    short, long = fit.predict(NEW), fit.predict(pd.concat([NEW] * 30_000))
    assert_allclose(long.upper["mean"], np.tile(short.upper["mean"], 30_000), rtol=1e-12)


@pytest.mark.parametrize("key", ["root a", "root b"])
def test_the_uncertainty_of_another_model_is_refused(model, key):
    fit = model.fit()
    fit.uncertainty[key] = fit.uncertainty[key][:, :0] if key == "root a" else np.ones((2, 1))
    with pytest.raises(gradport.InvalidArgument, match=f"`{key}` does not suit"):
        fit.predict(NEW)


def test_intervals_respect_bounds(gp):
    text = """
    param rate <lower=1>, p <lower=0, upper=2>, shares[3] <simplex>, t
    target += 3 * log(rate - 1) - (rate - 1)
    target += log(p) + 4 * log(2 - p)
    target += sum([1, 2, 7] * log(shares))
    t ~ normal(1, 2)
    output probit = Phi(t)
    output falling = 3 - 2 * inv_logit(t)
    output half = p / 2
    output product = exp(t) * exp(t + 1)
    output length = norm([t, 0])
    output root = sqrt(t)
    output first = softmax([t, 0])
    """
    fit = gp.compile(text).fit(
        outputs=["probit", "falling", "half", "product", "length", "root", "first"]
    )
    table, ends = fit.to_frame(), np.array([-Z, Z])
    of_p = special.expit(special.logit(0.2) + ends / np.sqrt(5 * 0.2 * 0.8))
    expected = {
        "rate": 1 + 3 * np.exp(ends / np.sqrt(3)),
        "p": 2 * of_p,
        "half": of_p,
        "shares[0]": special.expit(special.logit(0.1) + ends / np.sqrt(10 * 0.1 * 0.9)),
        "t": 1 + 2 * ends,
        "length": np.exp(2 * ends),
        "root": np.exp(ends),
        "product": np.exp(3 + 4 * ends),
        "first[0]": special.expit(1 + 2 * ends),
        "probit": stats.norm.cdf(1 + 2 * ends),
        "falling": 3 - 2 * special.expit(1 - 2 * ends),
    }
    assert_allclose(
        table.loc[list(expected), ["lower", "upper"]], list(expected.values()), rtol=1e-6
    )
    assert list(table["p_value"].dropna().index) == ["t"]
    assert fit.rows == 0 and np.isnan(fit.bic)


@pytest.mark.parametrize(
    ("statement", "options", "words"),
    [
        ("target += y * (b * x - logcumsumexp(b * x))", {"robust": True}, "cox_partial"),
        ("target += y * log_softmax(b * x)", {"robust": True}, "depends on other rows"),
        ("target += y * (b * x)[argsort(x)]", {"robust": True}, "depends on other rows"),
        ("y ~ normal(b, 1); x[1:] ~ normal(b, 1)", {"robust": True}, "over 4 and over 5 rows"),
        (
            "for i in range(5) { state s = 0; next s = b * s + y[i] }; y ~ normal(s, 1)",
            {"robust": True},
            "has a loop",
        ),
        ("b ~ normal(0, 1)", {"robust": True}, "no sum over rows"),
        ("y ~ normal(b, 1)", {"cluster": [1, 2]}, "clusters for 2 rows"),
        ("y ~ normal(b, 1)", {"cluster": [1] * 5}, "two clusters"),
        ("y ~ normal(b, 1)", {"cluster": ["a", "b", None, "a", "b"]}, "row 2 in use is missing"),
        ("y ~ normal(b, 1)", {"cluster": "site"}, "no data 'site'"),
        ("y ~ normal(b, 1)", {"level": 95}, "between 0 and 1"),
    ],
)
def test_what_cannot_be_done_is_refused(gp, statement, options, words):
    data = {"x": [3.0, 1.0, 4.0, 1.5, 5.0], "y": [0.0, 1.0, 1.0, 0.0, 1.0]}
    with pytest.raises(gradport.InvalidArgument, match=words):
        gp.compile(f"data x, y; param b; {statement}", data=data).fit(**options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "statement",
    [
        "y ~ normal(X @ b, s)",
        "r = y - X @ b; target += -len(y) * log(s) - sum(r * r) / (2 * s * s)",
        "target += -len(y) / 2 * log(sum((y - X @ b)**2)); s ~ normal(1, 1)",
    ],
)
def test_robust_errors_do_not_depend_on_how_the_sum_is_written(gp, statement):
    random = np.random.default_rng(2)
    X = np.c_[np.ones(200), random.normal(size=(200, 19))]  # More than one batch of directions.
    y = X[:, 1] + random.normal(size=200) * np.exp(X[:, 2] / 2)
    text = f"data X, y; param b[cols(X)], s <lower=0>; {statement}"
    fit = gp.compile(text, data={"X": X, "y": y}).fit(robust=True)
    assert_allclose(fit.std_error["b"], sm.OLS(y, X).fit().HC0_se, rtol=1e-6)


@pytest.mark.slow
def test_small_parameters_keep_their_errors_past_the_size_of_a_hessian(gp, visits):
    text = """data y, age, clinic; param a[levels(clinic)], b
              output ratio = exp(b); output first = a[0] + b
              y ~ poisson_log(a[clinic] + b * age)"""
    model = gp.compile(text, data=visits)
    for options in {}, {"robust": True}:
        whole = model.fit(outputs=["ratio", "first"], **options)
        with pytest.warns(gradport.FitWarning, match="no standard errors for a, because 16"):
            part = model.fit(outputs=["ratio", "first"], max_hessian_size=10, **options)
        assert_allclose(part.to_frame(["b", "ratio"]), whole.to_frame(["b", "ratio"]), rtol=1e-5)
        assert part.to_frame(["a", "first"])["std_error"].isna().all()
        assert part.covariance is None


@pytest.mark.slow
def test_predictions_from_calendar_years_keep_their_errors(gp):
    steps = np.arange(25.0)
    y = 0.2 * steps + 0.005 * (steps - 12) ** 3 + np.sin(steps**2)
    text = "data X, y; param b[cols(X)]; output mean = X @ b; y ~ normal(mean, 1)"
    fit = gp.compile(text, data={"X": np.vander(1996 + steps, 4), "y": y}).fit()
    leverage = np.square(np.linalg.qr(np.vander(steps - 12, 4))[0]).sum(axis=1)
    assert_allclose(fit.predict().std_error["mean"], np.sqrt(leverage), rtol=1e-4)
