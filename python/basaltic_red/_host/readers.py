"""Opens for the native library what only Python can read, and hands it the batches."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from .._job import wire
from .._registry import Delimited, Formats
from .._targets import Target
from .streams import Input, as_input

if TYPE_CHECKING:
    from .._targets.table import Table
    from .spool import Spool

_Batches: TypeAlias = tuple[pa.Schema, Iterator[pa.RecordBatch]]
_BYTES_PER_VALUE = 8


def _open_orc(path: str, stripe: int, _budget: int) -> _Batches:
    from pyarrow import dataset, orc

    file = orc.ORCFile(path)
    if stripe >= 0:
        return file.schema, map(file.read_stripe, range(stripe, file.nstripes))
    # A stripe may decode to more than the budget, and only a dataset reads less than one.
    batches = dataset.dataset(path, format="orc").to_batches(
        batch_size=16384, batch_readahead=0, fragment_readahead=0, use_threads=False
    )
    return file.schema, batches


def _open_feather(path: str, _block: int, _budget: int) -> _Batches:
    from pyarrow import feather

    table = feather.read_table(path, memory_map=False)
    return table.schema, iter(table.to_batches())


def _decoded_size(group: Any) -> int:
    """Estimate a row group in memory. In the file, a few codes may stand for all its values."""
    size: int = group.total_byte_size
    for chunk in map(group.column, range(group.num_columns)):
        size += _BYTES_PER_VALUE * chunk.num_values
        stats = chunk.statistics if chunk.physical_type.endswith("BYTE_ARRAY") else None
        if stats is not None and stats.has_min_max and chunk.has_dictionary_page:
            size += (len(stats.min_raw) + len(stats.max_raw)) // 2 * chunk.num_values
    return size


def _open_parquet(path: str, _block: int, budget: int) -> _Batches:
    from pyarrow import parquet

    def opened(int96_unit: str) -> Any:
        return parquet.ParquetFile(
            path,
            buffer_size=1 << 16,
            pre_buffer=False,
            coerce_int96_timestamp_unit=int96_unit,
            page_checksum_verification=True,
        )

    def batches(file: Any) -> Iterator[pa.RecordBatch]:
        for i in range(file.num_row_groups):
            group = file.metadata.row_group(i)
            rows = budget // 64 * group.num_rows // max(1, _decoded_size(group))
            found = 0
            for batch in file.iter_batches(max(1, min(rows, 65536)), [i], use_threads=False):
                found += batch.num_rows
                yield batch
            if found != group.num_rows:
                raise OSError(f"row group {i} has {found} of its {group.num_rows} rows")

    file = opened("us")
    if not any(leaf.physical_type == "INT96" and leaf.path != leaf.name for leaf in file.schema):
        return file.schema_arrow, batches(file)

    # Neither unit holds all of an INT96, so the columns follow once more in the other.
    twin = opened("ns")
    schema = pa.schema([*file.schema_arrow, *twin.schema_arrow], file.schema_arrow.metadata)
    pairs = zip(batches(file), batches(twin), strict=True)
    return schema, (pa.record_batch(a.columns + b.columns, schema=schema) for a, b in pairs)


_BUILT_IN = {
    wire.ORC_READER: _open_orc,
    wire.FEATHER_READER: _open_feather,
    wire.PARQUET_READER: _open_parquet,
}
"""Each gets the path that the store lends for it, and is held to one version of the file."""


def _fault(error: Exception) -> wire.Fault:
    """Say whose fault a reader's exception is. Only the system's errors have a number."""
    message = f"cannot be read ({type(error).__name__}: {error})"
    if isinstance(error, OSError) and error.errno:
        return {"kind": "store", "errno": error.errno, "message": message}
    kind = "memory" if isinstance(error, MemoryError) else "unreadable"
    return {"kind": kind, "message": message}


class Host:
    """The readers that one job has open in Python."""

    def __init__(
        self,
        data: Input | None,
        formats: Formats,
        budget: int,
        query: Callable[[str], _Batches],
        target: Target | None,
    ) -> None:
        """``data`` is the call's own, or None, and ``query`` runs a subquery."""
        self._data, self._formats, self._budget, self._query = data, formats, budget, query
        self.target = target
        """Has the tables whose rows come as a stream."""
        self._spool: Spool | None = None
        self._table_spools: dict[str, Spool] | None = None
        """Is set once those must give the same rows each time."""
        self._streams: dict[int, tuple[str, _Batches]] = {}
        self.failure: Exception | None = None
        """What the latest reader to fail has raised."""

    def answer(
        self, question: wire.Question
    ) -> tuple[wire.Answer, pa.Schema | pa.RecordBatch | None]:
        """Return the reply's message, and its schema or batch if it has one."""
        if "close" in question:
            self._streams.pop(question["close"], None)
            return {}, None
        if question.get("keep_input"):
            self._keep_input()
            return {}, None
        opening = question.get("open")
        reader = opening["reader"] if opening else self._streams[question["next"]][0]
        try:
            if opening:
                schema, batches = self._open(reader, opening["path"], opening["block"])
                self._streams[opening["stream"]] = reader, (schema, batches)
                is_held = reader == wire.INPUT_READER and self._data and self._data.is_in_memory
                return {"in_memory": bool(is_held)}, schema
            return {}, self._next(*self._streams[question["next"]])
        except Exception as error:
            if reader in (wire.INPUT_READER, wire.QUERY_READER, wire.TABLE_READER):
                raise  # Their own error says it best.
            self.failure = error
            return {"error": _fault(error)}, None

    def close(self) -> None:
        """End what the job has left open."""
        self._streams.clear()
        if self._spool is not None:
            self._spool.close()
        for spool in (self._table_spools or {}).values():
            spool.close()

    def _keep_input(self) -> None:
        from .spool import Spool

        if self._data is None:
            self._table_spools = {}
            return
        reader, is_in_memory = self._data
        self._spool = Spool(reader.schema)
        self._spool.fill(iter(reader), math.inf if is_in_memory else self._budget // 8)

    def _table_batches(self, name: str, table: "Table") -> Iterator[pa.RecordBatch]:
        from .spool import Spool

        if self._table_spools is None:
            yield from table.batches()
            return
        if name not in self._table_spools:
            room = self._budget // 8 >> len(self._table_spools)  # All take at most twice as much.
            self._table_spools[name] = Spool(table.schema)
            self._table_spools[name].fill(table.batches(), room)
        yield from self._table_spools[name]

    def _open(self, reader: str, path: str, block: int) -> _Batches:
        if reader == wire.QUERY_READER:
            return self._query(path)
        if reader == wire.TABLE_READER and self.target is not None:
            table = self.target.table(path)
            return table.schema, self._table_batches(path, table)
        if reader == wire.INPUT_READER and self._spool is not None:
            return self._spool.schema, iter(self._spool)
        if reader in _BUILT_IN:
            return _BUILT_IN[reader](path, block, self._budget)
        added = self._formats.get(reader)
        own = self._data and self._data.reader
        data = own if added is None or isinstance(added, Delimited) else added(path)
        opened = as_input("what a registered reader returns", data)
        return opened.schema, iter(opened)

    @staticmethod
    def _next(reader: str, stream: _Batches) -> pa.RecordBatch | None:
        schema, batches = stream
        batch = next(batches, None)
        if batch is not None:
            if not batch.schema.equals(schema) and batch.schema.types != schema.types:
                raise ValueError(f"a batch has the types {batch.schema.types}, not {schema.types}")
            if reader in _BUILT_IN:
                batch.validate(full=True)
        return batch
