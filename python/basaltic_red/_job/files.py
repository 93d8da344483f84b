"""Python's way to files, which is through the native library's store."""

import base64
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from .._targets import Target
from . import wire
from .call import Call


def exists(path: str) -> bool:
    """Tell whether there is a file or directory that the call may see."""
    return Call(wire.EXISTS, wire.PathRequest(path=path)).result()


def resolve(path: str) -> str:
    """Return a path's absolute form, with every link followed."""
    return Call(wire.RESOLVE, wire.PathRequest(path=path)).result()


def read_bytes(path: str, most_mb: int = 0, what: str = "") -> bytes:
    """Read a small file. If ``most_mb`` is given, it is the limit for ``what`` the file is."""
    request = wire.BytesRequest(path=path, most_mb=most_mb, what=what)
    return base64.b64decode(Call(wire.READ_BYTES, request).result())


def write_text(path: str, text: str) -> None:
    """Replace a file, whole or not at all."""
    Call(wire.WRITE_TEXT, wire.TextRequest(path=path, text=text)).result()


class TableSource(NamedTuple):
    """Where the rows of a table are."""

    target: Target
    name: str
    """What a request calls it, within that target."""
    paths: list[str]
    keys: list[dict[str, str | None]]
    """The partition values of each of those."""


class DataFile(NamedTuple):
    """One file of a target, or one whole table."""

    path: str
    stem: str
    keys: dict[str, str | None]
    """Its Hive partition keys."""
    disk_parquet: str
    """The path at which another engine can read it as Parquet, or else empty."""
    listed: wire.File
    table: TableSource | None = None

    @property
    def is_remote(self) -> bool:
        """Whether it is a file in an object store, where each request takes long."""
        return self.table is None and self.path.startswith("s3://")


def list_files(target: Target, read_options: object) -> list[DataFile]:
    """Return the files that every other call would read."""
    files, request = [], wire.PathRequest(path=target.name)
    for entry in Call(wire.LIST, request, read_options=read_options, target=target).result():
        file = entry["file"]
        keys = _by_name(file.get("partition", []))
        name, paths = entry.get("target"), entry.get("paths", [])
        each = list(map(_by_name, entry.get("keys", [])))
        table = TableSource(target, name, paths, each) if name else None
        files.append(
            DataFile(file["path"], entry["stem"], keys, entry["disk_parquet"], file, table)
        )
    return files


def _by_name(keys: Iterable[wire.Key]) -> dict[str, str | None]:
    return {key["name"]: key["value"] for key in keys}


def check_unchanged(files: Iterable[DataFile]) -> None:
    """Raise an OSError if a file is no longer the version that was listed."""
    listed = [file.listed for file in files if file.table is None]  # Our own reader had those.
    Call(wire.UNCHANGED, wire.UnchangedRequest(files=listed)).result()


def schema_of(file: DataFile, read_options: object, num_threads: object = None) -> pa.Schema:
    """Return a file's schema. For a text file that takes a pass over all of it."""
    call = Call(
        wire.SCHEMA,
        file.listed,
        read_options=read_options,
        num_threads=num_threads,
        target=file.table.target if file.table else None,
    )
    return call.collect()[0][0][0].schema
