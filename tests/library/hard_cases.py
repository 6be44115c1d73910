"""Small inputs of kinds that differentiation often gets wrong, with the right answers.

Those of gradient_cases.json come from 700-digit arithmetic or closed forms. The others are more
inputs of the same kinds, in closed form.
"""

import json
from dataclasses import dataclass, field
from math import exp, inf, log, nan, pi, sqrt
from pathlib import Path
from typing import Any

import numpy as np


@dataclass
class HardCase:
    expr: str
    inputs: dict[str, Any]
    value: Any
    gradient: dict[str, Any] = field(default_factory=dict)  # Its keys are what is differentiated.
    hessian: dict[str, Any] = field(default_factory=dict)  # Blocks on the diagonal.
    id: str = ""
    dtype: str = "float64"
    relative_tolerance: float = 1e-10
    absolute_tolerance: float = 0

    def check(self, got: Any, expected: Any) -> None:
        assert np.shape(got) == np.shape(expected), self.expr
        np.testing.assert_allclose(
            got, expected, self.relative_tolerance, self.absolute_tolerance, err_msg=self.expr
        )


def from_json(item: Any) -> Any:
    if isinstance(item, list):
        return np.array([from_json(part) for part in item])
    if isinstance(item, dict) and "fill" in item:
        return np.broadcast_to(item["fill"], item["shape"])
    if isinstance(item, dict):
        return complex(item["re"], item["im"])
    return float(item) if isinstance(item, str) and item != "error" else item


def _read(case: dict[str, Any]) -> HardCase:
    shapes = case.pop("shapes", {})
    for key in ("inputs", "gradient", "hessian"):
        case[key] = {name: from_json(item) for name, item in (case.get(key) or {}).items()}
        case[key] |= {name: np.zeros(shapes[name]) for name in shapes if name in case[key]}
    return HardCase(**case | {"value": from_json(case["value"])})


LISTED = [_read(c) for c in json.loads(Path(__file__).with_name("gradient_cases.json").read_text())]

E50 = exp(-50)
E1 = 0.21938393439552029  # The exponential integral at 1.
Z = 3e-200 + 4e-200j

# fmt: off
NEIGHBOURS = [HardCase(*case) for case in [
    # A side that is not taken, or a missing value that is masked.
    ("sum(where(x > 0, x * log(x), 0))", {"x": [0.0, -1, 1]}, 0,
     {"x": [0, 0, 1]}, {"x": np.diag([0, 0, 1])}),
    ("sum(where(isnan(y), 0, normal_lpdf(y, X @ b, 1)))",
     {"y": [nan, 3], "X": [[nan, inf], [1, 2]], "b": [1.0, 0.5]}, -0.5 - log(2 * pi) / 2,
     {"b": [1, 2]}, {"b": [[-1, -2], [-2, -4]]}),
    ("where(x == 0, 1, sin(x) / x)", {"x": 0.0}, 1, {"x": 0}, {"x": 0}),
    # Powers and lengths at 0.
    ("sum(x**p)", {"x": [0.0, 0, 1], "p": [2.0, 1.5, 3]}, 1, {"x": [0, 0, 3], "p": [0, 0, 0]}),
    ("x**0 + x**1 + x**2 + x**3 + x**4 + x**5", {"x": 0.0}, 1, {"x": 1}, {"x": 2}),
    ("sum(x**p)", {"x": [-2.0, 0], "p": [3, 0]}, -7, {"x": [12, 0]}, {"x": np.diag([-12, 0])}),
    ("(-x)**0.5", {"x": 0.0}, 0, {"x": -inf}),
    ("sum(norm(A, axis=1)) + hypot(A[0, 0], A[0, 1]) + std(A[0])", {"A": [[0.0, 0], [3, 4]]}, 5,
     {"A": [[0, 0], [0.6, 0.8]]}),
    # Products with zeros, and ties.
    ("prod(x)", {"x": [0.0, 3, 0]}, 0, {"x": [0, 0, 0]}, {"x": [[0, 0, 3], [0, 0, 0], [3, 0, 0]]}),
    ("sum(cumprod(x))", {"x": [2.0, 0] + [1] * 8}, 2, {"x": [1, 18] + [0] * 8}),
    ("min(x) + sum(maximum(x, 1))", {"x": [1.0, 1, 1, 5]}, 9, {"x": [5 / 6, 5 / 6, 5 / 6, 1]}),
    ("max(x)", {"x": [-inf, -inf]}, -inf, {"x": [0.5, 0.5]}),
    ("minimum(x, 1)", {"x": nan}, nan),
    ("nanmax(x) + sum(fmin(x, 4))", {"x": [3.0, nan, 5]}, 16, {"x": [1, 0, 1]}),
    # Infinite logarithms and limits.
    ("logsumexp([logsumexp(w), c])", {"w": [-inf, -inf], "c": 2.0}, 2,
     {"w": [0, 0], "c": 1}, {"w": np.zeros((2, 2)), "c": 0}),
    ("log_sum_exp(a, b)", {"a": -inf, "b": -inf}, -inf, {"a": 0, "b": 0}),
    ("logaddexp(a, b)", {"a": inf, "b": inf}, inf, {"a": 0.5, "b": 0.5}),
    ("log_diff_exp(a, b)", {"a": 2.0, "b": -inf}, 2, {"a": 1, "b": 0}),
    ("logcumsumexp(w)[2]", {"w": [-inf, -inf, 1]}, 1, {"w": [0, 0, 1]}),
    ("log(Phi((b - m) / s) - Phi((a - m) / s))", {"a": -inf, "b": inf, "m": 1.0, "s": 2.0}, 0,
     {"m": 0, "s": 0}, {"m": 0, "s": 0}),
    ("normal_lccdf(-inf, m, s) + weibull_lccdf(0, m, s) + lognormal_lccdf(0, m, s)",
     {"m": 0.5, "s": 2.0}, 0, {"m": 0, "s": 0}, {"m": 0, "s": 0}),
    ("log_mix(t, a, b)", {"t": 0.0, "a": log(3), "b": 0.0}, 0, {"t": 2, "a": 0, "b": 1}),
    # Tails, where a share rounds to 1.
    ("tanh(x)", {"x": 25.0}, 1, {"x": 4 * E50}, {"x": -8 * E50}),
    ("sigmoid(x)", {"x": 50.0}, 1, {"x": E50}, {"x": -E50}),
    ("logaddexp(x, 0)", {"x": 50.0}, 50, {"x": 1}, {"x": E50}),
    ("softmax(x)[0]", {"x": [50.0, 0]}, 1, {"x": [E50, -E50]}),
    ("log_softmax(x)[0]", {"x": [50.0, 0]}, -E50, {"x": [E50, -E50]},
     {"x": [[-E50, E50], [E50, -E50]]}),
    ("sum(categorical_logit_lpmf([1], B))", {"B": [[0.0, 50]]}, -E50, {"B": [[-E50, E50]]}),
    ("sum(1 / (1 + exp(-x)))", {"x": [-400.0, -inf, 50, inf]}, 2, {"x": [exp(-400), 0, E50, 0]}),
    ("logsumexp(c * x)", {"x": [0.1, 0.7], "c": 3e22}, 2.1e22, {"x": [0, 3e22]}),
    # Probabilities and means at their ends.
    ("sum(binomial_lpmf([0, 4], 4, p))", {"p": [0.0, 1]}, 0,
     {"p": [-4, 4]}, {"p": np.diag([-4, -4])}),
    ("sum(bernoulli_lpmf([0, 1], p))", {"p": [0.0, 1]}, 0, {"p": [-1, 1]}),
    ("xlogy(k, p) + xlog1py(4 - k, -p)", {"k": 0, "p": 0.0}, 0, {"p": -4}, {"p": -4}),
    ("poisson_lpmf(0, m) + neg_binomial_2_lpmf(0, m, 2)", {"m": 0.0}, 0, {"m": -2}, {"m": 0.5}),
    ("neg_binomial_2_lpmf(3, m, 2)", {"m": inf}, -inf),
    ("sum(neg_binomial_2_log_lpmf([0, 1, 3], eta, 1))", {"eta": [-inf, -800, -800]}, -3200,
     {"eta": [0, 1, 3]}, {"eta": np.zeros((3, 3))}),
    ("multinomial_lpmf([0, 3], p)", {"p": [0.0, 1]}, 0, {"p": [0, 3]}),
    ("beta_lpdf(y, 1, 3)", {"y": 0.0}, log(3), {"y": -2}),
    ("weibull_lpdf(y, 1, 2)", {"y": 0.0}, -log(2), {"y": -0.5}),
    ("loglogistic_lpdf(y, 2, 1) + loglogistic_cdf(y, 2, 1)", {"y": 0.0}, -log(2), {"y": -0.5}),
    ("von_mises_lpdf(0, 0, k)", {"k": 0.0}, -log(2 * pi), {"k": 1}, {"k": -0.5}),
    ("i0(x) + i1(x) + iv(2, x)", {"x": 0.0}, 1, {"x": 0.5}, {"x": 0.75}),
    # Tails at the ends of their support, and at tiny and infinite shapes.
    ("gamma_lccdf(1, a, 1)", {"a": 1e-30}, log(1e-30 * E1), {"a": 1e30}, {"a": -1e60}),
    ("gamma_lcdf(1, a, 1)", {"a": 1e-30}, -1e-30 * E1, {"a": -E1}),
    ("sum(gamma_lccdf(0, a, 3))", {"a": [0.2, 0.7, 1, 30]}, 0,
     {"a": np.zeros(4)}, {"a": np.zeros((4, 4))}),
    ("gamma_lccdf(y, 1, 3) + beta_lccdf(y, 1, 4)", {"y": 0.0}, 0, {"y": -7}),
    ("poisson_lcdf(0, m) + binomial_lcdf(0, 4, m) + neg_binomial_2_lcdf(0, m, 2)", {"m": 0.0}, 0,
     {"m": -6}),
    ("sum(binomial_lcdf([4, 9], 4, p))", {"p": 0.3}, 0, {"p": 0}, {"p": 0}),
    ("student_t_lcdf(y, nu, 0, 1)", {"y": 0.0, "nu": inf}, -log(2),
     {"y": sqrt(2 / pi), "nu": 0}, {"y": -2 / pi, "nu": 0}),
    # Repeated, empty and ignored elements.
    ("sum(A[i, j]**2)", {"A": [[1.0, 2], [3, 4]], "i": [1, 1, 0], "j": [0, 0, 1]}, 22,
     {"A": [[0, 4], [12, 0]]}),
    ("sum(x) + prod(x) * c + sum(c * x)", {"x": np.zeros(0), "c": 2.0}, 2,
     {"x": np.zeros(0), "c": 1}),
    ("sum(solve_triangular(A, b))", {"A": [[2.0, 1], [nan, 4]], "b": [3.0, 4]}, 2,
     {"A": [[-0.5, -0.5], [0, -0.125]], "b": [0.5, 0.125]}),
    ("sum(cholesky(A)) + sum(tril(A))", {"A": [[4.0, nan], [0, 1]]}, 8,
     {"A": [[1.25, 0], [1.5, 1.5]]}),
    ("sum(A @ A) + sum(A - A.T)", {"A": [[1.0, 2], [3, 4]]}, 54, {"A": [[7, 11], [9, 13]]}),
    # Squares that leave the range of floats.
    ("x / y", {"x": 3e200, "y": 2e200}, 1.5, {"x": 5e-201, "y": -7.5e-201}),
    ("norm(x)", {"x": [3e-200, 4e-200]}, 5e-200, {"x": [0.6, 0.8]}),
    ("norm(x)", {"x": [3e200, 4e200]}, 5e200, {"x": [0.6, 0.8]}),
    ("atan2(y, x)", {"y": 1e-200, "x": 1e-200}, pi / 4, {"y": 5e199, "x": -5e199}),
    ("asinh(x)", {"x": 1e200}, log(2e200), {"x": 1e-200}),
    ("abs(z)", {"z": Z}, 5e-200, {"z": 0.6 + 0.8j}),
    ("real(w / z)", {"w": 5e-200 + 0j, "z": Z}, 0.6,
     {"w": (1.2 + 1.6j) * 1e199, "z": (0.56 - 1.92j) * 1e199}),
    ("imag(z * w) + abs(0 * z) + real(sqrt(w))", {"z": 1 + 2j, "w": 2j}, 3,
     {"z": 2 + 0j, "w": 2 + 1j + (1 + 1j) / 4}),
    ("real(prod(z))", {"z": [2j, 0, 1 + 1j, 3, 1j]}, 0, {"z": [0, -6 + 6j, 0, 0, 0]}),
    ("erf(x)", {"x": 10.0}, 1, {"x": 2 / sqrt(pi) * exp(-100)}),
]]
# fmt: on
