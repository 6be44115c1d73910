"""The package installs with pip, and works outside the checkout with only what it requires."""

import shutil
import subprocess
import sys
import venv

import pytest

pytestmark = pytest.mark.slow

EXAMPLE = """
import importlib.resources, gradport, gradport.adapters
assert "site-packages" in gradport.__file__
assert (importlib.resources.files("gradport") / "py.typed").is_file()
with gradport.connect() as gp:
    value, grad = gp.compile("sum(x * b)", data={"x": [1.0, 2.0]}).value_and_grad({"b": 3.0})
print(value, grad["b"])
"""


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def test_from_a_wheel_and_from_git(root, tmp_path):
    checkout = tmp_path / "checkout"
    shutil.copytree(root / "client/python", checkout / "client/python")
    shutil.copy(root / ".gitignore", checkout)
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init", "--quiet"], ["add", "."], ["commit", "-m", "The package"]):
        run(*git, *arguments)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", checkout / "client/python", cwd=tmp_path)
    (wheel,) = tmp_path.glob("gradport-*-py3-none-any.whl")

    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    for source in (wheel, f"git+file://{checkout}#subdirectory=client/python"):
        run(*pip, "install", "--no-compile", source)
        assert run(python, "-Ic", EXAMPLE, cwd=tmp_path) == "9.0 3.0\n"
        assert "Requires: grpcio, numpy, protobuf\n" in run(*pip, "show", "gradport")
        run(*pip, "uninstall", "--yes", "gradport")
