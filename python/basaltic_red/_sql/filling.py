"""Gives the batches of files with differing columns one schema, for DuckDB to scan."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import pyarrow as pa

from . import fitting

# Pieces are joined up to these. The cells include the nulls between them.
_MOST_ROWS, _MOST_CELLS, _MOST_BYTES = 1 << 14, 1 << 20, 1 << 22


class Piece(NamedTuple):
    """Some rows, with only the columns that their file has."""

    rows: int
    columns: dict[str, pa.Array]


def filled(pieces: Iterable[Piece], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Yield the rows in order, with nulls in the columns that they lack.

    A batch costs time for each column of the schema, whichever a query reads. So pieces
    that lack many are joined, or files that each add one would take quadratic time.
    """
    types = dict(zip(schema.names, schema.types, strict=True))
    # Joining dictionaries could overflow their indices.
    parts = (part for kind in set(schema.types) for part in fitting.within(kind))
    can_join = not any(map(pa.types.is_dictionary, parts))
    for group in _groups(pieces, len(types)) if can_join else ([piece] for piece in pieces):
        yield pa.RecordBatch.from_arrays(_arrays(group, types), schema=schema)


def _groups(pieces: Iterable[Piece], width: int) -> Iterator[list[Piece]]:
    group: list[Piece] = []
    names: set[str] = set()
    rows = size = 0
    for piece in pieces:
        is_sparse = 2 * len(piece.columns) < width
        names.update(piece.columns)
        own_size = sum(c.get_total_buffer_size() for c in piece.columns.values() if is_sparse)
        rows, size = rows + piece.rows, size + own_size
        fits = rows <= _MOST_ROWS and rows * len(names) <= _MOST_CELLS and size <= _MOST_BYTES
        if group and not (is_sparse and fits):
            yield group
            group, names, rows, size = [], set(piece.columns), piece.rows, own_size
        if is_sparse:
            group.append(piece)
        else:
            yield [piece]
            names, rows = set(), 0
    if group:
        yield group


def _arrays(group: Sequence[Piece], types: dict[str, pa.DataType]) -> list[pa.Array]:
    stretches: dict[str, list[pa.Array]] = defaultdict(list)
    ends: dict[str, int] = defaultdict(int)

    def fill_up(name: str, row: int) -> None:
        if ends[name] < row:
            stretches[name].append(pa.nulls(row - ends[name], types[name]))

    rows = 0
    for piece in group:
        for name, values in piece.columns.items():
            fill_up(name, rows)
            stretches[name].append(values)
            ends[name] = rows + piece.rows
        rows += piece.rows
    for name in stretches:
        fill_up(name, rows)

    joined = {
        n: each[0] if len(each) == 1 else pa.concat_arrays(each) for n, each in stretches.items()
    }
    nulls = cache(partial(pa.nulls, rows))  # One array serves all absent columns of a type.
    return [joined[name] if name in joined else nulls(kind) for name, kind in types.items()]
