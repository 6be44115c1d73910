"""Times gradport beside JAX and PyTorch. `./dev bench --help` lists the options."""

import os
from pathlib import Path

PROGRAMS = Path(os.environ.get("GRADPORT_BIN", "build/bin")).resolve()
