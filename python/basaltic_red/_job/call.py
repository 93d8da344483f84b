"""Runs a call in the native library, and answers its events until it is done."""

import atexit
import json
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import pyarrow as pa

from .. import _args, _errors, _native, _registry, _settings, _storage
from .._args.options import encode_options
from .._host.readers import Host
from .._host.streams import Input, with_length
from .._host.tables import NamedTables
from .._targets import Target
from . import wire
from .progress import Progress

if TYPE_CHECKING:
    from concurrent.futures import Executor

_Request = TypeVar("_Request", bound=Mapping[str, object])
_Result = TypeVar("_Result")
_Batches = Generator[tuple[int, list[pa.RecordBatch]], None, None]
_Queries = Callable[[str], tuple[pa.Schema, Iterator[pa.RecordBatch]]]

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


class Call(Generic[_Result]):
    """One operation, with its request and the keywords that many calls take."""

    def __init__(
        self,
        operation: wire.Operation[_Request, _Result],
        request: _Request | None = None,
        *,
        num_threads: object = None,
        show_progress: object = False,
        read_options: object = None,
        executor: "Executor | None" = None,
        tables: object = None,
        outputs: Sequence[str] = (),
        target: Target | None = None,
        queries: _Queries | None = None,
    ) -> None:
        """``queries`` opens the SQL of a contract, which may need the store whatever its data."""
        if executor is not None and not hasattr(executor, "submit"):
            raise _args.wrong_type("executor", "a concurrent.futures.Executor", executor)
        self.started = time.time()
        self.formats = _registry.added.copy()
        self.environment = environment = _settings.current()
        if num_threads is not None:
            environment["threads"] = _args.count("num_threads", num_threads)
        if read_options is not None:
            environment["read"] = encode_options(read_options)
        if self.formats:
            environment["registered"] = _registry.encode(self.formats)
        if executor is not None:
            environment["executor"] = True
        if target is not None and target.described:
            environment["described"] = target.described

        self._operation = str(operation)
        self._request: Mapping[str, object] = request or {}
        self._storage_options = _storage.given()
        self._executor = executor
        self._tables = NamedTables(tables)
        self._outputs = outputs
        self._target = target
        self._show_progress = _args.flag("show_progress", show_progress)
        self._stream: Input | None = None
        self._whole: pa.RecordBatch | None = None
        self._warnings: list[wire.Wording] = []
        self._last_message: Any = None
        self._queries = queries
        if queries is not None:
            self._add_storage()

    def on_data(self, name: str, data: object) -> Self:
        """Make the call read a table or stream, as one does whose request has no target."""
        data = self._tables.ahead_of(data)
        if isinstance(data, pa.Table) and data.num_rows <= _INLINE_ROWS:
            data = batches[0] if len(batches := data.to_batches()) == 1 else data
        if isinstance(data, pa.RecordBatch) and data.num_rows <= _INLINE_ROWS:
            self._whole = with_length(data)
        else:
            self._stream = Input.of(name, data)
        return self

    def result(self) -> _Result:
        """Return the result, after running the call if that has not been done."""
        if self._last_message is None:
            for _ in self.batches():
                pass
        result: _Result = self._last_message["result"]
        return result

    def collect(self) -> dict[int, list[list[pa.RecordBatch]]]:
        """Run the call, and return what it sent for each file, in the files' order."""
        sent: dict[int, list[list[pa.RecordBatch]]] = {}
        for file, batches in self.batches():
            if batches:
                sent.setdefault(file, []).append(batches)
            else:
                sent[file] = []
        return dict(sorted(sent.items()))

    def stream(self) -> _Batches:
        """Yield as ``batches`` does, but have the call wait for each to be taken."""
        self.environment["streaming"] = True
        self._add_storage()
        return self.batches()

    def batches(self) -> _Batches:
        """Yield a file's number with its next batches, or with none to retract them all."""
        host = self._host()
        try:
            yield from self._events(host)
        except GeneratorExit:  # The rows that were taken still come with their warnings.
            self._warn(self._warnings)
            raise
        conclusion: wire.Conclusion = self._last_message
        if "error" in conclusion:
            raise _errors.from_fault(conclusion["error"]) from host.failure
        self._warn(conclusion.get("warnings", []))

    def as_worker(self) -> wire.WorkerConclusion:
        """Run a coordinator's assignment, and return the conclusion for it to finish."""
        self.environment["worker"] = True
        for _ in self._events(self._host()):
            pass
        conclusion: wire.WorkerConclusion = self._last_message
        return conclusion

    def _host(self) -> Host:
        budget = self.environment["budget"]
        queries = self._queries or self._open_subquery
        return Host(self._stream, self.formats, budget, queries, self._target)

    def _open_subquery(self, query: str) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        from .._sql.subquery import open_subquery

        request: Any = self._request
        rules: wire.Rules = request.get("writing", request.get("split", request))["rules"]
        threads = self.environment.get("threads", 0)
        with _storage.using(self._storage_options):
            return open_subquery(query, self._tables, threads, rules["now"], self._outputs)

    def _add_storage(self) -> None:
        # A call on a small table opens no file, and would notice the time that this takes.
        if self._whole is None and "storage" not in self.environment:
            lent = self._target.lent_options if self._target else {}
            self.environment["storage"] = _storage.settings(self._storage_options or lent)

    @staticmethod
    def _warn(warnings: list[wire.Wording]) -> None:
        for message in warnings:
            _errors.warn(message)

    def _events(self, host: Host) -> _Batches:
        self._add_storage()
        job = _native.Job()
        event = job.event
        progress = Progress(self._operation.replace("_", " "), shown=self._show_progress)
        envelope: wire.Envelope = {
            "operation": self._operation,
            "environment": self.environment,
            "request": self._request,
        }
        try:
            job.start(_encode(envelope).encode(), self._whole)
            if self.environment.get("streaming"):
                _running.add(job)
            while (kind := job.wait(_WAIT_MILLISECONDS)) != wire.EVENT_DONE:
                if kind == wire.EVENT_ASK:
                    answer, data = self._answer(json.loads(event.message), host, progress)
                    job.reply(_encode(answer).encode(), data)
                elif kind != wire.EVENT_PENDING:
                    if event.message:
                        self._warnings = json.loads(event.message)
                    yield event.file, job.batches()
                progress.update(event.bytes_done, event.bytes_total)
            self._last_message = json.loads(event.message.decode())
        finally:
            job.close()
            _running.discard(job)
            progress.close()
            host.close()

    def _answer(
        self, question: wire.Question, host: Host, progress: Progress
    ) -> tuple[wire.Answer, pa.Schema | pa.RecordBatch | None]:
        if name := question.get("describe"):
            self._target = host.target = self._target or Target("target", name)
            with _storage.using(self._storage_options):
                return {"description": self._target.describe(name)}, None
        if "spread" not in question or self._executor is None:
            return host.answer(question)
        from .cluster import spread

        conclusions = spread(self._executor, self, question["spread"], progress)
        return {"conclusions": conclusions}, None
