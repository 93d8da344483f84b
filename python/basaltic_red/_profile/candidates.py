"""Checks the rules that a profile's figures suggest, on all of the rows."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._args.rules import Rule
from .._errors import FileError
from .._results.report import Report
from .._results.words import plural
from .facts import Facts

# Fewer values than this say too little about lists, ranges and shares, now or in a delivery.
ENOUGH = 100
# A row rule that more of today's rows break is no rule of this data.
MOST_BROKEN = 0.02
_LEAST_TOLERANCE = 0.01

Check = Callable[[Sequence[Rule]], Report]


class Candidate(NamedTuple):
    """A rule that is yet to be checked, and the share of the rows that may break it now."""

    rule: Rule
    most_broken: float = MOST_BROKEN
    rivals: str = ""
    """Of the candidates that have the same word here, only the first that holds is taken."""
    stricter: str = ""
    """What today's rows are asked in the rule's place, so that later ones have a margin."""
    notices: Callable[[Facts], bool] = lambda _: False
    """Whether it would surely fail if its column had the values of this one."""


def checked(candidates: Sequence[Candidate], rows: int, check: Check) -> list[Rule]:
    """Judge all rows by the candidates, and keep those that hold."""
    if not candidates:
        return []
    # As warnings they reject nothing, so each key is judged on all rows.
    asked = [
        dataclasses.replace(c.rule, expression=c.stricter or c.rule.expression, severity="warn")
        for c in candidates
    ]
    report = check(asked)
    if report.total_rows != rows:
        message = f"the target had {rows:,} rows, and now has {report.total_rows:,}"
        raise FileError(f"{message}. Profile it again")

    rules, settled = [], set()
    aggregates = set(report.aggregates["rule"].to_pylist())
    for candidate, verdict in zip(candidates, report.rules.to_pylist(), strict=True):
        rule, broken = candidate.rule, verdict["failed"]
        if rule.name in aggregates:
            holds, finding, tolerance = verdict["ok"], "true of", 0.0
        else:
            holds = broken <= candidate.most_broken * rows
            finding, tolerance = f"broken by {broken:,} of", tolerance_for(broken, rows)
        if holds and candidate.rivals not in settled:
            settled |= {candidate.rivals} - {""}
            told = f"{rule.description}. When suggested, {finding} the {plural(rows, 'row')}"
            rules.append(dataclasses.replace(rule, description=told, tolerance=tolerance))
    return rules


def tolerance_for(broken: int, rows: int) -> float:
    """Allow thrice today's share, and as much as may hide in so few rows, up to a point."""
    return round_up(max(_LEAST_TOLERANCE, 3 * broken / rows + min(3 / rows, 0.05)))


def round_up(size: float) -> float:
    """Return the next of 1, 2, 5, 10, 20 and so on, in both directions."""
    power = math.floor(math.log10(size))
    return next(x for digit in (1, 2, 5, 10) if (x := float(f"{digit}e{power}")) >= size)
