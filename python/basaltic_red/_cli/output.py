"""The exit statuses, and results for a terminal."""

import argparse
from typing import Protocol

import pyarrow as pa

from .._results import words

WELL, FOUND_PROBLEMS, COULD_NOT_RUN, INTERRUPTED = 0, 1, 2, 130


class _Result(Protocol):
    def to_json(self) -> str: ...
    def to_html(self, path: str) -> str: ...


def show(args: argparse.Namespace, result: _Result) -> None:
    """Print a result as text or ``--json``, and write its ``--html`` page."""
    try:
        if args.html:
            result.to_html(args.html)
    finally:  # The work is done, and a retry would not tell of it again.
        print(result.to_json() if args.json else result)


def _cell(value: pa.Scalar) -> str:
    try:
        return str(value) if value.is_valid else "null"
    except (OverflowError, ValueError):  # Python has no value for some, as for the year 20233.
        return str(pa.repeat(value, 1).to_string(skip_new_lines=True))[1:-1]


def show_table(table: pa.Table) -> int:
    """Print all of a table."""
    rows = list(zip(*(map(_cell, column) for column in table.columns), strict=True))
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    numeric = [i for i, kind in enumerate(table.schema.types) if any(f(kind) for f in kinds)]
    print(words.aligned(table.column_names, rows, numeric))
    return WELL
