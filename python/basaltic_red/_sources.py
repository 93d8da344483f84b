"""A target's files and their schemas, for SQL, the data dictionary and the graph."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from ._job import Call
from ._tables import unite_schemas


class DataFile(NamedTuple):
    """One file of a target. ``keys`` holds its Hive partition keys."""

    path: str
    rel: str
    stem: str
    keys: dict[str, str | None]
    is_parquet: bool
    size: int
    mtime_ns: int


def list_files(target: str, read_options: object) -> list[DataFile]:
    """Return the files that every other call would read."""
    listed = Call("list", target=target, read_options=read_options).result()
    return [
        DataFile(
            f["path"],
            f["rel"],
            f["stem"],
            {key["name"]: key["value"] for key in f["keys"]},
            f["parquet"],
            f["size"],
            f["mtime_ns"],
        )
        for f in listed
    ]


def check_unchanged(files: Iterable[DataFile]) -> None:
    """Raise an OSError if a file is no longer the version that was listed."""
    versions = [{"path": f.path, "size": f.size, "mtime_ns": f.mtime_ns} for f in files]
    Call("unchanged", files=versions).result()


def schema_of(file: DataFile, read_options: object, num_threads: object = None) -> pa.Schema:
    """Return a file's schema. For a text file that takes a pass over all of it."""
    call = Call("schema", target=file.path, read_options=read_options, num_threads=num_threads)
    return call.collect()[0][0][0].schema


def united_schema(target: str, read_options: object) -> pa.Schema:
    """Return the schema that one table of all of a target's files has."""
    files = list_files(target, read_options)
    return unite_schemas({file.path: schema_of(file, read_options) for file in files})
