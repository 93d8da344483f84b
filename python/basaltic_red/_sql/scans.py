"""Has DuckDB scan files: Parquet with its own reader, and the other formats with ours."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from .. import _storage
from .._args.options import ReadOptions
from .._errors import BasalticError
from .._job import Call, wire
from .._job.files import DataFile, schema_of
from . import fitting
from .filling import Piece, filled
from .names import folded

POSITION = "file_index"
"""DuckDB's name for the place of a row's file in a scan. A column of that name hides it."""


def unfit_flag(column: str) -> str:
    """Name the column that is true where DuckDB cannot hold another one's values."""
    return f"__basaltic_unfit_{column}"


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns of some files, and their reader. All files that are alike share one instance."""

    example: DataFile
    types: dict[str, str]
    """DuckDB's type of each column, by its name in the view."""
    duckdb_types: Sequence[DuckDBPyType]
    """The same, for looking into."""
    schema: pa.Schema | None = None
    """What our reader gives, under the files' own names. None if DuckDB reads them."""
    fields: dict[str, pa.Field] = field(default_factory=dict)
    """What DuckDB gets of that."""
    fitted: Sequence[str] = ()
    """The columns that may not fit their type in DuckDB, and so have a flag."""
    inferred: bool = False
    """Whether the types come from the files' text."""
    as_text: Collection[str] = ()
    """The names in the files of the columns that are read as they are written."""
    wanted: dict[str, str] = field(default_factory=dict)
    """If not all columns are read: the own name of each that is, by its name in the view."""

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {folded(name): position for position, name in enumerate(self.types)}

    def has(self, column: str) -> bool:
        """Tell whether DuckDB would find a column by this name."""
        return folded(column) in self._positions

    def position(self, column: str) -> int:
        """Return where that column is."""
        return self._positions[folded(column)]


Run: TypeAlias = Sequence[tuple[DataFile, Layout]]
"""The files of one scan. They have one reader, and agree on the type of each column."""


class Footer(NamedTuple):
    """What DuckDB finds in a Parquet file's footer."""

    digest: str
    """Of its schema."""
    nanosecond_int96: tuple[str, ...]
    """The INT96 columns, unless the file is Spark's, which never has more than microseconds."""


def _by_call(
    run: Run, left_out: Collection[str]
) -> Iterator[tuple[list[int], list[DataFile], Layout]]:
    """Group remote files that follow each other and are alike, so that one call can look ahead.

    Each group comes with its files' positions in the run.
    """
    needed = (i for i, (file, _) in enumerate(run) if not _is_left_out(file, left_out))
    for (layout, is_remote), group in groupby(needed, lambda i: (run[i][1], run[i][0].is_remote)):
        for positions in [list(group)] if is_remote else ([i] for i in group):
            yield positions, [run[i][0] for i in positions], layout


def _is_left_out(file: DataFile, left_out: Collection[str]) -> bool:
    paths = file.table.paths if file.table else [file.path]
    return bool(paths) and all(path in left_out for path in paths)


class _Rescannable:
    """Files that our own readers read, as one table. A self-join opens it more than once."""

    def __init__(self, scans: "Scans", run: Run, left_out: Collection[str], numbered: bool) -> None:
        self._scans, self._run, self._left_out, self._numbered = scans, run, left_out, numbered
        fields: dict[str, pa.Field] = {}
        for layout in dict.fromkeys(layout for _, layout in run):
            fields |= layout.fields
        fields |= {flag: pa.field(flag, pa.bool_()) for flag in map(unfit_flag, run[0][1].fitted)}
        if numbered:
            fields[POSITION] = pa.field(POSITION, pa.int32())
        self._schema = pa.schema(fields.values())
        self._types = {name: field.type for name, field in fields.items()}

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        batches = filled(self._pieces(), self._schema)
        reader = pa.RecordBatchReader.from_batches(self._schema, batches)
        return reader.__arrow_c_stream__(requested_schema)

    def _pieces(self) -> Iterator[Piece]:
        try:
            for positions, files, layout in _by_call(self._run, self._left_out):
                call = self._scans.reading(files, layout, self._left_out)
                with closing(call.stream()) as batches:
                    for number, (batch,) in batches:
                        position = positions[number if files[0].is_remote else 0]
                        yield self._conform(batch, layout, position)
        except BasalticError as error:
            self._scans.failure = error
            raise

    def _conform(self, batch: pa.RecordBatch, layout: Layout, position: int) -> Piece:
        rows = len(batch)
        columns = dict(zip(layout.wanted or layout.fields, batch.columns, strict=True))
        # Only the query knows whether it reads a column, so it is left to fail by the flag.
        for name in columns.keys() & layout.fitted:
            values = fitting.fit(columns.pop(name), self._types[name])
            columns[unfit_flag(name)] = pa.repeat(values is None, rows)
            if values is not None:
                columns[name] = values
        if self._numbered:
            columns[POSITION] = pa.repeat(pa.scalar(position, pa.int32()), rows)
        return Piece(rows, columns)


class Scans:
    """The scans of one query. Paths and values reach DuckDB as variables, never as SQL text."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, read_options: ReadOptions | None, threads: int
    ) -> None:
        self.read_options, self.threads = read_options, threads
        self.failure: BasalticError | None = None
        """What a reader raised within DuckDB, which passes on only the text."""
        self.storage_options = _storage.given()
        """The query's, for DuckDB's threads and for the batches that are asked for later."""
        self._connection = connection
        self._count = 0

    def reading(
        self, files: Sequence[DataFile], layout: Layout, left_out: Collection[str]
    ) -> Call[wire.Sent]:
        """Return the call that has our own reader read one file, or several that are remote."""
        file = files[0]
        request = wire.ReadRequest(target=file.table.name if file.table else file.path)
        if file.is_remote:
            request["files"] = [each.listed for each in files]
        elif file.table and left_out:
            request["without"] = list(left_out)
        if layout.wanted:
            request["slice"] = {"offset": 0, "limit": 1 << 62, "columns": [*layout.wanted.values()]}
        with _storage.using(self.storage_options):
            call = Call(
                wire.READ,
                request,
                target=file.table.target if file.table else None,
                read_options=self._options_for(layout),
                num_threads=self.threads,
            )
        # DuckDB has half of the budget, and the rest serves the readers on both sides of a join.
        call.environment["budget"] //= 4
        return call

    def _options_for(self, layout: Layout) -> ReadOptions | None:
        if not layout.as_text or layout.schema is None:
            return self.read_options
        options = self.read_options or ReadOptions()
        given = options.column_types or {}
        if not isinstance(given, Mapping):
            given = dict(zip(given.names, given.types, strict=True))
        # A type that is declared for "a" would also go to "A", if that had none of its own.
        alike = {name.strip().casefold() for name in layout.as_text}
        declared = {f.name: f.type for f in layout.schema if f.name.strip().casefold() in alike}
        return replace(options, column_types={**given, **declared})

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

    def table(self, run: Run, left_out: Collection[str], *, numbered: bool = False) -> str:
        """Return SQL for a table of files. It has ``POSITION`` if it is numbered, or Parquet."""
        first = run[0][1]
        if first.schema is None:
            # Unless the files are known to be alike, DuckDB reads every footer each time it plans.
            alike = all(layout is first for _, layout in run)
            options = f"union_by_name = {not alike}, hive_partitioning = false"
            return f"read_parquet({self._paths([file for file, _ in run])}, {options})"
        name = self.fresh_name()
        self._connection.from_arrow(_Rescannable(self, run, left_out, numbered)).create_view(name)
        return name

    def types(self, query: str) -> dict[str, DuckDBPyType]:
        """Return the type of each column of a query."""
        relation = self._connection.sql(query)
        return dict(zip(relation.columns, relation.types, strict=True))

    def parquet_layout(self, file: DataFile) -> Layout:
        """Return the layout of a file that DuckDB reads."""
        with _naming_damage([file]):
            relation = self._connection.read_parquet(_pattern(file), hive_partitioning=False)
        kinds = relation.types
        return Layout(file, dict(zip(relation.columns, map(str, kinds), strict=True)), kinds)

    def arrow_layout(self, file: DataFile, schema: pa.Schema, names: Sequence[str]) -> Layout:
        """Return the layout of a file that our reader reads, whose columns get these names."""
        fields, fitted = {}, []
        for name, own in zip(names, schema, strict=True):
            if fitting.may_change(kind := own.type):
                kind = fitting.fitted(kind)
                fitted.append(name)
            fields[name] = pa.field(name, kind, metadata=own.metadata)
        no_rows = pa.RecordBatchReader.from_batches(pa.schema(fields.values()), [])
        kinds = self._connection.from_arrow(no_rows).types
        types = dict(zip(names, map(str, kinds), strict=True))
        return Layout(file, types, kinds, schema, fields, fitted)

    def as_written(self, layout: Layout, columns: Collection[str]) -> Layout:
        """Return a text file's layout in which some columns are read as text."""
        assert layout.schema is not None
        schema, own_names = layout.schema, []
        for position in map(layout.position, columns):
            own_names.append(schema.field(position).name)
            schema = schema.set(position, pa.field(own_names[-1], pa.string()))
        changed = self.arrow_layout(layout.example, schema, list(layout.types))
        return replace(changed, inferred=True, as_text=own_names)

    def footers(self, files: Sequence[DataFile]) -> dict[str, Footer]:
        """Return the footer of each Parquet file, by its path."""
        if not files:
            return {}
        query = (
            "SELECT file_name, md5(list(node ORDER BY column_id)::VARCHAR),"
            " list(name ORDER BY column_id) FILTER (type = 'INT96') FROM ("
            " SELECT file_name, column_id, name, type, row(*COLUMNS(* EXCLUDE file_name)) AS node"
            f" FROM parquet_schema({self._paths(files)})) GROUP BY file_name"
        )
        with _naming_damage(files):
            rows = self._connection.execute(query).fetchall()
            found = {path: Footer(digest, tuple(int96 or ())) for path, digest, int96 in rows}
            if len(files) == 1:
                found = {files[0].disk_parquet: found.popitem()[1]}
            # DuckDB may respell a path, whose file then has to be asked about on its own.
            footers = {
                f.path: found.get(f.disk_parquet) or self.footers([f])[f.path] for f in files
            }
            sparks = self._by_spark([f for f in files if footers[f.path].nanosecond_int96])
        return footers | {file.path: Footer(footers[file.path].digest, ()) for file in sparks}

    def _by_spark(self, files: Sequence[DataFile]) -> list[DataFile]:
        if not files:
            return []
        query = (
            f"SELECT file_name FROM parquet_kv_metadata({self._paths(files)})"
            " WHERE key::VARCHAR LIKE 'org.apache.spark.%'"
        )
        paths = {path for (path,) in self._connection.execute(query).fetchall()}
        return [file for file in files if file.disk_parquet in paths]

    def _paths(self, files: Sequence[DataFile]) -> str:
        return self.constant(list(map(_pattern, files)))


def _pattern(file: DataFile) -> str:
    """Return the glob that matches only a file, as DuckDB takes every path for one."""
    return re.sub(r"[*?\[]", r"[\g<0>]", file.disk_parquet)


@contextmanager
def _naming_damage(files: Sequence[DataFile]) -> Iterator[None]:
    """Have our reader raise the usual error for a file that DuckDB fails on."""
    try:
        yield
    except duckdb.Error:
        for file in files:
            schema_of(file, ReadOptions(format="parquet"))
        raise
