"""Each function's value and first two derivatives against mpmath, as docs/accuracy.md tells."""

import itertools
import re

import numpy as np
import pytest

from library import oracle
from library.composed_cases import COMPOSED
from library.distribution_cases import BOUNDED_BELOW, DISCRETE, REAL_LINE
from library.function_cases import BESSEL, ELEMENTARY, SPECIAL
from library.tail_cases import INCOMPLETE, TAILS
from library.vector_cases import VECTORS

TOLERANCES = (1e-12, 1e-10, 1e-10)  # By the order of the derivative.

# Where a result is a small difference of large terms. docs/accuracy.md names each place.
LARGER = {
    "beta_binomial_lpmf": (1e-7, 1e-8, 1e-8),
    "beta_proportion_cdf": (1e-12, 1e-10, 2e-7),
    "beta_proportion_lccdf": (1e-12, 1e-10, 2e-7),
    "beta_proportion_lcdf": (1e-12, 1e-10, 2e-7),
    "beta_proportion_lpdf": (1e-12, 1e-10, 2e-8),
    "binomial_logit_lpmf": (1e-10, 1e-10, 1e-10),
    "dirichlet_lpdf": (1e-12, 1e-10, 2e-8),
    "exp_mod_normal_lccdf": (1e-12, 1e-10, 1e-6),
    "exp_mod_normal_lpdf": (1e-12, 1e-10, 1e-9),
    "multinomial_lpmf": (1e-10, 1e-10, 1e-10),
    "neg_binomial_lcdf": (1e-12, 1e-10, 2e-9),
    "scaled_inv_chi_square_lccdf": (1e-12, 1e-10, 2e-8),
    "scaled_inv_chi_square_lpdf": (1e-12, 1e-10, 2e-8),
}


def groups(cases, size):
    return [cases[k : k + size] for k in range(0, len(cases), size)]


GROUPS = [
    *groups(ELEMENTARY, 17),
    *groups(SPECIAL[:-3], 8),
    *groups(SPECIAL[-3:], 1),  # The time to compile grows faster than a program's length.
    *groups(BESSEL, 4),
    *groups(REAL_LINE + BOUNDED_BELOW, 4),
    *groups(DISCRETE, 3),
    *groups(VECTORS, 5),
    *groups(INCOMPLETE, 1),
    *TAILS,
]


def computed(gp, cases):
    """For each case, an array over its points for each order. They share one program."""
    rows = max(len(case.points) for case in cases)
    inputs, lines = {}, []
    for c, case in enumerate(cases):
        names = [f"x{c}_{k}" for k in range(case.arity)]
        columns = np.resize(np.array(case.points, dtype=float), (rows, case.arity)).T
        inputs |= zip(names, columns, strict=True)
        lines.append(f"output f{c} = {case.text(names)}")
    wrt = [f"x{c}_{k}" for c, case in enumerate(cases) for k in case.varied]
    seeds = {f"f{c}": np.ones(rows) for c in range(len(cases))}

    found = [{} for _ in cases]
    with gp.compile("\n".join(lines)) as model:
        for j in range(max(case.arity for case in cases)):
            tangent = {name: np.full(rows, float(name.endswith(f"_{j}"))) for name in wrt}
            asked = {"outputs": list(seeds), "gradient": True, "hvp": True}
            got = model.evaluate(inputs, wrt=wrt, output_seeds=seeds, tangent=tangent, **asked)
            assert not got.failures
            for c, case in enumerate(cases):
                found[c][()] = got.outputs[f"f{c}"]
                for i in case.varied:
                    found[c][i,] = got.gradient[f"x{c}_{i}"]
                    found[c][i, j] = got.hvp[f"x{c}_{i}"]
    return found


def computed_in_turn(gp, cases):
    """Likewise for cases with the same points, as one expression in which each row picks a case.

    What they have in common is then compiled once.
    """
    first, rows = cases[0], len(cases[0].points)
    *names, pick = (f"{{{k}}}" for k in range(first.arity + 1))
    call = cases[-1].text(names)
    for c, case in enumerate(cases[:-1]):
        call = f"where({pick} == {c}, {case.text(names)}, {call})"
    points = [(*point, c) for c in range(len(cases)) for point in first.points]
    [found] = computed(gp, [oracle.Case("", None, points, [*first.constant, first.arity], call)])
    return [{order: x[c * rows :] for order, x in found.items()} for c in range(len(cases))]


def worst_misses(case, found):
    """For the value, the first derivatives and the second."""
    misses = [[], [], []]
    for row, point in enumerate(case.points):
        truths = oracle.truth(case, point)
        for order, true in truths.items():
            got = float(found[order][row])
            error = oracle.relative_error(got, true, oracle.curvature_scale(point, order, truths))
            misses[len(order)].append(oracle.Miss(error, point, order, got, true))
    return [oracle.worst(case, each) for each in misses]


@pytest.mark.slow
@pytest.mark.parametrize("cases", GROUPS, ids=lambda cases: f"{cases[0].name}-{cases[-1].name}")
def test_relative_errors(gp, cases, record_property):
    too_large = []
    compute = computed_in_turn if cases in TAILS else computed
    for case, found in zip(cases, compute(gp, cases), strict=True):
        misses = worst_misses(case, found)
        record_property(case.name, " ".join(f"{miss.error:.1e}" for miss in misses))
        pairs = zip(misses, LARGER.get(case.name, TOLERANCES), strict=True)
        too_large += [f"{case.name}: {miss}" for miss, limit in pairs if miss.error > limit]
    assert not too_large, "\n".join(too_large)


@pytest.mark.slow
@pytest.mark.parametrize("cases", groups(COMPOSED, 4), ids=lambda cases: cases[0].name)
def test_formulas_whose_parts_round(gp, cases):
    too_large = [
        f"{case.name}: {miss}"
        for case, found in zip(cases, computed(gp, cases), strict=True)
        for miss, limit in zip(worst_misses(case, found), TOLERANCES, strict=True)
        if miss.error > limit
    ]
    assert not too_large, "\n".join(too_large)


def test_every_distribution_has_a_case(root):
    reference = (root / "docs/functions.md").read_text()
    listed = set()
    for stem, kind, others in re.findall(r"^\| `(\w+)_(lp[dm]f)\(.*?` \|(.*?)\|", reference, re.M):
        listed |= {f"{stem}_{suffix}" for suffix in [kind, *re.findall(r"`(\w*cdf)`", others)]}
    assert len(listed) > 100
    assert listed <= {case.name for case in itertools.chain(*GROUPS)}
