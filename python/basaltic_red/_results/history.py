"""What has happened to a contract's deliveries, as a table."""

from collections.abc import Sequence

import pyarrow as pa

from .._job import wire
from .run import INSTANT
from .run_words import versioned, when
from .words import Section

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


def listed(title: str, events: Sequence[wire.Event]) -> Section:
    """Return a line per event, for people. It ends in the reason, or the rules that were broken."""
    header = ["UTC", "outcome", "table", "file", "rows", ""]
    return Section(title, header, list(map(_cells, events)), [4])


def _cells(event: wire.Event) -> list[str]:
    broken = ", ".join(f"{f['rule']}: {f['rows']:,}" for f in event.get("failed", []) if f["rows"])
    return [
        *(when(event["at"])[:16], event["outcome"], event["table"]),
        versioned(event),
        f"{event['total_rows']:,}" if "total_rows" in event else "",
        event.get("reason") or (broken and f"rows that break {broken}"),
    ]
