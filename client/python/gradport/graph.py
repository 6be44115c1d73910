"""Models built with Python's operators, in place of text.

    from gradport import graph as g

    X, y = g.data("X"), g.data("y")
    beta = g.param("beta", g.cols(X))
    model = gp.compile(g.target(g.sample(y, "bernoulli_logit", X @ beta)), data=...)

Every function of the model language is an attribute of this module, such as `g.softplus`. The
server knows their names and checks them, so this package has no list to keep up to date.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from gradport._arrays import ServerFile, as_array, encode
from gradport._errors import InvalidArgument
from gradport._handles import DeviceArray
from gradport._sparse import is_sparse
from gradport.v1 import graph_pb2

__all__ = [
    "Expr",
    "Loop",
    "Target",
    "constant",
    "data",
    "inf",
    "input",
    "nan",
    "ode",
    "param",
    "pi",
    "sample",
    "target",
    "to_message",
    "variable",
]

pi, inf, nan = math.pi, math.inf, math.nan

_MAX_LITERAL_ELEMENTS = 16  # A larger array is uploaded as data.
_UFUNC_NAMES = {"absolute": "abs", "bitwise_and": "logical_and", "bitwise_or": "logical_or"}
_TAKE_LABELS = {"equal", "not_equal", "index", "factor"}
_serials = itertools.count()


def _operator(op: str) -> Callable[..., "Expr"]:
    return lambda *operands: Expr(op, operands)


def _operator_and_reflection(op: str) -> tuple[Callable[..., "Expr"], Callable[..., "Expr"]]:
    return _operator(op), lambda right, left: Expr(op, (left, right))


class Expr:
    """An array that the server will compute: one node of a graph. Immutable."""

    def __init__(
        self,
        op: str,
        args: Iterable[Any] = (),
        keywords: Mapping[str, Any] | None = None,
        *,
        held: Any = None,
        **fields: Any,
    ) -> None:
        self._op = op
        labels = op in _TAKE_LABELS
        self._args = [_as_expr(argument, labels) for argument in args]
        given = (keywords or {}).items()
        self._keywords = {key: _as_expr(value, labels) for key, value in given if value is not None}
        self._held = held  # An array that stood in the expression itself.
        self._fields = fields  # Of graph_pb2.Node.
        self._serial = next(_serials)

    __add__, __radd__ = _operator_and_reflection("add")
    __sub__, __rsub__ = _operator_and_reflection("subtract")
    __mul__, __rmul__ = _operator_and_reflection("multiply")
    __truediv__, __rtruediv__ = _operator_and_reflection("divide")
    __floordiv__, __rfloordiv__ = _operator_and_reflection("floor_divide")
    __mod__, __rmod__ = _operator_and_reflection("mod")
    __pow__, __rpow__ = _operator_and_reflection("power")
    __matmul__, __rmatmul__ = _operator_and_reflection("matmul")
    __and__, __rand__ = _operator_and_reflection("logical_and")
    __or__, __ror__ = _operator_and_reflection("logical_or")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__: Any = _operator("equal")
    __ne__: Any = _operator("not_equal")
    __neg__, __invert__, __abs__ = _operator("negative"), _operator("logical_not"), _operator("abs")
    __hash__ = object.__hash__
    __pandas_priority__ = 5000  # Above a data frame's, so that `series * expr` comes here.

    def __pos__(self) -> "Expr":
        return self

    @property
    def T(self) -> "Expr":
        return Expr("transpose", [self])

    def sum(self, axis: Any = None, *, keepdims: bool | None = None) -> "Expr":
        return Expr("sum", [self], {"axis": axis, "keepdims": keepdims})

    def mean(self, axis: Any = None, *, keepdims: bool | None = None) -> "Expr":
        return Expr("mean", [self], {"axis": axis, "keepdims": keepdims})

    def reshape(self, *shape: Any) -> "Expr":
        return Expr("reshape", [self, shape[0] if len(shape) == 1 else shape])

    def __getitem__(self, index: Any) -> "Expr":
        return Expr("index", [self, *(index if isinstance(index, tuple) else [index])])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **keywords: Any) -> Any:
        """`np.exp(x)`, `scipy.special.expit(x)`, and an operator with a NumPy array on its left."""
        if method != "__call__" or keywords:
            return NotImplemented
        return Expr(_UFUNC_NAMES.get(ufunc.__name__, ufunc.__name__), args)

    def __array_function__(self, function: Any, _: Any, args: Any, keywords: Any) -> "Expr":
        return Expr(function.__name__, args, keywords)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "an expression has no value yet: write where(condition, a, b) in place of if, and "
            "(x > 0) & (y < 1) in place of and"
        )

    def __iter__(self) -> NoReturn:
        raise TypeError("an expression's length is not known yet: use graph.sum, or an index")

    def __repr__(self) -> str:
        return f"Expr({' '.join([self._op, self._fields.get('name', '')]).strip()})"


@dataclasses.dataclass(frozen=True, eq=False)
class Target:
    """A log density, or any other sum, with named outputs. Made by `target`."""

    terms: Sequence[Expr]
    outputs: Mapping[str, Expr]


class Loop:
    """`for i in series(ids)`, or `for i in range(count)`. Its `row` is that `i`.

    An expression of the row or of a state belongs to one step. Outside the loop, use it through
    `rows` or `last`.
    """

    def __init__(self, *, series: Any = None, range: Any = None) -> None:
        if (series is None) == (range is None):
            raise TypeError("a loop takes one of series= and range=")
        self.row = Expr("for_range", [range]) if series is None else Expr("for_series", [series])
        self._end = Expr("end_for", [self.row])

    def state(self, initial: Any) -> Expr:
        """A value that is carried from step to step, as it is before each."""
        self._end._args.append(Expr("state", [self.row, initial]))
        return self._end._args[-1]

    def next(self, state: Expr, value: Any) -> None:
        """What a state becomes after the step."""
        self._end._args.append(Expr("next", [state, value]))

    def rows(self, value: Any) -> Expr:
        """A value of the step, for each row. A term of the target goes through this too."""
        return Expr("each_row", [self._end, value])

    def last(self, state: Expr) -> Expr:
        """A state's value after each series."""
        return Expr("last", [self._end, state])


def ode(f: Callable[..., Any], y0: Any, t0: Any, t1: Any, *args: Any, **options: Any) -> Expr:
    """y at `t1`, where dy/dt is `f(t, y, *args)`. Options are as in the model language."""
    t, y = Expr("ode_time", [t0]), Expr("ode_state", [y0])
    return Expr("ode", [t, y, f(t, y, *args), t1], options)


def data(name: str) -> Expr:
    """An array that stays fixed, from the `data` of `compile`."""
    return Expr("data", name=name)


def param(
    name: str,
    shape: Any = (),
    *,
    constraint: str = "",
    lower: Any = None,
    upper: Any = None,
    offset: Any = None,
    multiplier: Any = None,
) -> Expr:
    """An array that is differentiated. The flat vector has them in the order they were made."""
    bounds = {"lower": lower, "upper": upper, "offset": offset, "multiplier": multiplier}
    sizes = shape if isinstance(shape, tuple | list) else [shape]
    return Expr("param", sizes, bounds, name=name, constraint=constraint)


def input(name: str) -> Expr:
    """An array that changes with each call, and is not differentiated."""
    return Expr("input", name=name)


def variable(name: str) -> Expr:
    """A free name of a bare expression: data if `compile` is given it, and otherwise a point's."""
    return Expr("variable", name=name)


def constant(array: Any) -> Expr:
    """An array as an expression, so that an expression can index it."""
    return _as_expr(array)


def sample(left: Any, distribution: str, *args: Any, **keywords: Any) -> Expr:
    """`left ~ distribution(args)`, as a term for `target`."""
    return Expr("sample", [left, *args], keywords, name=distribution)


def target(*terms: Any, outputs: Mapping[str, Any] | None = None) -> Target:
    """The sum of all elements of all the terms."""
    named = {name: _as_expr(value) for name, value in (outputs or {}).items()}
    return Target([_as_expr(term) for term in terms], named)


def __getattr__(name: str) -> Callable[..., Expr]:
    if name.startswith("_"):
        raise AttributeError(name)
    return lambda *args, **keywords: Expr(name, args, keywords)


def to_message(source: Expr | Target) -> tuple[graph_pb2.Graph, dict[str, Any]]:
    """The canonical graph, and as its data the arrays that stood in the expressions."""
    model = source if isinstance(source, Target) else Target([], {})
    roots = [source] if isinstance(source, Expr) else [*model.terms, *model.outputs.values()]
    parameters = [expr for expr in _in_order(roots) if expr._op == "param"]
    parameters.sort(key=lambda expr: expr._serial)

    graph = graph_pb2.Graph()
    held: dict[str, Any] = {}
    positions: dict[int, int] = {}
    for expr in _in_order([*parameters, *_steps_of(model.terms), *roots]):
        positions[id(expr)] = len(graph.nodes)
        args = [positions[id(argument)] for argument in expr._args]
        keywords = {key: positions[id(value)] for key, value in expr._keywords.items()}
        node = graph.nodes.add(op=expr._op, args=args, keywords=keywords, **expr._fields)
        if expr._held is not None:  # One name for each array, so that the server reads it once.
            known = (name for name, array in held.items() if array is expr._held)
            node.name = next(known, f"array #{len(held) + 1}")
            held[node.name] = expr._held
    if isinstance(source, Expr):
        graph.result = positions[id(source)]
    graph.target.extend(positions[id(term)] for term in model.terms)
    for name, expr in model.outputs.items():
        graph.outputs.add(name=name, node=positions[id(expr)])
    return graph, held


def _steps_of(terms: Sequence[Expr]) -> list[Expr]:
    """What loops repeat to make these terms. A loop adds up those that come before its end."""
    inner = [term._args[1] for term in terms if term._op == "each_row"]
    return [*_steps_of(inner), *inner] if inner else []


def _in_order(roots: Sequence[Expr]) -> Iterator[Expr]:
    """Each node once, after its arguments. A long sum is deeper than Python's stack."""
    seen: set[int] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        expr, ready = stack.pop()
        if ready:
            yield expr
        elif id(expr) not in seen:
            seen.add(id(expr))
            stack.append((expr, True))
            arguments = [*expr._args, *expr._keywords.values()]
            stack.extend((argument, False) for argument in reversed(arguments))


def _as_expr(value: Any, labels: bool = False) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, str) and labels:
        return Expr("literal", text=value)
    if value is None or value is Ellipsis:
        return Expr("none" if value is None else "ellipsis")
    if isinstance(value, slice):
        return Expr("slice", [value.start, value.stop, value.step])
    if isinstance(value, list | tuple):
        return Expr("list", [_as_expr(item, labels) for item in value])
    on_server = isinstance(value, DeviceArray | ServerFile)
    if on_server or is_sparse(value) or np.size(value) > _MAX_LITERAL_ELEMENTS:
        return Expr("variable", held=value)
    return _literal(value)


def _literal(value: Any) -> Expr:
    if isinstance(value, str):
        raise InvalidArgument(f"{value!r} is text; graph.data({value!r}) is the array of that name")
    array = as_array("a constant", value)
    if array.ndim > 0:
        node = graph_pb2.Node()
        encode(array, node.array)
        return Expr("literal", array=node.array)
    number = array.item()
    if isinstance(number, complex):
        return Expr("complex", [number.real, number.imag])
    field = {bool: "boolean", int: "integer", float: "real"}[type(number)]
    return Expr("literal", **{field: number})
