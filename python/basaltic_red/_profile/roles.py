"""Guesses what a column is for. A rule that suits a measure is true of an id only by accident."""

import re
from enum import Enum, auto

from .facts import Facts

_ID_WORDS = {"id", "key", "uuid", "guid", "no", "nr", "num", "number", "sku", "ref", "pk", "fk"}
_CODE_WORDS = {"type", "code", "status", "flag", "kind", "category", "class", "state", "zip"}
_PLACE_WORDS = {"line", "seq", "sequence", "index", "idx", "position", "version", "row", "offset"}
_TIME_WORDS = {
    *("year", "quarter", "month", "week", "day", "weekday", "date", "period", "batch", "file"),
    *("epoch", "ts", "timestamp", "at", "dt", "yyyymm", "yyyymmdd"),
}
# An estimate of the distinct values is no further off than this.
_DISTINCT_ERROR = 0.02


class Role(Enum):
    """What a column is for."""

    ID = auto()
    """Names a thing, of which there will be new ones."""
    PLACE = auto()
    """Numbers the rows of a thing."""
    CODE = auto()
    TIME = auto()
    """Says when, in any type, so that later data has other values."""
    MEASURE = auto()
    TEXT = auto()
    OTHER = auto()


def words_of(name: str) -> list[str]:
    """Split ``PULocationID`` or ``order_id`` into words in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name)]


def is_whole(facts: Facts) -> bool:
    """Whether a column's numbers seem to be whole, though their type may be a float."""
    seen = [*facts.percentiles, *(common["value"] for common in facts.commonest)]
    return facts.family == "number" and all(re.fullmatch(r"-?\d+(\.0*)?", each) for each in seen)


def may_be_unique(facts: Facts) -> bool:
    """Whether hardly any value repeats."""
    return (facts.distinct or 0) >= (0.99 - _DISTINCT_ERROR) * facts.values


def role_of(facts: Facts) -> Role:
    """Go by the last word of the name, and then by the values."""
    if not facts.percentiles:
        return Role.OTHER
    last = "".join(words_of(facts.column)[-1:])
    if facts.is_time or facts.is_partition or (facts.date_share or 0) > 0.5:
        return Role.TIME
    if facts.family not in ("number", "text", "binary"):
        return Role.OTHER
    if facts.family == "number" and not is_whole(facts):
        return Role.TIME if last in ("epoch", "ts", "timestamp", "at") else Role.MEASURE

    named = {
        Role.ID: _ID_WORDS,
        Role.PLACE: _PLACE_WORDS,
        Role.CODE: _CODE_WORDS,
        Role.TIME: _TIME_WORDS,
    }
    if role := next((role for role, words in named.items() if last in words), None):
        return role
    if facts.family != "number":
        return Role.TEXT if facts.family == "text" else Role.OTHER
    return _role_of_whole_numbers(facts)


def _role_of_whole_numbers(facts: Facts) -> Role:
    low, high = facts.at(1), facts.at(99)
    is_serial = may_be_unique(facts) and high - low <= 2 * facts.values
    if is_serial and facts.values >= 20:
        return Role.ID
    # Large numbers that lie close together count from somewhere else: 20250314, or an epoch.
    return Role.TIME if low >= 1900 and high - low < low / 10 else Role.MEASURE
