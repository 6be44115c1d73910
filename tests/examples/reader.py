"""Follows a page of the manual from top to bottom, as a reader would."""

import contextlib
import io
import math
import os
import re
import subprocess
from pathlib import Path

from examples.pages import ROOT, blocks_of

RUNNABLE = {"sh", "console", "python", "cpp"}
OUTPUTS = {"text", "json"}  # These show what the block before them prints.

_NUMBER = r"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?"
_TOKEN = re.compile(rf"\.\.\.|{_NUMBER}|\w+|\S")


def is_followed(block):
    return block.mark in (None, "file", "numbers vary")


def shows(shown, printed, numbers_vary=False):
    """Whether `printed` has the words of `shown`, and its numbers to three digits. White space
    does not count, and `...` stands for any text."""

    def same(a, b):
        if re.fullmatch(_NUMBER, a) and re.fullmatch(_NUMBER, b):
            return numbers_vary or math.isclose(float(a), float(b), rel_tol=1e-3)
        return a == b

    tokens = _TOKEN.findall(printed)
    ends = {0}  # The positions in `tokens` at which a match of what is shown so far can end.
    for token in _TOKEN.findall(shown):
        if token == "..." and ends:
            ends = set(range(min(ends), len(tokens) + 1))
        else:
            ends = {end + 1 for end in ends if end < len(tokens) and same(token, tokens[end])}
    return len(tokens) in ends


class Reader(contextlib.ExitStack):
    """Runs blocks in the current folder. Its exit stops the servers that they started."""

    def __init__(self, find_installation):
        super().__init__()
        self.names = {}  # The variables of the page's Python.
        self._find_installation = find_installation
        self._address = None
        self._printed = ""

    def follow(self, page):
        blocks = [block for block in blocks_of(page) if is_followed(block)]
        for block in blocks:
            print(f"Following {block}")
            if block.mark == "file":
                Path(block.detail).write_text(block.text)
            elif block.language in OUTPUTS:
                self._compare(block, block.text)
            elif block.language == "console":
                for step in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
                    command, shown = re.split(r"(?<!\\)\n", step, maxsplit=1)
                    try:
                        self._shell(command)
                    except subprocess.CalledProcessError as error:
                        self._printed = error.stderr  # The page may be showing this error.
                    self._compare(block, shown)
            elif block.language == "sh":
                self._shell(block.text)
            elif block.language == "python":
                with contextlib.redirect_stdout(io.StringIO()) as out:
                    exec(compile(block.text, str(block), "exec"), self.names)
                self._printed = out.getvalue()
        if cpp := "".join(block.text for block in blocks if block.language == "cpp"):
            self._cpp(cpp)

    def _compare(self, block, shown):
        numbers_vary = block.mark == "numbers vary"
        assert shows(shown, self._printed, numbers_vary), f"{block} differs from\n{self._printed}"

    def _run(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, timeout=900)
        print(done.stderr)
        done.check_returncode()
        self._printed = done.stdout

    def _shell(self, script):
        if re.search(r"^gradport-server ", script, re.MULTILINE):
            self._serve(script)
            return
        if "localhost:50051" in script:
            assert self._address, "the page calls a server before it starts one"
            script = script.replace("localhost:50051", self._address)
        self._run("bash", "-euo", "pipefail", "-c", script)

    def _serve(self, script):
        """Starts the server on free ports of the loopback, and on whichever device there is."""
        script = re.sub(r"[\d.]+:\d+", "127.0.0.1:0", script).replace(" --device gpu", "")
        server = subprocess.Popen(
            ["bash", "-ec", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"GRADPORT_EXIT_ON_STDIN_CLOSE": "1"},
        )
        line = self.enter_context(server).stdout.readline()
        assert line.startswith("listening on "), "the server did not start"
        self._address = line.removeprefix("listening on ").strip()

    def _cpp(self, code):
        """A page's blocks are the body of one `main`, in a copy of the example project."""
        includes = re.compile(r"^#include .*\n", re.MULTILINE)
        source = "".join(includes.findall(code)) + f"int main() {{\n{includes.sub('', code)}}}\n"
        Path("main.cc").write_text(source)
        Path("CMakeLists.txt").symlink_to(ROOT / "examples/clients/cpp/CMakeLists.txt")
        prefix = f"-DCMAKE_PREFIX_PATH={self._find_installation()}"
        subprocess.check_call(["cmake", "-G", "Ninja", "-B", "build", prefix])
        subprocess.check_call(["cmake", "--build", "build"])
        self._run("build/least_squares")
