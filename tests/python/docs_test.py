"""The Python examples of the README, the manual and the tutorial run as written."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.slow


def run_page(path):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", path.read_text(), re.S):
        exec(example, names)
    return names


def test_the_readme(root, monkeypatch):
    monkeypatch.chdir(root)
    names = run_page(root / "README.md")
    assert names["value"] == pytest.approx(-944 * np.log(2))
    assert names["grad"][0] == pytest.approx(393 - 944 / 2)


def test_the_manual(root):
    names = run_page(root / "docs/python.md")
    assert_allclose(names["grad"], names["X"].T @ (names["y"] - 0.5))
    assert_allclose(names["slope"]["b"], names["grad"])
    assert names["fit"].estimate["beta"] == pytest.approx([1.0, -2.0, 0.5], abs=0.3)
    assert names["found"].mean["beta"] == pytest.approx(names["fit"].estimate["beta"], abs=0.05)
    assert names["forward"].value.shape == (1000,)


def test_the_tutorial(root, tmp_path, monkeypatch):
    import arviz
    import statsmodels.api as sm

    (tmp_path / "examples").symlink_to(root / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    page = root / "docs/tutorial.md"
    names = run_page(page)

    table, fit = names["table"], names["fit"]
    expected = sm.Logit(table["vote"], sm.add_constant(table[names["columns"]])).fit(disp=False)
    assert_allclose(np.hstack(list(fit.estimate.values())), expected.params, rtol=1e-6)
    assert_allclose(np.sqrt(np.diag(fit.covariance)), expected.bse, rtol=1e-6)
    assert str(fit).split("\n", 1)[1] in page.read_text()
    predicted = expected.predict(sm.add_constant(names["people"], has_constant="add"))
    assert_allclose(names["predicted"]["probability"], predicted, rtol=1e-6)

    assert arviz.rhat(names["trace"]).to_array().max() < 1.05
    assert names["found"].warnings == []
    assert names["found"].mean["slope"] == pytest.approx(0.57, abs=0.02)
    poorest = (names["fifth"] == 0).to_numpy()
    shares = names["replicates"][:, poorest].mean(axis=1)
    assert np.mean(shares > table["vote"][poorest].mean()) > 0.95
    for plot in ("tutorial.png", "tutorial_check.png"):
        assert (tmp_path / plot).read_bytes().startswith(b"\x89PNG")
