"""A formula's results and predictions through the command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import gradport

FIT = ["fit", "--formula", "y ~ region + age", "--family", "poisson", "--inputs", "t.csv"]
PREDICT = ["predict", "--inputs", "fit.json", "--inputs", "new.csv"]


def words(text):
    return " ".join(text.split())


@pytest.fixture
def theirs(run, visits):
    gapped = visits.assign(age=visits["age"].mask(visits.index == 5))
    gapped.to_csv("t.csv", index=False)
    glm = smf.glm("y ~ region + age", gapped, family=sm.families.Poisson())
    return glm.fit(tol=1e-14)


def test_coefficients(run, theirs):
    ours = json.loads(run(*FIT, "--json").stdout)
    table = pd.DataFrame(ours["coefficients"]).T
    assert list(table.index) == ["(Intercept)", "regionnorth", "regionwest", "age"]
    assert list(table) == ["estimate", "std_error", "lower", "upper", "p_value"]
    assert_allclose(
        table, np.c_[theirs.params, theirs.bse, theirs.conf_int(), theirs.pvalues], rtol=1e-6
    )
    assert (ours["rows"], ours["group_sd"], ours["group_correlation"]) == (299, {}, {})
    assert_allclose([ours["aic"], ours["bic"]], [theirs.aic, theirs.bic_llf], rtol=1e-12)

    shown = words(run(*FIT).stdout)
    assert f"age {theirs.params['age']:#.7g} {theirs.bse['age']:#.4g}" in shown
    assert "rows 299, and 1 dropped" in shown


def test_predictions(run, theirs):
    Path("fit.json").write_text(run(*FIT, "--json").stdout)
    Path("new.csv").write_text("region,age\nwest,1.5\neast,NA\nnorth,-1\n")
    expected = theirs.get_prediction(pd.read_csv("new.csv").dropna()).summary_frame(0.2)

    run(*PREDICT, "--level", 0.8, "--out", "out.csv")
    table = pd.read_csv("out.csv")
    assert table.iloc[1].isna().all()
    assert_allclose(table.filter(like="response").dropna(), expected, rtol=1e-6)
    assert_allclose(np.exp(table["link_lower"]), table["response_lower"], rtol=1e-12)
    found = json.loads(run(*PREDICT, "--level", 0.8, "--json").stdout)
    assert_allclose(np.array(found["output_upper"]["response"], float), table["response_upper"])
    assert f"response[2] {table['response'][2]:#.7g}" in words(run(*PREDICT).stdout)

    Path("new.csv").write_text("region,age\nsouth,1\n")
    assert "south" in run(*PREDICT, status=1).stderr


@pytest.mark.slow
def test_messages_use_the_names_of_the_coefficients(run, gp, visits):
    table = visits.assign(y=visits["y"].mask(visits["region"] == "west", 0))
    table.to_csv("t.csv")
    assert "larger regionwest." in run(*FIT, status=1).stderr
    with pytest.warns(gradport.FitWarning):
        fit = gp.formula("y ~ region + age", data=table, family="poisson").fit()
    assert "larger regionwest." in fit.message


@pytest.mark.slow
def test_the_cluster_is_a_column(run, theirs, visits):
    ours = json.loads(run(*FIT, "--cluster", "clinic", "--json").stdout)
    groups = pd.factorize(visits["clinic"].drop(5))[0]
    options = {"groups": groups, "use_correction": False}
    errors = theirs.model.fit(tol=1e-14, cov_type="cluster", cov_kwds=options).bse
    assert ours["errors"] == "cluster"
    found = [row["std_error"] for row in ours["coefficients"].values()]
    assert_allclose(found, errors * np.sqrt(15 / 14), rtol=1e-6)


@pytest.mark.slow
def test_a_mixed_model_is_the_same_in_the_command_and_in_python(run, gp, visits):
    formula = "y ~ age + (age | clinic)"
    visits.assign(y=visits["y"] + visits["age"] * (visits["clinic"] > "c06")).to_csv("t.csv")
    fit = gp.formula(formula, data=pd.read_csv("t.csv")).fit()
    command = ["fit", "--formula", formula, "--inputs", "t.csv"]
    Path("fit.json").write_text(run(*command, "--json").stdout)
    ours = json.loads(Path("fit.json").read_text())
    assert list(ours["group_sd"]) == ["clinic:(Intercept)", "clinic:age"]
    assert list(ours["group_correlation"]) == ["clinic:(Intercept),age"]
    for key in "group_sd", "group_correlation", "sigma", "rows", "aic", "bic":
        assert ours[key] == pytest.approx(fit[key], rel=1e-6)

    shown = run(*command).stdout
    assert "clinic:(Intercept) 15 " in words(shown)
    (line,) = (line for line in shown.splitlines() if line.startswith("clinic:age"))
    assert float(line.split()[1]) == pytest.approx(fit.group_sd["clinic:age"], rel=1e-5)
    assert line.split()[-1] == f"{fit.group_correlation['clinic:(Intercept),age']:.2f}"

    Path("new.csv").write_text("age,clinic\n1,c03\n2,unseen\n")
    for population in False, True:
        run(*PREDICT, "--out", "out.csv", *["--population"] * population)
        expected = fit.predict(pd.read_csv("new.csv"), population=population).to_frame()
        assert_allclose(pd.read_csv("out.csv")[list(expected)], expected, rtol=1e-5)
