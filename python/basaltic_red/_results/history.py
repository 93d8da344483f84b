"""What has happened to a contract's deliveries, as a table."""

from collections.abc import Sequence

import pyarrow as pa

from .._job import wire
from .run import INSTANT

_SCHEMA = pa.schema(
    {"run": pa.int64(), "at": INSTANT}
    | dict.fromkeys(["table", "file", "outcome", "rule"], pa.string())
    | dict.fromkeys(["total_rows", "failed"], pa.int64())
)


def table(events: Sequence[wire.Event]) -> pa.Table:
    """Return a row per event and rule. An event that no rule had a part in has one without."""
    rows: list[dict[str, object]] = []
    for event in events:
        failed = [{"rule": f["rule"], "failed": f["rows"]} for f in event.get("failed", [])]
        rows += [{**event, **each} for each in failed or [{"failed": None}]]
    return pa.Table.from_pylist(rows, _SCHEMA)
