"""A user with no root, compiler or driver installs the packages on Debian 11, with Python 3.10."""

import os
import re
import shlex
import subprocess

import pandas as pd

from deploy.debian import bare_debian, pip_settings
from deploy.readme_test import as_commands
from examples.pages import blocks_of


def test_a_plain_user_follows_the_readme(root, tmp_path):
    blocks = blocks_of(root / "README.md")
    (install,) = (block.text for block in blocks if ".whl" in block.text)
    wheel, driver = install.splitlines()
    (fit,) = (as_commands(block) for block in blocks if block.language == "console")
    (example,) = (block.text for block in blocks if block.language == "python")
    example += "assert np.isclose(value, -944 * np.log(2)) and grad.shape == (6,)"
    pd.read_csv(root / "examples/anes96.csv").to_parquet(tmp_path / "anes96.parquet")
    (tmp_path / "walk").write_text(f"""
        set -eux
        [[ $EUID != 0 && ! -e /etc/OpenCL && -z $(command -v cc) ]]
        /opt/python/bin/python3.10 -m venv ~/venv
        source ~/venv/bin/activate
        cd /dist
        {wheel}
        [[ $(gradport eval -e 1 2>&1) == *{shlex.quote(driver.partition("#")[0].strip())}* ]]
        {driver}

        cd ~/venv/share/gradport
        {fit}
        {fit.replace("examples/anes96.csv", "/anes96.parquet")}
        tar -xzf /dist/*.tar.gz -C ~
        {fit.replace("gradport fit", "~/gradport-*/bin/gradport fit")}
        deactivate
        ~/venv/bin/python -c {shlex.quote(example)}

        cd ~
        ~/venv/bin/pip uninstall --yes gradport
        [[ -z $(find ~/venv -path '*gradport*' -type f) ]]
        ~/venv/bin/pip install /client
        ~/venv/bin/python -c 'import gradport'
        [[ ! -e ~/venv/bin/gradport-server ]]
    """)

    hooks, variables = pip_settings()
    variables += ["HOME=/home/ann", "PATH=/usr/bin:/bin"]
    hooks += [
        'micromamba create --quiet --yes --prefix "$1/opt/python" --relocate-prefix /opt/python'
        " --override-channels --channel conda-forge python=3.10",
        f"copy-in {root}/dist {tmp_path}/walk {tmp_path}/anes96.parquet /",
        'mkdir "$1/client"',
        f"sync-in {root}/client/python /client",
        'chroot "$1" useradd --create-home ann',
        f'chroot --userspec=ann:ann "$1" env -i {shlex.join(variables)} bash /walk',
    ]
    bare_debian(os.devnull, *(f"--customize-hook={hook}" for hook in hooks), suite="bullseye")


def test_every_symbol_is_in_the_oldest_glibc(root, programs):
    (glibc,) = root.glob("build-package/toolchain/*/sysroot/lib64")
    loader = [glibc / "ld-2.28.so", "--library-path", glibc]
    for program in "gradport", "gradport-server":
        command = [*loader, programs / program, "--version"]
        said = subprocess.check_output(command, text=True, env={"LD_BIND_NOW": "1"})
        assert re.search(r"\d\.\d", said)
