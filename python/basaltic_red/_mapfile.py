"""Opens a lake's map without copying it."""

import os

import pyarrow as pa

from . import _job
from ._errors import FileError, MismatchError, file_error

NAME = ".br_map.bazan"

_NEWEST = {b"bazan.version": 1, b"bazan.map_schema": 3}
_FIRST_COLUMNS = ["rel_path", "size_bytes", "mtime_ms", "total_rows", "stats_json"]


def load(directory: str) -> pa.Table:
    """Map the file into memory. That is safe, as a map is replaced and never changed."""
    path = os.path.join(directory, NAME)
    _job.confine(path)
    try:
        with pa.memory_map(path) as mapped:
            table = pa.ipc.RecordBatchFileReader(mapped).read_all()
        _check_bounds(table)
    except (OSError, ValueError, pa.ArrowException) as error:
        if isinstance(error, FileNotFoundError):
            message = f"{directory} has no map. Make one with br.lake.create_map"
            raise file_error(message, error.errno) from None
        if number := getattr(error, "errno", None):
            raise file_error(f"{path}: cannot read: {os.strerror(number)}", number) from None
        raise _damaged(path, error) from None
    metadata = table.schema.metadata or {}
    for key, newest in _NEWEST.items():
        if metadata.get(key, b"").isdigit() and int(metadata[key]) > newest:
            raise MismatchError(f"{path} is a map of a newer format. Upgrade basaltic-red")
    if table.schema.names[:5] != _FIRST_COLUMNS:
        raise _damaged(path, "it does not have a map's columns")
    return table


def _check_bounds(table: pa.Table) -> None:
    """Check every offset. Checking that the text is UTF-8 would take longer than the rest."""
    table.validate()
    for column, kind in zip(table.columns, table.schema.types, strict=True):
        if not pa.types.is_integer(kind):
            for chunk in column.chunks:
                (chunk.view(pa.binary()) if kind == pa.string() else chunk).validate(full=True)


def _damaged(path: str, cause: object) -> FileError:
    return FileError(f"{path} is damaged ({cause}). br.lake.doctor(auto_heal=True) mends it")
