"""ArviZ takes the draws. These tests hold before its version 1, and since."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from draws.sites import SITES, Y

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::gradport.SampleWarning")]


@pytest.fixture(scope="module")
def az():
    import arviz

    return arviz


def groups_of(trace):
    return set(trace.children) if hasattr(trace, "children") else set(trace.groups())


def test_the_container_is_the_installed_version_s(az, found):
    trace = found.to_arviz()
    old = az.__version__.startswith("0.")
    assert type(trace).__name__ == ("InferenceData" if old else "DataTree")
    assert groups_of(trace) == {"posterior", "sample_stats"}
    assert trace.posterior["a"].dims == ("chain", "draw", "site")
    assert_array_equal(trace.posterior["a"].sel(site="north"), found.draws["a"][..., 1])
    assert "a[west]" in az.summary(trace).index


def test_the_diagnostics_agree(az, found):
    trace = found.to_arviz()
    for ours, theirs in [
        (found.r_hat, az.rhat(trace)),
        (found.ess_bulk, az.ess(trace, method="bulk")),
        (found.ess_tail, az.ess(trace, method="tail", prob=(0.05, 0.95))),
        (found.mcse, az.mcse(trace, method="mean")),
    ]:
        for name, values in ours.items():
            assert_allclose(values, theirs[name], rtol=1e-8)
    bfmi = az.bfmi(trace)
    assert_allclose(found.e_bfmi, bfmi if isinstance(bfmi, np.ndarray) else bfmi["energy"])


def test_loo_and_predictive_checks(az, model):
    import matplotlib

    matplotlib.use("Agg")
    found = model.sample(seed=2)
    trace = found.to_arviz(log_likelihood=True, predictive=True)
    assert groups_of(trace) >= {"log_likelihood", "posterior_predictive", "observed_data"}
    assert_array_equal(trace.observed_data["y"], Y)

    loo = az.loo(trace, var_name="y")
    old = az.__version__.startswith("0.")
    plain = -np.log(np.exp(-found.log_likelihood["y"]).mean(axis=(0, 1))).sum()
    assert (loo.elpd_loo if old else loo.elpd) == pytest.approx(plain, abs=0.5)
    assert 3 < (loo.p_loo if old else loo.p) < 7  # Five parameters bear on y.
    if old:
        assert all(axes.lines for axes in az.plot_ppc(trace, num_pp_samples=10))
    else:
        assert az.plot_ppc_dist(trace, var_names=["y"]).get_viz("figure").axes[0].lines


def test_axes_get_names_that_do_not_collide(gp):
    text = """
    data team
    param draw, W[levels(team), levels(team)], v[2]
    draw ~ std_normal(); W ~ std_normal(); v ~ std_normal()
    """
    with gp.compile(text, {"team": SITES}) as model:
        found = model.sample(warmup=20, draws=10)
    posterior = found.to_arviz(dims={"v": ["side"]}, coords={"side": ["home", "away"]}).posterior
    assert posterior["W"].dims[2:] == ("team", "team_2")
    assert list(posterior["team_2"].values) == SITES
    assert_array_equal(posterior["draw_"], found.draws["draw"])
    assert_array_equal(posterior["v"].sel(side="away"), found.draws["v"][..., 1])
