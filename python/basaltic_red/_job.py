"""Runs a call in the native library, and answers its events until it is done."""

import atexit
import json
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _args, _errors, _native, _registry, _settings
from ._host import Host, as_input, with_length
from ._options import encode_options
from ._progress import Progress

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Python sees Ctrl-C only between two waits.
_WAIT_MILLISECONDS = 50
# A table of up to this many rows is filtered on the calling thread.
_INLINE_ROWS = 8192

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

_running: set[_native.Job] = set()
"""The jobs of iterators. An abandoned one must end while Python can still free its batches."""


@atexit.register
def _close_running() -> None:
    for job in list(_running):
        job.close()


class Call:
    """One operation and its arguments. ``request`` has the keys of native/internal/job."""

    def __init__(
        self,
        op: str,
        *,
        num_threads: object = None,
        show_progress: object = False,
        read_options: object = None,
        executor: "Executor | None" = None,
        **request: object,
    ) -> None:
        if executor is not None and not hasattr(executor, "submit"):
            raise _args.wrong_type("executor", "a concurrent.futures.Executor", executor)
        self.formats = _registry.added.copy()
        self.request: dict[str, Any] = {"op": op, **_settings.current(), **request}
        if num_threads is not None:
            self.request["threads"] = _args.count("num_threads", num_threads)
        if read_options is not None:
            self.request["read"] = encode_options(read_options)
        if self.formats:
            self.request["registered"] = _registry.encode(self.formats)
        if executor is not None:
            self.request["spread"] = True
        self.outcome: dict[str, Any] = {}
        """The last event's message, and until then the warnings so far."""
        self._executor = executor
        self._show_progress = _args.flag("show_progress", show_progress)
        self._stream: pa.RecordBatchReader | None = None
        self._whole: pa.RecordBatch | None = None

    def on_data(self, name: str, data: object) -> "Call":
        """Make the call read a table or stream."""
        if isinstance(data, pa.Table) and data.num_rows <= _INLINE_ROWS:
            data = batches[0] if len(batches := data.to_batches()) == 1 else data
        if isinstance(data, pa.RecordBatch) and data.num_rows <= _INLINE_ROWS:
            self._whole = with_length(data)
        else:
            self._stream = as_input(name, data)
        return self

    def on_target_or_data(self, name: str, source: object) -> "Call":
        """Make the call read a table or stream if that is what it is given, and else a target."""
        if hasattr(source, "__arrow_c_stream__"):
            return self.on_data(name, source)
        self.request["target"] = _args.path(name, source)
        return self

    def result(self) -> Any:
        """Run a call that sends no batches."""
        for _ in self.batches():
            pass
        return self.outcome["result"]

    def collect(self) -> dict[int, list[list[pa.RecordBatch]]]:
        """Run the call, and return what it sent for each file, in the files' order."""
        sent: dict[int, list[list[pa.RecordBatch]]] = {}
        for file, batches in self.batches():
            if batches:
                sent.setdefault(file, []).append(batches)
            else:
                sent[file] = []
        return dict(sorted(sent.items()))

    def batches(self) -> Generator[tuple[int, list[pa.RecordBatch]], None, None]:
        """Yield a file's number with its next batches, or with none to retract them all."""
        host = Host(self._stream, self.formats, self.request["budget"])
        try:
            yield from self._events(host)
        except GeneratorExit:  # The rows that were taken still come with their warnings.
            self._warn()
            raise
        if "error" in self.outcome:
            raise _errors.from_fault(self.outcome["error"]) from host.failure
        self._warn()

    def _warn(self) -> None:
        for message in self.outcome.get("warnings", ()):
            _errors.warn(message)

    def _events(self, host: Host) -> Generator[tuple[int, list[pa.RecordBatch]], None, None]:
        job = _native.Job()
        event = job.event
        progress = Progress(self.request["op"].replace("_", " "), shown=self._show_progress)
        try:
            job.start(_encode(self.request).encode(), self._whole)
            if self.request.get("streaming"):
                _running.add(job)
            while (kind := job.wait(_WAIT_MILLISECONDS)) != _native.DONE:
                if kind == _native.ASK:
                    message, data = self._answer(json.loads(event.message), host, progress)
                    job.reply(_encode(message).encode(), data)
                elif kind != _native.PENDING:
                    if event.message:
                        self.outcome = {"warnings": json.loads(event.message)}
                    yield event.file, job.batches()
                progress.update(event.bytes_done, event.bytes_total)
            self.outcome = json.loads(event.message.decode())
        finally:
            job.close()
            _running.discard(job)
            progress.close()

    def _answer(
        self, question: dict[str, Any], host: Host, progress: Progress
    ) -> tuple[dict[str, Any], Any]:
        if question["ask"] != "spread" or self._executor is None:
            return host.answer(question)
        from . import _cluster

        requests = [self.request | {"assignment": each} for each in question["assignments"]]
        return _cluster.spread(self._executor, _work, requests, self.formats, progress), None


def _work(request: dict[str, Any], formats: dict[str, bytes | None]) -> dict[str, Any]:
    """Do one assignment, in an executor's worker."""
    from . import _cluster

    call = Call(request["op"])
    # The worker's CPU may have other instruction sets than the coordinator's.
    call.request = request | {"kernel": call.request.get("kernel", "")}
    for _ in call._events(Host(None, _cluster.unpickle_formats(formats), request["budget"])):
        pass
    return call.outcome


def confine(path: str) -> None:
    """Refuse a path outside the data root."""
    if _settings.data_root():
        Call("confine", target=path).result()


def read_bytes(path: str) -> bytes:
    """Read a small file that lies within the data root."""
    confine(path)
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise _errors.file_error(f"{path}: cannot read: {error.strerror}", error.errno) from None


def write_text(path: str, text: str) -> None:
    """Replace a file within the data root, whole or not at all."""
    Call("write_text", output=path, text=text).result()
