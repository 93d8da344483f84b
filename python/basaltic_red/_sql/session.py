"""One query on a DuckDB connection of its own."""

import os
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import pyarrow as pa

from .. import _args, _settings, _storage
from .._args.options import ReadOptions, encode_options
from .._errors import BudgetError, DeniedError, EngineError, Lines
from .._host.tables import NamedTables
from .._job import files
from .._results.tables import advising_one_type
from .._targets import Target
from .names import Mentions, identifier
from .scans import Scans
from .tree import Tree, Use
from .views import NEAREST_IN_SQL, NEEDED_BY_OTHERS, Views

_BATCH_ROWS = 65536
# DuckDB cannot open a Parquet file in much less.
_LEAST_MEMORY = 16 << 20
_CLOCK_WORDS = re.compile(
    r"\b((now|today)\s*\(|current_date\b|\w*(current_|local|transaction_)timestamp\b)",
    re.IGNORECASE,
)


def _connect(threads: int) -> duckdb.DuckDBPyConnection:
    # DuckDB makes the directory only if it has to spill, and removes it afterwards.
    spill = os.path.join(_settings.scratch(), f"basaltic-red-{os.urandom(8).hex()}")
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "memory_limit": f"{max(_settings.budget() // 2, _LEAST_MEMORY)}B",
        "temp_directory": spill,
    }
    connection = duckdb.connect(config=config | ({"threads": threads} if threads else {}))
    with suppress(duckdb.InvalidInputException):  # A notebook without ipywidgets has no bar.
        connection.execute("SET enable_progress_bar = false")
    if root := _settings.data_root():
        root = files.resolve(root)  # If it is a URL, only our own readers can reach it.
        allowed = [root, spill] if root.startswith("/") else [spill]
        connection.execute("SET allowed_directories = ?", [allowed])
        connection.execute("SET enable_external_access = false")
    return connection


def _keep_rule_time(connection: duckdb.DuckDBPyConnection, query: str, now: int) -> None:
    """Give a rule's subquery UTC and the rule's present, so that no verdict depends on the machine.

    Macros hide DuckDB's own functions for the present. Each step is left out if it changes nothing.
    """
    reads_clock = _CLOCK_WORDS.search(query)
    if reads_clock or set(time.tzname) != {"UTC"}:
        connection.execute("SET TimeZone = 'UTC'")
    if not reads_clock:
        return
    instant = f"make_timestamp({now}::BIGINT)"
    for kind, names in {
        "TIMESTAMPTZ": ["now", "get_current_timestamp", "transaction_timestamp"],
        "TIMESTAMP": ["current_localtimestamp"],
        "DATE": ["current_date", "today"],
    }.items():
        for name in names:
            connection.execute(f"CREATE MACRO {identifier(name)}() AS {instant}::{kind}")


class Session:
    """A query that has been started. Its batches come as they are asked for."""

    def __init__(
        self,
        query: str,
        read_options: ReadOptions | None,
        num_threads: object,
        tables: NamedTables,
        now: int | None = None,
    ) -> None:
        """``now`` is that of the rules that the query is in, in microseconds since the epoch."""
        encode_options(read_options)
        threads = 0 if num_threads is None else _args.count("num_threads", num_threads)
        self._connection = _connect(min(threads, 1024))
        self._scans = Scans(self._connection, read_options, threads)
        self._views, self._tables = Views(self._connection, self._scans), tables
        with self._translated_errors():
            if now is not None:
                _keep_rule_time(self._connection, query, now)
            relation = self._connection.sql(self._with_views(query))
            self._reader = self._interruptibly(lambda: relation.to_arrow_reader(_BATCH_ROWS))
        self.schema: pa.Schema = self._reader.schema
        self.types = list(map(str, relation.types))
        """What DuckDB calls the columns' types."""
        self.paths = [
            p for f in self._views.files for p in (f.table.paths if f.table else [f.path])
        ]
        """Of the files that the query names."""

    def next_batch(self) -> pa.RecordBatch | None:
        """Return the next rows, or None after the last."""
        with self._translated_errors():
            batch = self._interruptibly(lambda: next(self._reader, None))
        if batch is None:
            self._connection.close()
            with _storage.using(self._scans.storage_options):
                files.check_unchanged(self._views.needed)
        return batch

    def _interruptibly(self, step: Callable[[], Any]) -> Any:
        """Run a step on a thread, since DuckDB does not look for Ctrl-C while it streams."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(step)
            try:
                return future.result()
            finally:
                while not future.done():
                    self._connection.interrupt()
                    wait([future], timeout=0.05)

    def _with_views(self, query: str) -> str:
        """Swap each path in the query's syntax tree for a view."""
        tree, paths, named = Tree(self._connection, query), [], {}
        for node in tree.tables():
            if (name := node["table_name"]) in self._tables:
                named[name.lower()] = name
            elif tree.is_path(name):
                tree.give_alias(node)
                paths.append(node)
        if not paths and not named:
            return query

        mentions = Mentions(tree.nodes)
        targets = [Target("a path", node["table_name"]) for node in paths]
        for target, node in zip(targets, paths, strict=True):
            self._views.note_uses(target, [Use(tree, node)])
        for lowered, name in named.items():
            if isinstance(source := self._tables[name], Target):
                self._views.note_uses(source, tree.uses_of(lowered))

        for name in named.values():
            self._views.name(name, self._tables[name], mentions)
        for target, node in zip(targets, paths, strict=True):
            tree.rename(node, self._views.of(target, mentions))
        return tree.sql()

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._connection.close()
            if self._scans.failure is not None:
                raise self._scans.failure from None
            # An error that arises while rows are streamed comes through pyarrow, as text.
            if (
                not isinstance(error, duckdb.Error | pa.ArrowException)
                and type(error) is not OSError
            ):
                raise
            message = str(error)
            if message.startswith("Permission Error"):
                denied = f"Path traversal denied by BASALTIC_RED_DATA_ROOT: {message}"
                raise DeniedError(denied) from None
            if message.startswith("Out of Memory Error"):
                advice = "Raise BASALTIC_RED_MAX_RAM_GB"
                raise BudgetError(f"{message.splitlines()[0]}. {advice}") from None
            if message.startswith("Catalog Error: Table with name"):
                message = f"{message.splitlines()[0]} A path goes in quotes, as in FROM 'lake'"
                message += ", and tables= gives a table a name"
            for ending in NEEDED_BY_OTHERS, NEAREST_IN_SQL:
                if ending in message:
                    problem = "".join(message.partition(ending)[:2])
                    raise advising_one_type(EngineError, f"the query failed: {problem}") from None
            # DuckDB quotes names as they are, so its line breaks cannot be told from theirs.
            message = "the query failed: " + message.replace("\t", " ")
            raise EngineError(message if self._views.breaks_lines else Lines(message)) from None
