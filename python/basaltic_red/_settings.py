"""Settings from the environment. They are read at every call and passed along with it,
since Go does not see what Python puts in ``os.environ``."""

import functools
import math
import os
from typing import TYPE_CHECKING

from ._errors import BadValueError

if TYPE_CHECKING:
    from ._job import wire

PLAIN = False
"""Turns off the fast paths, for the tests that compare them with the general ones."""

_GB = 1 << 30
_DEFAULT_BUDGET = 2 * _GB


def budget() -> int:
    """Return the bytes that one call may hold."""
    given = os.environ.get("BASALTIC_RED_MAX_RAM_GB")
    if not given:
        return min(_DEFAULT_BUDGET, _container_limit() // 2)
    try:
        gigabytes = float(given)
    except ValueError:
        gigabytes = math.nan
    if not 0 < gigabytes < math.inf:
        raise BadValueError(f"BASALTIC_RED_MAX_RAM_GB must be a positive number, not {given!r}")
    return max(1, min(int(gigabytes * _GB), 1 << 50))


def data_root() -> str:
    """Return the directory that every path must lie under, or an empty string."""
    return os.environ.get("BASALTIC_RED_DATA_ROOT", "")


def scratch() -> str:
    """Return the directory for what does not fit in the budget."""
    return os.environ.get("BASALTIC_RED_SCRATCH_DIR") or os.environ.get("TMPDIR") or "/tmp"


def current() -> "wire.Environment":
    """Return the settings for a request. Those that are unset are left out, to keep it short."""
    settings: wire.Environment = {"budget": budget(), "scratch": scratch()}
    if root := data_root():
        settings["root"] = root
    if kernel := os.environ.get("BASALTIC_RED_KERNEL"):
        settings["kernel"] = kernel.lower()
    if PLAIN:
        settings["plain"] = True
    return settings


def ingest_normalizes() -> bool:
    """Return the default of ``auto_normalize``."""
    return os.environ.get("BR_INGEST_NORMALIZE", "").lower() in ("1", "true")


def _read(path: str) -> str:
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""


@functools.cache
def _container_limit() -> int:
    """Return the least memory limit of this process's control group and those above it."""
    limits = [2 * _DEFAULT_BUDGET]
    for line in _read("/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        parts = group.split("/")
        for depth in range(1, len(parts) + 1):
            limit = _read(f"/sys/fs/cgroup/{controllers}{'/'.join(parts[:depth])}/{name}")
            if limit.isdigit():
                limits.append(int(limit))
    return min(limits)
