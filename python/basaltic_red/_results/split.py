"""Gathers the batches that a call sends into tables: clean and trash, or one for each file."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from .._job import Call, wire
from .report import Report
from .tables import unite


class Split(NamedTuple):
    """The rows that meet every error rule, and the rest with their audit columns."""

    clean: pa.Table
    trash: pa.Table

    @property
    def report(self) -> Report:
        """The report on the rows, if the call was given ``report=True``."""
        raise AttributeError("the pair has a report only if the call is given report=True")


class ReportedSplit(Split):
    """A pair that was asked for with ``report=True``."""

    _report: Report

    @property
    def report(self) -> Report:
        return self._report


def collect_split(call: Call[wire.Sent], target: str | None = None) -> Split:
    """Run a call that splits, and gather its batches. ``target`` is what its report names."""
    halves = _collect_halves(call)
    if "report" not in call.result():
        return halves
    reported = ReportedSplit(*halves)
    reported._report = Report(call.result()["report"], target, call.started)
    return reported


def _collect_halves(call: Call[wire.Sent]) -> Split:
    sent = call.collect()
    if len(sent) == 1:  # There is nothing to unite.
        return Split(*map(pa.Table.from_batches, zip(*sent.popitem()[1], strict=True)))
    clean, trash = (unite(_by_file(sent, call.result()["paths"], side)) for side in (0, 1))
    return Split(clean, trash)


def collect_files(call: Call[wire.Sent]) -> dict[str, pa.Table]:
    """Run a call that reads, and return a table for each file."""
    return _by_file(call.collect(), call.result()["paths"], 0)


def _by_file(
    sent: Mapping[int, list[list[pa.RecordBatch]]], paths: Sequence[str], side: int
) -> dict[str, pa.Table]:
    return {
        paths[file]: pa.Table.from_batches([sides[side] for sides in batches])
        for file, batches in sent.items()
    }
