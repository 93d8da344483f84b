"""Hands groups of files to an executor. The native library plans them and merges the results."""

import os
import pickle
from concurrent.futures import Executor, as_completed
from typing import Any, NamedTuple

from .. import _registry, _storage
from .._errors import BadValueError
from . import wire
from .call import Call
from .progress import Progress


class _Assignment(NamedTuple):
    """All that a worker needs for one group of files."""

    operation: str
    request: Any
    environment: wire.Environment
    formats: dict[str, bytes | None]
    nonce: bytes
    """Dask would answer a task that it has seen before from memory, though files have changed."""

    def __repr__(self) -> str:  # Dask logs the arguments of a task that fails, and these hold keys.
        return f"<assignment to {self.operation}>"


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


def _unpickled(pickled: dict[str, bytes | None]) -> _registry.Formats:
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


def _work(assignment: _Assignment) -> wire.WorkerConclusion:
    """Do one assignment, in an executor's worker."""
    call: Call[object] = Call(wire.Operation(assignment.operation), assignment.request)
    call.formats = _unpickled(assignment.formats)
    # The worker's CPU may have other instruction sets than the coordinator's.
    call.environment = assignment.environment | {"kernel": call.environment.get("kernel", "")}
    call.environment["storage"] = _storage.for_worker(assignment.environment["storage"])
    return call.as_worker()


def spread(
    executor: Executor, call: Call[Any], work: wire.Spread, progress: Progress
) -> list[wire.WorkerConclusion]:
    """Run each request, and return their conclusions, or only the first that has an error."""
    formats = {ext: _pickled(added) for ext, added in call.formats.items()}
    nonce = os.urandom(8)
    sizes = {}
    try:
        for request, size in zip(work["requests"], work["sizes"], strict=True):
            assignment = _Assignment(work["operation"], request, call.environment, formats, nonce)
            sizes[executor.submit(_work, assignment)] = size

        done, total = 0, sum(sizes.values())
        for future in as_completed(sizes):
            if future.exception() or "error" in future.result():
                return [future.result()]
            done += sizes[future]
            progress.update(done, total)
        return [future.result() for future in sizes]
    finally:
        # This only saves work. The library takes the permit to write from tasks that run on.
        for future in sizes:
            future.cancel()
