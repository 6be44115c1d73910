"""Robust errors, predictions and criteria beside R's sandwich, survival, glmmTMB and lme4."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.slow

NEW = pd.DataFrame({"age": [-1.0, 0.3, 2.0], "region": ["west", "north", "east"]})


@pytest.mark.parametrize(
    ("formula", "family", "of_r"),
    [
        ("y ~ ns(age, df = 3) + region", "poisson", "poisson"),
        ("I(y > 1) ~ age * region", "binomial", "binomial"),
        ("log1p(y) ~ poly(age, 2) + region", "gaussian", "gaussian"),
    ],
)
def test_sandwiches_and_predictions(gp, r, visits, formula, family, of_r):
    theirs = r(
        f"""library(sandwich); library(splines)
        m <- glm({formula}, {of_r}, d, control = list(epsilon = 1e-14))
        scale <- if ('{of_r}' == 'gaussian') deviance(m) / nobs(m) else 1
        p <- predict(m, new, type = 'response', se.fit = TRUE, dispersion = scale)
        list(robust = sqrt(diag(sandwich(m))), criteria = c(AIC(m), BIC(m)),
             cluster = sqrt(diag(vcovCL(m, d$clinic, type = 'HC0'))),
             fit = p$fit, se = p$se.fit)""",
        d=visits,
        new=NEW,
    )
    model = gp.formula(formula, data=visits, family=family)
    assert_allclose(model.fit(robust=True).to_frame()["std_error"], theirs["robust"], rtol=1e-6)
    clustered = model.fit(cluster=visits["clinic"])
    assert_allclose(clustered.to_frame()["std_error"], theirs["cluster"], rtol=1e-6)
    fit = model.fit()
    assert_allclose([fit.aic, fit.bic], theirs["criteria"], rtol=1e-10)
    found = fit.predict(NEW)
    assert_allclose(found["response"], theirs["fit"], rtol=1e-6)
    assert_allclose(found.std_error["response"], theirs["se"], rtol=1e-6)


def test_cox(gp, r, visits):
    random = np.random.default_rng(5)
    time = np.ceil(random.exponential(10 / (1 + visits["y"])))  # With many ties.
    table = visits.assign(
        time=time, event=random.integers(4, size=300) > 0, w=random.integers(1, 4, 300)
    )
    table["event"] = table["event"].astype(int)
    formula = "Surv(time, event) ~ age + y + strata(region)"
    theirs = r(
        f"""library(survival)
        errors <- function(m) sqrt(diag(vcov(m)))
        list(robust = errors(coxph({formula}, d, weights = w, robust = TRUE)),
             cluster = errors(coxph({formula}, d, weights = w, cluster = clinic)))""",
        d=table,
    )
    model = gp.formula(formula, data=table, case_weights="w")
    assert_allclose(model.fit(robust=True).to_frame()["std_error"], theirs["robust"], rtol=1e-6)
    found = model.fit(cluster=table["clinic"]).to_frame()["std_error"]
    assert_allclose(found, theirs["cluster"] * np.sqrt(15 / 14), rtol=1e-6)


def test_predictions_of_a_mixed_model(gp, r, visits):
    formula = "y ~ age + (1 | clinic/region)"
    new = NEW.assign(clinic=["c03", "c11", "unseen"])
    theirs = r(
        f"""m <- glmmTMB::glmmTMB({formula}, d, poisson)
        p <- predict(m, new, se.fit = TRUE, allow.new.levels = TRUE)
        q <- predict(m, new, se.fit = TRUE, re.form = NA, allow.new.levels = TRUE)
        list(groups = c(p$fit, p$se.fit), all = c(q$fit, q$se.fit),
             criteria = c(AIC(m), BIC(m)))""",
        d=visits,
        new=new,
    )
    fit = gp.formula(formula, data=visits, family="poisson").fit()
    assert_allclose([fit.aic, fit.bic], theirs["criteria"], atol=1e-4)
    for key, found in ("groups", fit.predict(new)), ("all", fit.predict(NEW, population=True)):
        assert_allclose(np.r_[found["link"], found.std_error["link"]], theirs[key], rtol=1e-3)


def test_reml_counts_the_fixed_effects(gp, r, visits):
    formula = "y ~ age + region + (1 | clinic)"
    theirs = r(
        f"""m <- lme4::lmer({formula}, d)
        list(criteria = c(AIC(m), BIC(m)), all = predict(m, new, re.form = NA))""",
        d=visits,
        new=NEW,
    )
    fit = gp.formula(formula, data=visits, reml=True).fit()
    assert_allclose([fit.aic, fit.bic], theirs["criteria"], atol=1e-4)
    assert_allclose(fit.predict(NEW, population=True)["link"], theirs["all"], rtol=1e-4)
