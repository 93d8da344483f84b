"""What a check found."""

import base64
import json
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import pyarrow as pa

from . import _args, _job
from ._args import StrPath
from ._errors import FailedRulesError


def totals(outcome: dict[str, Any]) -> dict[str, int]:
    """Return the five counts of a call's outcome."""
    return {
        "total_files": outcome["total_files"],
        "pruned_dirs": outcome["pruned_dirs"],
        "total_rows": outcome["total_rows"],
        "clean_rows": outcome["total_rows"] - outcome["trash_rows"],
        "trash_rows": outcome["trash_rows"],
    }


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
        total_files: The files that were read.
        pruned_dirs: The topmost directories that ``partition_filter`` left out.
        total_rows: The rows of those files.
        clean_rows: The rows that meet every error rule.
        trash_rows: The rest.
        errors: ``(file, error)`` for each file that ``on_error="skip"`` went past.
        skipped_files: ``(file, reason)`` for whatever may be data, but is not read for its name
            or for being a link. A hidden directory stands for all that it holds.
    """

    def __init__(self, outcome: dict[str, Any], target: str | None) -> None:
        tally = outcome["tally"]
        self._target = target
        self._files: list[dict[str, Any]] = tally["files"] or []
        self._schemas: dict[str, str] = tally["schemas"] or {}
        self._combinations: dict[str, int] = tally["combinations"] or {}
        unbroken = {"failed": 0, "failed_null": 0, "failed_alone": 0, "samples": None}
        self._rules: list[dict[str, Any]] = [
            rule | (tally["rules"][i] if tally["rules"] else unbroken)
            for i, rule in enumerate(outcome["rules"])
        ]
        self.total_files = len(self._files)
        self.pruned_dirs: int = outcome["pruned_dirs"]
        self.total_rows: int = sum(file["total_rows"] for file in self._files)
        self.trash_rows: int = sum(file["trash_rows"] for file in self._files)
        self.clean_rows = self.total_rows - self.trash_rows
        self.errors = [Unreadable(**error) for error in tally["errors"] or []]
        self.skipped_files = [Skipped(**skipped) for skipped in outcome["skipped_files"] or []]
        for rule in self._rules:
            rule["ok"] = rule["failed"] / max(1, self.total_rows) <= rule["tolerance"]

    @property
    def ok(self) -> bool:
        """Whether there were rows, no unreadable file, and no error rule past its tolerance."""
        rules_hold = all(rule["ok"] or rule["severity"] == "warn" for rule in self._rules)
        return self.total_rows > 0 and not self.errors and rules_hold

    @cached_property
    def rules(self) -> pa.Table:
        """A row per rule.

        Of the rows that ``failed`` it, ``failed_null`` did so for a null and
        ``failed_alone`` broke no other rule. ``ok`` says whether it is within its tolerance.
        """
        counts = {"failed": _COUNT, "failed_null": _COUNT, "failed_alone": _COUNT}
        return _table(
            self._rules, name=_TEXT, expression=_TEXT, severity=_TEXT, **counts, ok=pa.bool_()
        )

    @cached_property
    def files(self) -> pa.Table:
        """A row per file: ``file``, ``total_rows``, ``clean_rows`` and ``trash_rows``."""
        rows = [
            file
            | {"file": file["file"] or None, "clean_rows": file["total_rows"] - file["trash_rows"]}
            for file in self._files
        ]
        return _table(rows, file=_TEXT, total_rows=_COUNT, clean_rows=_COUNT, trash_rows=_COUNT)

    @cached_property
    def combinations(self) -> pa.Table:
        """The commonest sets of two or more ``rules``, and the ``rows`` that break just those."""
        rows = []
        for bitmap, count in sorted(self._combinations.items(), key=lambda item: -item[1]):
            bits = int.from_bytes(bytes.fromhex(bitmap), "little")
            names = [rule["name"] for i, rule in enumerate(self._rules) if bits >> i & 1]
            rows.append({"rules": names, "rows": count})
        return _table(rows, rules=pa.list_(_TEXT), rows=_COUNT)

    @cached_property
    def samples(self) -> pa.Table:
        """The first rows that break each ``rule``.

        Each has its ``file``, its ``row`` from 0, and as text the ``values`` that the rule read.
        """
        rows = [
            {
                "rule": rule["name"],
                "file": sample["file"] or None,
                "row": sample["row"],
                "values": list(zip(sample["columns"] or [], sample["values"] or [], strict=True)),
            }
            for rule in self._rules
            for sample in rule["samples"] or []
        ]
        return _table(rows, rule=_TEXT, file=_TEXT, row=_COUNT, values=pa.map_(_TEXT, _TEXT))

    @cached_property
    def schema_changes(self) -> pa.Table:
        """Each ``column`` that a ``file`` has added, dropped or retyped since the file before."""
        types = {}
        for name, message in self._schemas.items():
            schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(message)))
            types[name] = {field.name: str(field.type) for field in schema}
        typed = [(f["file"], types[f["schema"]]) for f in self._files if "schema" in f]
        rows = [
            {"file": file, "column": name, "old_type": old.get(name), "new_type": new.get(name)}
            | {"change": "added" if name not in old else "retyped" if name in new else "dropped"}
            for (_, old), (file, new) in pairwise(typed)
            if old is not new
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
        """Return the whole report as one JSON object."""
        return json.dumps(self._as_dict(), indent=2)

    def to_html(self, path: StrPath | None = None) -> str:
        """Return the report as one self-contained page, and write it to ``path`` if given."""
        from . import _report_html

        page = _report_html.page(self._as_dict())
        if path is not None:
            _job.write_text(_args.path("path", path), page)
        return page

    def _as_dict(self) -> dict[str, Any]:
        return {
            "target": self._target,
            "ok": self.ok,
            "total_files": self.total_files,
            "pruned_dirs": self.pruned_dirs,
            "total_rows": self.total_rows,
            "clean_rows": self.clean_rows,
            "trash_rows": self.trash_rows,
            "unreadable_rows": sum(file.get("flawed_rows", 0) for file in self._files),
            "errors": [error._asdict() for error in self.errors],
            "skipped_files": [skipped._asdict() for skipped in self.skipped_files],
            "rules": [
                shown | {"tolerance": rule["tolerance"]}
                for shown, rule in zip(self.rules.to_pylist(), self._rules, strict=True)
            ],
            "files": self.files.to_pylist(),
            "combinations": self.combinations.to_pylist(),
            "samples": [s | {"values": dict(s["values"])} for s in self.samples.to_pylist()],
            "schema_changes": self.schema_changes.to_pylist(),
        }

    def _repr_html_(self) -> str:
        from . import _report_html

        return _report_html.fragment(self._as_dict())

    def __repr__(self) -> str:
        from . import _report_text

        return _report_text.summary(self._as_dict())
