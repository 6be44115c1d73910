"""The server's warnings reach stderr, from tables that the command has read."""

import json
from pathlib import Path

import pytest

TABLE = "dose,age,y\n5 mg,30,11\n10 mg,41,19\n50 mg,52,102\n100 mg,38,199\n20 mg,45,41\n"


@pytest.mark.parametrize("command", ["eval", "fit", "explain"])
def test_text_used_as_a_number(cli, command):
    Path("t.csv").write_text(TABLE)
    model = "data dose, y; param b; y ~ normal(b * dose, 1)"
    result = cli(command, "-e", model, "--inputs", "t.csv", b=1.0)
    assert result.returncode == 0
    assert result.stderr.count('warning: column dose holds text ("10 mg" is 0') == 1


def test_only_the_column_of_a_matrix_that_is_used_so(cli):
    Path("t.csv").write_text(TABLE)

    def warnings(term):
        model = f"data X; param b[2]; target += {term}"
        result = cli("eval", "-e", model, "--inputs", "X=t.csv:age,dose", "--json", b=[1.0, 1.0])
        assert result.returncode == 0
        return json.loads(result.stdout).get("warnings", [])

    (warning,) = warnings("X @ b")
    assert warning.startswith("column dose of X holds text")
    assert not warnings("X[:, 0] * b[0] + (X[:, 1] == 2) * b[1]")


def test_a_column_against_a_vector(cli):
    model = "data x, y; param b; target += normal_lpdf(y, b * x, 1)"
    result = cli("eval", "-e", model, x=[1.0, 2.0, 3.0], y=[[1.1], [1.9], [3.2]], b=1.0)
    assert "shapes [3, 1] and [3] broadcast to [3, 3]" in result.stderr
