"""scipy.optimize finds the optimum, and claims no other."""

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose

import gradport
from gradport.adapters.scipy import Objective, maximize, minimize
from python.sites import FLAT, GRADIENT, HESSIAN, POINT, VALUE, assert_close


def test_the_objective_is_the_negated_target(model):
    f = Objective(model)
    assert_close(f.fun(FLAT), -VALUE)
    f.jac(FLAT)[:] = 0  # Optimisers write to it.
    assert_close(f.jac(FLAT), -GRADIENT)
    assert_close(f.hessp(FLAT, np.ones(3, np.int8)), -HESSIAN.sum(1))
    result = scipy.optimize.minimize(f, FLAT, jac=True, hessp=f.hessp, method="Newton-CG")
    assert_allclose(result.x, [2.0, 2.5, 0.0], atol=1e-6)


@pytest.mark.parametrize("method", ["trust-krylov", "L-BFGS-B"])
@pytest.mark.parametrize("start", [None, POINT, FLAT])
def test_one_line_gives_estimates_in_natural_units(model, method, start):
    result = maximize(model, start, method=method)
    assert result.success
    assert_allclose([*result.estimate["b"], result.estimate["s"]], [2.0, 2.5, 1.0], atol=1e-4)


@pytest.mark.slow
def test_a_point_outside_the_domain_is_never_a_success(gp):
    with gp.compile("param s; target += 100 * s - log(s)") as model:  # No constraint.
        with pytest.raises(gradport.InvalidArgument, match="the start is outside"):
            minimize(model, [-1.0])
        misled = minimize(model, [0.5], method="L-BFGS-B")
        assert not misled.success
        assert "outside the model's domain" in misled.message
        for method in ("trust-krylov", "trust-exact"):
            result = minimize(model, [0.5], method=method)
            assert result.success
            assert result.x == pytest.approx([0.01], rel=1e-5)
