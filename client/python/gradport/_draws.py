"""Draws travel in pieces, each of one chain. This cuts them, and joins them again."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np

from gradport._arrays import Array, decode, encode
from gradport.v1 import sample_pb2

_PIECE_BYTES = 1 << 20
_GROUPS = ("parameters", "stats", "outputs", "log_likelihood", "predictive")

# By group and name.
_Arrays = dict[tuple[str, str], Array]


@dataclasses.dataclass(kw_only=True)
class Draws:
    """Arrays by name. The first two axes of each are of chains and of draws."""

    parameters: dict[str, Array] = dataclasses.field(default_factory=dict)
    stats: dict[str, Array] = dataclasses.field(default_factory=dict)
    flat: Array | None = None
    outputs: dict[str, Array] = dataclasses.field(default_factory=dict)
    # These three are by the left side of each `~`.
    log_likelihood: dict[str, Array] = dataclasses.field(default_factory=dict)
    predictive: dict[str, Array] = dataclasses.field(default_factory=dict)
    observed: dict[str, Array] = dataclasses.field(default_factory=dict)  # Without the two axes.


def pieces_of(draws: Draws) -> Iterator[sample_pb2.Draws]:
    arrays: _Arrays = {
        (group, name): array for group in _GROUPS for name, array in getattr(draws, group).items()
    }
    if draws.flat is not None:
        arrays["flat", ""] = draws.flat
    chains, length = next(iter(arrays.values())).shape[:2]
    step = max(_PIECE_BYTES // (1 + sum(array[:1, :1].nbytes for array in arrays.values())), 1)
    for chain in range(chains):
        for first in range(0, length, step):
            piece = sample_pb2.Draws(chain=chain, first=first, count=min(step, length - first))
            for (group, name), array in arrays.items():
                message = piece.flat if group == "flat" else getattr(piece, group)[name]
                encode(np.ascontiguousarray(array[chain, first : first + step]), message)
            yield piece


class Gatherer:
    """Ctrl-C may come at any point of `add`, which then has added all of its piece or none."""

    def __init__(self) -> None:
        self._pieces: list[tuple[int, int, int, _Arrays]] = []
        self._observed: dict[str, Array] = {}

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def add(self, piece: sample_pb2.Draws) -> None:
        self._observed |= {name: decode(piece.observed[name]) for name in sorted(piece.observed)}
        arrays = {
            (group, name): decode(getattr(piece, group)[name])
            for group in _GROUPS
            for name in sorted(getattr(piece, group))
        }
        if piece.HasField("flat"):
            arrays["flat", ""] = decode(piece.flat)
        if piece.count:
            self._pieces.append((piece.chain, piece.first, piece.count, arrays))

    def join(self) -> Draws:
        """Of unequal chains, it takes the longest ones and cuts them to one length, so as to keep
        as many draws as it can."""
        lengths = {chain: first + count for chain, first, count, _ in self._pieces}
        length = max(lengths.values(), key=lambda least: least * len(_at_least(least, lengths)))
        rows = {chain: row for row, chain in enumerate(_at_least(length, lengths))}
        joined = {
            key: np.empty((len(rows), length, *array.shape[1:]), array.dtype)
            for key, array in self._pieces[0][3].items()
        }
        while self._pieces:  # The draws may fill most of the memory, so each piece goes at once.
            chain, first, count, arrays = self._pieces.pop()
            for key, array in arrays.items() if chain in rows and first < length else ():
                joined[key][rows[chain], first : first + count] = array[: length - first]

        draws = Draws(flat=joined.pop(("flat", ""), None), observed=self._observed)
        for (group, name), array in joined.items():
            getattr(draws, group)[name] = array
        return draws


def _at_least(least: int, lengths: Mapping[int, int]) -> list[int]:
    return sorted(chain for chain, length in lengths.items() if length >= least)
