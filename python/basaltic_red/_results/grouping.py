"""Tells which of a target's files are parts of one table."""

import re
from collections.abc import Sequence

import pyarrow as pa

from .._job.files import DataFile, list_files
from .._job.schemas import schemas_of
from .._targets import Target
from .tables import unite_schemas

_PARTITION = re.compile(r"[^=]+=.*|[0-9][0-9_.T-]*")
# What numbers a file: all from a word that starts with a digit or is a long hexadecimal number.
_NUMBERING = re.compile(r"(?:^|[-_. ]+)(?:[0-9]|[0-9a-f]{8}).*", re.DOTALL)
_NAMELESS = {"", "part", "data"}


def tables_of(target: Target, read_options: object) -> list[tuple[str, pa.Schema]]:
    """Return the name of each table, and the united columns of its files and partition keys."""
    files = list_files(target, read_options)
    tables: dict[tuple[str, ...], list[tuple[DataFile, pa.Schema]]] = {}
    for file, found in zip(files, schemas_of(files, read_options), strict=True):
        tables.setdefault(_table_of(file), []).append((file, found.schema))
    return [(place[-1], _columns(parts)) for place, parts in tables.items()]


def _table_of(file: DataFile) -> tuple[str, ...]:
    """Return the path of a file's table, which ends with its name."""
    *directories, _ = file.path.split("/")
    if file.table:
        return (file.path, file.stem)
    above = list(directories)
    while above and _PARTITION.fullmatch(above[-1]):
        above.pop()

    stem = _NUMBERING.sub("", file.stem)
    if stem.lower() in _NAMELESS or any("=" in name for name in directories[len(above) :]):
        return tuple(above) if above and above[-1] else (file.stem,)
    return (*above, stem)


def _columns(parts: Sequence[tuple[DataFile, pa.Schema]]) -> pa.Schema:
    different = {id(schema): (file.path, schema) for file, schema in parts}
    united = unite_schemas(dict(different.values()))
    for key in dict.fromkeys(key for file, _ in parts for key in file.keys):
        if key.lower() not in map(str.lower, united.names):
            united = united.append(pa.field(key, pa.string()))
    return united
