"""Starting points for optimisers and samplers."""

import numpy as np

from gradport._arrays import Array
from gradport._errors import InvalidArgument
from gradport._evaluation import Options
from gradport._model import Model
from gradport._typing import Unpack

_TRIES = 100


def valid_starts(
    model: Model,
    count: int,
    rng: np.random.Generator,
    radius: float,
    center: Array | float = 0.0,
    **options: Unpack[Options],
) -> Array:
    """Flat points inside the model's domain, one a row, uniform within `radius` of `center`."""
    if model.ndim == 0:
        raise InvalidArgument("the model has no flat vector: declare its parameters with param")
    options["gradient"] = True

    def draw() -> Array:
        for _ in range(_TRIES):
            point = center + rng.uniform(-radius, radius, model.ndim)
            result = model.evaluate(point, **options)
            if np.isfinite(result.value) and np.isfinite(result.gradient).all():
                return point
        reason = result.failures.get(0, "the target or its gradient is not finite")
        raise InvalidArgument(f"none of {_TRIES} random starts is valid; at the last, {reason}")

    return np.array([draw() for _ in range(count)])
