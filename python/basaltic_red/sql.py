"""Query files of any format with DuckDB's SQL.

``FROM 'path'`` and ``JOIN 'path'`` take a file, a directory, a glob or a Delta table. Files are
united by column name, and Hive partition keys are columns.
"""

import threading
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _args
from ._args.options import ReadOptions
from ._errors import EngineError
from ._host.tables import NamedTables, Tables
from ._storage import StorageOptions, scoped

if TYPE_CHECKING:
    from ._sql.session import Session

__all__ = ["PyBatchIterator", "execute_sql", "execute_sql_stream"]


class PyBatchIterator:
    """A query's result, as record batches that are made when they are asked for."""

    def __init__(self, session: "Session") -> None:
        self._session: Session | None = session
        self._schema = session.schema
        self._lock = threading.Lock()
        self._failure: str | None = None
        self._batches = self._rows = 0

    def __iter__(self) -> "PyBatchIterator":
        return self

    def __next__(self) -> pa.RecordBatch:
        with self._lock:
            if self._failure is not None:  # Ending here would pass a part off as the whole.
                raise EngineError(f"the query was cut short by {self._failure}. Run it again")
            try:
                batch = None if self._session is None else self._session.next_batch()
            except BaseException as error:
                self._session, self._failure = None, repr(error)
                raise
            if batch is None:
                self._session = None
                raise StopIteration
            self._batches += 1
            self._rows += batch.num_rows
            return batch

    def to_pyarrow(self) -> pa.Table:
        """Return the rest of the rows as a table."""
        return pa.Table.from_batches(list(self), self._schema)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        reader = pa.RecordBatchReader.from_batches(self._schema, self)
        return reader.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"PyBatchIterator(batches={self._batches}, rows={self._rows})"


@scoped
def execute_sql_stream(
    query: str,
    *,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    tables: Tables | None = None,
    storage_options: StorageOptions | None = None,
) -> PyBatchIterator:
    """Start a query, and return its rows lazily, within the RAM budget.

    ``tables`` gives names to tables in memory, and to targets.

    Raises:
        RuntimeError: The query is not valid, or fails.
        OSError: A path is missing, damaged, or outside ``BASALTIC_RED_DATA_ROOT``.
    """
    from ._sql.session import Session

    session = Session(_args.text("query", query), read_options, num_threads, NamedTables(tables))
    return PyBatchIterator(session)


@scoped
def execute_sql(
    query: str,
    *,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    tables: Tables | None = None,
    storage_options: StorageOptions | None = None,
) -> pa.Table:
    """Run a query as ``execute_sql_stream`` does, and return a table, empty if no row matches."""
    rows = execute_sql_stream(
        query, read_options=read_options, num_threads=num_threads, tables=tables
    )
    return rows.to_pyarrow()
