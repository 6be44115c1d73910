"""The examples in examples/clients run against a server."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.slow


def run(*command, **environment):
    return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=600)


def test_grpcurl(root, server):
    path = f"{root}/.venv/grpcurl/bin{os.pathsep}{os.environ['PATH']}"
    reply = json.loads(run(root / "examples/clients/grpcurl.sh", server, PATH=path))
    assert reply["value"]["values"] == [1]
    assert reply["gradient"]["b"]["values"] == [2, 4]


def test_grpcurl_samples(root, server):
    path = f"{root}/.venv/grpcurl/bin{os.pathsep}{os.environ['PATH']}"
    stream = run(root / "examples/clients/sample.sh", server, PATH=path)
    *events, last = json.loads("[" + stream.replace("}\n{", "},{") + "]")
    pieces = [event["draws"]["parameters"]["mu"] for event in events if "draws" in event]
    draws = [value for piece in pieces for value in piece["values"]]
    assert len(draws) == 1000
    assert last["summary"]["variables"][0]["mean"]["values"] == pytest.approx([sum(draws) / 1000])
    assert sum(draws) / 1000 == pytest.approx(2, abs=0.1)


def test_go(root, server):
    assert run(root / "examples/clients/go/run.sh", server) == "a = 1.166667\nb = 1.500000\n"


def test_go_samples(root, server):
    printed = run(root / "examples/clients/go/run.sh", server, "sample")
    found = np.array(re.findall(r"[ab]: 4000 draws, mean (.*), sd (.*)", printed), float)
    assert_allclose(found, [[7 / 6, np.sqrt(5 / 6)], [3 / 2, np.sqrt(1 / 2)]], atol=0.1)


def run_r(root, script, server):
    python = {"RETICULATE_PYTHON": sys.executable, "PYTHONPATH": str(root / "client/python")}
    return run("Rscript", script, server, **python)


def table_from_r(root, script, server):
    """The row names and columns of the table that the script prints last."""
    printed = run_r(root, root / "examples/clients" / script, server)
    rows = re.split(r"(?m)^ .*\n", printed)[-1].splitlines()  # Only its header is indented.
    names, *columns = zip(*map(str.split, rows), strict=True)
    return names, np.array(columns, float)


def test_r_agrees_with_glm(root, server):
    names, (ours, theirs) = table_from_r(root, "optim.R", server)
    assert names == ("alpha", "beta[0]", "beta[1]")
    assert ours == pytest.approx(theirs, rel=1e-5)


def test_r_fits_and_samples_a_formula(root, server):
    names, (lmer, fit, mean, sd) = table_from_r(root, "formula.R", server)
    assert names == ("(Intercept)", "Days", "Subject", "sigma", "day_0", "day_10")
    assert_allclose(fit, lmer, rtol=1e-5)
    assert (abs(mean - lmer) < sd).all()
    assert_allclose(sd[:2], [9.5, 0.8], rtol=0.2)  # lmer's standard errors.


WITH_MISSING_VALUES = """
eval(Filter(function(line) identical(line[[2]], quote(as_table)), parse("%s"))[[1]])
gp <- reticulate::import("gradport", convert = FALSE)$connect(commandArgs(trailingOnly = TRUE))
d <- transform(airquality, hot = Temp > 80, month = month.abb[Month])
d$hot[1:3] <- NA
d$month[40:44] <- NA
ours <- function(formula, data) {
  fit <- gp$formula(formula, data = data)$fit()
  sapply(reticulate::py_to_r(fit$coefficients), `[[`, "estimate")
}
compare <- function(formula, data) {
  stopifnot(all.equal(ours(formula, data), coef(lm(formula, d)), tolerance = 1e-7))
}
compare("Ozone ~ Solar.R + Wind", d)
compare("Ozone ~ Solar.R + Wind", as.list(d))
compare("Ozone ~ hot + month", as_table(d))
for (columns in list(c("Ozone", "Temp"), c("Ozone", "Wind"))) {
  count <- gp$compile("sum(a * isnan(X))", list(X = d[columns]))$value(list(a = 1))
  stopifnot(reticulate::py_to_r(count) == sum(is.na(d$Ozone)))
}
message("Only text as it is draws a warning.")
invisible(ours("Ozone ~ month", d))
"""


def test_r_keeps_its_missing_values(root, server, tmp_path, capfd):
    script = tmp_path / "missing.R"
    script.write_text(WITH_MISSING_VALUES % (root / "examples/clients/formula.R"))
    run_r(root, script, server)
    before, after = capfd.readouterr().err.split("Only text")
    assert '"NA"' not in before
    assert 'month has the label "NA"' in after
