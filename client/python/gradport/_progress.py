"""Shows the progress of an upload."""

import sys
from collections.abc import Callable

# Called after each chunk with the array's name, the bytes sent, and its bytes in all.
Progress = Callable[[str, int, int], object]

_SHOWN_BYTES = 64 << 20


def is_watched() -> bool:
    """Whether standard error is a terminal or a notebook."""
    return (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules


def show_progress(name: str, sent: int, total: int) -> None:
    """Keeps one line up to date for a large array, in a terminal or a notebook."""
    if total >= _SHOWN_BYTES and is_watched():
        line = f"\rUploading {name}: {sent / 1e6:,.0f} of {total / 1e6:,.0f} MB"
        print(line, end="\n" if sent == total else "", file=sys.stderr)
