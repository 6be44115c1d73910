"""Models for scipy.optimize, on the unconstrained scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
from scipy import optimize

from gradport._arrays import Array
from gradport._errors import InvalidArgument
from gradport._evaluation import Named, Options
from gradport._model import Model
from gradport._typing import Unpack
from gradport.adapters._start import valid_starts

_TAKE_HESSP = ("newton-cg", "trust-ncg", "trust-krylov", "trust-constr")
_TAKE_HESS = ("dogleg", "trust-exact")
_TAKE_NO_GRADIENT = ("nelder-mead", "powell", "cobyla", "cobyqa")


class Objective:
    """What SciPy minimises: the negated target, or with `negate=False` the target itself.

        scipy.optimize.minimize(f.fun, x0, jac=f.jac, hessp=f.hessp, method="trust-krylov")

    Outside the model's domain it is +inf. `fun` and `jac` at one point cost one call.
    """

    def __init__(self, model: Model, *, negate: bool = True, **options: Unpack[Options]) -> None:
        self._model = model
        self._sign = -1.0 if negate else 1.0
        self._options = options
        self._last: tuple[Array, float, Array] | None = None
        self.failures = 0  # How many points were outside the domain.

    def __call__(self, x: npt.ArrayLike) -> tuple[float, Array]:
        """The value and the gradient, for `jac=True`."""
        last = self._last
        if last is None or not np.array_equal(x, last[0]):
            value, gradient = self._model.value_and_grad(x, **self._options)
            self.failures += value == -np.inf
            value = np.inf if value == -np.inf else self._sign * value
            last = self._last = np.array(x), value, self._sign * gradient.astype(float)
        return last[1], last[2].copy()

    def fun(self, x: npt.ArrayLike) -> float:
        return self(x)[0]

    def jac(self, x: npt.ArrayLike) -> Array:
        return self(x)[1]

    def hessp(self, x: npt.ArrayLike, direction: npt.ArrayLike) -> Any:
        return self._sign * self._model.hvp(x, np.asarray(direction, float), **self._options)

    def hess(self, x: npt.ArrayLike) -> Any:
        return self._sign * self._model.hessian(x, **self._options)


def maximize(model: Model, start: Named | npt.ArrayLike | None = None, **keywords: Any) -> Any:
    """`minimize` for the negated target, as for a log likelihood."""
    return minimize(model, start, negate=True, **keywords)


def minimize(
    model: Model,
    start: Named | npt.ArrayLike | None = None,
    *,
    method: str = "trust-krylov",
    negate: bool = False,
    inputs: Named | None = None,
    **keywords: Any,
) -> Any:
    """scipy.optimize.minimize, with the derivatives that `method` uses, and its other keywords.

    The result also has `estimate`: the parameters by name, in natural units.
    """
    objective = Objective(model, negate=negate, inputs=inputs or {})
    if start is None:
        start = valid_starts(model, 1, np.random.default_rng(0), 0.1, inputs=inputs or {})[0]
    x0 = np.asarray(model.unconstrain(start) if isinstance(start, Mapping) else start, float)
    if objective.fun(x0) == np.inf:  # Its zero gradient would pass for convergence.
        reason = model.evaluate(x0, inputs=inputs or {}).failures.get(0, "the target is infinite")
        raise InvalidArgument(f"the start is outside the model's domain: {reason}")

    if method.lower() not in _TAKE_NO_GRADIENT:
        keywords["jac"] = objective.jac
    if method.lower() in _TAKE_HESSP:
        keywords["hessp"] = objective.hessp
    if method.lower() in _TAKE_HESS:
        keywords["hess"] = objective.hess
    result = optimize.minimize(objective.fun, x0, method=method, **keywords)

    # After an infinite value, a line search may stop where it is and report success.
    value, gradient = objective(result.x)
    steep = value == np.inf or np.abs(gradient).max() > 1e-3 * max(1.0, abs(value))
    if result.success and objective.failures and steep:
        result.success = False
        result.message = (
            f"{method} stopped after a point outside the model's domain, where the gradient is "
            "not zero; give the parameters constraints, or use trust-krylov"
        )
    result.estimate = model.constrain(result.x)
    return result
