"""Makes one table, or one schema, of those of several files."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import pyarrow as pa

from .._args.options import encode_schema
from .._errors import BadValueError, BasalticError, worded
from .._job import Call, files, wire
from .._job.schemas import schemas_of
from .._targets import Target

_Error = TypeVar("_Error", bound=BasalticError)


def advising_one_type(kind: type[_Error], problem: str) -> _Error:
    """Make the error for a column whose types differ among files."""
    advice = "Give it one type with {}, or read the files one by one"
    error = kind(f"{problem}. {advice.format('ReadOptions(column_types=...)')}")
    return worded(error, f"{problem}. {advice.format('--type NAME=TYPE')}")


class _Piece(NamedTuple):
    """One file's values of a column, and the row of the united table at which they start."""

    path: str
    start: int
    values: pa.ChunkedArray


def unite(tables: Mapping[str, pa.Table]) -> pa.Table:
    """Concatenate tables, with columns matched by name and types widened without loss.

    Raises:
        ValueError: A column's types have no common one that holds all of its values.
    """
    if not tables:
        return pa.table({})
    first, *others = tables.values()
    if not others:
        return first
    if all(table.schema.equals(first.schema) for table in others):
        return pa.concat_tables(tables.values())
    schema = unite_schemas({path: table.schema for path, table in tables.items()})
    pieces: dict[str, list[_Piece]] = {name: [] for name in schema.names}
    rows = 0
    for path, table in tables.items():
        for name, values in zip(table.schema.names, table.columns, strict=True):
            pieces[name].append(_Piece(path, rows, values))
        rows += table.num_rows
    columns = [_column(field, pieces[field.name], rows) for field in schema]
    return pa.Table.from_arrays(columns, schema=schema)


def united_schema(target: Target, read_options: object, *, skip_errors: bool = False) -> pa.Schema:
    """Return the schema that one table of all of a target's files has, or of the readable ones."""
    listed = files.list_files(target, read_options)
    found = schemas_of(listed, read_options, optional=lambda _: skip_errors)
    return unite_schemas({listed[each.like].path: each.schema for each in found})


def unite_schemas(schemas: Mapping[str, pa.Schema]) -> pa.Schema:
    """Return the schema that holds those of some files, given by their paths."""
    call = Call(wire.UNITE, wire.UniteRequest(schemas=list(map(encode_schema, schemas.values()))))
    sent, paths = call.collect(), list(schemas)
    if (clash := call.result()["clash"]) is None:
        return sent[0][0][0].schema

    name, path, earlier = clash["column"], paths[clash["table"]], paths[clash["earlier"]]
    if path == earlier:
        raise BadValueError(f"{path} has two columns of one name. Read it on its own")
    before, now = (schemas[each].field(name).type for each in (earlier, path))
    problem = f"column {name!r} is {before} in {earlier} but {now} in {path}"
    raise advising_one_type(BadValueError, problem)


def _column(field: pa.Field, pieces: Sequence[_Piece], rows: int) -> pa.ChunkedArray:
    """Join a column's pieces. Each gap is one chunk of nulls, however many files it spans."""
    kind, chunks, done = field.type, [], 0
    for path, start, values in pieces:
        if start > done:
            chunks.append(pa.nulls(start - done, kind))
        widened = values if values.type == kind else _widen(values, kind)
        if widened is None:
            types = {str(piece.values.type): piece.path for piece in pieces}
            listed = ", ".join(f"{own} in {where}" for own, where in types.items())
            problem = f"column {field.name!r} is {listed}, and values of {path} would change as"
            raise advising_one_type(BadValueError, f"{problem} {kind}")
        chunks += widened.chunks
        done = start + len(values)
    if rows > done:
        chunks.append(pa.nulls(rows - done, kind))
    return pa.chunked_array(chunks, kind)


def _widen(values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        widened = values.cast(kind)
        # pyarrow checks every widening but this one.
        rounds = pa.types.is_decimal(values.type) and pa.types.is_floating(kind)
        return None if rounds and not widened.cast(values.type).equals(values) else widened
    except pa.ArrowException:
        return None
