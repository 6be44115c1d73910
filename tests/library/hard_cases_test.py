import json
import subprocess

import numpy as np
import pytest

from library.hard_cases import LISTED, NEIGHBOURS, from_json

SMALL = [
    case
    for case in LISTED
    if not isinstance(case.value, str) and all(np.size(x) < 100 for x in case.inputs.values())
]


class Together:
    """Many cases as the outputs of one model, since each program takes seconds to compile."""

    def __init__(self, gp, cases):
        self.cases = {f"c{k}": case for k, case in enumerate(cases)}
        self.point, wrt, lines = {}, [], []
        for key, case in self.cases.items():
            arrays = {f"{key}_{name}": np.asarray(x) for name, x in case.inputs.items()}
            self.point |= arrays
            wrt += [f"{key}_{name}" for name in case.gradient]
            lines.append(f"def {key}({', '.join(case.inputs)}) = {case.expr}")
            lines.append(f"output {key} = {key}({', '.join(arrays)})")
        self.model = gp.compile("\n".join(lines))
        self.options = {"wrt": wrt, "outputs": list(self.cases)}

    def evaluate(self, **options):
        return self.model.evaluate(self.point, **self.options, **options)

    def reverse(self, **options):
        seeds = {key: 1.0 for key, case in self.cases.items() if case.gradient}
        return self.evaluate(output_seeds=seeds, **options)

    def directions(self, field):
        """Tangents that try every element of the arrays in `field`, one of each case at a time,
        with the (key, case, name, index) of those that they try."""
        elements = [
            [
                (key, case, name, index)
                for name in getattr(case, field)
                for index in np.ndindex(np.shape(case.inputs[name]))
            ]
            for key, case in self.cases.items()
        ]
        for step in range(max(map(len, elements))):
            tried = [own[step] for own in elements if step < len(own)]
            tangent = {name: np.zeros_like(self.point[name]) for name in self.options["wrt"]}
            for key, _, name, index in tried:
                tangent[f"{key}_{name}"][index] = 1
            yield tangent, tried


BOTH = pytest.mark.parametrize(
    "cases", [SMALL, pytest.param(NEIGHBOURS, marks=pytest.mark.slow)], ids=["listed", "neighbours"]
)


@BOTH
def test_values_and_gradients(gp, cases):
    together = Together(gp, cases)
    got = together.reverse(gradient=True)
    assert not got.failures
    for key, case in together.cases.items():
        case.check(got.outputs[key], case.value)
        for name, expected in case.gradient.items():
            case.check(got.gradient[f"{key}_{name}"], expected)


@BOTH
def test_hessians(gp, cases):
    together = Together(gp, [case for case in cases if case.hessian])
    for tangent, tried in together.directions("hessian"):
        got = together.reverse(tangent=tangent, hvp=True).hvp
        for key, case, name, index in tried:
            case.check(got[f"{key}_{name}"], np.asarray(case.hessian[name])[index])


@pytest.mark.slow
def test_forward_mode_agrees(gp):
    together = Together(gp, SMALL + NEIGHBOURS)
    for tangent, tried in together.directions("gradient"):
        got = together.evaluate(tangent=tangent).output_tangents
        for key, case, name, index in tried:
            case.check(got[key], np.asarray(case.gradient[name])[index].real)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", [c for c in LISTED if c.id not in {s.id for s in SMALL}], ids=lambda c: c.id
)
def test_large_and_refused_cases_through_the_command(server, tmp_path, case):
    command = ["gradport", "eval", "-e", case.expr, "--server", server, "--json"]
    command += ["--dtype", case.dtype]
    for name, array in case.inputs.items():
        np.save(tmp_path / name, array)
        command += ["--inputs", f"{name}={tmp_path / name}.npy"]
    if case.gradient:
        command += ["--wrt", ",".join(case.gradient)]
    run = subprocess.run(command, capture_output=True, text=True)
    if case.value == "error":
        assert run.returncode != 0
        assert "line 1, column" in run.stderr and "must be" in run.stderr
        return
    assert run.returncode == 0, run.stderr
    got = json.loads(run.stdout)
    case.check(from_json(got["value"]), case.value)
    for name, expected in case.gradient.items():
        case.check(from_json(got["gradient"][name]), expected)
