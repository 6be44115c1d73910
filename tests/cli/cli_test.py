"""The gradport command, run as a user runs it."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

PREDICTORS = ["selfLR", "PID", "age", "educ", "income"]


def run(*arguments, **environment):
    command = ["gradport", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_the_election_model_agrees_with_statsmodels(report, root):
    table = root / "examples/anes96.csv"
    data = sm.datasets.anes96.load_pandas().data
    pd.testing.assert_frame_equal(pd.read_csv(table, dtype=float), data.drop(columns="logpopul"))
    theirs = sm.Logit(data["vote"], sm.add_constant(data[PREDICTORS]))
    arguments = ["eval", root / "examples/vote.gp", "--inputs", table]

    for point in [[-7, 0.5, 1, 0, 0, 0], [0.3, -0.2, 0.1, 0.01, -0.05, 0.02]]:
        ours = report(*arguments, alpha=point[0], beta=point[1:])
        gradient = [ours["gradient"]["alpha"], *ours["gradient"]["beta"]]
        np.testing.assert_allclose(ours["value"], theirs.loglike(np.array(point)), rtol=1e-10)
        np.testing.assert_allclose(gradient, theirs.score(np.array(point)), rtol=1e-10)
        assert report(*arguments, alpha=point[0], beta=point[1:]) == ours


def test_the_demo_shows_estimates_and_a_gradient_in_one_pass(root):
    demo = subprocess.run(root / "examples/demo.sh", capture_output=True, text=True, check=True)
    words = " ".join(demo.stdout.split())
    assert "beta[4] income" in words and "gradient alpha" in words
    assert "passes over the data PID 1 age 1 educ 1 income 1 selfLR 1 vote 1" in words


def test_hessians_and_outputs(report):
    model = "param a, b[2]; target += a * sum(b * b); output twice = 2 * b"
    ours = report("eval", "-e", model, "--hessian", "--output", "twice", a=3, b=[1, 2])
    assert ours["value"] == 15
    assert ours["gradient"] == {"a": 5, "b": [6, 12]}
    assert ours["hessian"] == {
        "a": {"a": 0, "b": [2, 4]},
        "b": {"a": [2, 4], "b": [[6, 0], [0, 6]]},
    }
    assert ours["outputs"] == {"twice": [2, 4]}


def test_floats_are_differentiated_unless_wrt_says_otherwise(report, cli):
    product = ["eval", "-e", "-sum(x * n)"]
    inputs = {"x": [0.1, "inf"], "n": [3, 4]}
    ours = report(*product, **inputs)
    assert (ours["value"], ours["gradient"]) == ("-inf", {"x": [-3, -4]})
    assert report(*product, "--wrt", "n", **inputs)["gradient"] == {"n": [-0.1, "-inf"]}
    assert " ".join(cli(*product, **inputs).stdout.split()).startswith(
        "value -inf gradient x[0] -3 x[1] -4 device"
    )


def test_a_whole_number_is_held_fixed_with_a_warning(report, cli):
    square = ["eval", "-e", "a * x * x", "--inputs", "a=2.0", "--inputs", "x=3"]
    assert report(*square)["gradient"] == {"a": 9}
    assert "held fixed" in cli(*square).stderr
    assert cli(*square, "--wrt", "a").stderr == ""


def test_float32(report):
    assert report("eval", "-e", "x", "--dtype", "float32", x=0.1)["value"] == float(np.float32(0.1))


def test_a_vector_has_a_gradient_only_with_a_seed(report):
    assert report("eval", "-e", "x * x", x=[1.0, 2.0])["gradient"] == {}
    ours = report("eval", "-e", "x * x", "--seed-input", "w", x=[1.0, 2.0], w=[10, 1])
    assert (ours["value"], ours["gradient"]) == ([1, 4], {"x": [20, 4]})


def test_labels_are_shown_and_missing_cells_are_named(report, cli):
    model = "data g, y; param m[levels(g)]; target += m[g] * y"
    Path("t.csv").write_text("g;y;note\nwest;1,5;?\neast;2;\nwest;4;x\n")
    ours = report("eval", "-e", model, "--inputs", "t.csv", m=[1, 1])
    assert (ours["gradient"], ours["labels"]) == ({"m": [2, 5.5]}, {"g": ["east", "west"]})

    Path("t.csv").write_text("g,y\nwest,1.5\neast,NA\nwest,4\n")
    spoilt = cli("eval", "-e", model, "--inputs", "t.csv", m=[1, 1])
    assert (spoilt.returncode, spoilt.stdout) == (1, "")
    assert "t.csv: line 3, column y has no value" in spoilt.stderr


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize(
    "how",
    [
        {},
        {"header": "a b"},
        {"header": "Made today, by me\n\na, b", "footer": "The end", "fmt": "%12.5f"},
        {"header": "a,b", "delimiter": ",", "newline": "\r\n"},
        {"header": "a b", "comments": ""},
    ],
)
def test_what_savetxt_writes(report, how, rows):
    X = np.array([[-1.5, 1000.125], [np.nan, 2], [3, np.inf]])[:rows]
    np.savetxt("t.txt", X, **how)
    for source in ["X=t.txt", "X=t.txt:a,b"] if how else ["X=t.txt"]:
        ours = report("eval", "-e", "X", "--inputs", source)["value"]
        np.testing.assert_array_equal(np.array(ours, float), X)


def test_an_array_that_memory_cannot_hold_is_refused(server, tmp_path):
    inputs = tmp_path / "in.json"
    inputs.write_text('{"x": {"shape": [65536, 65536], "fill": {"re": 1, "im": 0}}}')
    command = ["gradport", "eval", "-e", "x", "--inputs", inputs, "--server", server]
    limited = ["prlimit", f"--data={2**31}", *command]
    for _ in "more than the machine has", "more than the process may take":
        result = subprocess.run(limited, capture_output=True, text=True)
        assert result.returncode == 1
        assert re.search("in.json: .*memory", result.stderr)
        inputs.write_text('{"x": {"shape": [300000000], "fill": 1.0}}')


def test_parquet_is_read_or_the_message_says_how_to_get_it(cli):
    Path("t.parquet").write_text("x\n1\n")
    said = cli("eval", "-e", "x", "--inputs", "t.parquet").stderr
    assert re.search("cannot be read as Parquet|does not read Parquet. Install the wheel", said)


def test_npy_in_every_type_and_order(report):
    types = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
    arrays, arguments = {}, []
    for code in types:
        for byte_order, order in [("<", "C"), (">", "F")]:
            name = f"{code}{order}"
            values = np.arange(6).reshape(2, 3) * {"i": -1, "f": 0.5, "c": 1 - 2j}.get(code[0], 1)
            arrays[name] = values.astype(byte_order + code, order=order)
            np.save(name, arrays[name])
            arguments += ["--inputs", f"{name}={name}.npy"]
    model = f"data {', '.join(arrays)}; " + "; ".join(f"output o{a} = {a}" for a in arrays)
    names = ",".join(f"o{name}" for name in arrays)
    outputs = report("eval", "-e", model + "; target += 0", "--output", names, *arguments)[
        "outputs"
    ]
    for name, array in arrays.items():
        ours = outputs[f"o{name}"]
        if array.dtype.kind == "c":
            ours = [[complex(z["re"], z["im"]) for z in row] for row in ours]
        assert ours == array.tolist(), name


@pytest.mark.parametrize("wrt", [[], ["--wrt", "b"]])
def test_explain_counts_passes_for_a_bare_expression(report, wrt):
    X = np.linspace(0, 1, 3000).reshape(1000, 3).tolist()
    plan = report("explain", "-e", "sum(softplus(X @ b))", "--source", *wrt, X=X, b=[1.0, 2.0, 3.0])
    assert plan["passes"]["X"] == 1
    assert any("X" in kernel["reads"] for kernel in plan["kernels"])
    assert "kernel" in plan["source"]
    assert not any("loops" in kernel for kernel in plan["kernels"])


def test_explain_names_the_lines_of_each_kernel_and_prints_its_loops(cli, report):
    lines = [
        "data x",
        "param a, b",
        "r = x - a",
        "squares = sum(r * r)",
        "",
        "target += b * squares",
    ]
    Path("model.gp").write_text("\n".join(lines))
    x = np.linspace(0, 1, 2000).tolist()
    over_rows, finishing = report("explain", "model.gp", "--loops", x=x)["kernels"]
    assert over_rows["lines"] == [3, 4]
    assert 6 in finishing["lines"]
    assert "reduce row in 0..2000:" in over_rows["loops"]
    table = cli("explain", "model.gp", "--loops", x=x).stdout
    assert re.search(r"for lines +3-4\n", table)
    assert f"loops of {over_rows['name']}\n{over_rows['loops']}" in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a MODEL file"),
        (["absent.gp"], "absent.gp: No such file"),
        (["-e", "x +"], "line 1"),
        (["-e", "x + y"], 'needs "y"'),
        (["-e", "x", "--wrt", "z"], '--wrt names "z"'),
        (["-e", "x", "--inputs", "in.json"], '"x" is given twice'),
        (["-e", "x", "--inputs", "x.npy"], "NAME=FILE.npy"),
        (["-e", "x", "--dtype", "float16"], "float16"),
        (["-e", "x", "--device", "cpu"], "--device is for a private server"),
        (["-e", "param x; 0 ~ normal(0, x)"], "line 1"),
    ],
)
def test_failure_is_a_message_and_a_status(cli, arguments, message):
    result = cli("eval", *arguments, x=-1.0)
    assert result.returncode > 0
    assert result.stdout == ""
    assert message in result.stderr


def test_devices_here_and_on_a_server(server, tmp_path):
    here = json.loads(run("devices", "--json").stdout)["devices"]
    proxy = "http://127.0.0.1:1"
    there = run("devices", GRADPORT_SERVER=server, http_proxy=proxy, grpc_proxy=proxy, no_proxy="")
    assert here[0]["name"] in there.stdout

    none = json.loads(run("devices", "--json", OCL_ICD_VENDORS=str(tmp_path)).stdout)
    assert none["devices"] == []
    assert none["advice"]


@pytest.mark.parametrize(
    ("library", "cause"),
    [
        ("libabsent.so.1", "fails to load: libabsent.so.1: cannot open"),
        (__file__, "fails to load: .* invalid ELF header"),
        ("libm.so.6\r", r"fails to load: libm.so.6\\r"),
        ("libm.so.6", "loads but offers no platform"),
    ],
)
def test_a_driver_that_fails_is_named_with_the_cause(tmp_path, library, cause):
    (tmp_path / "some.icd").write_text(library + "\n")
    for vendors in tmp_path, tmp_path / "some.icd":
        advice = run("devices", OCL_ICD_VENDORS=str(vendors)).stdout
        assert re.search(f"{tmp_path}/some.icd names {cause}", advice)
        assert "no OpenCL driver is registered" not in advice


def test_a_missing_server_is_named(programs, tmp_path):
    address = f"unix:{tmp_path}/absent"
    assert address in run("eval", "-e", "1", GRADPORT_SERVER=address).stderr
    (tmp_path / "bin").mkdir()
    for folder in "lib", "libexec":  # Packed programs have their libraries there.
        (tmp_path / folder).symlink_to(programs.parent / folder)
    shutil.copy(programs / "gradport", tmp_path / "bin")
    assert "nor on the PATH" in run("eval", "-e", "1", PATH=str(tmp_path / "bin")).stderr


def test_a_private_server_ends_with_a_killed_client(tmp_path):
    inputs = tmp_path / "in.json"
    os.mkfifo(inputs)
    # Opening the pipe waits for the client, which has its server by then.
    with (
        subprocess.Popen(["gradport", "eval", "-e", "x", "--inputs", inputs]) as client,
        inputs.open("w"),
    ):
        child = int(Path(f"/proc/{client.pid}/task/{client.pid}/children").read_text())
        words = Path(f"/proc/{child}/cmdline").read_text().split("\0")
        socket = Path(words[words.index("--listen") + 1].removeprefix("unix:"))
        assert socket.exists()
        client.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 60
    while socket.parent.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not socket.parent.exists()
