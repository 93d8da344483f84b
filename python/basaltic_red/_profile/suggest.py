"""Turns a profile into rules: candidates come from its figures, and all rows are asked about them.

A rule is worth having only if honest data of next month meets it. So bounds are wide, and none
is put on what moves on with time.
"""

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .._args.rules import Rule
from .._contract.toml import rule_name, rule_text
from .._errors import FileError
from .._results.report import Report
from .._results.words import plural
from . import patterns
from .facts import Facts
from .roles import Role, may_be_unique, role_of

# Fewer values than this say too little about lists, ranges and shares, now or in a delivery.
_ENOUGH = 100
# A row rule that more of today's rows break is no rule of this data.
_MOST_BROKEN = 0.02
_LEAST_TOLERANCE = 0.01
# The bounds of a range lie this many times as far from zero as the 1st and 99th percentiles.
_HEADROOM = 5
_MOST_CODES, _MOST_WORDS = 12, 30
# Pairs are tried among so many columns.
_MOST_PAIRED = 6


class Candidate(NamedTuple):
    """A rule that is yet to be checked, and the share of the rows that may break it now."""

    rule: Rule
    most_broken: float = _MOST_BROKEN
    rivals: str = ""
    """Of the candidates that have the same word here, only the first that holds is taken."""


def suggest(
    columns: Sequence[Facts], rows: int, check: Callable[[Sequence[Rule]], Report]
) -> list[Rule]:
    """Return the rules that hold, with their tolerances."""
    # A rule cannot name one of two columns, nor suit types that do not unite.
    names = Counter(facts.column for facts in columns)
    usable = [c for c in columns if names[c.column] == 1 and c.column and c.values]
    candidates = [
        *(candidate for facts in usable for candidate in _of_column(facts, rows)),
        *_orders(usable),
        *_keys(usable, rows),
    ]
    return checked(candidates, rows, check)


def checked(
    candidates: Sequence[Candidate], rows: int, check: Callable[[Sequence[Rule]], Report]
) -> list[Rule]:
    """Judge all rows by the candidates, and keep those that hold."""
    if not candidates:
        return []
    # As warnings they reject nothing, so each key is judged on all rows.
    report = check([dataclasses.replace(each.rule, severity="warn") for each in candidates])
    if report.total_rows != rows:
        message = f"the target had {rows:,} rows, and now has {report.total_rows:,}"
        raise FileError(f"{message}. Profile it again")

    rules, settled = [], set()
    aggregates = set(report.aggregates["rule"].to_pylist())
    for candidate, verdict in zip(candidates, report.rules.to_pylist(), strict=True):
        rule, broken = candidate.rule, verdict["failed"]
        if rule.name in aggregates:
            if verdict["ok"]:
                told = f"{rule.description}. True of the {plural(rows, 'row')} profiled"
                rules.append(dataclasses.replace(rule, description=told))
        elif broken <= candidate.most_broken * rows and candidate.rivals not in settled:
            settled |= {candidate.rivals} - {""}
            told = f"{rule.description}. Broken by {broken:,} of the {plural(rows, 'row')} profiled"
            tolerance = tolerance_for(broken, rows)
            rules.append(dataclasses.replace(rule, description=told, tolerance=tolerance))
    return rules


def tolerance_for(broken: int, rows: int) -> float:
    """Allow thrice today's share, and as much as may hide in so few rows, up to a point."""
    return _round_up(max(_LEAST_TOLERANCE, 3 * broken / rows + min(3 / rows, 0.05)))


def _round_up(size: float) -> float:
    """Return the next of 1, 2, 5, 10, 20 and so on, in both directions."""
    power = math.floor(math.log10(size))
    return next(x for digit in (1, 2, 5, 10) if (x := float(f"{digit}e{power}")) >= size)


def _number(value: float) -> str:
    short = float(f"{value:.3g}")
    return str(int(short)) if short.is_integer() and abs(short) < 1e15 else repr(short)


def _of_column(facts: Facts, rows: int) -> Iterator[Candidate]:
    role = role_of(facts)
    yield from _nulls(facts, rows)
    if role is Role.MEASURE:
        yield from _measure(facts)
    elif role in (Role.ID, Role.CODE, Role.TEXT) and facts.values >= _ENOUGH:
        yield from itertools.islice(itertools.chain(_list(facts, role), _pattern(facts)), 1)


def _about(facts: Facts, aspect: str, expression: str, why: str) -> Candidate:
    """Make a rule on a column's values, which leaves its nulls to the rule for those."""
    name = f"{facts.column} {aspect}"
    return Candidate(Rule(expression, name=name, description=why, allow_null=True))


def _nulls(facts: Facts, rows: int) -> Iterator[Candidate]:
    x, name, filled = rule_name(facts.column), f"{facts.column} filled", facts.values / rows
    if filled >= 0.995:
        yield Candidate(Rule(f"{x} IS NOT NULL", name=name, description="It has a value"))
    elif filled >= 0.2 and rows >= _ENOUGH:  # Its nulls are honest, so none goes to trash.
        expression = f"count(*) < {_ENOUGH} OR count({x}) / count(*) >= {filled / 2:.2f}"
        why = f"It has a value at least half as often as the usual {filled:.0%}"
        yield Candidate(Rule(expression, name=name, description=why))


def _measure(facts: Facts) -> Iterator[Candidate]:
    x, low, high = rule_name(facts.column), facts.at(1), facts.at(99)
    is_positive = facts.at(2) >= 0 and facts.at(100) > 0
    if is_positive:
        yield _about(facts, "sign", f"{x} >= 0", "It is not negative")
    if facts.values < _ENOUGH or not 1e-300 < max(abs(low), abs(high)) < 1e300:
        return

    limit = _number(_round_up(_HEADROOM * max(abs(low), abs(high))))
    within = f"{x} <= {limit}" if is_positive else f"{x} BETWEEN -{limit} AND {limit}"
    yield _about(facts, "range", within, "It is not far beyond its usual size")

    # Values in another unit or from another column may each be possible, and yet not all together.
    if (facts.distinct or 0) > _MOST_WORDS and (margin := (facts.at(90) - facts.at(10)) / 4):
        start = max(facts.at(10) - margin, facts.at(10) / 2 if is_positive else -math.inf)
        usual = f"{x} BETWEEN {_number(start)} AND {_number(facts.at(90) + margin)}"
        expression = f"count({x}) < {_ENOUGH} OR count_if({usual}) / count({x}) >= 0.4"
        why = "Many values lie where most usually do"
        yield Candidate(Rule(expression, name=f"{facts.column} spread", description=why))


def _list(facts: Facts, role: Role) -> Iterator[Candidate]:
    is_text = facts.family == "text"
    most = _MOST_WORDS if is_text and role is not Role.ID else _MOST_CODES
    # One value a file may be that delivery's own, and rare ones suggest that more are to come.
    if facts.family == "binary" or not (
        facts.exact and facts.varies and (facts.distinct or 0) <= most
    ):
        return
    values = [common["value"] for common in facts.commonest]
    seen_once = sum(common["rows"] == 1 for common in facts.commonest)
    if seen_once > facts.values / 200 or facts.values < 20 * len(values):
        return
    if role is Role.ID and facts.values < 1000 * len(values):  # Then it is more of a code.
        return

    if not is_text:
        listed = [value.partition(".")[0] for value in sorted(values, key=float)]
    elif all(len(value) <= 50 and "\ufffd" not in value for value in values):
        listed = list(map(rule_text, sorted(values)))
    else:
        return
    expression = f"{rule_name(facts.column)} IN ({', '.join(listed)})"
    yield _about(facts, "values", expression, "It is one of the values seen")


def _pattern(facts: Facts) -> Iterator[Candidate]:
    is_varied = facts.family == "text" and (facts.distinct or 0) > _MOST_WORDS
    if is_varied and (pattern := patterns.pattern_of(facts.percentiles)):
        expression = f"{rule_name(facts.column)} MATCHES {rule_text(pattern)}"
        yield _about(facts, "pattern", expression, "It has its usual shape")


def _orders(columns: Sequence[Facts]) -> Iterator[Candidate]:
    times = [facts for facts in columns if facts.is_time and facts.values >= 20][:_MOST_PAIRED]
    for first, second in itertools.permutations(times, 2):
        # If they do not overlap, the order is that of this delivery. Dates do not order moments.
        overlap = (first.max or "") >= (second.min or "")
        if first.type == second.type and overlap and first.percentiles != second.percentiles:
            expression = f"{rule_name(first.column)} <= {rule_name(second.column)}"
            name, why = f"{first.column} before {second.column}", "The two are in order"
            rule = Rule(expression, name=name, description=why, allow_null=True)
            # Rows with a null pass, and must not make up for those that do not.
            rows = first.values + first.nulls
            both = max(0, first.values + second.values - rows) / rows
            if both:
                yield Candidate(
                    rule, _MOST_BROKEN * both, repr(sorted([first.column, second.column]))
                )


def _keys(columns: Sequence[Facts], rows: int) -> Iterator[Candidate]:
    """Offer an id, else two ids, else the whole row."""
    filled = [c for c in columns if c.percentiles and c.nulls <= rows / 200 and not c.nans]
    ids = [c for c in filled if role_of(c) is Role.ID]
    # The id of something else may happen not to repeat, so a table's own is looked for up front.
    for facts in ids[:1]:
        if may_be_unique(facts) and rows > 1:
            yield _key([facts], "key", "No two rows have the same", 0.01)

    parts = [c for c in filled if c in ids or role_of(c) is Role.PLACE or _is_day(c)]
    for pair in itertools.combinations(parts[:_MOST_PAIRED], 2):
        # Among many more pairs than rows, none would repeat by chance either.
        room = math.prod(c.distinct or 0 for c in pair)
        if rows >= 20 and 0.97 * rows <= room <= rows**2 / 40 and any(c in ids for c in pair):
            yield _key(pair, "key", "No two rows have the same", 0.001)

    # Honest rows differ if they say to the second when they happened.
    if rows >= _ENOUGH and any(c.is_time and (c.distinct or 0) > rows / 10 for c in filled):
        yield _key(filled, "no repeated rows", "No two rows agree in all of these", 0.005)


def _is_day(facts: Facts) -> bool:
    return role_of(facts) is Role.TIME and not may_be_unique(facts) and not _has_clock(facts)


def _has_clock(facts: Facts) -> bool:
    return any(":" in value for value in facts.percentiles)


def _key(parts: Sequence[Facts], name: str, why: str, most_broken: float) -> Candidate:
    names = ", ".join(rule_name(facts.column) for facts in parts)
    why += f" {' and '.join(facts.column for facts in parts)}" if name == "key" else ""
    rule = Rule(f"UNIQUE ({names}) KEEP FIRST", name=name, description=why)
    return Candidate(rule, most_broken, "key")
