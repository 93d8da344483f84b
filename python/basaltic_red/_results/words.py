"""A report in words, for a terminal. The page shares its sentences and sections."""

import datetime as dt
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

ReportData: TypeAlias = dict[str, Any]
_Row = TypeVar("_Row")

LEGEND = (
    "failed: the rows that break the rule. share: of all rows. "
    "null: those that break it for a missing value. alone: those that break no other rule."
)
_ROW_NUMBERS = "Rows count from 0 within each file, after any header."
_WITHOUT_KEYS = (
    "To see a whole row: basaltic-red slice FILE --offset ROW --limit 1. "
    "With a UNIQUE rule, each sample has its key."
)
# A key of more columns is a whole row. These are enough to find it by.
_MOST_KEY_CELLS = 4


class Section(NamedTuple):
    """A titled table. Its ``numeric`` columns are aligned to the right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    note: str = ""


def plural(count: int, noun: str) -> str:
    """Count something in words."""
    many = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else many}"


def duration(seconds: int) -> str:
    """Give a length of time in the largest unit that it has two of."""
    for unit, size in ("day", 86400), ("hour", 3600), ("minute", 60):
        if seconds >= 2 * size:
            return plural(seconds // size, unit)
    return plural(seconds, "second")


def share(part: int, whole: int) -> str:
    """Give a percentage that never rounds to none or to all."""
    if 0 < part * 10_000 < whole:
        return "<0.01%"
    if 0 < (whole - part) * 10_000 < whole:
        return ">99.99%"
    return f"{part / max(1, whole):.2%}"


def failures(count: int, rows: int) -> list[str]:
    """Give a count, and its share of the rows."""
    return [f"{count:,}", share(count, rows)]


def figures(rule: dict[str, Any], rows: int) -> list[str]:
    """Give a rule's failures, their share, and those for a null and of it alone."""
    if rule["is_aggregate"] or not rows:  # It has counted no rows.
        return [""] * 4
    return [
        *failures(rule["failed"], rows),
        f"{rule['failed_null']:,}",
        f"{rule['failed_alone']:,}",
    ]


def status(rule: dict[str, Any], rows: int) -> str:
    """Sum up one rule. Without rows it is not called ok, as nothing has put it to the test."""
    if rule["ok"]:
        return "ok" if rows else "n/a"
    return "warn" if rule["severity"] == "warn" else "FAIL"


def verdict(report: ReportData) -> tuple[str, str]:
    """Return the verdict, and the reason for it."""
    if report["idle"] and report["ok"]:
        return "PASSED", "there was nothing to do"
    if report["ok"]:
        return "PASSED", "every error rule is within its tolerance"
    causes = [reason(**failure, rules=len(report["rules"])) for failure in report["failures"]]
    return "FAILED", ", ".join(causes)


def reason(cause: str, count: int, rules: int = 0) -> str:
    """Put one failure into words."""
    return {
        "broken_rules": f"{count} of {plural(rules, 'rule')} broken",
        "unreadable_files": f"{plural(count, 'file')} unreadable",
        "unreadable_rows": f"{plural(count, 'row')} unreadable",
        "no_readable_row": f"{plural(count, 'file')} without a readable row",
        "uncompared_outputs": f"{plural(count, 'earlier output')} may repeat a key, as only "
        "today's inputs are compared and remembering keys takes a contract",
        "no_rows": "no rows were read",
        "too_much_trash": f"{plural(count, 'row')} rejected, which is more than max_trash allows",
        "held_deliveries": f"{plural(count, 'delivery')} held",
        "overdue": f"nothing published for {duration(count)}",
        "orphans": f"{plural(count, 'clean row')} orphaned",
    }[cause]


def counts(report: ReportData) -> str:
    """Give the totals in one sentence."""
    rows, trash = report["total_rows"], report["trash_rows"]
    where = f" in {plural(report['total_files'], 'file')}" if report["target"] else ""
    sentence = f"{plural(rows, 'row')}{where}: {report['clean_rows']:,} clean, {trash:,} trash"
    sentence += f" ({share(trash, rows)})"
    if report["unreadable_rows"]:
        sentence += f", of which {report['unreadable_rows']:,} could not be read"
    if report["pruned_dirs"]:
        sentence += f"; {plural(report['pruned_dirs'], 'partition')} left out"
    if report["skipped_files"]:
        sentence += f"; {plural(len(report['skipped_files']), 'name')} passed over"
    return sentence


def _value(value: str | None) -> str:
    if value is None:
        return "null"
    return f'"{value}"' if not value or value != value.strip() or value == "null" else value


def _cells(values: dict[str, str | None]) -> str:
    return ", ".join(f"{name} = {_value(value)}" for name, value in values.items())


def _key(values: dict[str, str | None]) -> str:
    first = dict(list(values.items())[:_MOST_KEY_CELLS])
    return _cells(first) + (", …" if len(values) > len(first) else "")


def _first_of_each_rule(rows: list[list[str]], most: int) -> list[list[str]]:
    by_rule: dict[str, list[list[str]]] = {}
    for row in rows:
        by_rule.setdefault(row[0], []).append(row)
    return [row for own in by_rule.values() for row in own[:most]]


def capped(title: str, rows: Sequence[_Row], most: int) -> tuple[str, list[_Row]]:
    """Return the first rows of a table, with a title that tells of the rest."""
    return (f"{title} ({most} of {len(rows):,})" if len(rows) > most else title), list(rows[:most])


def sections(report: ReportData, *, most: int, samples_per_rule: int) -> list[Section]:
    """Return the tables that follow the rules, without the empty ones."""
    errors = [[error["file"], error["error"]] for error in report["errors"]]
    skipped = [[s["file"], s["reason"]] for s in report["skipped_files"]]
    together = [["  +  ".join(c["rules"]), f"{c['rows']:,}"] for c in report["combinations"]]
    untrue = sum(not aggregate["ok"] for aggregate in report["aggregates"])
    tables = [
        _first(max(2 * most, untrue), _aggregates(report)),
        _first(2 * most, Section("Unreadable files", ["file", "error"], errors)),
        _unreadable_rows(report),
        _first(2 * most, Section("Passed over", ["file", "reason"], skipped)),
        _first(20 * most, _offenders(report, samples_per_rule + 2)),
        _first(20 * most, _samples(report, samples_per_rule)),
        _first(most, Section("Broken together", ["rules", "rows"], together, [1])),
        _first(most, _worst_files(report)),
        _first(2 * most, _schema_changes(report)),
    ]
    return [table for table in tables if table.rows]


def _first(count: int, whole: Section) -> Section:
    title, rows = capped(whole.title, whole.rows, count)
    return whole._replace(title=title, rows=rows)


def _aggregates(report: ReportData) -> Section:
    untrue_first = sorted(report["aggregates"], key=lambda aggregate: aggregate["ok"])
    rows = [[a["rule"], _cells(a["observed"]) or "left out"] for a in untrue_first]
    return Section("Aggregates", ["rule", "observed"], rows)


def _unreadable_rows(report: ReportData) -> Section:
    rows = [
        [f["file"] or "", str(f["row"]), f["reason"], f["text"]]
        for f in report["unreadable_samples"]
    ]
    return Section("Unreadable rows", ["file", "row", "reason", "text"], rows, [1], _ROW_NUMBERS)


def _offenders(report: ReportData, per_rule: int) -> Section:
    repeated = [
        [o["rule"], _value(o["value"]), f"{'at least ' if o['at_least'] else ''}{o['rows']:,}"]
        for o in report["offenders"]
        if o["rows"] > 1
    ]
    rows = _first_of_each_rule(repeated, per_rule)
    return Section("Commonest bad values", ["rule", "value", "rows"], rows, [2])


def _samples(report: ReportData, per_rule: int) -> Section:
    keys = [_key(sample["key"]) for sample in report["sample_keys"]]
    has_keys = any(keys)
    header = ["rule", "file", "row", *["key"] * has_keys, "values"]
    rows = [
        [s["rule"], s["file"] or "", str(s["row"]), *[key] * has_keys, _cells(s["values"])]
        for s, key in zip(report["samples"], keys, strict=True)
    ]
    in_files = any(sample["file"] for sample in report["samples"])
    note = f"{_ROW_NUMBERS} {_WITHOUT_KEYS}" if in_files and not has_keys else _ROW_NUMBERS
    return Section("Sample rows", header, _first_of_each_rule(rows, per_rule), [2], note)


def _worst_files(report: ReportData) -> Section:
    dirty = [file for file in report["files"] if file["trash_rows"] and report["total_files"] > 1]
    dirty.sort(key=lambda file: -file["trash_rows"] / file["total_rows"])
    rows = [
        [f["file"], f"{f['total_rows']:,}", *failures(f["trash_rows"], f["total_rows"])]
        for f in dirty
    ]
    return Section("Worst files", ["file", "rows", "trash", "share"], rows, [1, 2, 3])


def _schema_changes(report: ReportData) -> Section:
    rows = []
    for change in report["schema_changes"]:
        types = " to ".join(filter(None, [change["old_type"], change["new_type"]]))
        rows.append([change["file"], change["column"], change["change"], types])
    return Section("Schema changes", ["file", "column", "change", "type"], rows)


def printable(text: str) -> str:
    """Spell out control characters, so that a value cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[int]) -> str:
    """Lay out a table in columns."""
    table = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]

    def pad(i: int, cell: str) -> str:
        space = " " * (widths[i] - _width(cell))
        return space + cell if i in numeric else cell + space

    return "\n".join("  ".join(map(pad, range(len(row)), row)).rstrip() for row in table)


def summary(report: ReportData) -> str:
    """Return the whole report as aligned text."""
    rows = report["total_rows"]
    rules = [[status(r, rows), r["name"], *figures(r, rows)] for r in report["rules"]]
    blocks = [f"{': '.join(verdict(report))}\n{counts(report)}"]
    header = ["", "rule", "failed", "share", "null", "alone"]
    if any(rule["description"] for rule in report["rules"]):
        header.append("description")
        for row, rule in zip(rules, report["rules"], strict=True):
            row.append(rule["description"] or "")
    if rules:
        blocks.append(aligned(header, rules, [2, 3, 4, 5]))
    if any(rule["failed"] for rule in report["rules"]):
        blocks.append(textwrap.fill(LEGEND, 100))
    for section in sections(report, most=5, samples_per_rule=1):
        lines = [section.title, aligned(section.header, section.rows, section.numeric)]
        blocks.append("\n".join(lines + textwrap.wrap(section.note, 100, break_on_hyphens=False)))
    # Programs read the first lines, so the date comes last.
    blocks.append(f"Checked on {dt.datetime.fromisoformat(report['started_at']):%Y-%m-%d} (UTC)")
    return "\n\n".join(blocks)
