"""What this build is."""

from typing import Any

from . import _job

__version__ = "0.1.1"


def build_info() -> dict[str, Any]:
    """Describe the library as a call would use it now.

    ``kernel`` is the instruction set in use, and ``kernels`` lists those that this CPU
    runs, any of which ``BASALTIC_RED_KERNEL`` can force. ``threads`` is the number of
    workers, ``go`` the compiler's version and ``version`` the package's.
    """
    info = _job.Call("info").result()
    return {"version": __version__} | {k: info[k] for k in ("kernel", "kernels", "threads", "go")}
