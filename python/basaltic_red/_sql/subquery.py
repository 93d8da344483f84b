"""Runs the subquery of a rule."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from .._errors import EngineError, Lines, RuleError, printable
from .._host.tables import NamedTables
from .._job import files
from .session import Session

_UUID = pa.field("", pa.binary(16), metadata={"ARROW:extension:name": "arrow.uuid"})


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        raise RuleError(Lines(f"in {printable(what)}, {error}")) from None


def _refuse_outputs(paths: Sequence[str], outputs: Sequence[str]) -> None:
    for output in outputs:
        within = files.resolve(output).rstrip("/") + "/"
        if any(path.startswith(within) for path in paths):
            raise EngineError(
                f"the query reads {output}, which this call writes, so a second run would judge "
                "rows against themselves. Query the input, or a copy of the output"
            )


def _as_uuids(texts: pa.Array) -> pa.Array:
    return pa.array([t and uuid.UUID(t).bytes for t in texts.to_pylist()], _UUID.type)


def open_subquery(
    query: str, tables: NamedTables, threads: int, now: int, outputs: Sequence[str], what: str = ""
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Return a subquery's schema and batches. UUIDs stay UUIDs, where DuckDB gives text.

    ``what`` stands for it in errors, in place of its text.
    """
    what = what or f"the subquery ({query.strip()})"
    with _blaming(what):
        session = Session(query, None, threads, tables, now)
        _refuse_outputs(session.paths, outputs)
    is_uuid = [kind == "UUID" for kind in session.types]
    schema = pa.schema(
        _UUID.with_name(field.name) if is_uuid[i] else field
        for i, field in enumerate(session.schema)
    )

    def batches() -> Iterator[pa.RecordBatch]:
        with _blaming(what):
            while (batch := session.next_batch()) is not None:
                columns = [_as_uuids(c) if is_uuid[i] else c for i, c in enumerate(batch.columns)]
                yield pa.RecordBatch.from_arrays(columns, schema=schema)

    return schema, batches()
