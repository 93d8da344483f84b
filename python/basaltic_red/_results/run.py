"""What a contract's calls have done."""

import datetime as dt
import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from .. import _args, _storage
from .._args import StrPath
from .._errors import FailedRulesError
from .._job import files, wire
from .report import Report

INSTANT = pa.timestamp("us", "UTC")
_TEXT, _COUNT = pa.string(), pa.int64()

_DELIVERIES = pa.schema(
    {"table": _TEXT, "file": _TEXT, "version": _COUNT, "outcome": _TEXT, "reason": _TEXT}
    | dict.fromkeys(["total_rows", "clean_rows", "trash_rows"], _COUNT)
)
_STATUS = pa.schema(
    {"table": _TEXT}
    | dict.fromkeys(["clean_rows", "trash_rows", "held_files"], _COUNT)
    | {"last_published": INSTANT}
)


def status_table(tables: Sequence[wire.TableStatus]) -> pa.Table:
    """Return a row for each table."""
    return pa.Table.from_pylist(tables, _STATUS)


def json_rows(table: pa.Table) -> list[dict[str, Any]]:
    """Return a table's rows with their times in ISO 8601."""
    return [
        {key: v.isoformat() if isinstance(v, dt.datetime) else v for key, v in row.items()}
        for row in table.to_pylist()
    ]


class _Outcome:
    """What the results of all calls that change a lake have."""

    def __init__(self, found: wire.RunResult, contract: wire.Contract, *, is_dry: bool) -> None:
        self._found, self._contract, self._is_dry = found, contract, is_dry

    @property
    def ok(self) -> bool:
        """Whether nothing needs attention, which is also the truth value."""
        return self._found["ok"]

    def __bool__(self) -> bool:
        return self.ok

    def raise_if_failed(self) -> None:
        """Raise an AssertionError that holds the summary, unless it is ``ok``."""
        __tracebackhide__ = True  # pytest then points at the caller.
        if not self.ok:
            raise FailedRulesError(str(self))

    def _as_dict(self) -> dict[str, Any]:
        from .run_words import alerts

        return {
            "contract": self._contract["path"],
            "ok": self.ok,
            "dry_run": self._is_dry,
            "alerts": [
                alert._asdict() | {"steps": [step._asdict() for step in alert.steps]}
                for alert in alerts(self._found, self._contract)
            ],
            "tables": json_rows(status_table([each["status"] for each in self._found["tables"]])),
        }


class Run(_Outcome):
    """The outcome of ``Contract.run`` or ``Contract.resolve``. Print it, or show it in a notebook.

    A run is not ``ok`` while a delivery is held, a table is overdue, or clean has orphans past
    their rule's tolerance.

    Attributes:
        started_at: When the call began, in UTC, by the clock and whatever ``now`` was.
    """

    def __init__(
        self, found: wire.RunResult, contract: wire.Contract, started: float, *, is_dry: bool
    ) -> None:
        super().__init__(found, contract, is_dry=is_dry)
        self.started_at = dt.datetime.fromtimestamp(started, dt.UTC)
        self._storage_options = _storage.given()

    @cached_property
    def deliveries(self) -> pa.Table:
        """A row for each delivery that was new or judged again, and for all that are held.

        Only one that is ``published`` has ``clean_rows`` and ``trash_rows``. ``total_rows`` is
        null for one that could not be read.
        """
        from .run_words import full_reason

        rows = [{**each, "reason": full_reason(each)} for each in self._found["deliveries"]]
        return pa.Table.from_pylist(rows, _DELIVERIES)

    @cached_property
    def reports(self) -> dict[str, Report]:
        """For each table that was run, the report on the deliveries that were judged.

        It is ``ok`` if the table needs no attention.
        """
        sources = {terms["name"]: terms["places"]["source"] for terms in self._contract["tables"]}
        named = {each["status"]["table"]: each["report"] for each in self._found["tables"]}
        started = self.started_at.timestamp()
        return {
            name: Report(found, sources[name], started) for name, found in named.items() if found
        }

    def to_json(self) -> str:
        """Return the whole run as one JSON object."""
        own = {
            "started_at": self.started_at.isoformat(),
            "migrated": self._found["migrated"],
            "deliveries": self.deliveries.to_pylist(),
            "reports": {name: report._as_dict() for name, report in self.reports.items()},
        }
        return json.dumps(self._as_dict() | own, indent=2)

    def to_html(self, path: StrPath | None = None) -> str:
        """Return the run as one self-contained page, and write it to ``path`` if given."""
        from . import page

        html = page.whole(f"Run: {'PASSED' if self.ok else 'FAILED'}", self._repr_html_())
        if path is not None:
            with _storage.using(self._storage_options):
                files.write_text(_args.path("path", path), html)
        return html

    def _repr_html_(self) -> str:
        from . import run_page

        reports = {name: report._to_show() for name, report in self.reports.items()}
        return run_page.fragment(
            self._found, self._contract, reports, self.started_at, self._is_dry
        )

    def __repr__(self) -> str:
        from . import run_words

        return run_words.summary(self._found, self._contract, self._is_dry)


class Replay(_Outcome):
    """The outcome of ``Contract.replay``. It is ``ok`` unless clean is left with orphans.

    Attributes:
        moved_to_clean: The rows of trash that now pass.
        fixed_rows: Those of them that needed the fix.
        moved_to_trash: The rows of clean that failed, or lost their key to one that came back.
        trash_rows: The rows that are in trash now.
    """

    def __init__(
        self, found: wire.Replayed, table: str, contract: wire.Contract, *, is_dry: bool
    ) -> None:
        super().__init__(found["result"], contract, is_dry=is_dry)
        self._table = table
        self.moved_to_clean, self.fixed_rows = found["moved_to_clean"], found["fixed_rows"]
        self.moved_to_trash = found["moved_to_trash"]
        statuses = (each["status"] for each in self._found["tables"])
        self.trash_rows = next(each["trash_rows"] for each in statuses if each["table"] == table)

    def to_json(self) -> str:
        """Return the whole replay as one JSON object."""
        counts = "moved_to_clean", "fixed_rows", "moved_to_trash", "trash_rows"
        own = {"table": self._table} | {name: getattr(self, name) for name in counts}
        return json.dumps(self._as_dict() | own, indent=2)

    def __repr__(self) -> str:
        from . import run_words
        from .words import plural

        moved, left = "moved", "in trash now"
        if self._is_dry:
            moved, left = "would move", "would be in trash"
        done = f"{plural(self.moved_to_clean, 'row')} of {self._table} {moved} to clean"
        done += f" ({self.fixed_rows:,} fixed)" if self.fixed_rows else ""
        done += f" and {self.moved_to_trash:,} to trash" if self.moved_to_trash else ""
        done += f"; {self.trash_rows:,} {left}"
        return run_words.summary(self._found, self._contract, self._is_dry, done)
