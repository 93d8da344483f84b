"""Makes a DuckDB view of a target, with the files and rows that every other call sees."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import duckdb
import pyarrow as pa

from . import _sources
from ._errors import BasalticError
from ._job import Call
from ._sources import DataFile


class _Rescannable:
    """Files of one schema, read by our own readers. A self-join opens it more than once."""

    def __init__(self, views: "Views", files: Sequence[DataFile], schema: pa.Schema) -> None:
        self._views, self._files, self._schema = views, files, schema

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        reader = pa.RecordBatchReader.from_batches(self._schema, self._batches())
        return reader.__arrow_c_stream__(requested_schema)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            for file in self._files:
                call = Call("read", target=file.path, streaming=True, **self._views.options)
                with closing(call.batches()) as batches:
                    yield from (batch for _, (batch,) in batches)
        except BasalticError as error:
            self._views.failure = error
            raise


def _typed(values: set[str | None]) -> tuple[str, dict[str | None, object]]:
    """Give a partition key the type that all of its values have, and convert them."""
    present = {value for value in values if value is not None}
    if all(re.fullmatch(r"-?[0-9]{1,18}", value) for value in present):
        return "BIGINT", {value: int(value) for value in present}
    if all(re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", value) for value in present):
        try:
            return "DATE", {value: dt.date.fromisoformat(value) for value in present}
        except ValueError:
            pass
    return "VARCHAR", {value: value for value in present}


def _union(views: Sequence[str]) -> str:
    """Nest the union evenly, as DuckDB limits the depth of a query."""
    if len(views) == 1:
        return f"FROM {views[0]}"
    half = len(views) // 2
    return f"({_union(views[:half])}) UNION ALL BY NAME ({_union(views[half:])})"


class Views:
    """The views of one query. Their names are ours, so no path or value enters SQL as text."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, options: dict[str, Any]) -> None:
        self.options = options
        """The keywords of each Call that reads."""
        self.failure: BasalticError | None = None
        """What a reader raised within DuckDB, which passes on only the text."""
        self._connection = connection
        self._count = 0
        self._by_target: dict[str, str] = {}

    def of(self, target: str) -> str:
        """Return the name of a target's view."""
        if target not in self._by_target:
            union = self._connection.sql(_union(list(self._parts(_sources.list_files(target)))))
            self._by_target[target] = self._name(union)
        return self._by_target[target]

    def _name(self, relation: duckdb.DuckDBPyRelation) -> str:
        self._count += 1
        name = f"__basaltic_source_{self._count}"
        relation.create_view(name)
        return name

    def _parts(self, files: list[DataFile]) -> Iterator[str]:
        """Yield a view for each run of files that have the same keys and can be read as one."""
        names = {name: None for file in files for name in file.keys}
        types = {name: _typed({file.keys.get(name) for file in files}) for name in names}
        runs: list[tuple[pa.Schema | None, list[DataFile]]] = []
        for file in files:
            schema = self._schema(file)
            if runs and runs[-1][0] == schema and runs[-1][1][0].keys == file.keys:
                runs[-1][1].append(file)
            elif schema is None or len(schema):
                runs.append((schema, [file]))
        for schema, run in runs:
            relation = self._scan(schema, run)
            taken = {column.lower() for column in relation.columns}
            keys = [
                duckdb.ConstantExpression(values.get(run[0].keys.get(name))).cast(kind).alias(name)
                for name, (kind, values) in types.items()
                if name.lower() not in taken
            ]
            yield self._name(relation.select(duckdb.StarExpression(), *keys))
        if not runs:  # Every file is empty, but a table needs a column.
            yield self._name(self._connection.sql("SELECT NULL AS column_1 LIMIT 0"))

    def _schema(self, file: DataFile) -> pa.Schema | None:
        """Return None for a file that DuckDB is to read itself."""
        options = self.options["read_options"]
        if file.is_parquet and (options is None or options.column_types is None):
            return None
        return _sources.schema_of(file, options, self.options["num_threads"])

    def _scan(self, schema: pa.Schema | None, files: list[DataFile]) -> duckdb.DuckDBPyRelation:
        if schema is not None:
            return self._connection.from_arrow(_Rescannable(self, files, schema))
        literal = [re.sub(r"[*?\[]", r"[\g<0>]", file.path) for file in files]
        try:
            return self._connection.read_parquet(
                literal, union_by_name=True, hive_partitioning=False
            )
        except duckdb.Error:
            for file in files:  # Our reader raises the usual error for a damaged file.
                _sources.schema_of(file, None)
            raise
