"""SciPy's sparse matrices, as compressed rows."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gradport._errors import InvalidArgument
from gradport.v1 import array_pb2

_Part = TypeVar("_Part")
_Other = TypeVar("_Other")


@dataclass(frozen=True)
class Csr(Generic[_Part]):
    name: str
    shape: tuple[int, int]
    parts: dict[str, _Part]  # By their fields in the message.

    def map(self, convert: Callable[[str, _Part], _Other]) -> "Csr[_Other]":
        """`convert` also gets a name for the part, to use in messages."""
        parts = {key: convert(f"{self.name}'s {key}", part) for key, part in self.parts.items()}
        return Csr(self.name, self.shape, parts)

    def encode(
        self, put: Callable[[_Part, array_pb2.Array], None], message: array_pb2.Array
    ) -> None:
        message.shape.extend(self.shape)
        for key, part in self.parts.items():
            put(part, getattr(message.csr, key))


def is_sparse(value: object) -> bool:
    """This avoids importing SciPy: whoever has a sparse matrix has imported it already."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(value))


def as_csr(name: str, matrix: Any) -> Csr[Any]:
    """Its parts are the matrix's own arrays, unless it has another format."""
    if matrix.ndim != 2:
        raise InvalidArgument(
            f"{name} is sparse, so it must be a matrix, but it has the shape {list(matrix.shape)}; "
            "toarray() makes it dense"
        )
    csr = matrix.tocsr()
    entries = csr.indptr[-1]  # The arrays may have room for more.
    parts = {
        "row_starts": csr.indptr,
        "columns": csr.indices[:entries],
        "values": csr.data[:entries],
    }
    return Csr(name, csr.shape, parts)
