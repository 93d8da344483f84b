"""The exit statuses, and tables for a terminal."""

import pyarrow as pa

from .._results import words

WELL, FOUND_PROBLEMS, COULD_NOT_RUN, INTERRUPTED = 0, 1, 2, 130


def show_table(table: pa.Table) -> int:
    """Print all of a table."""

    def shown(value: pa.Scalar) -> str:
        return str(value) if value.is_valid else "null"

    rows = list(zip(*([shown(value) for value in column] for column in table.columns), strict=True))
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    numeric = [i for i, kind in enumerate(table.schema.types) if any(f(kind) for f in kinds)]
    print(words.aligned(table.column_names, rows, numeric))
    return WELL
