"""Estimates and predictions, where they have a closed form."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gradport
from gradport import graph as g
from python.sites import FLAT, FRAME, POINT, TEXT, assert_close


@pytest.fixture(scope="module")
def model(gp):
    with gp.compile(TEXT, data=FRAME) as compiled:
        yield compiled


def test_a_fit_has_the_fields_of_the_command_and_prints_as_a_table(model):
    steps = []
    fit = model.fit(progress=steps.append)
    assert (fit.converged, fit["outcome"]) == (True, "converged")
    assert fit.names == ["b[0]", "b[1]", "s"]
    assert_allclose(fit.estimate["b"], [2.0, 2.5], rtol=1e-9)
    assert_allclose(fit.flat, [2.0, 2.5, 0.0], atol=1e-9)
    assert fit.value == pytest.approx(-3.25)
    assert_allclose(fit.std_error["b"], [1.0, math.sqrt(0.5)], rtol=1e-8)
    assert_allclose(fit.covariance, np.diag([1.0, 0.5, 1.0]), atol=1e-8)
    assert steps[0]["method"] == "start"
    assert str(fit).splitlines()[3].split() == ["b[1]", "2.5", "0.707107"]


def test_a_fit_that_stops_short_says_so(model):
    with pytest.warns(gradport.FitWarning, match="iteration"):
        fit = model.fit({"s": 1e6}, max_iterations=1)
    assert (fit.converged, fit.outcome, fit.covariance) == (False, "iteration_limit", None)
    assert np.isnan(fit.std_error["b"]).all()
    assert str(fit).startswith("NOT CONVERGED")


def test_progress_can_stop_a_fit(model):
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.fit(progress=stop)


def test_prediction_keeps_sizes_and_labels(model):
    rows = pd.DataFrame({"x": [10.0], "site": ["b"]})
    assert_close(model.outputs(POINT, ["residual"], data=rows)["residual"], [8.5])
    with pytest.raises(gradport.InvalidArgument, match="'c', a label that the model has not seen"):
        model.outputs(POINT, data=rows.assign(site="c"))
    with pytest.raises(gradport.InvalidArgument, match="needs x"):
        model.outputs(POINT, data=rows[["site"]])


@pytest.mark.slow
def test_outputs_of_a_fit_have_standard_errors(model):
    fit = model.fit(FLAT, outputs="residual")
    assert_allclose(fit.outputs["residual"], [-1.5, 0.0, 1.5], atol=1e-9)
    assert_allclose(fit.output_std_error["residual"], np.sqrt([0.5, 1.0, 0.5]), rtol=1e-8)


@pytest.mark.slow
def test_a_graph_predicts_without_its_response_and_with_its_own_arrays(gp):
    offsets = np.arange(20.0)
    shop, b = g.data("shop"), g.param("b")
    mean = b + g.constant(offsets)[shop]
    source = g.target(g.sample(g.data("y"), "normal", mean, 1), outputs={"mean": mean})
    with gp.compile(source, data={"y": [3.0, 8.0], "shop": [1, 4]}) as model:
        predicted = model.outputs(model.fit().estimate, data={"shop": [19]})
    assert_allclose(predicted["mean"], [22.0], rtol=1e-9)


def test_a_start_may_move_the_bound_of_a_parameter_that_has_none(gp):
    model = gp.compile("param a, b <lower=a>; a ~ normal(3, 1); b ~ normal(9, 1)")
    assert model.fit({"a": 8.0}).estimate == pytest.approx({"a": 3, "b": 9})
    with pytest.raises(gradport.InvalidArgument, match="`b` depends on `a`, so give that a start"):
        model.fit({"b": -8.0})
