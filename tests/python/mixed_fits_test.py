"""Models written by hand, against fits by lme4 and glmmTMB of the data that those packages ship."""

import io
import json
import re
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow

FITS = {
    fit["id"]: fit for fit in json.loads((Path(__file__).parent / "mixed_fits.json").read_text())
}

NORMAL = "param sigma <lower=0>; y ~ normal(link, sigma)"
# For each fit: the response, and its distribution.
RESPONSES = {
    "sleepstudy_ml": ("Reaction", NORMAL),
    "sleepstudy_reml": ("Reaction", NORMAL),
    "dyestuff2": ("Yield", NORMAL),
    "penicillin": ("diameter", NORMAL),
    "cake": ("angle", NORMAL),
    "cbpp": ("incidence", "data size; y ~ binomial_logit(size, link)"),
    "verbagg": ("r2 == 'Y'", "y ~ bernoulli_logit(link)"),
    "grouseticks": ("TICKS", "y ~ poisson_log(link)"),
    "salamanders_nbinom2": (
        "count",
        "param dispersion <lower=0>; y ~ neg_binomial_2_log(link, dispersion)",
    ),
    "sleepstudy_gamma": (
        "Reaction",
        "param sigma <lower=0>; k = sigma ** -2; y ~ gamma(k, k * exp(-link))",
    ),
    "insteval": ("y", NORMAL),
}
RESTRICTED = {"sleepstudy_reml", "dyestuff2", "penicillin"}


def read_from_r(name):
    package = "glmmTMB" if name == "Salamanders" else "lme4"
    script = f"data({name}, package='{package}'); write.csv({name}, row.names=FALSE)"
    done = subprocess.run(["Rscript", "-e", script], stdout=subprocess.PIPE, text=True, check=True)
    return pd.read_csv(io.StringIO(done.stdout))


def column(table, coefficient):
    """The column of a design matrix that R names so."""
    product = np.ones(len(table))
    for part in re.sub(r"factor\((\w+)\)", r"\1", coefficient).split(":"):
        if part in table:
            product *= table[part]
        elif part != "(Intercept)":
            name = max((name for name in table if part.startswith(name)), key=len)
            product *= table[name].astype(str) == part.removeprefix(name)
    return np.asarray(product)


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize("name", FITS)
def test_the_fit_is_the_peers(gp, name, centred):
    reference = FITS[name]
    table = read_from_r(reference["data"])
    response, distribution = RESPONSES[name]
    data = {
        "y": np.asarray(table.eval(response), float),
        "X": np.column_stack([column(table, coefficient) for coefficient in reference["fixed"]]),
    } | {key: table[key].to_numpy() for key in ("size", "Days") if key in table}

    groups = [key.removesuffix(":(Intercept)") for key in reference["sd"] if "(Intercept)" in key]
    lines, link = ["data X, y; param b[cols(X)]"], "X @ b"
    for k, group in enumerate(groups):
        data[f"g{k}"] = table.groupby(group.split(":")).ngroup().to_numpy()
        if reference["correlation"]:
            lines += ["data g0, Days; param sd0[2] <lower=0>, L[2, 2] <cholesky_corr>"]
            lines += ["param z0[levels(g0), 2]; root = sd0[:, None] * L"]
            lines += [
                "z0 ~ multi_normal_cholesky([0, 0], root); u = z0"
                if centred
                else "z0 ~ std_normal(); u = z0 @ root.T"
            ]
            link += " + u[g0, 0] + u[g0, 1] * Days"
        else:
            lines += [f"data g{k}; param sd{k} <lower=0>, z{k}[levels(g{k})]"]
            lines += [f"z{k} ~ normal(0, {f'sd{k}' if centred else 1})"]
            link += f" + z{k}[g{k}]" if centred else f" + sd{k} * z{k}[g{k}]"
    integrate = [f"z{k}" for k in range(len(groups))] + ["b"] * (name in RESTRICTED)
    text = "\n".join([*lines, f"link = {link}", distribution])
    with gp.compile(text, data, integrate=integrate) as model, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*bound")
        fit = model.fit()

    assert fit.converged
    assert fit.value == pytest.approx(reference["log_likelihood"], abs=1e-4)
    estimates, errors = np.array(list(reference["fixed"].values())).T
    assert np.abs((fit.estimate["b"] - estimates) / errors).max() < 0.01
    assert fit.std_error["b"] == pytest.approx(errors, rel=0.01)
    deviations = np.concatenate([np.ravel(fit.estimate[f"sd{k}"]) for k in range(len(groups))])
    for found, expected in zip(deviations, reference["sd"].values(), strict=True):
        if expected == 0 and centred:  # normal(0, 0) has no density, so the fit stops just short.
            assert 0 < found < 1e-4 * fit.estimate["sigma"]
        else:
            assert found == pytest.approx(expected, rel=1e-3, abs=0)
    for correlation in reference["correlation"].values():
        assert fit.estimate["L"][1, 0] == pytest.approx(correlation, abs=1e-3)
    for key in reference.keys() & {"sigma", "dispersion"}:
        assert fit.estimate[key] == pytest.approx(reference[key], rel=1e-4)
