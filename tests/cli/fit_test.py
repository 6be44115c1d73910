"""gradport fit and predict, on real tables and beside statsmodels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize

PREDICTORS = ["selfLR", "PID", "age", "educ", "income"]
NEWTON = {"method": "newton", "tol": 1e-12, "maxiter": 200, "disp": False}


def flat(arrays):
    return np.concatenate([np.ravel(array) for array in arrays.values()])


def assert_agrees(ours, theirs, order="C"):
    assert ours["converged"]
    assert_allclose(ours["value"], theirs.llf, rtol=1e-10)
    assert_allclose(flat(ours["estimate"]), np.ravel(theirs.params, order), rtol=1e-6)
    assert_allclose(flat(ours["std_error"]), np.ravel(theirs.bse, order), rtol=1e-6)


def regress(report, model, y, X):
    pd.concat([y.rename("y"), X], axis=1).to_csv("t.csv", index=False)
    inputs = ["--inputs", "t.csv", "--inputs", f"X=t.csv:{','.join(X.columns)}"]
    return report("fit", "-e", f"data X, y; {model}", *inputs)


@pytest.fixture(scope="module")
def election():
    return sm.datasets.anes96.load_pandas().data


@pytest.fixture
def vote(root):
    return [root / "examples/vote.gp", "--inputs", root / "examples/anes96.csv"]


def test_logit(report, cli, vote, election):
    theirs = sm.Logit(election["vote"], sm.add_constant(election[PREDICTORS])).fit(**NEWTON)
    ours = report("fit", *vote)
    assert_agrees(ours, theirs)
    assert_allclose(ours["covariance"], theirs.cov_params(), rtol=1e-6)

    shown = cli("fit", *vote)
    assert "Newton" in shown.stderr
    assert f"beta[1] PID {theirs.params['PID']:#.7g}" in " ".join(shown.stdout.split())
    (row,) = (line.split() for line in shown.stdout.splitlines() if "PID" in line)
    assert_allclose(np.float64(row[5:7]), theirs.conf_int().loc["PID"], rtol=1e-4)


def test_a_misplaced_argument_is_named(cli, vote):
    table = vote[-1]
    assert "--data" in cli("fit", "--formula", "vote ~ age", "--data", table).stderr
    assert "after --inputs" in cli("fit", "--formula", "vote ~ age", table).stderr
    assert "after --inputs" in cli("fit", table).stderr


def test_a_fit_may_stand_for_its_model(cli, vote):
    with open("fit.json", "w") as file:
        file.write(cli("fit", *vote, "--json").stdout)
    shown = cli("predict", "fit.json", *vote[1:]).stdout
    assert "probability[0]" in shown
    assert shown == cli("predict", *vote, "--inputs", "fit.json").stdout


def test_the_scales_of_columns_do_not_matter(report, vote, election):
    scales = np.array([1e-9, 1, 1e9, 1e-4, 1e6])
    election.assign(**election[PREDICTORS] * scales).to_csv("t.csv")
    plain, scaled = report("fit", *vote), report("fit", vote[0], "--inputs", "t.csv")
    for field in "estimate", "std_error":
        assert_allclose(scaled[field]["beta"] * scales, plain[field]["beta"], rtol=1e-8)


@pytest.mark.parametrize(
    ("change", "outcome", "words"),
    [
        (lambda t: t.assign(age=t["vote"] + 0.5), "diverged", "separation"),
        (lambda t: t.assign(age=1.5 * t["educ"]), "singular", "beta[2], beta[3]"),
    ],
)
def test_a_fit_without_an_optimum_fails(cli, vote, election, change, outcome, words):
    change(election).to_csv("t.csv")
    result = cli("fit", vote[0], "--inputs", "t.csv", "--json")
    found = json.loads(result.stdout)
    assert (result.returncode, found["converged"], found["outcome"]) == (1, False, outcome)
    assert words in result.stderr
    assert found["std_error"]["alpha"] == "nan"


@pytest.mark.slow
def test_outputs_have_errors_by_the_delta_method(report, vote, election):
    theirs = sm.Logit(election["vote"], sm.add_constant(election[PREDICTORS])).fit(**NEWTON)
    ours = report("fit", *vote, "--output", "probability")
    assert_allclose(ours["outputs"]["probability"], theirs.predict(), rtol=1e-6)
    assert_allclose(ours["output_std_error"]["probability"], theirs.get_prediction().se, rtol=1e-6)


@pytest.mark.slow
def test_poisson_and_negative_binomial(report):
    visits = sm.datasets.randhie.load_pandas()
    y, X = visits.endog, sm.add_constant(visits.exog)
    poisson = sm.Poisson(y, X).fit(**NEWTON)
    assert_agrees(regress(report, "param b[cols(X)]; y ~ poisson_log(X @ b)", y, X), poisson)

    theirs = sm.NegativeBinomial(y, X).fit(start_params=[*poisson.params, 1], **NEWTON)
    model = "param b[cols(X)], alpha <lower=0>; y ~ neg_binomial_2_log(X @ b, 1 / alpha)"
    ours = regress(report, model, y, X)
    for field in "estimate", "std_error":
        ours[field] = {name: ours[field][name] for name in ("b", "alpha")}
    assert_agrees(ours, theirs)


@pytest.mark.slow
def test_multinomial(report, election):
    y = election["PID"].astype(int)
    X = sm.add_constant(election[["logpopul", "selfLR", "age", "educ", "income"]])
    model = """param W[cols(X), levels(y) - 1]
               y ~ categorical_logit(concatenate([zeros([len(y), 1]), X @ W], axis=1))"""
    assert_agrees(regress(report, model, y, X), sm.MNLogit(y, X).fit(**NEWTON))


@pytest.mark.slow
def test_least_squares_from_rough_starts(report, root):
    problem = json.loads((root / "tests/inference/nist.json").read_text())["problems"]["MGH10"]
    y, x = np.transpose(problem["rows"]).tolist()
    model = "data x, y; param b[3]; target += (y - b[0] * exp(b[1] / (x + b[2])))**2"
    for start in problem["starts"]:
        found = report("fit", "-e", model, "--minimize", x=x, y=y, b=start)
        assert_allclose(found["estimate"]["b"], problem["optimum"], rtol=1e-6)


@pytest.mark.slow
def test_prediction_keeps_the_codes_of_labels(report, cli):
    model = """data site, y; param m[levels(site)]
               output mean = exp(m[site]); y ~ poisson_log(m[site])"""
    Path("t.csv").write_text("site,y\nwest,4\neast,1\nwest,6\nnorth,3\n")
    Path("fit.json").write_text(json.dumps(report("fit", "-e", model, "--inputs", "t.csv")))
    assert "m[2] west" in " ".join(cli("fit", "-e", model, "--inputs", "t.csv").stdout.split())

    predict = ["predict", "-e", model, "--inputs", "fit.json", "--inputs", "new.csv"]
    Path("new.csv").write_text("site\nwest\nnorth\n")
    assert_allclose(report(*predict)["outputs"]["mean"], [5, 3], rtol=1e-9)
    Path("new.csv").write_text("site\nwest\nsouth\n")
    refused = cli(*predict)
    assert refused.returncode == 1 and "line 3" in refused.stderr and "south" in refused.stderr


@pytest.mark.slow
def test_random_effects_get_a_warning(cli):
    model = "data y; param z[4], s <lower=0>; z ~ normal(0, s); s ~ gamma(9, 9); y ~ normal(z, 1)"
    y = [3.0, -2.0, 1.0, 4.0]
    result = cli("fit", "-e", model, "--json", y=y)
    assert "joint mode" in result.stderr

    def profile_slope(s):
        return 4 / s - 9 + np.sum(np.square(y)) * s / (1 + s * s) ** 2

    expected = optimize.brentq(profile_slope, 0.1, 10)
    assert_allclose(json.loads(result.stdout)["estimate"]["s"], expected, rtol=1e-8)


@pytest.mark.parametrize(("first", "degree"), [(1996, 3), (1_700_000_000, 1)])
def test_years_and_unix_times_need_no_centring(report, first, degree):
    steps = np.arange(25.0)
    y = 20 + 0.2 * steps + 0.005 * (steps - 12) ** 3 + 0.3 * np.sin(steps**2)
    X = pd.DataFrame(np.vander(first + steps, degree + 1)).add_prefix("x")
    model = "param b[cols(X)], s <lower=0>; y ~ normal(X @ b, s)"
    ours = regress(report, model, pd.Series(y), X)

    # The highest power's coefficient is the same from any origin.
    theirs = sm.OLS(y, np.vander(steps, degree + 1)).fit()
    error = theirs.bse[0] * np.sqrt(theirs.df_resid / theirs.nobs)
    assert (ours["outcome"], ours["warnings"]) == ("converged", [])
    assert_allclose(ours["estimate"]["b"][0], theirs.params[0], rtol=1e-6)
    assert_allclose(ours["std_error"]["b"][0], error, rtol=1e-6)


def test_a_separated_level_costs_only_its_own_error(cli, vote, election):
    apart = (election["age"] > 80) & (election["vote"] == 0)
    election.assign(income=apart.astype(int)).to_csv("t.csv")
    rest = election[~apart]
    theirs = sm.Logit(rest["vote"], sm.add_constant(rest[PREDICTORS[:-1]])).fit(**NEWTON)

    result = cli("fit", vote[0], "--inputs", "t.csv", "--json")
    ours = json.loads(result.stdout)
    assert (result.returncode, ours["outcome"]) == (1, "diverged")
    assert_allclose(flat(ours["std_error"]).astype(float), [*theirs.bse, np.nan], rtol=1e-6)
    covariance = np.array(ours["covariance"], float)
    assert_allclose(covariance[:-1, :-1], theirs.cov_params(), rtol=1e-6)
    assert np.isnan(covariance[-1]).all()
