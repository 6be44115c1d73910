"""model.sample, and its result."""

import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import gradport
from draws.sites import CODES, DATA, SHORT, SITES, TEXT, X, Y
from gradport._draws import Draws, Gatherer, chunks_of

pytestmark = pytest.mark.filterwarnings("ignore::gradport.SampleWarning")

BRIEF = {"warmup": 50, "draws": 20}


def test_draws_are_named_and_in_natural_units(model, found):
    assert list(found.draws) == ["a", "b", "sigma", "W", "expected"]
    assert found.draws["W"].shape == (4, 400, 2, 3)
    assert_allclose(found.mean["W"], [[0, 10, 20], [30, 40, 50]], atol=0.2)
    assert_allclose(found.draws["sigma"], np.exp(found.flat[..., 4]))
    a, b = found.draws["a"], found.draws["b"]
    assert_allclose(found.draws["expected"], a[..., CODES] + b[..., None] * X, atol=1e-12)
    assert_allclose(found.stats["lp"][2, 7], model.value(found.flat[2, 7], jacobian=True))
    names = {"diverging", "energy", "lp", "step_size", "tree_depth", "acceptance_rate", "n_steps"}
    assert set(found.stats) == names
    assert found.complete


def test_the_summary_is_of_the_draws_and_has_labels(found):
    for name, draws in found.draws.items():
        assert_allclose(found["mean"][name], draws.mean(axis=(0, 1)))
        assert_allclose(found.quantiles[name][0.05], np.quantile(draws, 0.05, axis=(0, 1)))
    lines = str(found).splitlines()
    assert lines[0] == "4 chains of 400 draws, with 0 divergences."
    assert lines[1].split() == [
        "mean",
        "sd",
        "5%",
        "50%",
        "95%",
        "mcse",
        "ess_bulk",
        "ess_tail",
        "r_hat",
    ]
    assert lines[3].split()[:2] == ["a[north]", f"{found.mean['a'][1]:.4g}"]
    assert "(20 more)" in lines
    frame = found.summary()
    assert len(frame) == 11 + 30
    assert frame.loc["a[west]", "r_hat"] == found.r_hat["a"][2]


def test_quantities_are_the_same_during_sampling_and_after_it(model, found):
    during = model.sample(log_likelihood=True, predictive=True, **SHORT)
    after = found.generate(log_likelihood=True, predictive=True)
    assert_array_equal(during.flat, found.flat)
    for group in ("log_likelihood", "predictive", "observed"):
        assert set(during[group]) == {"y", "visits"}
        for name, array in during[group].items():
            assert_array_equal(getattr(after, group)[name], array)

    mean, sigma = found.draws["expected"], found.draws["sigma"][..., None]
    assert_allclose(after.log_likelihood["y"], stats.norm.logpdf(Y, mean, sigma))
    rate = np.exp(0.5 * found.draws["b"][..., None])
    assert_allclose(after.log_likelihood["visits"], stats.poisson.logpmf(DATA["visits"][1:], rate))
    assert_array_equal(after.observed["visits"], DATA["visits"][1:])
    assert stats.kstest(((after.predictive["y"] - mean) / sigma).ravel(), "norm").pvalue > 1e-4


def test_new_rows_keep_the_fitted_codes(model, found):
    new = {"x": [0.0, 1.0], "site": ["west", "north"]}
    expected = found.draws["a"][..., [2, 1]] + found.draws["b"][..., None] * [0, 1]
    assert_allclose(found.generate(["expected"], data=new).outputs["expected"], expected)
    during = model.sample(outputs=["expected"], data=new, **SHORT)
    assert_allclose(during.draws["expected"], expected)

    with pytest.raises(gradport.InvalidArgument, match="the new rows need `y`"):
        found.generate(log_likelihood=True, data=new)
    held_out = found.generate(log_likelihood=True, data=new | {"y": [2.0, 3.0], "visits": [1, 2]})
    sigma = found.draws["sigma"][..., None]
    assert_allclose(held_out.log_likelihood["y"], stats.norm.logpdf([2, 3], expected, sigma))


def test_thinning_and_keeping_choose_among_the_same_draws(model, found):
    few = model.sample(thin=4, keep=["b"], **SHORT)
    assert list(few.draws) == ["b"]
    assert_array_equal(few.draws["b"], found.draws["b"][:, ::4])
    with pytest.raises(gradport.InvalidArgument, match="drop keep="):
        few.generate(predictive=True)


def test_starts(model):
    def first(*start, **options):
        still = {"warmup": 0, "draws": 1, "max_tree_depth": 1}
        return model.sample(*start, **still, **options).draws["W"][:, 0, 1, 2]

    assert np.all(first() < 25)
    assert_allclose(first(model.fit()), 50, atol=5)
    assert_allclose(first({"W": 70.0}), 70, atol=15)
    starts = np.zeros((4, model.ndim))
    starts[:, -1] = [0, 50, 0, 50]
    assert_array_equal(first(chain_starts=starts) > 40, [False, True, False, True])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": 0}, "draws must be more than 0"),
        ({"chains": 2.5}, "chains must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"metric": "dense"}, "diagonal or low_rank"),
        ({"keep": ["c"]}, "`c`"),
        ({"data": DATA}, "new rows need outputs="),
    ],
)
def test_bad_choices(model, options, message):
    with pytest.raises(gradport.InvalidArgument, match=message):
        model.sample(**options)


def test_ctrl_c_keeps_the_draws_so_far(model, found):
    reports = []

    def interrupt(progress):
        reports.append(progress["finished"] > 4 * 1000)
        if sum(reports) == 8:  # Draws come less often than reports.
            raise KeyboardInterrupt

    with pytest.warns(gradport.SampleWarning) as warned:
        part = model.sample(**SHORT | {"draws": 1_000_000}, progress=interrupt)
    assert "interrupted" in str(warned[0].message)
    assert not part.complete
    assert_array_equal(part.draws["b"][:, :100], found.draws["b"][:, :100])
    assert part.mean["b"] == pytest.approx(part.draws["b"].mean())
    assert part.r_hat["b"] < 1.1


def test_ctrl_c_before_any_draw_is_raised(model):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.sample(progress=interrupt)


@pytest.mark.parametrize(
    ("lengths", "chains", "length"),
    [((5, 6, 7), [0, 1, 2], 5), ((9, 1, 8), [0, 2], 8), ((0, 3, 0), [1], 3)],
)
def test_unequal_chains_are_cut_to_keep_the_most(lengths, chains, length):
    whole = np.random.default_rng(0).random((3, 9, 60_000))  # Two draws go in a chunk.
    gatherer = Gatherer()
    for chain, drawn in enumerate(lengths):
        for chunk in chunks_of(Draws(flat=whole[:, :drawn])):
            if chunk.chain == chain:
                gatherer.add(chunk)
    assert_array_equal(gatherer.join().flat, whole[chains, :length])


def test_counts_may_be_whole_floats(model):
    found = model.sample(**{key: float(value) for key, value in BRIEF.items()})
    assert_array_equal(found.flat, model.sample(**BRIEF).flat)
    with pytest.raises(gradport.InvalidArgument, match="did you mean draws=1000"):
        model.sample(1000)


def test_the_bar_shows_divergences_and_is_silent_by_default(model, capsys):
    model.sample(**BRIEF)
    assert capsys.readouterr().err == ""
    model.sample(**BRIEF, progress=True)
    assert re.match(r"\rwarm-up +\[ {20}\] +0% +0 divergences", capsys.readouterr().err)


def test_trouble_is_a_warning(model):
    with pytest.warns(gradport.SampleWarning) as warned:
        poor = model.sample(warmup=0, draws=10)
    assert [str(each.message) for each in warned] == poor.warnings
    assert f"Warning: {poor.warnings[0]}" in str(poor)


def test_draws_outlast_their_connection(server):
    with gradport.connect(server) as gp:
        kept = gp.compile(TEXT, DATA).sample(**BRIEF)
    for result in (kept, pickle.loads(pickle.dumps(kept))):
        assert result.axes["a"] == [SITES]
        assert "a[north]" in str(result)
        with pytest.raises(gradport.Unavailable, match="while the connection is open"):
            result.generate(predictive=True)


def test_a_model_with_integrated_parameters_has_no_replicates(gp):
    model = gp.compile(TEXT, DATA, integrate=["a"])
    with model, pytest.raises(gradport.InvalidArgument, match="without `integrate`"):
        model.sample(predictive=True)
