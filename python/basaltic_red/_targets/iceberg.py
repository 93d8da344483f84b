"""Iceberg tables, which pyiceberg lists."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io import load_file_io
from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow
from pyiceberg.manifest import DataFileContent, FileFormat, ManifestContent
from pyiceberg.schema import index_by_id
from pyiceberg.table import DataScan
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import ListType, MapType, StructType

from .. import _storage
from .._job import wire
from . import stores
from .blame import Blame
from .table import Table, Values, delete_rows, new_file, plain_field

_LATEST_FORMAT = 3
_READS_AT_ONCE = 16


class Iceberg(Table):
    """A table's current snapshot, or the one that a scan has picked."""

    def __init__(self, given: Any, *, may_lend: bool = False) -> None:
        scan = given.scan() if hasattr(given, "scan") else given
        self._metadata = metadata = scan.table_metadata
        own = stores.from_iceberg(scan.io.properties)
        if own == {} and _storage.given() and stores.is_s3(metadata.location):
            properties = scan.io.properties | stores.for_iceberg(_storage.given())
            scan = scan.update(io=load_file_io(properties, metadata.location))
        self._scan = scan
        self._settle_options(metadata.location, own, may_lend)

        location = self._path(metadata.location) or metadata.location
        self._blame = Blame(f"{location} is an Iceberg table", "pyiceberg", scan.io.properties)
        with self._blame:
            self._projection = scan.projection()
            fields = schema_to_pyarrow(self._projection, include_field_ids=False)
        self.schema = pa.schema(map(plain_field, fields))

        # Some of a table's rows are not a version of it, and so supersede nothing.
        self._is_whole = (
            isinstance(scan, DataScan) and scan.row_filter == AlwaysTrue() and scan.limit is None
        )
        self.name = f"the scan of {location}"
        if self._is_whole:
            snapshot = scan.snapshot()
            self.name = f"{location} (snapshot {snapshot.snapshot_id if snapshot else 'none'})"
            self.id, self.location = str(metadata.table_uuid), self._path(metadata.location)

    def _path(self, location: str) -> str:
        return self._our_path(location).rstrip("/")

    def read(self) -> Iterator[pa.RecordBatch]:
        scan = self._scan
        with self._blame:
            if scan.limit is not None:
                yield from scan.to_arrow_batch_reader()
                return
            reader = ArrowScan(
                self._metadata, scan.io, self._projection, scan.row_filter, scan.case_sensitive
            )
            for task in self._tasks():  # Given all at once, it would hold all files in memory.
                yield from reader.to_record_batches([task])

    def _tasks(self) -> list[Any]:
        """Return the scan's files, with those that were added first at the front."""
        tasks = list(self._scan.plan_files())
        if len(tasks) < 2 or not isinstance(self._scan, DataScan):
            return tasks
        io = self._scan.io
        manifests = self._scan.snapshot().manifests(io)
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            lists = pool.map(
                lambda manifest: manifest.fetch_manifest_entry(io),
                [manifest for manifest in manifests if manifest.content == ManifestContent.DATA],
            )
            added = {e.data_file.file_path: e.sequence_number or 0 for each in lists for e in each}
        return sorted(tasks, key=lambda t: (added.get(t.file.file_path, 0), t.file.file_path))

    def files(self) -> list[wire.File] | None:
        if not (self._is_whole and self.location and self._is_understood()):
            return None
        with self._blame:
            tasks = self._tasks()
            if not all(map(self._is_readable, tasks)):
                return None
            files = [new_file(self._path(t.file.file_path), t.file.record_count) for t in tasks]
            self._add_defaults(files)
            self._add_partitions(files, tasks)
            self._add_deletions(files, tasks)
        return files

    def _is_understood(self) -> bool:
        """Our reader has defaults for the columns that a file lacks, but none within them."""
        columns = {field.field_id for field in self._projection.fields}
        return self._metadata.format_version <= _LATEST_FORMAT and all(
            field.initial_default is None or (id_ in columns and field.field_type.is_primitive)
            for id_, field in index_by_id(self._projection).items()
        )

    def _is_readable(self, task: Any) -> bool:
        return (
            bool(self._path(task.file.file_path))
            and all(f.file_format == FileFormat.PARQUET for f in [task.file, *task.delete_files])
            and all(f.content == DataFileContent.POSITION_DELETES for f in task.delete_files)
        )

    def _values(self, name: str, values: Iterable[object]) -> Values:
        kind = self.schema.field(name).type
        plain = [value.bytes if isinstance(value, uuid.UUID) else value for value in values]
        return Values(pa.array(plain, getattr(kind, "storage_type", kind)))

    def _add_defaults(self, files: list[wire.File]) -> None:
        for field in self._projection.fields:
            if field.initial_default is not None:
                default = self._values(field.name, [field.initial_default])
                for file in files:
                    default.add(file, 0, field.name, is_key=False)

    def _add_partitions(self, files: list[wire.File], tasks: Sequence[Any]) -> None:
        """Add the keys that are columns as they are. Files may be of several specs."""
        names = {field.field_id: field.name for field in self._projection.fields}
        by_spec: dict[int, list[tuple[wire.File, Any]]] = defaultdict(list)
        for file, task in zip(files, tasks, strict=True):
            by_spec[task.file.spec_id].append((file, task.file.partition))

        for spec, members in by_spec.items():
            for place, key in enumerate(self._metadata.specs()[spec].fields):
                if isinstance(key.transform, IdentityTransform) and key.source_id in names:
                    name = names[key.source_id]
                    values = self._values(name, (partition[place] for _, partition in members))
                    for position, (file, _) in enumerate(members):
                        values.add(file, position, name)

    def _add_deletions(self, files: list[wire.File], tasks: Sequence[Any]) -> None:
        paths = sorted({deletes.file_path for task in tasks for deletes in task.delete_files})
        with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
            positions = dict(zip(paths, pool.map(self._read_positions, paths), strict=True))

        for file, task in zip(files, tasks, strict=True):
            found = (positions[d.file_path].get(task.file.file_path) for d in task.delete_files)
            if deleted := [each for each in found if each is not None]:
                rows = pc.indices_nonzero(pa.repeat(True, task.file.record_count)).cast(pa.int64())
                delete_rows(file, pc.is_in(rows, pa.concat_arrays(deleted)))

    def _read_positions(self, path: str) -> dict[str, pa.Array]:
        """Return the rows that a delete file names, by the path of their data file."""
        with self._scan.io.new_input(path).open() as opened:
            table = pq.ParquetFile(opened, read_dictionary=["file_path"]).read(["file_path", "pos"])
        table = table.unify_dictionaries().group_by("file_path").aggregate([("pos", "list")])
        pairs = zip(table["file_path"].to_pylist(), table["pos_list"], strict=True)
        return {data_file: rows.values for data_file, rows in pairs}

    def columns(self) -> list[wire.Column]:
        mapping = self._metadata.name_mapping()
        names = dict(_mapped_names(mapping.root if mapping else []))
        return [_column(field, names) for field in self._projection.fields]


def _mapped_names(fields: Iterable[Any]) -> Iterator[tuple[int, list[str]]]:
    """Yield the names that each id has in files that were written without ids."""
    for field in fields:
        yield field.field_id, field.names
        yield from _mapped_names(field.fields)


def _column(field: Any, names: dict[int, list[str]]) -> wire.Column:
    column: wire.Column = {"id": field.field_id}
    if names.get(field.field_id):
        column["names"] = names[field.field_id]
    if isinstance(kind := field.field_type, StructType):
        column["parts"] = [_column(part, names) for part in kind.fields]
    elif isinstance(kind, MapType):
        column["parts"] = [_column(kind.key_field, names), _column(kind.value_field, names)]
    elif isinstance(kind, ListType):
        column["parts"] = [_column(kind.element_field, names)]
    return column
