"""PyTorch and JAX differentiate through a model as through the same formula of their own."""

import numpy as np
import pytest

from python.sites import FLAT, GRADIENT, HESSIAN, POINT, VALUE, assert_close

pytestmark = pytest.mark.slow

X = np.random.default_rng(0).standard_normal((5, 3))
W = np.array([0.3, -0.2, 0.5])
Z = np.array([1 + 2j, 0.5 - 1j, -2 + 0.25j])


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


@pytest.fixture(scope="module")
def jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


@pytest.fixture(scope="module")
def layer(gp):
    with gp.compile("X[rows] @ w * sum(w)", data={"X": X}) as compiled:
        yield compiled


def test_torch_gets_a_value_and_two_derivatives(torch, model):
    from gradport.adapters.torch import function

    f, theta = function(model), torch.tensor(FLAT, requires_grad=True)
    value = f(theta)
    (3 * value).backward()
    assert_close(value.item(), VALUE)
    assert_close(theta.grad.numpy(), 3 * GRADIENT)
    squared = torch.autograd.functional.hessian(lambda t: f(t) ** 2, theta)
    assert_close(squared.numpy(), 2 * np.outer(GRADIENT, GRADIENT) + 2 * VALUE * HESSIAN)
    with pytest.raises(NotImplementedError, match="second derivative"):
        torch.autograd.functional.hessian(f, theta, create_graph=True)


def test_torch_checks_a_layer(torch, layer):
    from gradport.adapters.torch import function

    def f(w):
        return function(layer)({"rows": [4, 0], "w": w})

    w = torch.tensor(W, requires_grad=True)
    assert_close(f(w).detach().numpy(), X[[4, 0]] @ W * W.sum())
    assert torch.autograd.gradcheck(f, w)
    assert torch.autograd.gradgradcheck(f, w)


def test_torch_trains_through_an_output(torch, model):
    from gradport.adapters.torch import function

    residual, b = function(model, "residual"), torch.zeros(2, dtype=float, requires_grad=True)
    optimiser = torch.optim.SGD([b], lr=0.25)
    for _ in range(60):
        optimiser.zero_grad()
        residual({"b": b, "s": 1.0}).square().sum().backward()
        optimiser.step()
    assert_close(b.detach().numpy(), [2.0, 2.5])
    assert residual({"b": b, "s": -1.0}).isnan().all()


def test_jax_under_jit_grad_and_vmap(jax, model):
    from gradport.adapters.jax import function

    f = function(model)
    value, gradient = jax.jit(jax.value_and_grad(lambda t: 3 * f(t)))(FLAT)
    assert_close(value, 3 * VALUE)
    assert_close(gradient, 3 * GRADIENT)
    assert_close(jax.grad(f)(POINT)["s"], -0.5)

    points = np.random.default_rng(0).standard_normal((2, 2, 3))
    values, gradients = jax.vmap(jax.vmap(jax.value_and_grad(f)))(points)
    expected = model.value_and_grad(points[1, 0])
    assert_close(values[1, 0], expected[0])
    assert_close(gradients[1, 0], expected[1])


def test_jax_pulls_back_through_a_layer_and_an_output(jax, layer, model):
    from gradport.adapters.jax import function

    rows, f = np.array([4, 0]), function(layer)
    expected = jax.jacrev(lambda w: X[rows] @ w * w.sum())(W)
    assert_close(jax.jacrev(lambda w: f({"rows": rows, "w": w}))(W), expected)
    residual = function(model, "residual")
    assert_close(jax.grad(lambda t: residual(t).sum())(FLAT), [-1.0, -2.0, 0.0])


def test_each_keeps_its_own_complex_convention(torch, jax, gp):
    from gradport.adapters.jax import function as for_jax
    from gradport.adapters.torch import function as for_torch

    with gp.compile("z * z") as square:
        z = torch.tensor(Z, requires_grad=True)
        assert torch.autograd.gradcheck(lambda z: for_torch(square)({"z": z}), z)
        found = jax.grad(lambda z: (for_jax(square)({"z": z}) * (1 + 3j)).real.sum())(Z)
    assert_close(found, jax.grad(lambda z: (z * z * (1 + 3j)).real.sum())(Z))
