"""Hands groups of files to an executor. The native library plans them and merges the results."""

import os
import pickle
from collections.abc import Callable
from concurrent.futures import Executor, as_completed, wait
from typing import Any

from . import _registry
from ._errors import BadValueError
from ._progress import Progress


def _pickled(reader: object) -> bytes | None:
    """Pickle a format, or return None if the worker has to have it already."""
    try:
        from cloudpickle import dumps  # It can send a lambda, and Dask brings it along.
    except ImportError:
        dumps = pickle.dumps
    try:
        return bytes(dumps(reader))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None


def unpickle_formats(pickled: dict[str, bytes | None]) -> _registry.Formats:
    """Return in a worker the formats that the coordinator has."""
    formats = {}
    for ext, blob in pickled.items():
        if blob is None and ext not in _registry.added:
            raise BadValueError(
                f"the reader for .{ext} cannot be pickled, so workers cannot get it. "
                "Define it at the top level of a module, or install cloudpickle"
            )
        formats[ext] = _registry.added[ext] if blob is None else pickle.loads(blob)
    return formats


def spread(
    executor: Executor,
    work: Callable[[dict[str, Any], dict[str, bytes | None]], dict[str, Any]],
    requests: list[dict[str, Any]],
    formats: _registry.Formats,
    progress: Progress,
) -> dict[str, Any]:
    """Run ``work`` on each request, and return the reports or the first error."""
    pickled = {ext: _pickled(added) for ext, added in formats.items()}
    # Dask would answer a task that it has seen before from memory, though the files have changed.
    nonce = {"nonce": os.urandom(8).hex()}
    sizes = {}
    try:
        for request in requests:
            size = sum(file["size"] for file in request["assignment"]["files"])
            sizes[executor.submit(work, request | nonce, pickled)] = size
        done, total = 0, sum(sizes.values())
        for future in as_completed(sizes):
            if future.exception() or "error" in future.result():
                # The outputs stay locked until the tasks that cannot be cancelled are through.
                wait([other for other in sizes if not other.cancel()])
                return future.result()
            done += sizes[future]
            progress.update(done, total)
        return {"reports": [future.result() for future in sizes]}
    finally:
        for future in sizes:
            future.cancel()
