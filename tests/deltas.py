"""What the tests of Delta tables share."""

from pathlib import Path

import pyarrow as pa
from deltalake import write_deltalake

T, CLEAN, TRASH = Path("t"), Path("clean"), Path("trash")
VECTORS = {"delta.enableDeletionVectors": "true"}


def rows(first, last):
    numbers = range(first, last)
    return pa.table(
        {"id": numbers, "k": [n % 2 for n in numbers], "s": [f"s{n % 3}" for n in numbers]}
    )


def append(table, path=T, **options):
    write_deltalake(path, table, mode="append", **options)
