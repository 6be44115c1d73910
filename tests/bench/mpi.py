"""Starts gradport-server-mpi on this machine, under Open MPI."""

import contextlib
import dataclasses
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

Words = Sequence[str | Path]

# Any number of ranks, for any user, and no traffic but on loopback and through shared memory.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",  # Containers forbid the default.
}


@dataclasses.dataclass
class Group:
    launcher: "subprocess.Popen[str]"
    address: str

    def pids(self) -> list[int]:
        """Of the ranks, in order."""
        ranks = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if int(_status(int(process.name))[1]) == self.launcher.pid:
                    variables = (process / "environ").read_text()
                    rank = variables.split("OMPI_COMM_WORLD_RANK=")[1].split("\0")[0]
                    ranks[int(rank)] = int(process.name)
        return [ranks[rank] for rank in sorted(ranks)]

    def cpu_seconds(self) -> list[float]:
        """What each rank has used so far."""
        ticks = [sum(map(int, _status(pid)[11:13])) for pid in self.pids()]
        return [count / os.sysconf("SC_CLK_TCK") for count in ticks]


def _status(pid: int) -> list[str]:
    """The fields of /proc/PID/stat after the program's name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


@contextlib.contextmanager
def group_of(
    ranks: int, *flags: str | Path, before: Mapping[int, Words] | None = None
) -> Iterator[Group]:
    """`before` has the words that go before a rank's command, such as `taskset` and its own."""
    server: Words = ["gradport-server-mpi", "--exit-on-stdin-close", "--log-level", "warn"]
    server = [*server, "--listen", "127.0.0.1:0", *flags]
    command: list[str | Path] = ["mpirun"]
    for rank in range(ranks):
        command += [*([":"] if rank else []), "-n", "1", *(before or {}).get(rank, ()), *server]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | SETTINGS
    ) as launcher:
        assert launcher.stdout is not None
        line = launcher.stdout.readline()
        if not line.startswith("listening on "):
            raise RuntimeError("gradport-server-mpi did not start")
        yield Group(launcher, line.removeprefix("listening on ").strip())
