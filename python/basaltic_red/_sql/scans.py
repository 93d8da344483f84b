"""Has DuckDB scan files: Parquet with its own reader, and the other formats with ours."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import duckdb
import pyarrow as pa

from .._args.options import ReadOptions
from .._errors import BasalticError
from .._job import Call, wire
from .._job.files import DataFile, schema_of

POSITION = "file_index"
"""DuckDB's name for the place of a row's file in a scan. A column of that name hides it."""

# How pandas notes a range in an index, and an index that is only a range without a name.
_RANGE = '"kind": ?"range"'
_ROW_NUMBERS = rf'\[\{{{_RANGE}, ?"name": ?null[^}}]*\}}\]'


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns of some files. All files that have the same ones share one instance."""

    schema: pa.Schema | None
    """None for files that DuckDB reads itself."""
    types: dict[str, str]
    """DuckDB's type of each column."""
    example: DataFile

    def has(self, column: str) -> bool:
        """Tell whether DuckDB would find a column by this name."""
        return folded(column) in map(folded, self.types)


class _Rescannable:
    """Files of one schema, read by our own readers. A self-join opens it more than once."""

    def __init__(
        self, scans: "Scans", files: Sequence[DataFile], schema: pa.Schema, numbered: bool
    ) -> None:
        self._scans, self._files, self._numbered = scans, files, numbered
        self._schema = schema.append(pa.field(POSITION, pa.int32())) if numbered else schema

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        reader = pa.RecordBatchReader.from_batches(self._schema, self._batches())
        return reader.__arrow_c_stream__(requested_schema)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            for position, file in enumerate(self._files):
                with closing(self._scans.reading(file).stream()) as batches:
                    for _, (batch,) in batches:
                        yield self._number(batch, position) if self._numbered else batch
        except BasalticError as error:
            self._scans.failure = error
            raise

    @staticmethod
    def _number(batch: pa.RecordBatch, position: int) -> pa.RecordBatch:
        return batch.append_column(POSITION, pa.repeat(pa.scalar(position, pa.int32()), len(batch)))


class Scans:
    """The scans of one query. Paths and values reach DuckDB as variables, never as SQL text."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, read_options: ReadOptions | None, threads: int
    ) -> None:
        self.read_options = read_options
        self._threads = threads
        self.failure: BasalticError | None = None
        """What a reader raised within DuckDB, which passes on only the text."""
        self._connection = connection
        self._count = 0

    def reading(self, file: DataFile) -> Call[wire.Sent]:
        """Return the call that has our own reader read a file."""
        call = Call(
            wire.READ,
            wire.ReadRequest(target=file.path),
            read_options=self.read_options,
            num_threads=self._threads,
        )
        # DuckDB has half of the budget, and the rest serves the readers on both sides of a join.
        call.environment["budget"] //= 4
        return call

    def fresh_name(self) -> str:
        """Return a name that nothing in the connection has yet."""
        self._count += 1
        return f"__basaltic_source_{self._count}"

    def constant(self, values: Sequence[str | None], kind: str = "VARCHAR") -> str:
        """Return SQL for a list of values."""
        name = self.fresh_name()
        # DuckDB takes one JSON text much faster than a Python list.
        self._connection.execute(
            f"SET VARIABLE {name} = from_json(?, '[\"VARCHAR\"]')::{kind}[]", [json.dumps(values)]
        )
        return f"getvariable('{name}')"

    def table(
        self,
        files: Sequence[DataFile],
        schema: pa.Schema | None,
        *,
        numbered: bool = False,
        alike: bool = False,
    ) -> str:
        """Return SQL for a table of files. It has ``POSITION`` if it is numbered, or Parquet.

        Unless the files are known to be ``alike``, DuckDB reads every footer each time it plans.
        """
        if schema is None:
            options = f"union_by_name = {not alike}, hive_partitioning = false"
            return f"read_parquet({self._paths(files)}, {options})"
        name = self.fresh_name()
        self._connection.from_arrow(_Rescannable(self, files, schema, numbered)).create_view(name)
        return name

    def types(self, query: str) -> dict[str, str]:
        """Return the type of each column of a query."""
        relation = self._connection.sql(query)
        return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def columns(self, files: Sequence[DataFile]) -> list[tuple[DataFile, Columns]]:
        """Pair each file that has any columns with them."""
        options = self.read_options
        retyped = options is not None and options.column_types is not None
        direct = [file for file in files if file.disk_parquet and not retyped]
        digests, indexed = self._digests(direct), self._indexed_by_range(direct)
        known: dict[Hashable, Columns] = {}
        paired = []
        for file in files:
            schema = None
            if retyped or not file.disk_parquet or file.disk_parquet in indexed:
                schema = schema_of(file, options, self._threads)
                if not len(schema):
                    continue
            # DuckDB may respell a path, whose file then counts as unlike any other.
            digest = digests.get(file.disk_parquet, file.path)
            likeness = digest if schema is None else schema.serialize().to_pybytes()
            if likeness not in known:
                with _naming_damage([file] if schema is None else []):
                    types = self.types(f"FROM {self.table([file], schema)}")
                known[likeness] = Columns(schema, types, file)
            paired.append((file, known[likeness]))
        return paired

    def _digests(self, files: Sequence[DataFile]) -> dict[str, str]:
        """Return a digest of each Parquet file's schema, by its path."""
        if len(files) < 2:
            return {}
        query = (
            "SELECT file_name, md5(list(node ORDER BY column_id)::VARCHAR) FROM ("
            " SELECT file_name, column_id, row(*COLUMNS(* EXCLUDE file_name)) AS node"
            f" FROM parquet_schema({self._paths(files)})) GROUP BY file_name"
        )
        with _naming_damage(files):
            return dict(self._connection.execute(query).fetchall())

    def _indexed_by_range(self, files: Sequence[DataFile]) -> set[str]:
        """Return the Parquet files with a pandas index that DuckDB would miss: it has no column."""
        if not files:
            return set()
        query = (
            f"SELECT file_name FROM parquet_kv_metadata({self._paths(files)}) WHERE key = 'pandas'"
            " AND regexp_matches(regexp_replace(try(decode(value)), ?, ''), ?)"
        )
        with _naming_damage(files):
            found = self._connection.execute(query, [_ROW_NUMBERS, _RANGE]).fetchall()
        return {path for (path,) in found}

    def _paths(self, files: Sequence[DataFile]) -> str:
        return self.constant([re.sub(r"[*?\[]", r"[\g<0>]", f.disk_parquet) for f in files])


def folded(name: str) -> str:
    """Return a name as DuckDB compares it, which ignores the case of ASCII letters only."""
    return name.encode().lower().decode()


@contextmanager
def _naming_damage(files: Sequence[DataFile]) -> Iterator[None]:
    """Have our reader raise the usual error for a file that DuckDB fails on."""
    try:
        yield
    except duckdb.Error:
        for file in files:
            schema_of(file, ReadOptions(format="parquet"))
        raise
