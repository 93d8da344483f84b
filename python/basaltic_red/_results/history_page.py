"""A contract's history as a page: what needs attention, and each table's deliveries over time."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from .._job import wire
from . import history, page, run_page, run_words, words
from .page import text

_PLOTTED, _LISTED = 90, 15
"""How many of a table's latest deliveries are shown in each way."""
_HEIGHT, _TOP = 110, 8
_CLEAN, _TRASH, _HELD = "#7f9cc0", "#e0a030", "#c62828"
_LINES = "#0b62a4", "#b35900", "#6f42c1", "#1a7f37", "#bf3989"

_STYLE = """
.br-report svg{display:block;width:100%;overflow:visible;font:12px system-ui,sans-serif}
.br-report svg text{fill:#59636e}
.br-report h2.table{font-size:18px;margin-top:32px;border-top:2px solid #1f2328;padding-top:8px}
.br-report .legend small>span{display:inline-block}
.br-report p.legend{margin-top:10px;overflow-wrap:anywhere}
"""


def _rows(event: wire.Event) -> int:
    return event.get("total_rows", 0)


def _legend(title: str, colours: dict[str, str]) -> str:
    keys = "".join(
        f'<span><span class="key" style="background:{colour}"></span>{text(name)}</span>'
        for name, colour in colours.items()
    )
    return f'<p class="legend"><b>{title}</b><small>{keys}</small></p>'


class _Plot:
    """A chart with a slot for each delivery. Its x is in percent, so that it fits any screen."""

    def __init__(self, events: Sequence[wire.Event], top: float, labels: tuple[str, str]) -> None:
        self._events, self._top, self._labels = events, top, labels
        self.step = 100 / max(len(events), 12)

    def x(self, slot: float) -> str:
        return f"{(slot + 0.5) * self.step:.2f}%"

    def y(self, value: float) -> float:
        return round(_TOP + _HEIGHT * (1 - value / self._top), 1)

    def bar(self, slot: int, low: float, high: float, colour: str) -> str:
        height = max(self.y(low) - self.y(high), 2)  # A few rows, or none, still show.
        return (
            f'<rect x="{self.x(slot - 0.4)}" y="{self.y(low) - height:.1f}" '
            f'width="{0.8 * self.step:.2f}%" height="{height:.1f}" fill="{colour}"/>'
        )

    def line(self, start: tuple[int, float], end: tuple[int, float], colour: str) -> str:
        return (
            f'<line x1="{self.x(start[0])}" y1="{self.y(start[1])}" x2="{self.x(end[0])}" '
            f'y2="{self.y(end[1])}" stroke="{colour}" stroke-width="1.5"/>'
        )

    def _days(self) -> str:
        """Date the first delivery, and those in the middle and at the end if there is room."""
        last = len(self._events) - 1
        places = [(0, -0.4, "start")]
        places += [(last // 2, 0, "middle")] * (last >= 11) + [(last, 0.4, "end")] * (last >= 6)
        return "".join(
            f'<text x="{self.x(slot + shift)}" y="{_TOP + _HEIGHT + 16}" text-anchor="{anchor}">'
            f"{run_words.when(self._events[slot]['at'])[:10]}</text>"
            for slot, shift, anchor in places
        )

    def around(self, marks: str) -> str:
        axes = "".join(
            f'<line x2="100%" y1="{y}" y2="{y}" stroke="#e4e7eb"/>'
            f'<text x="-6" y="{y + 4}" text-anchor="end">{label}</text>'
            for label, y in zip(self._labels, (self.y(0), self.y(self._top)), strict=True)
        )
        return (
            f'<div style="margin-left:{max(6, len(self._labels[1]) + 1)}ch">'
            f'<svg height="{_TOP + _HEIGHT + 22}" role="img">'
            f"{axes}{self._days()}{marks}</svg></div>"
        )


def _rows_chart(events: Sequence[wire.Event]) -> str:
    most = max(1, *map(_rows, events))
    plot, marks = _Plot(events, most, ("0", f"{most:,}")), ""
    for slot, event in enumerate(events):
        rows, trash = _rows(event), event["trash_rows"]
        if event["outcome"] == "held":
            bars = plot.bar(slot, 0, rows, _HELD)
        else:
            bars = plot.bar(slot, 0, rows - trash, _CLEAN)
            bars += plot.bar(slot, rows - trash, rows, _TRASH) if trash else ""
        tip = f"{event['file']}, {run_words.when(event['at'])}: {event['outcome']}, {rows:,} rows"
        marks += f"<g><title>{text(tip)}</title>{bars}</g>"
    legend = _legend("Rows per delivery", {"clean": _CLEAN, "trash": _TRASH, "held": _HELD})
    return legend + plot.around(marks)


def _shares_chart(events: Sequence[wire.Event]) -> str:
    shares = [
        {f["rule"]: f["rows"] / max(1, _rows(e)) for f in e.get("failed", [])} for e in events
    ]
    totals = sum(map(Counter, shares), Counter[str]())
    if not totals:
        return '<p class="legend">No row of these has broken a rule.</p>'
    colours = dict(zip((rule for rule, _ in totals.most_common()), _LINES, strict=False))
    most = max(share for each in shares for share in each.values())
    plot, marks = _Plot(events, most, ("0%", f"{100 * most:.3g}%")), ""
    for rule, colour in colours.items():
        points = [(slot, each.get(rule, 0)) for slot, each in enumerate(shares) if each]
        marks += "".join(plot.line(start, end, colour) for start, end in pairwise(points))
        marks += "".join(
            f'<circle cx="{plot.x(slot)}" cy="{plot.y(share)}" r="2.5" fill="{colour}">'
            f"<title>{text(rule)}: {share:.2%}</title></circle>"
            for slot, share in points
        )
    return _legend("Share of rows that fail", colours) + plot.around(marks)


def _table(name: str, events: Sequence[wire.Event]) -> str:
    # A delivery that was judged several times is plotted as it came out last.
    judged = {(e["file"], e["version"]): e for e in events if e["outcome"] in ("published", "held")}
    plotted = list(judged.values())[-_PLOTTED:]
    charts = _rows_chart(plotted) + _shares_chart(plotted) if plotted else ""
    latest = history.listed(*words.capped("Latest events", events[::-1], _LISTED))
    header, *rows = ([*row[:2], *row[3:]] for row in (latest.header, *latest.rows))  # no table
    listed = run_page.wide(words.Section(latest.title, header, rows, [3]))
    return f'<h2 class="table">{text(name)}</h2>{charts}{listed}'


def document(found: wire.History, contract: wire.Contract) -> str:
    """Return the history as a whole document."""
    now, events = found["now"], found["events"]
    body = run_page.alerts(now, contract) + run_page.wide(run_words.sections(now, most=0)[-1])
    alerted = {table["status"]["table"] for table in now["tables"] if table["alerts"]}
    for name in sorted(dict.fromkeys(e["table"] for e in events), key=lambda n: n not in alerted):
        body += _table(name, [event for event in events if event["table"] == name])
    line = "Nothing has been delivered yet"
    if events:
        deliveries = len({(e["table"], e["file"], e["version"]) for e in events})
        first, last = (run_words.when(pick(e["at"] for e in events)) for pick in (min, max))
        line = f"{words.plural(deliveries, 'delivery')} from {first} to {last}"
    verdict = run_words.verdict(now)
    content = page.framed(verdict, [line], contract["path"], body, run_page.STYLE + _STYLE)
    return page.whole(f"History: {verdict[0]}", content)
