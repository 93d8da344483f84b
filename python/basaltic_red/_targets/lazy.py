"""Polars' lazy frames."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from .table import Table


class LazyFrame(Table):
    """A query that Polars runs each time that it is read."""

    name = "the LazyFrame"

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.schema = pa.RecordBatchReader.from_stream(frame.clear().collect()).schema

    def read(self) -> Iterator[pa.RecordBatch]:
        for frame in self._frame.collect_batches():
            yield from pa.RecordBatchReader.from_stream(frame)
