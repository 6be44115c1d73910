"""Each call of a model, against derivatives worked out by hand."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gradport
from gradport import _lean as lean
from gradport._evaluation import fill_request
from gradport.v1.service_pb2 import EvaluateRequest
from python.sites import FLAT, FRAME, POINT, TEXT, VALUE, assert_close

MATRIX = np.arange(6.0).reshape(3, 2)


@pytest.fixture(scope="module")
def model(gp):
    with gp.compile(TEXT, data=FRAME) as compiled:
        yield compiled


@pytest.fixture(scope="module")
def product(gp):
    with gp.compile("A @ v", data={"A": MATRIX}) as compiled:
        yield compiled


def test_describes_itself(model):
    assert model.ndim == 3
    assert model.names == ["b[0]", "b[1]", "s"]
    assert model.shapes == {"b": (2,), "s": ()}
    assert model.labels == {"site": ["a", "b"]}


def test_names_in_names_out(model):
    value, gradient = model.value_and_grad(POINT)
    assert isinstance(value, float)
    assert_close(value, VALUE)
    assert_close(gradient["b"], [1.5, 2.0])
    assert_close(gradient["s"], -0.5)


def test_flat_in_flat_out(model):
    value, gradient = model.value_and_grad(FLAT)
    assert_close(value, VALUE)
    assert_close(gradient, [1.5, 2.0, -1.0])
    gradient *= -1  # Optimisers write to it.


@pytest.mark.parametrize("options", [{}, {"jacobian": True, "merge": True, "inputs": {}}])
@pytest.mark.parametrize(
    "point", [FLAT[::-1], np.zeros(0), POINT, {"W": MATRIX[::2], "é": np.array(0.0)}]
)
def test_the_lean_request_is_the_ordinary_one(point, options):
    ordinary = fill_request(EvaluateRequest(model="m", gradient=True), point, options).message
    assert EvaluateRequest.FromString(lean.gradient_request("m", point, options)(None)) == ordinary


def test_a_batch_with_the_jacobian(model):
    values, gradients = model.value_and_grad_batch([FLAT, np.zeros(3)], jacobian=True)
    assert_close(values, [VALUE + np.log(2.0), -11.5])
    assert_close(gradients, [[1.5, 2.0, 0.0], [2.0, 5.0, 1.0]])


def test_a_point_outside_the_domain_fails_alone(model):
    points = {"b": [POINT["b"]] * 2, "s": [-1.0, 2.0]}
    values, gradients = model.value_and_grad_batch(points)
    assert_close(values, [-np.inf, VALUE])
    assert_close(gradients["b"], [[0.0, 0.0], [1.5, 2.0]])
    assert list(model.evaluate(points, batched=["b", "s"], gradient=True).failures) == [0]


def test_second_derivatives(model):
    assert_close(model.hvp(FLAT, [1.0, 2.0, 3.0]), [-1.0, -4.0, -6.0])
    blocks = model.hessian(POINT)
    assert_close(blocks["b"]["b"], np.diag([-1.0, -2.0]))
    assert_close(blocks["b"]["s"], [0.0, 0.0])
    assert_close(blocks["s"]["s"], -0.25)


@pytest.mark.slow
def test_the_other_forms_of_second_derivatives(model):
    assert_close(model.hessian(FLAT), np.diag([-1.0, -2.0, -2.0]))
    product = model.hvp(POINT, {"s": 4.0})
    assert_close(product["b"], [0.0, 0.0])
    assert_close(product["s"], -1.0)


def test_constraints(model):
    assert_close(model.unconstrain(POINT), FLAT)
    assert_close(model.constrain(FLAT)["s"], 2.0)


def test_outputs(model):
    assert_close(model.outputs(POINT)["residual"], [-0.5, 1.5, 2.5])
    with pytest.raises(gradport.InvalidArgument, match=r"\bs\b.*-1"):
        model.outputs(POINT | {"s": -1.0})


def test_explain(model):
    assert all(kernel["loops"] for kernel in model.explain(loops=True)["kernels"])
    plan = model.explain(source=True)
    assert plan["passes"]["x"] >= 1
    assert plan["kernels"][0]["name"] in plan["source"]


def test_explain_supplies_the_flat_point_that_an_option_needs(model):
    for options in {"jacobian": True}, {"tangent": FLAT, "hvp": True}:
        assert model.explain(**options)["kernels"] == model.explain(FLAT, **options)["kernels"]
    with pytest.raises(gradport.InvalidArgument, match="needs a flat vector"):
        model.explain(POINT, jacobian=True)


def test_threads_get_their_own_answers(model):
    def slope(b):
        return model.value_and_grad([b, 0.0, 0.0])[1][0]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(slope, range(200))) == [2.0 - b for b in range(200)]


def test_an_error_has_the_servers_message_and_the_model_goes_on(model):
    with pytest.raises(gradport.InvalidArgument, match=r"\[5\]"):
        model.value_and_grad({"b": np.zeros(5), "s": 1.0})
    assert_close(model.value_and_grad(POINT)[0], VALUE)


def test_misuse_is_refused(model):
    with pytest.raises(gradport.InvalidArgument, match="value_and_grad_batch takes"):
        model.value_and_grad([FLAT, FLAT])
    with pytest.raises(gradport.InvalidArgument, match="one point a row"):
        model.value_and_grad_batch(FLAT)
    with pytest.raises(gradport.InvalidArgument, match="s is given twice"):
        model.value_and_grad(POINT, inputs={"s": 1.0})
    with pytest.raises(TypeError, match="jacobain"):
        model.value_and_grad(FLAT, jacobain=True)


def test_a_vector_needs_a_seed(product):
    with pytest.raises(gradport.InvalidArgument, match="seed"):
        product.value_and_grad({"v": [1.0, 2.0]})


def test_a_tape_takes_seeds_later_and_results_feed_calls(product):
    forward = product.evaluate({"v": [1.0, 2.0]}, resident=True, keep_tape=True)
    with forward.value as resident, forward.tape as tape:
        assert_array_equal(resident.numpy(), [2.0, 8.0, 14.0])
        assert_array_equal(tape.gradient([1.0, 0.0, 1.0])["v"], [4.0, 6.0])
        assert_array_equal(tape.gradient(resident)["v"], [72.0, 96.0])
    with pytest.raises(gradport.NotFound, match="released"):
        tape.gradient([1.0, 0.0, 1.0])


def test_one_call_carries_everything(gp):
    result = gp.evaluate(
        "A @ v", {"v": [1.0, 2.0]}, data={"A": MATRIX}, dense_jacobian=True, tangent={"v": [0, 1]}
    )
    assert_array_equal(result.value, [2.0, 8.0, 14.0])
    assert_array_equal(result.value_tangent, MATRIX[:, 1])
    assert_array_equal(result.dense_jacobian["v"], MATRIX)
    assert result.device == gp.info()["device"]["name"]
