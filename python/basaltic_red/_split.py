"""The two halves of a filter's result."""

from typing import NamedTuple

import pyarrow as pa

from . import _tables
from ._job import Call


class Split(NamedTuple):
    """The rows that meet every error rule, and the rest with their audit columns."""

    clean: pa.Table
    trash: pa.Table


def collect(call: Call) -> Split:
    """Run a call that splits, and gather its batches."""
    sent = call.collect()
    if len(sent) == 1:  # There is nothing to unite.
        return Split(*map(pa.Table.from_batches, zip(*sent.popitem()[1], strict=True)))
    paths = call.outcome["result"]
    clean, trash = (_tables.unite(_tables.by_file(sent, paths, side)) for side in (0, 1))
    return Split(clean, trash)
