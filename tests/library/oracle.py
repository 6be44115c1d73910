"""True values and derivatives, by central differences in as many digits as they need."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import mpmath as mp

Point = tuple[float, ...]
# The arguments that a derivative is taken by: () for the value, (0,), (0, 0), (0, 1), ...
Order = tuple[int, ...]

# Smaller results count as this large, since float64 loses digits on the way to underflow.
FLOOR = 1e-290
# How many digits a formula may lose to cancellation.
GUARD_DIGITS = 45
NEAR = 1e-3


@dataclass(frozen=True)
class Case:
    """A function's definition in mpmath, and where to try it."""

    name: str
    formula: Callable
    points: Sequence[Point]
    constant: Sequence[int] = ()  # Arguments without a derivative.
    call: str = ""  # In the model language, over {0}, {1}, ... By default name({0}, {1}, ...).

    @property
    def arity(self) -> int:
        return len(self.points[0])

    @property
    def varied(self) -> list[int]:
        return [k for k in range(self.arity) if k not in self.constant]

    def text(self, arguments: Sequence[str]) -> str:
        return self.call.format(*arguments) if self.call else f"{self.name}({', '.join(arguments)})"


def grid(*axes: Sequence[float], most: int = 60) -> list[Point]:
    """Every combination, or `most` of them, spread evenly by the golden ratio."""
    points = list(itertools.product(*axes))
    order = sorted(range(len(points)), key=lambda k: k * 0.6180339887498949 % 1)
    return [points[k] for k in sorted(order[:most])]


def line(*values: float) -> list[Point]:
    return [(float(value),) for value in values]


def signed(*values: float) -> list[float]:
    return [*values, *(-value for value in values)]


def _differences(case: Case, point: Point) -> dict[Order, tuple[mp.mpf, mp.mpf]]:
    """Each derivative at the working precision, and the size of its rounding error."""
    steps = [mp.ldexp(1, math.frexp(x)[1] - 100) for x in point]

    def at(sign, *moved):
        return case.formula(*(x + sign * (k in moved) * steps[k] for k, x in enumerate(point)))

    value = at(0)
    sides = {i: (at(1, i), at(-1, i)) for i in case.varied}
    noise = max(map(abs, sum(sides.values(), (value,)))) * mp.mpf(10) ** (GUARD_DIGITS - mp.mp.dps)
    found = {(): (value, mp.mpf(0))}
    bend = {i: up + down - 2 * value for i, (up, down) in sides.items()}
    for i, (up, down) in sides.items():
        found[i,] = (up - down) / (2 * steps[i]), noise / steps[i]
        found[i, i] = bend[i] / steps[i] ** 2, noise / steps[i] ** 2
    for i, j in itertools.combinations(case.varied, 2):
        twist = at(1, i, j) + at(-1, i, j) - 2 * value - bend[i] - bend[j]
        area = 2 * steps[i] * steps[j]
        found[i, j] = found[j, i] = twist / area, noise / area
    return found


def truth(case: Case, point: Point) -> dict[Order, float]:
    for digits in (130, 260, 450, 1100):
        with mp.workdps(digits):
            found = _differences(case, point)
        if all(noise < max(abs(value), 1e-310) for value, noise in found.values()):
            break
    return {order: float(value) * (abs(value) > noise) for order, (value, noise) in found.items()}


def relative_error(got: float, true: float, scale: float = 0) -> float:
    if got == true:
        return 0
    error = abs(got - true) / max(abs(true), scale, FLOOR)
    return math.inf if math.isnan(error) else error


def curvature_scale(point: Point, order: Order, truths: dict[Order, float]) -> float:
    """What a second derivative may be measured against instead of itself."""
    if len(order) < 2:
        return 0
    i, j = order
    scale = math.sqrt(abs(truths[i, i])) * math.sqrt(abs(truths[j, j]))
    if truths[order] == 0:
        scale = max(scale, abs(truths[i,] / (point[j] or 1)), abs(truths[j,] / (point[i] or 1)))
    return scale if math.isfinite(scale) else 0


def scale_near_zero(case: Case, point: Point, order: Order, true: float) -> float:
    """Where a result changes sign as one argument moves by NEAR, its size there. Otherwise 0."""
    for k, move in itertools.product(case.varied, (NEAR, -NEAR)):
        moved = (*point[:k], point[k] + move * (abs(point[k]) or 1), *point[k + 1 :])
        try:
            there = truth(case, moved)[order]
        except (TypeError, ValueError, ZeroDivisionError):  # Outside the domain.
            continue
        if there != 0 and (true == 0 or (there < 0) != (true < 0)) and math.isfinite(there):
            return abs(there)
    return 0


@dataclass(frozen=True)
class Miss:
    error: float
    point: Point
    order: Order
    got: float
    true: float


def worst(case: Case, misses: Sequence[Miss]) -> Miss:
    """The largest error, where those near a zero are measured against the function nearby."""
    found = Miss(0, (), (), 0, 0)
    for miss in sorted(misses, key=lambda miss: -miss.error):
        if miss.error <= found.error:
            break
        scale = (
            scale_near_zero(case, miss.point, miss.order, miss.true) if miss.error > 1e-14 else 0
        )
        error = min(miss.error, relative_error(miss.got, miss.true, scale))
        if error > found.error:
            found = Miss(error, miss.point, miss.order, miss.got, miss.true)
    return found
