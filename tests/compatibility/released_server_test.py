"""Today's clients do what the first release could, with a server that has only its messages.

tests/python/older_server_test.py has what they refuse to ask of it.
"""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from google.protobuf import descriptor_pool

import gradport
from compatibility.first_release import CALLS, POOL, as_first_release
from python.proxy import proxy

TEXT = "data y, town; param a[levels(town)]; y ~ normal(a[town], 1); output mean = a[town]"
TABLE = pd.DataFrame({"y": [1.0, 4.0, 3.0, 8.0], "town": ["east", "west"] * 2})

# An older server ignores a field that it does not know. Clients refuse to send it these:
REFUSED = [
    "Array.csr",
    "Array.file",
    "ExplainRequest.loops",
    "FitRequest.clusters",
    "FitRequest.level",
    "FitRequest.robust",
    "JobRequest.sample",
    "ModelDefinition.integrate",
]
# And these do no harm:
HARMLESS = {
    "Array.legend": "It changes no number.",
    "Array.sharded": "Any ordinary server ignores it.",
    "Array.shared": "It needs Local.Open.",
    "ArrayChunk.shared": "It needs Local.Open.",
    "FitRequest.allow_bounds": "Without it, an estimate on a bound is reported as diverged.",
    "FitRequest.max_uncertainty_size": "It is for Predict.",
    "FitRequest.reports": "It needs Formula.",
    "Fits.weigh_rows": "A job that resamples with no weights is refused.",
    "InspectRequest.integrate": "It goes with ModelDefinition.integrate.",
    "ModelDefinition.quadrature": "It goes with ModelDefinition.integrate.",
    "Node.text": "A literal with no value is refused.",
}


@pytest.fixture(scope="module")
def released(server):
    with proxy(server, as_first_release) as address:
        yield address


def new_fields(name):
    """Those that a released message, or any within it, has gained."""
    known = POOL.FindMessageTypeByName(name).fields_by_name
    message = descriptor_pool.Default().FindMessageTypeByName(name)
    for field in message.fields:
        if field.name not in known:
            yield f"{message.name}.{field.name}"
        elif field.message_type:
            yield from new_fields(field.message_type.full_name)


def test_each_new_field_of_a_request_is_refused_or_harmless():
    found = {field for call in CALLS.values() for field in new_fields(call.input_type.full_name)}
    assert found == {*REFUSED, *HARMLESS}


def test_python(released):
    with gradport.connect(released) as gp:
        model = gp.compile(TEXT, TABLE)
        assert model.value_and_grad([0.0, 0.0])[1].tolist() == [4, 12]
        fit = model.fit()
        assert fit.to_frame()["estimate"].to_dict() == pytest.approx({"a[east]": 2, "a[west]": 6})
        assert np.isnan([fit.aic, *fit.lower["a"]]).all() and "AIC" not in str(fit)
        assert model.outputs(fit.estimate, data={"town": ["west"]})["mean"] == pytest.approx([6])


def test_the_command(released, tmp_path):
    def run(*arguments):
        command = ["gradport", *arguments, "--inputs", "t.csv", "--json", "--server", released]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    TABLE.to_csv(tmp_path / "t.csv", index=False)
    fit = run("fit", "-e", TEXT)
    assert json.loads(fit).get("aic", "nan") == "nan"
    (tmp_path / "fit.json").write_text(fit)
    predicted = json.loads(run("predict", "--inputs", "fit.json"))
    assert predicted["outputs"]["mean"] == pytest.approx([2, 6, 2, 6])
