"""The Delta table that several modules of tests start from."""

from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

T, CLEAN, TRASH = Path("t"), Path("clean"), Path("trash")
VECTORS = {"delta.enableDeletionVectors": "true"}


def rows(first, last):
    numbers = range(first, last)
    return pa.table(
        {"id": numbers, "k": [n % 2 for n in numbers], "s": [f"s{n % 3}" for n in numbers]}
    )


def append(table, path=T, **options):
    write_deltalake(path, table, mode="append", **options)


def make_history():
    """Return the live ids of a new table: 0 to 9 in two partitions, of which 3 is deleted and 4 has another s."""
    append(rows(0, 6), partition_by=["k"])
    append(rows(6, 10))
    DeltaTable(T).delete("id = 3")
    DeltaTable(T).update(new_values={"s": "new"}, predicate="id = 4")
    return [0, 1, 2, 4, 5, 6, 7, 8, 9]
