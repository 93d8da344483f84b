"""A report as a page that needs nothing else. Whatever came from the user is escaped."""

import datetime as dt
from collections.abc import Sequence
from html import escape
from typing import Any

from . import words
from .words import ReportData, Section

# Among more rules than this, as a draft has, the broken ones come first and the rest fold away.
_MANY_RULES = 12
# Every selector is scoped, since a notebook shows the fragment within its own page.
_STYLE = """
.br-report{font:14px/1.45 system-ui,sans-serif;color:#1f2328;background:#fff;max-width:960px;
  margin:0 auto;padding:20px 24px;text-align:left}
.br-report h1{font-size:20px;margin:0 0 4px;overflow-wrap:anywhere}
.br-report h2{font-size:15px;margin:24px 0 6px}
.br-report p{margin:2px 0;overflow-wrap:anywhere}
.br-report .verdict{border-left:6px solid #1a7f37;background:#eefbf1;padding:12px 16px}
.br-report .verdict.FAILED{border-color:#c62828;background:#fdf0ef}
.br-report table{border-collapse:collapse;width:100%;table-layout:auto;font-size:13px;margin:0}
.br-report .rows{overflow-x:auto}
.br-report tr{background:none}
.br-report th,.br-report td{padding:4px 10px 4px 0;border-bottom:1px solid #e4e7eb;color:inherit;
  text-align:left;vertical-align:top;overflow-wrap:anywhere;white-space:pre-wrap}
.br-report .remarked td{border:0;padding-bottom:0}
.br-report th,.br-report small{color:#59636e;font-weight:400}
.br-report th,.br-report td.status{white-space:nowrap}
.br-report .number{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}
.br-report td.status{font-weight:600}
.br-report td.ok{color:#1a7f37}
.br-report td.FAIL{color:#c62828}
.br-report td.warn{color:#9a6700}
.br-report .bar{display:flex;width:220px;height:12px;margin-top:3px;background:#f0f2f4}
.br-report .key{display:inline-block;width:10px;height:10px;margin:0 4px 0 10px}
.br-report .bad{background:#c62828}
.br-report .null{background:#7f9cc0}
.br-report .rest{margin:6px 0}
.br-report .rest summary{cursor:pointer;display:list-item}
@media (max-width:640px){.br-report{padding:8px}.br-report td{overflow-wrap:break-word}
  .br-report .rules tr{display:grid;grid-template-columns:3.2em repeat(4,minmax(0,1fr));
    border-bottom:1px solid #e4e7eb}
  .br-report .rules tr>*{border:0;padding-right:0;overflow-wrap:anywhere}
  .br-report .rules tr>:nth-child(1){grid-row:span 2}
  .br-report .rules tr>:nth-child(2){grid-column:span 4}
  .br-report .rules tr>:nth-child(3),.br-report .rules td:empty{display:none}}
"""


def text(value: str) -> str:
    """Return HTML that shows a value as it is."""
    return escape(words.printable(value))


def _row(tag: str, cells: Sequence[str], numeric: Sequence[int]) -> str:
    kinds = [' class="number"' if i in numeric else "" for i in range(len(cells))]
    return "".join(f"<{tag}{kind}>{cell}</{tag}>" for kind, cell in zip(kinds, cells, strict=True))


def _scrolling(rows: str, kind: str = "") -> str:
    return f'<div class="rows {kind}"><table>{rows}</table></div>'


def _note(note: str) -> str:
    return f"<p><small>{text(note)}</small></p>" if note else ""


def table(section: Section) -> str:
    """Return a section with its title. A last column without a name goes below its row."""
    width, rows = len(section.header) - (not section.header[-1]), ""
    for row in section.rows:
        cells = _row("td", [text(cell) for cell in row[:width]], section.numeric)
        if remark := "".join(row[width:]):
            rows += f'<tr class="remarked">{cells}</tr>'
            rows += f'<tr><td colspan="{width}"><small>{text(remark)}</small></td></tr>'
        else:
            rows += f"<tr>{cells}</tr>"
    header = _row("th", section.header[:width], section.numeric)
    return f"<h2>{section.title}</h2>{_scrolling(f'<tr>{header}</tr>{rows}')}{_note(section.note)}"


def _rule(rule: dict[str, Any], rows: int, longest: int) -> str:
    status, name = words.status(rule, rows), text(rule["name"])
    notes = [rule["description"]] if rule["description"] else []
    notes += [rule["expression"]] if rule["expression"] != rule["name"] else []
    if rule["tolerance"] and not rule["is_aggregate"]:
        notes.append(f"up to {rule['tolerance'] * 100:g}% allowed")
    name += "".join(f"<br><small>{text(note)}</small>" for note in notes)
    parts = {"bad": rule["failed"] - rule["failed_null"], "null": rule["failed_null"]}
    bar = "".join(
        f'<div class="{kind}" style="width:{count / longest:.2%};min-width:1px"></div>'
        for kind, count in parts.items()
        if count
    )
    numbers = words.figures(rule, rows)
    cells = _row("td", [name, f'<div class="bar">{bar}</div>', *numbers], [2, 3, 4, 5])
    return f'<tr><td class="status {status}">{status}</td>{cells}</tr>'


def _rules(report: ReportData) -> str:
    if not report["rules"]:
        return ""
    longest = max(1, *(rule["failed"] for rule in report["rules"]))
    key = '<span class="key bad"></span>bad value<span class="key null"></span>null'
    key = f'<span class="keys">{key}</span>'
    header = _row("th", ["", "rule", key, "failed", "share", "null", "alone"], [3, 4, 5, 6])

    def listed(rules: Sequence[dict[str, Any]]) -> str:
        rows = "".join(_rule(rule, report["total_rows"], longest) for rule in rules)
        return _scrolling(f"<tr>{header}</tr>{rows}", "rules") if rules else ""

    shown, rest = report["rules"], ""
    if len(shown) > _MANY_RULES and (met := [r for r in shown if r["ok"] and not r["failed"]]):
        title = f"{words.plural(len(met), 'rule')} that nothing breaks"
        rest = f'<details class="rest"><summary>{title}</summary>{listed(met)}</details>'
        shown = sorted((r for r in shown if r["failed"] or not r["ok"]), key=lambda r: r["ok"])
    return f"<h2>Rules</h2>{listed(shown)}{rest}{_note(words.LEGEND)}"


def findings(report: ReportData) -> str:
    """Return the rules and the sections of a report."""
    sections = words.sections(report, most=10, samples_per_rule=3)
    return _rules(report) + "".join(map(table, sections))


def framed(
    verdict: tuple[str, str], lines: Sequence[str], note: str, body: str, style: str = ""
) -> str:
    """Put a verdict, with some lines and a note, above the HTML of a body."""
    below = "".join(f"<p>{text(line)}</p>" for line in lines)
    below += _note(note)
    return (
        f'<style>{_STYLE}{style}</style><div class="br-report tex2jax_ignore mathjax_ignore">'
        f'<div class="verdict {verdict[0]}"><h1>{text(": ".join(verdict))}</h1>{below}</div>'
        f"{body}</div>"
    )


def fragment(report: ReportData) -> str:
    """Return the report for a notebook's cell."""
    started = dt.datetime.fromisoformat(report["started_at"])
    note = ", ".join(filter(None, [report["target"], f"{started:%Y-%m-%d %H:%M} UTC"]))
    return framed(words.verdict(report), [words.counts(report)], note, findings(report))


def whole(title: str, content: str) -> str:
    """Make a document of a fragment."""
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none';style-src 'unsafe-inline'\">"
        f"<title>{text(title)}</title></head><body>{content}</body></html>\n"
    )


def document(report: ReportData) -> str:
    """Return the report as a whole document."""
    return whole(f"Data quality: {words.verdict(report)[0]}", fragment(report))
