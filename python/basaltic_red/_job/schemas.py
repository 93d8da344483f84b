"""The schemas of many files, from one call that reads them in parallel."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa

from . import wire
from .call import Call
from .files import DataFile, schema_of


class FileSchema(NamedTuple):
    """A file's schema. Files with the same columns share one, with the first one's metadata."""

    schema: pa.Schema
    like: int
    """The position of that first file."""
    inferred: bool
    """Whether the types come from the file's text."""


def schemas_of(
    files: Sequence[DataFile],
    read_options: object,
    num_threads: object = None,
    *,
    optional: Callable[[DataFile], object] = lambda _: False,
) -> list[FileSchema]:
    """Return the schemas of a target's files. An ``optional`` one that cannot be read has none."""
    request = wire.SchemasRequest(files=[file.listed for file in files])
    target = next((file.table.target for file in files if file.table), None)
    call = Call(
        wire.SCHEMAS, request, read_options=read_options, num_threads=num_threads, target=target
    )
    sent = {like: batches[0][0].schema for like, batches in call.collect().items()}
    found = []
    for position, (file, entry) in enumerate(zip(files, call.result(), strict=True)):
        if (like := entry["like"]) >= 0:
            found.append(FileSchema(sent[like], like, entry["inferred"]))
        else:
            schema = pa.schema([]) if optional(file) else schema_of(file, read_options, num_threads)
            found.append(FileSchema(schema, position, inferred=not optional(file)))
    return found
