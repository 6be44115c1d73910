import json
import subprocess

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def visits():
    """Counts that vary more than Poisson's, and more alike within a clinic."""
    random = np.random.default_rng(1)
    clinic = random.integers(15, size=300)
    region = random.choice(["east", "north", "west"], 300)
    age = random.normal(size=300)
    eta = 0.5 + 0.3 * age + 0.4 * (region == "west") + random.normal(0, 0.5, 15)[clinic]
    return pd.DataFrame(
        {
            "y": random.poisson(np.exp(eta + random.normal(0, 0.3, 300))),
            "age": age,
            "region": region,
            "clinic": [f"c{k:02}" for k in clinic],
        }
    )


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    """Runs the command on the shared server, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        command = ["gradport", *map(str, arguments), "--server", server]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result

    return call


@pytest.fixture
def r(tmp_path):
    """Runs R on the frames `d` and `new`. The script's last value is a named list of numbers."""

    def call(script, **frames):
        lines = []
        for name, frame in frames.items():
            frame.to_csv(tmp_path / f"{name}.csv", index=False)
            lines.append(f"{name} <- read.csv('{name}.csv')")
        lines += [
            f"found <- {{{script}}}",
            "numbers <- sapply(found, function(x) paste(sprintf('%.17g', x), collapse = ','))",
            """cat('{', paste0('"', names(found), '":[', numbers, ']', collapse = ','), '}')""",
        ]
        (tmp_path / "script.R").write_text("\n".join(lines))
        printed = subprocess.check_output(["Rscript", "script.R"], cwd=tmp_path)
        return {name: np.array(numbers) for name, numbers in json.loads(printed).items()}

    return call
