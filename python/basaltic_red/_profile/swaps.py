"""Rules for two related columns that could change places without either's own rules noticing.

Each says that one count is no less than its mirror image, so a swap turns it around. Today it must
hold by far, and as an aggregate it sends no honest row to trash. Between columns that have nothing
to do with each other, such a rule would be an accident of the month.
"""

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence

from .._args.rules import Rule
from .._contract.toml import rule_name
from .candidates import ENOUGH, Candidate
from .facts import Facts
from .roles import Role, role_of, words_of

# Today, a count must pass a multiple of its mirror image by this share of the rows. In a delivery
# of just ENOUGH such rows, the two are then over three standard errors apart.
_MARGIN = 0.15
# The multiples: an order has hardly an exception, and favourites are twice as common.
_OF_ORDERS, _OF_FAVOURITES = 30, 2
# An order tells of a tie between two columns if chance would break it in this share of the rows.
_BY_CHANCE = 0.15
_MOST_FAVOURITES, _LEAST_FAVOURED = 5, 0.01
# Two columns that have so many of their commonest values in common draw on one list.
_SHARED_VALUES = 10
# Each pair costs a look at all rows. Neighbours come first, as the likeliest to change places.
_MOST_PAIRS, _FURTHEST = 32, 20


def against_swaps(
    columns: Sequence[Facts], own: Mapping[str, Sequence[Candidate]]
) -> Iterator[Candidate]:
    """Yield the candidates for pairs of columns, given each column's ``own`` by its name."""

    def is_noticed(first: Facts, second: Facts) -> bool:
        return any(candidate.notices(second) for candidate in own[first.column])

    roles = {facts.column: role_of(facts) for facts in columns if facts.values >= ENOUGH}
    offers = {Role.MEASURE: _below} | dict.fromkeys([Role.ID, Role.CODE, Role.TEXT], _favouring)
    usable = [facts for facts in columns if roles.get(facts.column) in offers]
    found = (
        offer(a, b) or offer(b, a)
        for apart in range(1, _FURTHEST + 1)
        for a, b in zip(usable, usable[apart:], strict=False)
        if (offer := offers[roles[a.column]]) is offers[roles[b.column]]
        if a.family == b.family and not is_noticed(a, b) and not is_noticed(b, a)
    )
    return itertools.islice(filter(None, found), _MOST_PAIRS)


def _mirrored(name: str, why: str, test: str, mirror: str, multiple: int) -> Candidate:
    more, fewer = f"count_if({test})", f"count_if({mirror})"
    return Candidate(
        Rule(f"count(*) < {ENOUGH} OR {more} >= {fewer}", name=name, description=why),
        stricter=f"{more} >= {multiple} * {fewer} + {_MARGIN} * count(*)",
    )


def _below(low: Facts, high: Facts) -> Candidate | None:
    """Offer that one measure stays below another of much the same size, as a fare and its total."""
    lows, highs = ([facts.at(percent) for percent in range(5, 96)] for facts in (low, high))
    if lows == highs or any(a > b for a, b in zip(lows, highs, strict=True)):
        return None
    if sum(bisect.bisect_left(highs, value) for value in lows) < _BY_CHANCE * len(lows) ** 2:
        return None

    a, b = rule_name(low.column), rule_name(high.column)
    name, why = f"{low.column} below {high.column}", "It is mostly the smaller, unless they swap"
    return _mirrored(name, why, f"{a} < {b}", f"{a} > {b}", _OF_ORDERS)


def _favouring(facts: Facts, other: Facts) -> Candidate | None:
    """Offer that some values are commoner in one column, as zones in which trips start."""
    ours, theirs = _shares(facts), _shares(other)
    is_namesake = bool(set(words_of(facts.column)) & set(words_of(other.column)) - {"id"})
    if not is_namesake and len(ours.keys() & theirs.keys()) < _SHARED_VALUES:
        return None
    if not (_has_favourites(facts) and _has_favourites(other)):
        return None

    gains = {value: share - _OF_FAVOURITES * theirs.get(value, 0) for value, share in ours.items()}
    best = sorted(gains, key=lambda value: -gains[value])[:_MOST_FAVOURITES]
    best = [value for value in best if gains[value] >= _LEAST_FAVOURED]
    if sum(gains[value] for value in best) < _MARGIN:
        return None

    test, mirror = (f"{rule_name(each.column)} IN ({', '.join(best)})" for each in (facts, other))
    why = "These values are commoner in it, unless they swap"
    return _mirrored(f"{facts.column} unlike {other.column}", why, test, mirror, _OF_FAVOURITES)


def _has_favourites(facts: Facts) -> bool:
    """One value a file may be that delivery's own, and ids with few rows each come and go."""
    is_fleeting = role_of(facts) is Role.ID and facts.values < ENOUGH * (facts.distinct or 0)
    return facts.varies and not is_fleeting


def _shares(facts: Facts) -> dict[str, float]:
    """Return the share of all rows for each of the commonest values that a rule can spell."""
    spelled = ((facts.literal(common["value"]), common["rows"]) for common in facts.commonest)
    return {value: rows / (facts.values + facts.nulls) for value, rows in spelled if value}
