"""Models for emcee, with half of the walkers in each call to the server."""

from collections.abc import Callable
from functools import partial
from typing import Any

import emcee
import numpy as np

from gradport._arrays import Array
from gradport._evaluation import Named
from gradport._model import Model
from gradport.adapters._start import valid_starts


def log_prob(model: Model, *, inputs: Named | None = None) -> Callable[[Array], Array]:
    """The log density of flat points, one a row, for `EnsembleSampler(..., vectorize=True)`."""
    return partial(_log_prob, model, inputs or {})


def sample(
    model: Model,
    walkers: int,
    steps: int,
    *,
    start: Named | None = None,
    seed: int | None = None,
    inputs: Named | None = None,
    **keywords: Any,
) -> Any:
    """Runs an EnsembleSampler, made with `keywords`, and returns it.

    The walkers begin near `start`, or else anywhere in (-2, 2) on the unconstrained scale.
    """
    rng = np.random.default_rng(seed)
    center, radius = (0.0, 2.0) if start is None else (model.unconstrain(start), 0.01)
    points = valid_starts(model, walkers, rng, radius, center, inputs=inputs or {})
    state = emcee.State(points, random_state=np.random.RandomState(rng.integers(2**32)).get_state())
    function = log_prob(model, inputs=inputs)
    sampler = emcee.EnsembleSampler(walkers, model.ndim, function, vectorize=True, **keywords)
    sampler.run_mcmc(state, steps)
    return sampler


def draws(model: Model, sampler: Any, *, discard: int = 0, thin: int = 1) -> dict[str, Array]:
    """Each parameter in natural units, with ArviZ's leading axes: walker, then step."""
    chain = sampler.get_chain(discard=discard, thin=thin)
    each = [model.constrain(walker) for walker in chain.swapaxes(0, 1)]
    return {name: np.stack([walker[name] for walker in each]) for name in model.shapes}


def _log_prob(model: Model, inputs: Named, points: Array) -> Array:
    values = model.value(points, jacobian=True, inputs=inputs)
    return np.where(np.isnan(values), -np.inf, values)  # emcee refuses NaN.
