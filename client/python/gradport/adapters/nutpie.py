"""Posterior draws from nutpie's NUTS: named, in natural units, and ready for ArviZ."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from gradport._arrays import Array
from gradport._evaluation import Named, Options, as_names
from gradport._model import Model
from gradport.adapters._start import valid_starts


def compile_model(
    model: Model,
    *,
    outputs: Sequence[str] = (),
    dims: Mapping[str, Sequence[str]] | None = None,
    coords: Mapping[str, Sequence[Any]] | None = None,
    start: Named | None = None,
    inputs: Named | None = None,
    merge: bool = False,
) -> Any:
    """The model, for `nutpie.sample`. Each draw has the parameters, and `outputs`.

    `dims` names the axes of any of them. An axis with the name of a text column, or of an entry
    of `coords`, gets those labels. Chains begin near `start`, or else anywhere in (-2, 2) on the
    unconstrained scale.
    """
    options: Options = {"jacobian": True, "inputs": inputs or {}, "merge": merge}
    center, radius = (0.0, 2.0) if start is None else (model.unconstrain(start), 0.1)
    axes = {name: tuple(as_names(names)) for name, names in (dims or {}).items()}
    used = {axis for names in axes.values() for axis in names}
    labels = {**model.labels, **(coords or {})}

    def initial_point(seed: int) -> Array:
        points = valid_starts(model, 1, np.random.default_rng(seed), radius, center, **options)
        return np.asarray(points[0])

    def log_density(x: Array) -> tuple[float, Array]:
        value, gradient = model.value_and_grad(x, **options)
        return value, gradient.astype(np.float64, copy=False)

    def expand(x: Array) -> dict[str, Array]:
        draw = model.constrain(x) | model.outputs(x, outputs, inputs=inputs or {})
        return {name: np.asarray(value, np.float64) for name, value in draw.items()}

    example = expand(initial_point(0))  # Also says at once why a model cannot start.
    return from_pyfunc(
        model.ndim,
        lambda: log_density,
        lambda *_: expand,
        [value.dtype for value in example.values()],
        [value.shape for value in example.values()],
        list(example),
        dims=axes,
        coords={axis: list(values) for axis, values in labels.items() if axis in used},
        make_initial_point_fn=initial_point,
    )


def sample(model: Model, **keywords: Any) -> Any:
    """An xarray DataTree or, before ArviZ 1, an InferenceData. The keywords are those of
    `compile_model` and of `nutpie.sample`."""
    ours = {key: keywords.pop(key) for key in compile_model.__kwdefaults__ or () if key in keywords}
    return nutpie.sample(compile_model(model, **ours), **keywords)
