"""Python's way to files, which is through the native library's store."""

import base64
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from . import wire
from .call import Call


def exists(path: str) -> bool:
    """Tell whether there is a file or directory that the call may see."""
    return Call(wire.EXISTS, wire.PathRequest(path=path)).result()


def resolve(path: str) -> str:
    """Return a path's absolute form, with every link followed."""
    return Call(wire.RESOLVE, wire.PathRequest(path=path)).result()


def read_bytes(path: str) -> bytes:
    """Read a small file."""
    return base64.b64decode(Call(wire.READ_BYTES, wire.PathRequest(path=path)).result())


def write_text(path: str, text: str) -> None:
    """Replace a file, whole or not at all."""
    Call(wire.WRITE_TEXT, wire.TextRequest(path=path, text=text)).result()


class DataFile(NamedTuple):
    """One file of a target."""

    path: str
    stem: str
    keys: dict[str, str | None]
    """Its Hive partition keys."""
    disk_parquet: str
    """The path at which another engine can read it as Parquet, or else empty."""
    listed: wire.File


def list_files(target: str, read_options: object) -> list[DataFile]:
    """Return the files that every other call would read."""
    files = []
    for entry in Call(wire.LIST, wire.PathRequest(path=target), read_options=read_options).result():
        file = entry["file"]
        keys = {key["name"]: key["value"] for key in file.get("partition", [])}
        files.append(DataFile(file["path"], entry["stem"], keys, entry["disk_parquet"], file))
    return files


def check_unchanged(files: Iterable[DataFile]) -> None:
    """Raise an OSError if a file is no longer the version that was listed."""
    Call(wire.UNCHANGED, wire.UnchangedRequest(files=[file.listed for file in files])).result()


def schema_of(file: DataFile, read_options: object, num_threads: object = None) -> pa.Schema:
    """Return a file's schema. For a text file that takes a pass over all of it."""
    call = Call(
        wire.SCHEMA,
        wire.PathRequest(path=file.path),
        read_options=read_options,
        num_threads=num_threads,
    )
    return call.collect()[0][0][0].schema
