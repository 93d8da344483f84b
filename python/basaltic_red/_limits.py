"""Checks that the process's limits leave room for Go's runtime, which would otherwise end it."""

import mmap
import os
import resource
import sys

from ._errors import BudgetError

_MB = 1 << 20
# What the library takes as it loads, beside its threads' stacks, as measured with Go 1.26. Nearly
# all of the address space is only reserved. With 512 MB less Go often starts all the same, but only
# as it does not check one reservation (scavengeIndex.sysInit), and then maps over low addresses.
_ADDRESS_SPACE, _DATA = 1340 * _MB, 80 * _MB
# What glibc may reserve for each thread's allocations, if there is room.
_MALLOC_ARENA = 64 * _MB


def check_room() -> None:
    """Raise a MemoryError if the library cannot start within the process's limits."""
    stacks = _threads() * _stack_size()
    for limit, name, needed, protection in (
        (resource.RLIMIT_AS, "address space (RLIMIT_AS, ulimit -v)", _ADDRESS_SPACE, 0),
        (resource.RLIMIT_DATA, "data (RLIMIT_DATA, ulimit -d)", _DATA, mmap.PROT_WRITE),
    ):
        if _is_limited(limit) and not _has_room(needed + stacks, protection):
            raise BudgetError(
                f"basaltic-red needs {(needed + stacks) // _MB} MB of {name} to start, and the "
                f"process has less left of its {resource.getrlimit(limit)[0] // _MB} MB. Raise the "
                "limit. BASALTIC_RED_MAX_RAM_GB bounds the memory that is really used"
            )


def is_tight() -> bool:
    """Tell whether malloc's arenas could take the address space that Go needs later on."""
    ample = _ADDRESS_SPACE + 2 * _threads() * (_stack_size() + _MALLOC_ARENA)
    return _is_limited(resource.RLIMIT_AS) and not _has_room(ample, 0)


def _is_limited(limit: int) -> bool:
    return sys.platform == "linux" and resource.getrlimit(limit)[0] != resource.RLIM_INFINITY


def _threads() -> int:
    """Return how many threads Go soon has: one for each busy core, and its own."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    return min(cores, 16) + 4


def _stack_size() -> int:
    size = resource.getrlimit(resource.RLIMIT_STACK)[0]
    return 2 * _MB if size == resource.RLIM_INFINITY else size


def _has_room(size: int, protection: int) -> bool:
    """Ask the kernel, which knows what counts. The pages are never touched."""
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE, protection).close()
    except OSError:
        return False
    return True
