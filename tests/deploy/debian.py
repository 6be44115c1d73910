import os
import shlex
import subprocess
from pathlib import Path


def bare_debian(target, *options, suite="bookworm"):
    """Makes Debian with nothing but apt. Debian 12 comes from this machine's mirrors."""
    apt = Path("/etc/apt")
    sources = [*apt.glob("sources.list"), *apt.glob("sources.list.d/debian.*")]
    if suite != "bookworm":
        sources = [f"deb http://deb.debian.org/debian {suite} main"]
    command = ["mmdebstrap", "--quiet", "--variant=minbase", *options, suite, target]
    subprocess.run([*command, *sources], check=True)


def pip_settings():
    """The hooks and variables that lead pip to this machine's index, and nothing else."""
    variables = []
    hooks = ["upload /etc/pip.conf /etc/pip.conf"] if os.path.isfile("/etc/pip.conf") else []
    if index := os.environ.get("PIP_INDEX_URL"):
        variables.append(f"PIP_INDEX_URL={index}")
    if certificates := os.environ.get("PIP_CERT"):
        # Not to their usual place, which installing ca-certificates overwrites.
        hooks.append(f"upload {shlex.quote(certificates)} /pip.crt")
        variables.append("PIP_CERT=/pip.crt")
    return hooks, variables
