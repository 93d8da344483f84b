"""Has DuckDB scan a table that the native library lends."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from .._errors import BasalticError
from .._host.tables import LentTable
from . import fitting
from .names import Mentions
from .scans import Scans


class LentScan:
    """The columns of a table that a query reads, as a stream that can be opened again."""

    def __init__(self, name: str, table: LentTable, mentions: Mentions, scans: Scans) -> None:
        self._name, self._table, self._scans = name, table, scans
        self._columns = (
            list(filter(mentions.may_need, table.schema.names)) or table.schema.names[:1]
        )
        self._schema = fitting.fit_table(
            name, table.schema.empty_table().select(self._columns)
        ).schema

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        reader = pa.RecordBatchReader.from_batches(self._schema, self._batches())
        return reader.__arrow_c_stream__(requested_schema)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self._table.batches(self._columns):
                yield from fitting.fit_table(self._name, pa.table(batch)).to_batches()
        except BasalticError as error:
            self._scans.failure = error
            raise
