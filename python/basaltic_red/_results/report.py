"""What a check found."""

import base64
import datetime as dt
import json
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from .. import _args
from .._args import StrPath
from .._errors import FailedRulesError
from .._job import files, wire
from .._storage import StorageOptions, scoped


class Unreadable(NamedTuple):
    """A file that was skipped, by its relative path, and why."""

    file: str
    error: str


class Skipped(NamedTuple):
    """What may be data but was not listed, by its relative path, and why."""

    file: str
    reason: str


def _table(rows: list[dict[str, Any]], /, **types: pa.DataType) -> pa.Table:
    return pa.Table.from_pylist(rows, pa.schema(types.items()))


_TEXT, _COUNT = pa.string(), pa.int64()


class Report:
    """The outcome of ``validate`` or of a lake writer. Print it, or show it in a notebook.

    Attributes:
        started_at: When the call began, in UTC, by the clock and whatever ``now`` was.
        total_files: The files that were read.
        pruned_dirs: The topmost directories that ``partition_filter`` left out.
        total_rows: The rows of those files.
        clean_rows: The rows that meet every error rule.
        trash_rows: The rest.
        unreadable_rows: Those of them that went to trash for a line or cell that could not be read.
        errors: ``(file, error)`` for each file that ``on_error="skip"`` went past.
        skipped_files: ``(file, reason)`` for whatever may be data, but is not read for its name
            or for being a link. A hidden directory stands for all that it holds.
    """

    def __init__(self, found: wire.Report, target: str | None, started: float) -> None:
        self._found, self._target = found, target
        self.started_at = dt.datetime.fromtimestamp(started, dt.UTC)
        totals = found["totals"]
        self.total_files = totals["total_files"]
        self.pruned_dirs = totals["pruned_dirs"]
        self.total_rows = totals["total_rows"]
        self.clean_rows = totals["clean_rows"]
        self.trash_rows = totals["trash_rows"]
        self.unreadable_rows = found["unreadable_rows"]
        self.errors = [Unreadable(**error) for error in found["errors"]]
        self.skipped_files = [Skipped(**skipped) for skipped in found["skipped_files"]]

    @property
    def ok(self) -> bool:
        """Whether the data is good, which is also the report's truth value.

        There were rows, or an incremental run had nothing to do. No file was unreadable, and
        neither an error rule nor the unreadable rows are past their tolerance. Every error rule
        with aggregates is true.
        """
        return self._found["ok"]

    def __bool__(self) -> bool:
        return self.ok

    @cached_property
    def rules(self) -> pa.Table:
        """A row per rule.

        Of the rows that ``failed`` it, ``failed_null`` did so for a null and
        ``failed_alone`` broke no other rule. ``ok`` says whether it is within its tolerance,
        or true if it has aggregates.
        """
        counts = {"failed": _COUNT, "failed_null": _COUNT, "failed_alone": _COUNT}
        texts = {"name": _TEXT, "expression": _TEXT, "severity": _TEXT}
        rows = [{**r["rule"], **r["count"], "ok": r["ok"]} for r in self._found["rules"]]
        return _table(rows, **texts, **counts, ok=pa.bool_())

    @cached_property
    def aggregates(self) -> pa.Table:
        """A row per ``rule`` with aggregates: their ``observed`` values as text, and ``ok``."""
        rows = [
            {
                "rule": verdict["rule"]["name"],
                "observed": [(each["aggregate"], each["value"]) for each in verdict["observed"]],
                "ok": verdict["ok"],
            }
            for verdict in self._found["rules"]
            if verdict["is_aggregate"]
        ]
        return _table(rows, rule=_TEXT, observed=pa.map_(_TEXT, _TEXT), ok=pa.bool_())

    @cached_property
    def offenders(self) -> pa.Table:
        """Each ``rule``'s ten commonest bad values: the ``value`` as text, and its ``rows``.

        Where a file has more than 1,000 different ones for a rule, only its first 1,000 bad rows
        count. ``rows`` is then a lower bound, as the summary and the JSON say.
        """
        return _table(self._offenders(), rule=_TEXT, value=_TEXT, rows=_COUNT)

    def _offenders(self) -> list[dict[str, Any]]:
        return [
            {"rule": verdict["rule"]["name"], **offender}
            for verdict in self._found["rules"]
            for offender in verdict["offenders"]
        ]

    @cached_property
    def file_rules(self) -> pa.Table:
        """For each ``file`` and each ``rule`` that it breaks, the rows that ``failed``."""
        names = [verdict["rule"]["name"] for verdict in self._found["rules"]]
        rows = [
            {"file": file["file"] or None, "rule": names[int(i)], "failed": file["failed"][i]}
            for file in self._found["files"]
            for i in sorted(file.get("failed", {}), key=int)
        ]
        return _table(rows, file=_TEXT, rule=_TEXT, failed=_COUNT)

    @cached_property
    def files(self) -> pa.Table:
        """A row per file: ``file``, ``total_rows``, ``clean_rows`` and ``trash_rows``."""
        rows = [
            {**f, "file": f["file"] or None, "clean_rows": f["total_rows"] - f["trash_rows"]}
            for f in self._found["files"]
        ]
        return _table(rows, file=_TEXT, total_rows=_COUNT, clean_rows=_COUNT, trash_rows=_COUNT)

    @cached_property
    def combinations(self) -> pa.Table:
        """The commonest sets of two or more ``rules``, and the ``rows`` that break just those."""
        names = [verdict["rule"]["name"] for verdict in self._found["rules"]]
        rows = [
            {"rules": [names[i] for i in combination["rules"]], "rows": combination["rows"]}
            for combination in self._found["combinations"]
        ]
        return _table(rows, rules=pa.list_(_TEXT), rows=_COUNT)

    @cached_property
    def samples(self) -> pa.Table:
        """The first rows that break each ``rule``.

        Each has its ``file``, its ``row`` from 0, and as text the ``values`` that the rule read.
        """
        rows = [
            {
                "rule": verdict["rule"]["name"],
                "file": sample["file"] or None,
                "row": sample["row"],
                "values": list(zip(sample["columns"], sample["values"], strict=True)),
            }
            for verdict in self._found["rules"]
            for sample in verdict["count"]["samples"]
        ]
        return _table(rows, rule=_TEXT, file=_TEXT, row=_COUNT, values=pa.map_(_TEXT, _TEXT))

    @cached_property
    def sample_keys(self) -> pa.Table:
        """For each row of ``samples``, its ``rule``, ``file`` and ``row``, and its ``key``.

        That has as text the columns of the first ``UNIQUE`` rule, and is empty without one.
        """
        keys = [
            [(cell["column"], cell["value"]) for cell in sample.get("key", [])]
            for verdict in self._found["rules"]
            for sample in verdict["count"]["samples"]
        ]
        places = self.samples.drop_columns("values")
        return places.append_column("key", pa.array(keys, pa.map_(_TEXT, _TEXT)))

    @cached_property
    def schema_changes(self) -> pa.Table:
        """Each ``column`` that a ``file`` has added, dropped or retyped since the file before."""
        types = {}
        for name, message in self._found["schemas"].items():
            schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(message)))
            types[name] = {field.name: str(field.type) for field in schema}
        changed = [
            (file["file"], types[file["schema_before"]], types[file["schema"]])
            for file in self._found["files"]
            if file.get("schema_before", file.get("schema")) != file.get("schema")
        ]
        rows = [
            {"file": file, "column": name, "old_type": old.get(name), "new_type": new.get(name)}
            | {"change": "added" if name not in old else "retyped" if name in new else "dropped"}
            for file, old, new in changed
            for name in old | new
            if old.get(name) != new.get(name)
        ]
        return _table(rows, file=_TEXT, column=_TEXT, change=_TEXT, old_type=_TEXT, new_type=_TEXT)

    def raise_if_failed(self) -> None:
        """Raise an AssertionError that holds the summary, unless the report is ``ok``."""
        __tracebackhide__ = True  # pytest then points at the caller.
        if not self.ok:
            raise FailedRulesError(str(self))

    def to_json(self) -> str:
        """Return all but ``started_at`` as one JSON object: equal findings give equal text."""
        return json.dumps(self._as_dict(), indent=2)

    @scoped
    def to_html(
        self, path: StrPath | None = None, *, storage_options: StorageOptions | None = None
    ) -> str:
        """Return the report as one self-contained page, and write it to ``path`` if given."""
        from . import page

        html = page.document(self._to_show())
        if path is not None:
            files.write_text(_args.path("path", path), html)
        return html

    def _as_dict(self) -> dict[str, Any]:
        rules = [verdict["rule"] for verdict in self._found["rules"]]
        return {
            "target": self._target,
            "ok": self.ok,
            "total_files": self.total_files,
            "pruned_dirs": self.pruned_dirs,
            "total_rows": self.total_rows,
            "clean_rows": self.clean_rows,
            "trash_rows": self.trash_rows,
            "unreadable_rows": self.unreadable_rows,
            "unreadable_samples": [
                f | {"file": f["file"] or None} for f in map(dict, self._found["flaws"])
            ],
            "errors": [error._asdict() for error in self.errors],
            "skipped_files": [skipped._asdict() for skipped in self.skipped_files],
            "rules": [
                shown | {"description": rule.get("description"), "tolerance": rule["tolerance"]}
                for shown, rule in zip(self.rules.to_pylist(), rules, strict=True)
            ],
            "aggregates": [
                a | {"observed": dict(a["observed"])} for a in self.aggregates.to_pylist()
            ],
            "offenders": self._offenders(),
            "files": self.files.to_pylist(),
            "file_rules": self.file_rules.to_pylist(),
            "combinations": self.combinations.to_pylist(),
            "samples": [s | {"values": dict(s["values"])} for s in self.samples.to_pylist()],
            "sample_keys": [s | {"key": dict(s["key"])} for s in self.sample_keys.to_pylist()],
            "schema_changes": self.schema_changes.to_pylist(),
        }

    def _to_show(self) -> dict[str, Any]:
        shown = self._as_dict()
        for rule, verdict in zip(shown["rules"], self._found["rules"], strict=True):
            rule["is_aggregate"] = verdict["is_aggregate"]
        return shown | {
            "started_at": self.started_at.isoformat(),
            "failures": self._found["failures"],
            "idle": self._found["idle"],
        }

    def _repr_html_(self) -> str:
        from . import page

        return page.fragment(self._to_show())

    def __repr__(self) -> str:
        from . import words

        return words.summary(self._to_show())
