"""A profile as a page, with a card for each column. Whatever came from the user is escaped."""

from collections.abc import Sequence

from .._job import wire
from .._results import page
from .._results.page import text
from .._results.words import share
from . import words
from .facts import Facts

_MOST_BARS = 5
_STYLE = """
.br-report.br-report{max-width:1240px}
.br-report .verdict.Profile{border-color:#3b6fb6;background:#f0f5fc}
.br-report .cards{display:grid;gap:12px;margin-top:14px;
  grid-template-columns:repeat(auto-fill,minmax(min(270px,100%),1fr))}
.br-report .card{border:1px solid #d8dde3;border-radius:6px;padding:10px 12px;min-width:0;
  font-size:12px;overflow-wrap:anywhere}
.br-report .card h2{font-size:14px;margin:0}
.br-report .chart{min-height:96px;margin:8px 0 4px}
.br-report .bins{display:flex;align-items:flex-end;gap:1px;height:76px;
  border-bottom:1px solid #8c959f}
.br-report .bins i{flex:1;background:#3b6fb6}
.br-report .pair{display:flex;justify-content:space-between;gap:10px}
.br-report .pair>:last-child{text-align:right}
.br-report .pair>small{font-size:12px;flex:none}
.br-report .ends{color:#59636e;font-size:11px}
.br-report .value{padding:0 4px;margin-bottom:2px;white-space:pre-wrap}
"""


def _pair(left: str, right: str, kind: str = "", style: str = "") -> str:
    return f'<div class="pair {kind}" style="{style}">{left}{right}</div>'


def _bars(facts: Facts) -> str:
    bars = ""
    for common in facts.commonest[:_MOST_BARS]:
        value = f"<span>{text(words.short(common['value'], 60)) or '<small>empty</small>'}</span>"
        part = f"<small>{text(share(common['rows'], facts.values))}</small>"
        end = f"{common['rows'] / facts.values:.2%}"
        fill = f"background:linear-gradient(90deg,#c3d6f2 {end},#f3f5f7 {end})"
        bars += _pair(value, part, "value", fill)
    return bars


def _bins(histogram: wire.Histogram, unit: str) -> str:
    tallest = max(1, *histogram["rows"])
    bins = "".join(
        f'<i title="{rows:,}" style="height:{rows / tallest:.1%};min-height:{min(rows, 1)}px"></i>'
        for rows in histogram["rows"]
    )
    low, high = (f"<span>{text(end)}{unit}</span>" for end in (histogram["low"], histogram["high"]))
    return f'<div class="bins">{bins}</div>{_pair(low, high, "ends")}'


def _chart(facts: Facts) -> str:
    """Show the commonest values where they say more than a histogram does."""
    unit = {"text": " characters", "binary": " bytes"}.get(facts.family, "")
    covered = sum(common["rows"] for common in facts.commonest[:_MOST_BARS]) / max(1, facts.values)
    if covered >= (0.1 if unit else 0.98):
        return _bars(facts)
    return _bins(facts.histogram, unit) if facts.histogram else ""


def _card(facts: Facts, rows: int) -> str:
    figures = {
        "nulls": f"{facts.nulls:,} ({words.nulls(facts, rows)})" if facts.nulls else "none",
        "distinct": words.distinct(facts),
        "min": words.short(facts.min, 60),
        "median": words.median(facts),
        "max": words.short(facts.max, 60),
        "mean": words.mean(facts),
    }
    lines = "".join(
        _pair(f"<small>{name}</small>", f"<span>{text(figure)}</span>")
        for name, figure in figures.items()
        if figure
    )
    about = ", ".join([words.short(str(facts.type), 100), *words.notes(facts)])
    return (
        f'<div class="card"><h2>{text(facts.column)}</h2><div class="ends">{text(about)}</div>'
        f'<div class="chart">{_chart(facts)}</div>{lines}</div>'
    )


def fragment(outline: words.Outline, columns: Sequence[Facts]) -> str:
    """Return the profile for a notebook's cell."""
    cards = "".join(_card(facts, outline.rows) for facts in columns)
    legend = "A histogram runs from the 1st percentile to the 99th. A ~ marks an estimate."
    body = f'<div class="cards">{cards}</div><p><small>{legend}</small></p>'
    body += "".join(map(page.table, words.sections(outline)))
    title = "Profile", words.headline(outline, columns)
    return page.framed(title, words.cautions(outline, columns), outline.target or "", body, _STYLE)


def document(outline: words.Outline, columns: Sequence[Facts]) -> str:
    """Return the profile as a whole document."""
    return page.whole(f"Profile of {outline.target or 'the data'}", fragment(outline, columns))
