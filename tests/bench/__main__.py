"""Runs the comparison with the peers, or the benchmark that the first argument names."""

import os
import sys

from bench import (
    PROGRAMS,
    compare,
    compiles,
    densities,
    formula,
    loops,
    mixed,
    ranks,
    round_trips,
    sampling,
    service,
    sharing,
    sweep,
)

OTHERS = {
    "compiles": compiles.main,
    "densities": densities.main,
    "formula": formula.main,
    "local": round_trips.main,
    "loops": loops.main,
    "mixed": mixed.main,
    "ranks": ranks.main,
    "sampling": sampling.main,
    "service": service.main,
    "sharing": sharing.main,
    "sweep": sweep.main,
}

if __name__ == "__main__":
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    named = len(sys.argv) > 1 and sys.argv[1] in OTHERS
    sys.exit(OTHERS[sys.argv.pop(1)]() if named else compare.main())
