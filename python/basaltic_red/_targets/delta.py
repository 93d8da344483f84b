"""Delta tables, which deltalake lists."""

from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.compute as pc

from .. import _storage
from .._errors import BadValueError, MissingExtraError
from .._job import files as stored
from .._job import wire
from . import stores
from .blame import Blame
from .table import Table, add_values, delete_rows, new_file, plain_field

# What these mean for the rows is known here, or they concern only the log.
_KNOWN_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview"),
    *("v2Checkpoint", "vacuumProtocolCheck"),
}
_LATEST_READER = 3


def _refuse_escapes(location: str) -> None:
    """deltalake 1.7 decodes a location once too often, and so takes another directory's log."""
    if unquote(location) != location:
        raise BadValueError(
            f"{location} is a Delta table, but deltalake would take its path for "
            f"{unquote(location)}. Move it to a path without %"
        )


class Delta(Table):
    """The version that a ``DeltaTable`` has loaded."""

    def __init__(self, table: Any, *, may_lend: bool = False) -> None:
        self._table = table
        self._uri = unquote(table.table_uri).rstrip("/")
        _refuse_escapes(self._uri)
        options = table._storage_options or {}
        self._settle_options(self._uri, stores.from_delta(options), may_lend)
        self.location = self._our_path(self._uri)
        self._blame = Blame(f"{self.location or self._uri} is a Delta table", "deltalake", options)
        with self._blame:
            self._version, self._metadata = table.version(), table.metadata()
            self._fields = pa.schema(table.schema().to_arrow())
        self.name = f"{self.location or self._uri} (version {self._version})"
        self.id = str(self._metadata.id)
        self.schema = pa.schema(map(plain_field, self._fields))

    @classmethod
    def at(cls, path: str) -> Self:
        """Open the latest version of the table in a resolved directory."""
        try:
            from deltalake import DeltaTable
        except ImportError as error:
            raise MissingExtraError(
                f"{path} is a Delta table, which takes deltalake to read. "
                'Install it with: pip install "basaltic-red[delta]"'
            ) from error
        stored.resolve(f"{path}/_delta_log")  # It may be a link out of the data root.
        _refuse_escapes(path)
        uri, options = path, None
        if stores.is_s3(path):
            uri, options = quote(path, safe="/:"), stores.for_delta(_storage.given())
        with Blame(f"{path} is a Delta table", "deltalake", {}):
            opened = DeltaTable(uri, storage_options=options)
        opened._storage_options = None  # They are the call's, and no others.
        table = cls(opened)
        table.is_confined = True
        return table

    def _check_version(self) -> None:
        if (now := self._table.version()) != self._version:
            raise ValueError(f"it has gone from version {self._version} to {now} during the call")

    def read(self) -> Iterator[pa.RecordBatch]:
        with self._blame:
            self._check_version()
            yield from pa.RecordBatchReader.from_stream(self._table.scan())

    def files(self) -> list[wire.File] | None:
        with self._blame:
            self._check_version()
            return self._files() if self.location and self._is_understood() else None

    def _is_understood(self) -> bool:
        protocol = self._table.protocol()
        features = set(protocol.reader_features or ())
        if '"variant"' not in self._table.schema().to_json():  # The feature is on, but not in use.
            features -= {"variantType", "variantType-preview"}
        return (
            protocol.min_reader_version <= _LATEST_READER
            and features <= _KNOWN_FEATURES
            and self._mapping() in ("none", "name", "id")
        )

    def _mapping(self) -> str:
        """Return what ties the files' columns to the table's, if the protocol allows any such."""
        protocol = self._table.protocol()
        if protocol.min_reader_version == 2 or "columnMapping" in (protocol.reader_features or ()):
            return str(self._metadata.configuration.get("delta.columnMapping.mode", "none")).lower()
        return "none"

    def _files(self) -> list[wire.File] | None:
        actions = pa.table(self._table.get_add_actions())
        if not len(actions):
            return []
        needed = {"path", "modification_time", "num_records", "partition", "deletion_vector"}
        actions = actions.select([name for name in actions.column_names if name in needed])
        actions = actions.sort_by([("modification_time", "ascending"), ("path", "ascending")])
        paths = map(self._path, actions["path"].to_pylist())
        files = list(map(new_file, paths, actions["num_records"].to_pylist()))
        if not all(file["path"] for file in files):
            return None

        if keys := self._metadata.partition_columns:
            values = actions["partition"].combine_chunks()
            add_values(files, {k: values.field(k).cast(self.schema.field(k).type) for k in keys})
        if "deletion_vector" in actions.column_names:
            counts = pc.struct_field(actions["deletion_vector"], "cardinality").to_pylist()
        elif "deletionVectors" in (self._table.protocol().reader_features or ()):
            return None
        else:
            return files
        return files if self._add_deletions(files, counts) else None

    def _path(self, logged: str) -> str:
        """Return where our reader finds a file of the log, or nothing."""
        path = unquote(logged)
        if "://" in logged or logged.startswith(("/", "file:/")):
            return self._our_path(path)
        return f"{self.location}/{path}"

    def _add_deletions(self, files: list[wire.File], counts: list[int | None]) -> bool:
        """Mark the deleted rows, and tell whether each file has got as many as the log says."""
        expected = {f["path"]: (f, count) for f, count in zip(files, counts, strict=True) if count}
        if not expected:
            return True
        for batch in pa.RecordBatchReader.from_stream(self._table.deletion_vectors()):
            for uri, kept in zip(batch["filepath"], batch["selection_vector"], strict=True):
                file, count = expected.get(path := self._path(uri.as_py()), (None, 0))
                if file is not None and kept.values.false_count == count:
                    delete_rows(file, pc.invert(kept.values))
                    del expected[path]
        return not expected

    def columns(self) -> list[wire.Column]:
        # A partition's value is in the log, whatever a file may have under that name.
        keys, mapping = self._metadata.partition_columns, self._mapping()
        return [{} if field.name in keys else _column(field, mapping) for field in self._fields]


def _column(field: pa.Field, mapping: str) -> wire.Column:
    column = _parts(field.type, mapping)
    if mapping == "id":
        column["id"] = int(field.metadata[b"delta.columnMapping.id"])
    elif mapping == "name":
        column["names"] = [field.metadata[b"delta.columnMapping.physicalName"].decode()]
    else:
        column["names"] = [field.name]
    return column


def _parts(kind: pa.DataType, mapping: str) -> wire.Column:
    if pa.types.is_struct(kind):
        return {"parts": [_column(field, mapping) for field in kind]}
    if pa.types.is_map(kind):
        return {"parts": [_parts(kind.key_type, mapping), _parts(kind.item_type, mapping)]}
    return {"parts": [_parts(kind.value_type, mapping)]} if kind.num_fields else {}
