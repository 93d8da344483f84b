"""What the tables of all libraries have in common, and how their files are described."""

import base64
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .. import _settings, _storage
from .._args.options import encode_schema
from .._errors import DeniedError
from .._job import wire
from . import stores


class Table(ABC):
    """One version of a table. Our reader takes its files if it can, and otherwise its stream."""

    name: str
    """What messages call it."""
    schema: pa.Schema
    """Of all its rows, by either way."""
    id = ""
    """The same for all of its versions, if it has any."""
    location = ""
    """Its directory, if our reader can reach that."""
    arrow_types = False
    """Whether it goes by the Arrow schema that a writer has left in each Parquet file."""
    is_confined = False
    """Whether it was named by a path, and so is held to ``BASALTIC_RED_DATA_ROOT``."""
    lent_options: Mapping[str, str] = {}
    """Its own ``storage_options``, if our reader is to use those."""
    _reaches_s3 = True

    def _settle_options(self, location: str, own: dict[str, str] | None, may_lend: bool) -> None:
        """Decide how our reader gets at S3. ``own`` is None for options that only the library has.

        A table with an endpoint or keys of its own need not be where the environment's lead.
        """
        if _storage.given() or own == {}:
            return
        if own and may_lend and stores.is_s3(location):
            self.lent_options = own
        else:
            self._reaches_s3 = False

    def _our_path(self, location: str) -> str:
        return stores.our_path(location, reaches_s3=self._reaches_s3)

    @abstractmethod
    def read(self) -> Iterator[pa.RecordBatch]:
        """Have its own library read the rows."""

    def files(self) -> list[wire.File] | None:
        """Return its Parquet files, or None unless our reader is sure to get their rows right."""
        return None

    def columns(self) -> list[wire.Column]:
        """Say where those files store each column of the schema."""
        raise NotImplementedError

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Yield the rows of ``read`` in the table's schema. Nothing is read before the first."""
        for batch in self.read():
            yield batch if batch.schema == self.schema else batch.cast(self.schema)

    def describe(self, name: str) -> wire.Description:
        """Return its files, or else a stream of that name."""
        files = self.files()
        table: wire.Table = {"id": self.id}
        if files:
            table["schema"], table["columns"] = encode_schema(self.schema), self.columns()
            table["arrow_types"] = self.arrow_types
            return {"table": table, "location": self.location, "files": files}
        if files is None and self.is_confined and _settings.data_root():
            raise DeniedError(
                f"only its own library can read {name}, and that would not keep within "
                "BASALTIC_RED_DATA_ROOT. Open the table with it, and pass the result"
            )
        table["stream"] = name
        return {"table": table, "location": self.location, "empty": files is not None}


def plain_field(field: pa.Field, name: str | None = None) -> pa.Field:
    """Return a field in the types that Parquet has, with no metadata but its description."""
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct(map(plain_field, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(plain_field(kind.key_field, "key"), plain_field(kind.item_field, "value"))
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        kind = pa.list_(plain_field(kind.value_field, "element"))
    kind = {"large_string": pa.string(), "large_binary": pa.binary()}.get(str(kind), kind)
    metadata = field.metadata or {}
    comment = metadata.get(b"comment") or metadata.get(b"doc")
    return pa.field(name or field.name, kind, field.nullable, comment and {b"comment": comment})


class Values:
    """A column of values that each stand for all rows of a file, as partition values do."""

    def __init__(self, values: pa.Array) -> None:
        values = values.storage if isinstance(values, pa.ExtensionArray) else values
        coded = values.dictionary_encode()
        self._codes: list[int | None] = coded.indices.to_pylist()
        self._bytes = [_encoded(value) for value in _each_as_bytes(coded.dictionary)]
        try:
            self._texts = coded.dictionary.cast(pa.string()).to_pylist()
        except pa.ArrowException:
            self._texts = [value.hex() for value in _each_as_bytes(coded.dictionary)]

    def add(self, file: wire.File, position: int, name: str, *, is_key: bool = True) -> None:
        """Give a file the value at a position, for the column of that name."""
        code = self._codes[position]
        if code is not None:
            file.setdefault("constants", {})[name] = self._bytes[code]
        if is_key:
            text = None if code is None else self._texts[code]
            file.setdefault("partition", []).append({"name": name, "value": text})


def _each_as_bytes(values: pa.Array) -> list[bytes]:
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.uint8())
    if str(values.type).removeprefix("large_") in ("string", "binary"):
        return list(values.cast(pa.large_binary()).to_pylist())
    return list(values.view(pa.binary(values.type.byte_width)).to_pylist())


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def new_file(path: str, rows: int | None = None) -> wire.File:
    """Start the description of a file. Its relative path and version are found by the listing."""
    file: wire.File = {"path": path, "rel": "", "version": {"size": 0, "mtime_ns": 0}}
    if rows is not None:
        file["stored_rows"] = rows
    return file


def add_values(files: list[wire.File], columns: Mapping[str, pa.Array]) -> None:
    """Give each file its row of the partition columns."""
    for name, column in columns.items():
        values = Values(column)
        for position, file in enumerate(files):
            values.add(file, position, name)


def delete_rows(file: wire.File, is_deleted: Any) -> None:
    """Mark a file's rows as deleted. The array has no nulls, and may end before the file does."""
    # A bitmap's last byte may hold anything past its last row.
    padded = pa.concat_arrays([is_deleted, pa.repeat(False, -len(is_deleted) % 8)])
    if pc.any(padded).as_py():
        file["deleted"] = _encoded(zlib.compress(padded.buffers()[1][: len(padded) // 8], 1))
