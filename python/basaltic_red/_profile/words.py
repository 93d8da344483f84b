"""A profile in words, for a terminal. The page shares its sentences and sections."""

from collections.abc import Sequence
from typing import NamedTuple

from .._results.words import Section, aligned, plural, printable, share
from .facts import Facts

_LONGEST_CELL = 26


class Outline(NamedTuple):
    """What a profile says of its target as a whole."""

    target: str | None
    files: int
    rows: int
    unreadable_rows: int
    errors: Sequence[tuple[str, str]]
    skipped: Sequence[tuple[str, str]]


def headline(outline: Outline, columns: Sequence[Facts]) -> str:
    """Say how much was read."""
    parts = [plural(outline.rows, "row"), plural(len(columns), "column")]
    return ", ".join(parts + ([plural(outline.files, "file")] if outline.target else []))


def cautions(outline: Outline, columns: Sequence[Facts]) -> list[str]:
    """Say what the figures leave out, or might hide."""
    lines = []
    if outline.errors:
        lines.append(f"{plural(len(outline.errors), 'file')} could not be read")
    if outline.unreadable_rows:
        rows = plural(outline.unreadable_rows, "row")
        lines.append(f"In {rows} a line or cell could not be read, and counts as null")
    mixed = dict.fromkeys(c.column for c in columns if c.values + c.nulls < outline.rows)
    lines += [f"{name} has types that do not unite, and is shown once for each" for name in mixed]
    return lines


def sections(outline: Outline) -> list[Section]:
    """List the files that are not in the profile."""
    every = [
        Section("Files that could not be read", ["file", "error"], outline.errors),
        Section("Files that were passed over", ["file", "reason"], outline.skipped),
    ]
    return [section for section in every if section.rows]


def nulls(facts: Facts, rows: int) -> str:
    """Give the share of nulls, or nothing."""
    return share(facts.nulls, rows) if facts.nulls else ""


def distinct(facts: Facts) -> str:
    """Count the different values, with a tilde on an estimate."""
    return "" if facts.distinct is None else f"{'' if facts.exact else '~'}{facts.distinct:,}"


def mean(facts: Facts) -> str:
    """Give the mean to six digits."""
    return "" if facts.mean is None else f"{facts.mean:.6g}"


def median(facts: Facts) -> str:
    """Give the median, if the values are of a kind that has a middle."""
    has_middle = facts.percentiles and facts.family not in ("text", "binary", "boolean")
    return facts.percentiles[50] if has_middle else ""


def notes(facts: Facts) -> list[str]:
    """Say what else stands out in a column."""
    found = ["partition key"] if facts.is_partition else []
    found += [f"{facts.nans:,} NaN"] if facts.nans else []
    for kind, part in ("numbers", facts.number_share), ("dates", facts.date_share):
        if part:
            found.append(f"{share(round(part * facts.values), facts.values)} read as {kind}")
    return found


def short(value: str | None, longest: int = _LONGEST_CELL) -> str:
    """Cut a value down for a cell."""
    value = value or ""
    return value if len(value) <= longest else value[: longest - 1] + "…"


def summary(outline: Outline, columns: Sequence[Facts]) -> str:
    """Return the whole profile as aligned text."""
    header = ["column", "type", "nulls", "distinct", "min", "median", "max", "mean", ""]
    rows = [
        [
            *(c.column, short(str(c.type)), nulls(c, outline.rows), distinct(c)),
            *(*map(short, [c.min, median(c), c.max]), mean(c), ", ".join(notes(c))),
        ]
        for c in columns
    ]
    top = [headline(outline, columns), *map(printable, cautions(outline, columns))]
    blocks = ["\n".join(top), *([aligned(header, rows, [2, 3, 7])] if rows else [])]
    blocks += [f"{s.title}\n{aligned(s.header, s.rows, s.numeric)}" for s in sections(outline)]
    return "\n\n".join(blocks)
