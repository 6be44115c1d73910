"""Draws in ArviZ's groups, with labelled axes."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gradport._arrays import Array
from gradport._draws import Draws
from gradport._errors import InvalidArgument
from gradport._evaluation import as_names

# For each axis of an array, the data that it runs over and the labels along it. Either may be None.
LabelledAxes = dict[str, list[tuple[str | None, list[str] | None]]]

_SAMPLE_DIMS = ("chain", "draw")


def to_arviz(
    draws: Draws,
    known: LabelledAxes,
    dims: Mapping[str, Sequence[str]],
    coords: Mapping[str, Sequence[Any]],
) -> Any:
    try:
        import arviz
        import xarray
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"to_arviz needs ArviZ: pip install arviz ({error})") from None

    groups = {
        "posterior": draws.parameters,
        "sample_stats": draws.stats,
        "log_likelihood": draws.log_likelihood,
        "posterior_predictive": draws.predictive,
        "observed_data": draws.observed,
    }
    names = {name for arrays in groups.values() for name in arrays}
    if unknown := sorted(set(dims) - names):
        raise InvalidArgument(f"dims has {unknown[0]!r}, which is not among the draws")
    axes = _Axes(known, dims, coords, taken={*names, *_SAMPLE_DIMS})

    def dataset(arrays: Mapping[str, Array], leading: tuple[str, ...]) -> Any:
        variables = {
            f"{name}_" if name in _SAMPLE_DIMS else name: (
                (*leading, *axes.name(name, array.shape[len(leading) :])),
                array,
            )
            for name, array in arrays.items()
        }
        bare = xarray.Dataset(variables, attrs={"inference_library": "gradport"})
        labels = {dim: axes.labels.get(dim, range(size)) for dim, size in bare.sizes.items()}
        return bare.assign_coords({dim: list(along) for dim, along in labels.items()})

    datasets = {
        group: dataset(arrays, () if group == "observed_data" else _SAMPLE_DIMS)
        for group, arrays in groups.items()
        if arrays
    }
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**datasets)
    return xarray.DataTree.from_dict(datasets)


class _Axes:
    """Axes with the same title and labels get one name, unless they are of the same array."""

    def __init__(
        self,
        known: LabelledAxes,
        dims: Mapping[str, Sequence[str]],
        coords: Mapping[str, Sequence[Any]],
        taken: Iterable[str],
    ) -> None:
        self._known = known
        self._given = {name: as_names(names) for name, names in dims.items()}
        self._taken = set(taken)
        self._overrides = {dim: list(labels) for dim, labels in coords.items()}
        self._found: dict[Any, list[str]] = {}

    @property
    def labels(self) -> dict[Any, Sequence[Any]]:
        return {**self._found, **self._overrides}

    def name(self, array: str, shape: tuple[int, ...]) -> list[str]:
        """A name for each axis."""
        names: list[str] = []
        given, known = self._given.get(array, []), self._known.get(array, [])
        for axis in range(len(shape)):
            title, labels = known[axis] if axis < len(known) else (None, None)
            name = f"{array}_dim_{axis}"
            if axis < len(given):
                name = given[axis]
            elif title and labels:
                copies = itertools.chain([title], (f"{title}_{k}" for k in itertools.count(2)))
                name = next(
                    free
                    for free in copies
                    if free not in {*self._taken, *names}
                    and self._found.get(free, labels) == labels
                )
            if labels:
                self._found.setdefault(name, labels)
            names.append(name)
        return names
