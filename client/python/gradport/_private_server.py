"""A server for this process alone."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from typing import IO

from gradport._errors import Unavailable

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
        self._folder = tempfile.mkdtemp(prefix="gradport-", dir=_socket_parent())
        self.address = f"unix:{self._folder}/socket"
        self._command = [os.path.abspath(program), "--listen", self.address]
        self._command += ["--private", "--exit-on-stdin-close", "--log-level", "warn"]
        self._command += ["--state-dir", ""]  # GRADPORT_STATE_DIR is another server's.
        if device is not None:
            self._command += ["--device", str(device)]
        try:
            self._start()
        except BaseException:
            shutil.rmtree(self._folder)
            raise

    def revive(self) -> None:
        """Starts the server again, at the same address, if it has ended or is about to."""
        try:
            self._process.wait(timeout=1)
        except subprocess.TimeoutExpired:
            return
        self._end()
        self._start()

    def stop(self) -> None:
        self._end()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self) -> None:
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,  # Ctrl-C at a prompt interrupts a call, not the server.
        )
        assert self._process.stdout and self._process.stderr
        if not self._process.stdout.readline().startswith(_READY):
            _, log = self._process.communicate()
            raise Unavailable(f"{_PROGRAM} did not start: {log.strip()}")
        threading.Thread(target=_relay, args=(self._process.stderr,), daemon=True).start()

    def _end(self) -> None:
        assert self._process.stdin and self._process.stdout
        self._process.kill()  # It has nothing to save. A forked child may hold its input open.
        self._process.wait()
        self._process.stdin.close()
        self._process.stdout.close()


def _socket_parent() -> str:
    """TMPDIR, unless a socket there would be too long for the kernel or be misread by gRPC."""
    folder = tempfile.gettempdir()
    return folder if len(os.fsencode(folder)) <= 80 and not set(folder) & set("%?#,") else "/tmp"


def _relay(log: IO[str]) -> None:
    with log:
        for line in log:
            sys.stderr.write(line)
