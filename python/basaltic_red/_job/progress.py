"""A progress bar that appears only where someone is watching, and only after a second."""

import sys
import time
from typing import Any

_DELAY_SECONDS = 1.0


def _is_watched() -> bool:
    ipython = sys.modules.get("IPython")
    in_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """A bar of the bytes that one call has read."""

    def __init__(self, label: str, *, shown: bool) -> None:
        self._label = label
        self._due = time.monotonic() + _DELAY_SECONDS if shown else None
        self._bar: Any = None

    def update(self, done: int, total: int) -> None:
        """Move the bar, and draw it if that is due."""
        if self._due is not None and time.monotonic() >= self._due and total:
            self._due = None
            if _is_watched():
                from tqdm import tqdm

                self._bar = tqdm(desc=self._label, unit="B", unit_scale=True, leave=False)
        if self._bar is not None:
            self._bar.total = total
            self._bar.update(min(done, total) - self._bar.n)

    def close(self) -> None:
        """Take the bar away."""
        if self._bar is not None:
            self._bar.close()
