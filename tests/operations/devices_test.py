"""Drivers that no system file registers, and a device with the least that OpenCL promises."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import scipy.linalg

FAKE = "a fake card"


def listed(server="gradport-server", **variables):
    own = {name: value for name, value in os.environ.items() if name != "OCL_ICD_VENDORS"}
    return json.loads(subprocess.check_output([server, "--list-devices"], env=own | variables))


def names(**variables):
    return [device["name"] for device in listed(**variables)["devices"]]


@pytest.fixture
def environment(tmp_path, programs):
    """With a driver as pip leaves Intel's."""
    prefix = tmp_path / "environment"
    (prefix / "etc/OpenCL/vendors").mkdir(parents=True)
    (prefix / "etc/OpenCL/vendors/fake.icd").write_text("/where/it/was/built/libfake.so\n")
    (prefix / "etc/OpenCL/vendors/stray.icd").write_text("/where/it/was/built/libstray.so\n")
    (prefix / "lib").mkdir()
    shutil.copy(programs / "libfake_driver.so", prefix / "lib/libfake.so")
    return prefix


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_an_environment_adds_its_drivers(environment, tmp_path, variable):
    (temporary := tmp_path / "temporary").mkdir()
    assert sorted(names(**{variable: environment}, TMPDIR=temporary)) == sorted([*names(), FAKE])
    assert not list(temporary.glob("gradport*"))
    assert FAKE in names(**{variable: environment}, TMPDIR=tmp_path / "absent")
    assert listed(**{variable: environment})["advice"] == listed()["advice"]


def test_nvidias_library_needs_no_icd_file(environment):
    (environment / "lib/libfake.so").rename(environment / "lib/libnvidia-opencl.so.1")
    assert names(LD_LIBRARY_PATH=environment / "lib").count(FAKE) == 1


def test_the_users_folder_decides_and_no_device_has_a_cure(environment, tmp_path):
    none = listed(VIRTUAL_ENV=environment, OCL_ICD_VENDORS=tmp_path)
    assert none["devices"] == []
    assert "pip install 'gradport[cpu]'" in " ".join(none["advice"])


def test_a_device_with_little_local_memory_and_no_atomics(lab):
    lab.fault("modest")
    lab.start(faulty=True)
    gp, rng = lab.connect("ann"), np.random.default_rng(0)
    A, B = rng.standard_normal((2, 150, 150))
    S = A @ A.T + 150 * np.eye(150)
    text = "data B; input S; target += sum(solve_triangular(cholesky(S), B @ B, lower=True)**2)"
    expected = scipy.linalg.solve_triangular(np.linalg.cholesky(S), B @ B, lower=True)
    value = gp.compile(text, {"B": B}).value({}, inputs={"S": S})
    np.testing.assert_allclose(value, np.sum(expected**2), rtol=1e-12)

    # Too many slots for a CPU's private copies, by indices that change with each call.
    slots = 2**18 + 1
    at = rng.integers(slots, size=500).repeat(2)
    model = gp.compile(f"input at; param b[{slots}]; target += sum(b[at])")
    _, gradient = model.value_and_grad(np.zeros(slots), inputs={"at": at})
    np.testing.assert_array_equal(gradient, np.bincount(at, minlength=slots))
