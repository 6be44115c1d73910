"""Starts and stops a private server, which only this process uses."""

import contextlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
from typing import IO

from gradport._errors import Unavailable, warn

_PROGRAM = "gradport-server"
_READY = "listening on "
_STOP_SECONDS = 5


class PrivateServer:
    """It ends when its standard input closes, so it cannot outlive this process.

    It keeps jobs in GRADPORT_STATE_DIR, or else beside its socket for as long as it lasts.
    """

    def __init__(self, device: str | int | None) -> None:
        of_user = sysconfig.get_path("scripts", "posix_user")  # After pip install --user.
        folders = [os.path.dirname(sys.executable), *os.get_exec_path(), of_user]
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
        self._command += ["--drain-timeout", "0"]
        if device is not None:
            self._command += ["--device", str(device)]
        self._state_dir = os.environ.get("GRADPORT_STATE_DIR", "")
        try:
            self._start_with_any_state()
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

    def _start_with_any_state(self) -> None:
        """Starts without the state folder if another server has it. Only jobs need one."""
        if not self._state_dir:
            return self._start()
        self._state_dir = os.path.abspath(self._state_dir)  # A restart may follow a chdir.
        try:
            self._start()
        except Unavailable as error:
            self._state_dir = ""
            self._start()
            warn(
                "this connection does not use GRADPORT_STATE_DIR, so it sees no jobs from there "
                f"and its own will end with it. With that folder, {error}"
            )

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [*self._command, "--state-dir", self._state_dir],
            # A server from before this setting ignores the variable, but would refuse the flag.
            env=os.environ | {"GRADPORT_TEMPORARY_JOBS": "1"},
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
        if self._state_dir:  # A running job would count a kill as a crash.
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
        self._process.kill()  # A forked child may hold its input open.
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
