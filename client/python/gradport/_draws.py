"""Cuts draws into chunks of one chain each, as they travel, and joins such chunks again."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np

from gradport._arrays import Array, decode, encode
from gradport.v1 import sample_pb2

_CHUNK_BYTES = 1 << 20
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


def chunks_of(draws: Draws) -> Iterator[sample_pb2.Draws]:
    arrays: _Arrays = {
        (group, name): array for group in _GROUPS for name, array in getattr(draws, group).items()
    }
    if draws.flat is not None:
        arrays["flat", ""] = draws.flat
    chains, length = next(iter(arrays.values())).shape[:2]
    step = max(_CHUNK_BYTES // (1 + sum(array[:1, :1].nbytes for array in arrays.values())), 1)
    for chain in range(chains):
        for first in range(0, length, step):
            chunk = sample_pb2.Draws(chain=chain, first=first, count=min(step, length - first))
            for (group, name), array in arrays.items():
                message = chunk.flat if group == "flat" else getattr(chunk, group)[name]
                encode(np.ascontiguousarray(array[chain, first : first + step]), message)
            yield chunk


class Gatherer:
    """Collects chunks of draws. If Ctrl-C interrupts `add`, a chunk is whole or is not there."""

    def __init__(self) -> None:
        self._chunks: list[tuple[int, int, int, _Arrays]] = []
        self._observed: dict[str, Array] = {}

    def __bool__(self) -> bool:
        return bool(self._chunks)

    def add(self, chunk: sample_pb2.Draws) -> None:
        self._observed |= {name: decode(chunk.observed[name]) for name in sorted(chunk.observed)}
        arrays = {
            (group, name): decode(getattr(chunk, group)[name])
            for group in _GROUPS
            for name in sorted(getattr(chunk, group))
        }
        if chunk.HasField("flat"):
            arrays["flat", ""] = decode(chunk.flat)
        if chunk.count:
            self._chunks.append((chunk.chain, chunk.first, chunk.count, arrays))

    def join(self) -> Draws:
        """If the chains differ in length, it drops the shortest and cuts the rest to one length,
        so as to keep the most draws."""
        lengths = {chain: first + count for chain, first, count, _ in self._chunks}
        length = max(lengths.values(), key=lambda least: least * len(_at_least(least, lengths)))
        rows = {chain: row for row, chain in enumerate(_at_least(length, lengths))}
        joined = {
            key: np.empty((len(rows), length, *array.shape[1:]), array.dtype)
            for key, array in self._chunks[0][3].items()
        }
        while self._chunks:  # The draws may fill most of the memory, so each chunk goes at once.
            chain, first, count, arrays = self._chunks.pop()
            for key, array in arrays.items() if chain in rows and first < length else ():
                joined[key][rows[chain], first : first + count] = array[: length - first]

        draws = Draws(flat=joined.pop(("flat", ""), None), observed=self._observed)
        for (group, name), array in joined.items():
            getattr(draws, group)[name] = array
        return draws


def _at_least(least: int, lengths: Mapping[int, int]) -> list[int]:
    return sorted(chain for chain, length in lengths.items() if length >= least)
