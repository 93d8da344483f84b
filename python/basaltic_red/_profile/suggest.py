"""Turns a profile into rules: candidates come from its figures, and all rows are asked about them.

A rule is worth having only if honest data of next month meets it. So bounds are wide, and none
is put on what moves on with time.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from .._args.rules import Rule
from .._contract.toml import rule_name, rule_text
from . import patterns
from .candidates import ENOUGH, MOST_BROKEN, Candidate, Check, checked, round_up
from .facts import Facts
from .roles import Role, may_be_unique, role_of, words_of
from .swaps import against_swaps

# So many bad rows are past any tolerance that is suggested.
_SURELY_BROKEN = 0.12
# The bounds of a range lie this many times as far from zero as the 1st and 99th percentiles.
_HEADROOM = 5
_MOST_CODES, _MOST_WORDS = 12, 30
# Pairs are tried among so many columns.
_MOST_PAIRED = 6


def suggest(columns: Sequence[Facts], rows: int, check: Check) -> list[Rule]:
    """Return the rules that hold, with their tolerances."""
    # A rule cannot name one of two columns, nor suit types that do not unite.
    names = Counter(facts.column for facts in columns)
    usable = [c for c in columns if names[c.column] == 1 and c.column and c.values]
    own = {facts.column: list(_of_column(facts, rows)) for facts in usable}
    candidates = [
        *itertools.chain.from_iterable(own.values()),
        *_orders(usable),
        *against_swaps(usable, own),
        *_keys(usable, rows),
    ]
    return checked(candidates, rows, check)


def _number(value: float) -> str:
    short = float(f"{value:.3g}")
    return str(int(short)) if short.is_integer() and abs(short) < 1e15 else repr(short)


def _of_column(facts: Facts, rows: int) -> Iterator[Candidate]:
    role = role_of(facts)
    yield from _nulls(facts, rows)
    if role is Role.MEASURE:
        yield from _measure(facts)
    elif role in (Role.ID, Role.CODE, Role.TEXT) and facts.values >= ENOUGH:
        yield from itertools.islice(itertools.chain(_list(facts, role), _pattern(facts)), 1)


def _about(
    facts: Facts, aspect: str, expression: str, why: str, breaks: Callable[[str], bool]
) -> Candidate:
    """Make a rule on a column's values, which leaves its nulls to the rule for those."""
    rule = Rule(expression, name=f"{facts.column} {aspect}", description=why, allow_null=True)
    return Candidate(rule, notices=lambda c: c.share(breaks) * _filled(c) > _SURELY_BROKEN)


def _filled(facts: Facts) -> float:
    return facts.values / (facts.values + facts.nulls)


def _nulls(facts: Facts, rows: int) -> Iterator[Candidate]:
    x, name, filled = rule_name(facts.column), f"{facts.column} filled", _filled(facts)
    if filled >= 0.995:
        rule = Rule(f"{x} IS NOT NULL", name=name, description="It has a value")
        yield Candidate(rule, notices=lambda other: 1 - _filled(other) > _SURELY_BROKEN)
    elif filled >= 0.2 and rows >= ENOUGH:  # Its nulls are honest, so none goes to trash.
        expression = f"count(*) < {ENOUGH} OR count({x}) / count(*) >= {filled / 2:.2f}"
        why = f"It has a value at least half as often as the usual {filled:.0%}"
        rule = Rule(expression, name=name, description=why)
        yield Candidate(rule, notices=lambda other: _filled(other) < filled / 3)


def _measure(facts: Facts) -> Iterator[Candidate]:
    x, low, high = rule_name(facts.column), facts.at(1), facts.at(99)
    is_positive = facts.at(2) >= 0 and facts.at(100) > 0
    if is_positive:
        yield _about(facts, "sign", f"{x} >= 0", "It is not negative", lambda v: float(v) < 0)
    if facts.values < ENOUGH or not 1e-300 < max(abs(low), abs(high)) < 1e300:
        return

    limit = _number(round_up(_HEADROOM * max(abs(low), abs(high))))
    within = f"{x} <= {limit}" if is_positive else f"{x} BETWEEN -{limit} AND {limit}"
    why = "It is not far beyond its usual size"
    yield _about(facts, "range", within, why, lambda value: abs(float(value)) > float(limit))
    yield from _spread(facts, is_positive)


def _spread(facts: Facts, is_positive: bool) -> Iterator[Candidate]:
    """Values in another unit or of another column may each be possible, and not all together."""
    x, start, end = rule_name(facts.column), facts.at(10), facts.at(90)
    median = facts.percentiles[50]
    at_median = facts.share(lambda value: value == median)
    if at_median >= 0.7 and facts.varies and (only := facts.literal(median)):
        start = end = float(median)
        usual, least = f"{x} == {only}", round(at_median - 0.35, 1)
    elif start < end and (facts.distinct or 0) > _MOST_WORDS:
        margin = (end - start) / 4
        start, end = max(start - margin, start / 2 if is_positive else -math.inf), end + margin
        usual, least = f"{x} BETWEEN {_number(start)} AND {_number(end)}", 0.4
    else:
        return

    expression = f"count({x}) < {ENOUGH} OR count_if({usual}) / count({x}) >= {least}"
    why = "Many values lie where most usually do"
    yield Candidate(
        Rule(expression, name=f"{facts.column} spread", description=why),
        notices=lambda other: other.share(lambda value: start <= float(value) <= end) < least - 0.1,
    )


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

    values = sorted(values) if is_text else sorted(values, key=float)
    listed = list(filter(None, map(facts.literal, values)))
    if len(listed) == len(values):
        expression = f"{rule_name(facts.column)} IN ({', '.join(listed)})"
        why = "It is one of the values seen"
        yield _about(facts, "values", expression, why, lambda v: facts.literal(v) not in listed)


def _pattern(facts: Facts) -> Iterator[Candidate]:
    is_varied = facts.family == "text" and (facts.distinct or 0) > _MOST_WORDS
    if is_varied and (pattern := patterns.pattern_of(facts.percentiles)):
        expression = f"{rule_name(facts.column)} MATCHES {rule_text(pattern)}"
        why = "It has its usual shape"
        yield _about(facts, "pattern", expression, why, lambda value: not re.match(pattern, value))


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
                    rule, MOST_BROKEN * both, repr(sorted([first.column, second.column]))
                )


def _keys(columns: Sequence[Facts], rows: int) -> Iterator[Candidate]:
    """Offer an id, else two ids, else the whole row."""
    filled = [c for c in columns if c.percentiles and c.nulls <= rows / 200 and not c.nans]
    ids = [c for c in filled if role_of(c) is Role.ID]
    # The id of something else may happen not to repeat, so a table's own is looked for up front.
    codes = [c for c in filled[:1] if words_of(c.column)[-1:] == ["code"]]  # As in a lookup table.
    for facts in ids[:1] or codes:
        if may_be_unique(facts) and rows > 1:
            yield _key([facts], "key", "No two rows have the same", 0.01)

    parts = [c for c in filled if c in ids or role_of(c) is Role.PLACE or _is_day(c)]
    for pair in itertools.combinations(parts[:_MOST_PAIRED], 2):
        # Among many more pairs than rows, none would repeat by chance either.
        room = math.prod(c.distinct or 0 for c in pair)
        if rows >= 20 and 0.97 * rows <= room <= rows**2 / 40 and any(c in ids for c in pair):
            yield _key(pair, "key", "No two rows have the same", 0.001)

    # Honest rows differ if they say to the second when they happened.
    if rows >= ENOUGH and any(c.is_time and (c.distinct or 0) > rows / 10 for c in filled):
        widest = filled[:1000]  # A contract takes no wider key.
        yield _key(widest, "no repeated rows", "No two rows agree in all of these", 0.005)


def _is_day(facts: Facts) -> bool:
    return role_of(facts) is Role.TIME and not may_be_unique(facts) and not _has_clock(facts)


def _has_clock(facts: Facts) -> bool:
    return any(":" in value for value in facts.percentiles)


def _key(parts: Sequence[Facts], name: str, why: str, most_broken: float) -> Candidate:
    names = ", ".join(rule_name(facts.column) for facts in parts)
    why += f" {' and '.join(facts.column for facts in parts)}" if name == "key" else ""
    rule = Rule(f"UNIQUE ({names}) KEEP FIRST", name=name, description=why)
    return Candidate(rule, most_broken, "key")
