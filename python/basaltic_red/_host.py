"""Opens for the native library what only Python can read, and hands it the batches."""

from collections.abc import Iterator
from os import PathLike
from typing import Any, TypeAlias

import pyarrow as pa

from . import _args, _pandas
from ._registry import Delimited, Formats

_Batches: TypeAlias = tuple[pa.Schema, Iterator[pa.RecordBatch]]

_INPUT = ".input"
_ROWS_KEY = b"basaltic_red.rows"


def as_reader(name: str, data: object) -> pa.RecordBatchReader:
    """Return a reader of anything that speaks the Arrow stream protocol."""
    if isinstance(data, pa.RecordBatchReader):
        return data
    if not hasattr(data, "__arrow_c_stream__"):
        expected = "a table or stream of pyarrow, Polars, pandas or DuckDB"
        advice = "br.filter.filter_matrix takes a path" if isinstance(data, str | PathLike) else ""
        raise _args.wrong_type(name, expected, data, advice)
    return pa.RecordBatchReader.from_stream(
        _pandas.to_table(data) if _pandas.is_frame(data) else data
    )


def as_input(name: str, data: object) -> pa.RecordBatchReader:
    """Return a reader for the native library, which notes its length where that is known."""
    if _pandas.is_frame(data):
        data = _pandas.to_table(data)
    is_whole = isinstance(data, pa.Table | pa.RecordBatch)
    return as_reader(name, with_length(data) if is_whole else data)


def with_length(data: Any) -> Any:
    """Note how long a table or batch from pandas is. Its index may hold only for that length."""
    metadata = data.schema.metadata
    if not metadata or b"pandas" not in metadata:
        return data
    return data.replace_schema_metadata(metadata | {_ROWS_KEY: str(len(data))})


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


def _open_parquet(path: str, _block: int, budget: int) -> _Batches:
    from pyarrow import parquet

    file = parquet.ParquetFile(
        path,
        buffer_size=1 << 16,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
        page_checksum_verification=True,
    )

    def batches() -> Iterator[pa.RecordBatch]:
        for i in range(file.num_row_groups):
            group = file.metadata.row_group(i)
            rows = budget // 64 * group.num_rows // max(1, group.total_byte_size)
            found = 0
            for batch in file.iter_batches(max(1, min(rows, 65536)), [i], use_threads=False):
                found += batch.num_rows
                yield batch
            if found != group.num_rows:
                raise OSError(f"row group {i} has {found} of its {group.num_rows} rows")

    return file.schema_arrow, batches()


_BUILT_IN = {".orc": _open_orc, ".feather": _open_feather, ".parquet": _open_parquet}


class Host:
    """The readers that one job has open in Python."""

    def __init__(self, data: pa.RecordBatchReader | None, formats: Formats, budget: int) -> None:
        self._data, self._formats, self._budget = data, formats, budget
        self._streams: dict[int, tuple[str, _Batches]] = {}
        self.failure: Exception | None = None
        """What the latest reader to fail has raised."""

    def answer(self, question: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        """Return the reply's message, and its schema or batch if it has one."""
        number = question["stream"]
        if question["ask"] == "close":
            self._streams.pop(number, None)
            return {}, None
        reader = question.get("reader") or self._streams[number][0]
        try:
            if question["ask"] == "open":
                schema, batches = self._open(reader, question["path"], question["block"])
                self._streams[number] = reader, (schema, batches)
                return {}, schema
            return {}, self._next(*self._streams[number])
        except Exception as error:
            if reader == _INPUT:  # The caller's own stream failed, and its error says it best.
                raise
            self.failure = error
            kind = "memory" if isinstance(error, MemoryError) else "io"
            message = f"cannot be read ({type(error).__name__}: {error})"
            return {"error": {"kind": kind, "message": message}}, None

    def _open(self, reader: str, path: str, block: int) -> _Batches:
        if reader in _BUILT_IN:
            return _BUILT_IN[reader](path, block, self._budget)
        added = self._formats.get(reader)
        data = self._data if added is None or isinstance(added, Delimited) else added(path)
        opened = as_input("what a registered reader returns", data)
        return opened.schema, iter(opened)

    @staticmethod
    def _next(reader: str, stream: _Batches) -> pa.RecordBatch | None:
        schema, batches = stream
        batch = next(batches, None)
        if batch is not None:
            if batch.schema.types != schema.types:
                raise ValueError(f"a batch has the types {batch.schema.types}, not {schema.types}")
            if reader in _BUILT_IN:
                batch.validate(full=True)
        return batch
