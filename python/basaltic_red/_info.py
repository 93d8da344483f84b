"""What this build is."""

from typing import Any

from ._job import Call, wire

__version__ = "0.2.0"


def build_info() -> dict[str, Any]:
    """Describe the library as a call would use it now.

    ``kernel`` is the instruction set in use, and ``kernels`` lists those that this CPU
    runs, any of which ``BASALTIC_RED_KERNEL`` can force. ``threads`` is the number of
    workers, ``go`` the compiler's version and ``version`` the package's.
    """
    info = Call(wire.INFO).result()
    return {
        "version": __version__,
        "kernel": info["kernel"],
        "kernels": info["kernels"],
        "threads": info["threads"],
        "go": info["go"],
    }
