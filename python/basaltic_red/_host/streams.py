"""Makes a stream of the tables and frames that a call is given."""

import sys
from os import PathLike
from typing import Any, NamedTuple

import pyarrow as pa

from .. import _args
from .._job import wire
from . import frames


def as_reader(name: str, data: object) -> pa.RecordBatchReader:
    """Return a reader of anything that speaks the Arrow stream protocol."""
    if isinstance(data, pa.RecordBatchReader):
        return data
    if not hasattr(data, "__arrow_c_stream__"):
        expected = "a table or stream of pyarrow, Polars, pandas or DuckDB"
        advice = "br.filter.filter_matrix takes a path" if isinstance(data, str | PathLike) else ""
        raise _args.wrong_type(name, expected, data, advice)
    return pa.RecordBatchReader.from_stream(
        frames.to_table(data) if frames.is_frame(data) else data
    )


def as_input(name: str, data: object) -> pa.RecordBatchReader:
    """Return a reader for the native library, which notes its length where that is known."""
    if frames.is_frame(data):
        data = frames.to_table(data)
    is_whole = isinstance(data, pa.Table | pa.RecordBatch)
    return as_reader(name, with_length(data) if is_whole else data)


def with_length(data: Any) -> Any:
    """Note how long a table or batch from pandas is. Its index may hold only for that length."""
    metadata = data.schema.metadata
    if not metadata or b"pandas" not in metadata:
        return data
    return data.replace_schema_metadata(metadata | {wire.ROWS_KEY: str(len(data))})


def is_in_memory(data: object) -> bool:
    """Say whether the rows are all there, unlike those of a stream."""
    polars_frame = getattr(sys.modules.get("polars"), "DataFrame", pa.Table)
    return frames.is_frame(data) or isinstance(data, (polars_frame, pa.Table, pa.RecordBatch))


class Input(NamedTuple):
    """The data that a call reads in place of files."""

    reader: pa.RecordBatchReader
    is_in_memory: bool
    """Its batches are there already, and cost nothing to keep."""

    @classmethod
    def of(cls, name: str, data: object) -> "Input":
        """Take the argument with that name."""
        return cls(as_input(name, data), is_in_memory(data))
