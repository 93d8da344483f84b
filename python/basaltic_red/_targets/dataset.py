"""pyarrow's datasets."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from .._job import wire
from .table import Table, add_values, new_file

_KEY_TYPES = pa.types.is_integer, pa.types.is_string, pa.types.is_date, pa.types.is_timestamp


class Dataset(Table):
    """A dataset. Our reader takes it if it is just some local Parquet files and their keys."""

    name = "the dataset"
    arrow_types = True

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self.schema = dataset.schema
        self._keys: list[str] = []

    def read(self) -> Iterator[pa.RecordBatch]:
        yield from self._dataset.to_batches(batch_readahead=2, fragment_readahead=1)

    def files(self) -> list[wire.File] | None:
        if not self._is_plain() or not (fragments := list(self._dataset.get_fragments())):
            return None
        keys = [ds.get_partition_keys(fragment.partition_expression) for fragment in fragments]
        self._keys = [name for name in self.schema.names if name in keys[0]]
        paths = [os.path.abspath(fragment.path) for fragment in fragments]
        if not (
            all(each.keys() == keys[0].keys() for each in keys)
            and all(any(f(self.schema.field(k).type) for f in _KEY_TYPES) for k in self._keys)
            and len(set(paths)) == len(paths)
            and self._are_as_stored(fragments)
        ):
            return None

        files = list(map(new_file, paths))
        columns = {k: [each[k] for each in keys] for k in self._keys}
        add_values(files, {k: pa.array(v, self.schema.field(k).type) for k, v in columns.items()})
        self.location = os.path.commonpath(list(map(os.path.dirname, paths)))
        while "=" in os.path.basename(self.location):  # The next dataset may have more partitions.
            self.location = os.path.dirname(self.location)
        return files

    def _is_plain(self) -> bool:
        dataset = self._dataset
        return (
            isinstance(dataset, ds.FileSystemDataset)
            and isinstance(dataset.filesystem, LocalFileSystem)
            and isinstance(dataset.format, ds.ParquetFileFormat)
            and dataset.format.equals(ds.ParquetFileFormat())
            and dataset.partition_expression.equals(ds.scalar(True))
            and not getattr(dataset, "_scan_options", True)  # It holds the filter.
            and len(set(self.schema.names)) == len(self.schema)
        )

    def _are_as_stored(self, fragments: list[Any]) -> bool:
        """Tell whether each fragment is a whole file, which has the dataset's columns and types."""
        wanted = {field.name: field for field in self.schema if field.name not in self._keys}

        def is_as_stored(fragment: Any) -> bool:
            try:
                stored, footer = fragment.physical_schema, fragment.metadata
            except (OSError, pa.ArrowException):  # pyarrow will say what is wrong with it.
                return False
            fields = {field.name: field for field in stored}
            return (
                [group.id for group in fragment.row_groups] == list(range(footer.num_row_groups))
                and len(fields) == len(stored)
                and all(fields.get(name) == field for name, field in wanted.items())
                and not any(leaf.physical_type == "INT96" for leaf in footer.schema)
                and fragment.buffer is None
            )

        with ThreadPoolExecutor() as pool:
            return all(pool.map(is_as_stored, fragments))

    def columns(self) -> list[wire.Column]:
        return [{} if name in self._keys else {"names": [name]} for name in self.schema.names]
