"""A server for this process alone."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from typing import IO

from gradport.errors import Unavailable

_PROGRAM = "gradport-server"
_READY = "listening on "


class PrivateServer:
    """It ends when its standard input closes, so it cannot outlive this process."""

    def __init__(self, device: str | int | None) -> None:
        folders = [os.path.dirname(sys.executable), *os.get_exec_path()]
        program = shutil.which(_PROGRAM, path=os.pathsep.join(folders))
        if program is None:
            raise Unavailable(
                f"{_PROGRAM} is not on the PATH: add its folder (build/bin after ./dev build), or "
                "give connect the address of a running server"
            )
        self._folder = tempfile.TemporaryDirectory(prefix="gradport-")  # Its owner's alone.
        command = [program, "--listen", f"unix:{self._folder.name}/socket"]
        command += ["--exit-on-stdin-close", "--log-level", "warn"]
        if device is not None:
            command += ["--device", str(device)]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,  # Ctrl-C at a prompt interrupts a call, not the server.
        )
        assert self._process.stdout and self._process.stderr
        line = self._process.stdout.readline()
        if not line.startswith(_READY):
            _, log = self._process.communicate()
            self._folder.cleanup()
            raise Unavailable(f"{_PROGRAM} did not start: {log.strip()}")
        self.address = line.removeprefix(_READY).strip()
        threading.Thread(target=_relay, args=(self._process.stderr,), daemon=True).start()

    def stop(self) -> None:
        assert self._process.stdin and self._process.stdout
        self._process.kill()  # It has nothing to save. A forked child may hold its input open.
        self._process.wait()
        self._process.stdin.close()
        self._process.stdout.close()
        self._folder.cleanup()


def _relay(log: IO[str]) -> None:
    with log:
        for line in log:
            sys.stderr.write(line)
