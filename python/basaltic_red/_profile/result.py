"""What a profile found."""

import base64
import json
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from .. import _args
from .._args import StrPath
from .._args.rules import Rule
from .._errors import BadValueError
from .._job import files, wire
from .._results.report import Skipped, Unreadable
from .._storage import StorageOptions, scoped
from . import page, words
from .candidates import Check
from .facts import Facts

_QUANTILES = 1, 25, 50, 75, 99
_SHOWN_VALUES = 10
_SCHEMA = pa.schema(
    {
        "column": pa.string(),
        "type": pa.string(),
        "nulls": pa.int64(),
        "nans": pa.int64(),
        "distinct": pa.int64(),
        "min": pa.string(),
        "max": pa.string(),
        "mean": pa.float64(),
        **{f"p{percent}": pa.string() for percent in _QUANTILES},
        "commonest": pa.list_(pa.struct({"value": pa.string(), "rows": pa.int64()})),
        "number_share": pa.float64(),
        "date_share": pa.float64(),
        "exact": pa.bool_(),
    }
)


class Profile:
    """The outcome of ``br.read.profile``. Print it, or show it in a notebook.

    Attributes:
        total_files: The files that were read.
        total_rows: The rows of those files.
        unreadable_rows: Those of them with a line or cell that could not be read, and counts as
            null.
        errors: ``(file, error)`` for each file that could not be read. Nothing of it counts.
        skipped_files: ``(file, reason)`` for whatever may be data, but is not read for its name
            or for being a link. Here that includes a ``README.txt`` among the data.
    """

    def __init__(self, found: wire.Profile, target: str | None, check: Check | None) -> None:
        self._target, self._check = target, check
        self.total_files = found["total_files"]
        self.total_rows = found["total_rows"]
        self.unreadable_rows = found["unreadable_rows"]
        self.errors = [Unreadable(error["file"], error["error"]) for error in found["errors"]]
        self._unread = set(found["without"])
        self.skipped_files = [Skipped(**skipped) for skipped in found["skipped_files"]]
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(found["schema"])))
        self._facts = [
            Facts(type=kind, **column)
            for kind, column in zip(schema.types, found["columns"], strict=True)
        ]

    @cached_property
    def columns(self) -> pa.Table:
        """A row per column, and one more for each type of it that the others cannot hold.

        Values are text, as reports show them. ``nulls``, ``nans``, ``min``, ``max`` and ``mean``
        are exact. So is the rest where ``exact`` is set, and otherwise ``distinct`` is within 2%
        and the quantiles ``p1`` to ``p99`` are within 1% of rank.
        """
        return pa.Table.from_pylist(list(map(_row, self._facts)), _SCHEMA)

    def suggest(self) -> list[Rule]:
        """Return rules that later data of the same kind should meet.

        The target is read again, to check each on all rows. Its description says how many break it.

        Raises:
            ValueError: The data was a stream, which cannot be read again.
            OSError: The target no longer has the rows that were profiled.
        """
        from .suggest import suggest

        if self._check is None:
            raise BadValueError(
                "suggest() reads the data again, and a stream can be read only once. "
                "Profile a table or a file"
            )
        return suggest(self._facts, self.total_rows, self._check)

    def to_json(self) -> str:
        """Return the whole profile as one JSON object, with a histogram per column."""
        whole = {
            "target": self._target,
            "total_files": self.total_files,
            "total_rows": self.total_rows,
            "unreadable_rows": self.unreadable_rows,
            "columns": [_row(facts) | {"histogram": facts.histogram} for facts in self._facts],
            "errors": [error._asdict() for error in self.errors],
            "skipped_files": [skipped._asdict() for skipped in self.skipped_files],
        }
        return json.dumps(whole, indent=2)

    @scoped
    def to_html(
        self, path: StrPath | None = None, *, storage_options: StorageOptions | None = None
    ) -> str:
        """Return the profile as one self-contained page, and write it to ``path`` if given."""
        html = page.document(self._outline(), self._facts)
        if path is not None:
            files.write_text(_args.path("path", path), html)
        return html

    def _keep_columns(self, is_wanted: Callable[[Facts], bool]) -> None:
        self._facts = list(filter(is_wanted, self._facts))

    def _outline(self) -> words.Outline:
        totals = self.total_files, self.total_rows, self.unreadable_rows
        return words.Outline(self._target, *totals, self.errors, self.skipped_files)

    def _repr_html_(self) -> str:
        return page.fragment(self._outline(), self._facts)

    def __repr__(self) -> str:
        return words.summary(self._outline(), self._facts)


def _row(facts: Facts) -> dict[str, Any]:
    quantiles: Sequence[str | None] = facts.percentiles or [None] * 101
    ours: dict[str, Any] = {"type": str(facts.type), "commonest": facts.commonest[:_SHOWN_VALUES]}
    for name in "mean", "number_share", "date_share":  # JSON has made integers of whole ones.
        ours[name] = None if (figure := getattr(facts, name)) is None else float(figure)
    every = vars(facts) | ours | {f"p{percent}": quantiles[percent] for percent in _QUANTILES}
    return {name: every[name] for name in _SCHEMA.names}
