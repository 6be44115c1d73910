import subprocess
from pathlib import Path


def bare_debian(target, *options):
    """Makes Debian 12 with nothing but apt, from this machine's mirrors."""
    apt = Path("/etc/apt")
    sources = [*apt.glob("sources.list"), *apt.glob("sources.list.d/debian.*")]
    command = ["mmdebstrap", "--quiet", "--variant=minbase", *options, "bookworm", target]
    subprocess.run([*command, *sources], check=True)
