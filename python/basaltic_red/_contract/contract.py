"""The calls of a contract."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from .. import _args, _storage
from .._args import ArrowStream, StrPath
from .._args.rules import Instant, microseconds
from .._errors import BadValueError
from .._job import Call, files, wire
from .._results import history
from .._results.report import Report
from .._results.run import Replay, Run, status_table
from .._results.split import Split, collect_split
from .._storage import StorageOptions, scoped
from .._targets import Target, TargetLike, unless_data
from .file import ContractFile

if TYPE_CHECKING:
    from concurrent.futures import Executor

_Request = TypeVar("_Request", bound=Mapping[str, object])
_Result = TypeVar("_Result")


@scoped
def load_contract(path: StrPath, *, storage_options: StorageOptions | None = None) -> "Contract":
    """Read a contract's file, and check all that can be checked without its data.

    Its paths and their variables are read now. ``storage_options`` serve all of its calls.

    Raises:
        ValueError: A key, type, table or rule is wrong, or two directories overlap. The message
            names the place.
    """
    return Contract(ContractFile(_args.path("path", path)))


class Contract:
    """What may enter a lake, as ``load_contract`` returns it.

    A call that changes the lake does all of that or nothing, and is safe to repeat. While one is
    at work, another raises an OSError.
    """

    def __init__(self, file: ContractFile) -> None:
        self._request, self._storage_options = file.request, _storage.given()
        self._sql: dict[str, str] = {}
        """What is run for each subquery, in which the paths are absolute."""
        queries = self._call(wire.INSPECT_CONTRACT, self._on(None)).result()
        if any(queries.values()):
            from .subqueries import inspect_subqueries

            self._sql = inspect_subqueries(file, queries)
            self._call(wire.INSPECT_CONTRACT, self._on(None)).result()  # There may be a cycle.

    def __repr__(self) -> str:
        tables = [terms["name"] for terms in self._request["tables"]]
        return f"<contract {self._request['path']!r} with the tables {tables}>"

    def run(
        self,
        *,
        only: str | Iterable[str] | None = None,
        dry_run: bool = False,
        migrate: bool = False,
        adopt: bool = False,
        now: Instant | None = None,
        executor: "Executor | None" = None,
    ) -> Run:
        """Publish or hold each new delivery, of every table or of ``only`` those named.

        Bad data raises nothing; see ``Run.ok`` and ``Run.raise_if_failed``. A dry run reports
        the same and writes nothing. ``migrate`` rewrites clean and trash if the columns,
        partitions or keys have changed, and ``adopt`` rebuilds the ledger from the files.

        Raises:
            OSError: A source is missing, the store fails, or the ledger is damaged or disagrees
                with the files.
            ValueError: The contract has changed in a way that takes a migration, or is refused.
        """
        names = (
            None if only is None else _args.texts("only", [only] if isinstance(only, str) else only)
        )
        if names == []:
            raise BadValueError("only names no table. Leave it out to run them all")
        options: wire.RunOptions = {
            "only": names,
            "dry_run": _args.flag("dry_run", dry_run),
            "migrate": _args.flag("migrate", migrate),
            "adopt": _args.flag("adopt", adopt),
        }
        request: wire.RunRequest = {"on": self._on(now), "options": options}
        call = self._call(wire.RUN_CONTRACT, request, executor=executor, show_progress=True)
        return self._run_of(call, is_dry=dry_run)

    def check(
        self, table: str, data: "TargetLike | ArrowStream", *, now: Instant | None = None
    ) -> Report:
        """Report on a target or a frame by a table's columns and rules, and write nothing.

        References go to today's clean rows. ``UNIQUE`` is among the rows of ``data`` alone.
        """
        call, name = self._checking(table, data, now, split=False)
        return Report(call.result()["report"], name, call.started)

    def filter(
        self, table: str, data: "TargetLike | ArrowStream", *, now: Instant | None = None
    ) -> Split:
        """Split a target or a frame as ``check`` judges it. The pair has that ``.report``.

        Raises:
            ValueError: It has a column that the table has no place for.
        """
        return collect_split(*self._checking(table, data, now, split=True))

    def resolve(self, table: str, file: StrPath, action: str, *, version: int | None = None) -> Run:
        """Decide on a held delivery, given its path within the source or its whole path.

        ``"publish"`` lets its clean rows in, whatever its report says. A redelivery takes
        ``"replace"`` or ``"append"`` instead. ``"drop"`` gives it up for good. ``version`` picks
        among several at one path. The result has only the deliveries that this has changed.

        Raises:
            ValueError: No such delivery is held, or the action does not suit it.
        """
        resolution: wire.Resolution = {
            "table": _args.text("table", table),
            "file": _args.path("file", file),
            "action": _args.choice("action", action, "publish", "replace", "append", "drop"),
            "version": 0 if version is None else _args.positive("version", version),
        }
        request: wire.ResolveRequest = {"on": self._on(None), "resolution": resolution}
        return self._run_of(self._call(wire.RESOLVE_DELIVERY, request), is_dry=False)

    def replay(
        self,
        table: str,
        fix: Mapping[str, str] | None = None,
        *,
        where: str | None = None,
        clean: bool = False,
        dry_run: bool = False,
        now: Instant | None = None,
    ) -> Replay:
        """Judge a table's trash again by today's contract, and move the rows that pass to clean.

        The rest stay as they were, with new codes. ``fix`` maps columns to SQL, for the rows
        that meet ``where`` and do not pass as they are. ``clean`` judges clean again too.
        """
        if fix is not None and not isinstance(fix, Mapping):
            raise _args.wrong_type("fix", 'a dict such as {"amount": "abs(amount)"}', fix)
        if where is not None and not _args.text("where", where).strip():
            raise BadValueError("where is empty. Leave it out if the fix is for all rows")
        options: wire.ReplayOptions = {
            "table": _args.text("table", table),
            "fix": {
                _args.text("a name in fix", name): _args.text(f"fix[{name!r}]", sql)
                for name, sql in (fix or {}).items()
            },
            "where": _args.optional_text("where", where),
            "clean": _args.flag("clean", clean),
            "dry_run": _args.flag("dry_run", dry_run),
        }
        request: wire.ReplayRequest = {"on": self._on(now), "options": options}
        found = self._call(wire.REPLAY_TRASH, request).result()
        return Replay(found, table, self._request, is_dry=dry_run)

    def status(self) -> pa.Table:
        """Return a row per ``table``, with its rows, ``held_files`` and ``last_published``.

        Raises:
            OSError: The files disagree with the ledger, or a held file is damaged.
        """
        return status_table(self._status())

    def history(self, *, html: StrPath | None = None) -> pa.Table:
        """Return a row per delivery and rule, and write them to ``html`` as a page if given."""
        found = self._history()
        if html is not None:
            from .._results.history_page import document

            with _storage.using(self._storage_options):
                files.write_text(_args.path("html", html), document(found, self._request))
        return history.table(found["events"])

    def _status(self) -> list[wire.TableStatus]:
        return self._call(wire.CONTRACT_STATUS, self._on(None)).result()

    def _history(self) -> wire.History:
        return self._call(wire.CONTRACT_HISTORY, self._on(None)).result()

    def _on(self, now: object) -> wire.ContractRequest:
        return {"contract": self._request, "now": microseconds(now)}

    def _run_of(self, call: Call[wire.RunResult], *, is_dry: bool) -> Run:
        with _storage.using(self._storage_options):
            return Run(call.result(), self._request, call.started, is_dry=is_dry)

    def _checking(
        self, table: str, data: object, now: object, *, split: bool
    ) -> tuple[Call[wire.Sent], str | None]:
        with _storage.using(self._storage_options):
            source: Target | None = unless_data("data", data)
        request: wire.CheckRequest = {
            "on": self._on(now),
            "table": _args.text("table", table),
            "target": source.name if source else None,
            "split": split,
        }
        call = self._call(wire.CHECK_BY_CONTRACT, request, target=source)
        return call if source else call.on_data("data", data), request["target"]

    def _call(
        self, operation: wire.Operation[_Request, _Result], request: _Request, **keywords: Any
    ) -> Call[_Result]:
        with _storage.using(self._storage_options):
            return Call(operation, request, queries=self._open_query, **keywords)

    def _open_query(self, message: str) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        from .subqueries import open_query

        query: wire.Query = json.loads(message)
        with _storage.using(self._storage_options):
            return open_query(query, self._sql.get(query["sql"]), self._request)
