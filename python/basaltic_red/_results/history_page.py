"""A contract's history as a page: what needs attention, and each table's deliveries over time."""

from collections import Counter
from collections.abc import Sequence

from .._job import wire
from . import page, run_page, run_words, words
from .page import text

_PLOTTED, _LISTED = 90, 15
"""How many of a table's latest deliveries are shown in each way."""
_WIDTH, _HEIGHT, _LEFT, _TOP = 900, 110, 70, 8
_CLEAN, _TRASH, _HELD = "#7f9cc0", "#e0a030", "#c62828"
_LINES = "#0b62a4", "#b35900", "#6f42c1", "#1a7f37", "#bf3989"

_STYLE = """
.br-report svg{display:block;width:100%;min-width:620px;font:12px system-ui,sans-serif}
.br-report svg text{fill:#59636e}
.br-report h2.table{font-size:18px;margin-top:32px;border-top:2px solid #1f2328;padding-top:8px}
.br-report p.legend{margin-top:10px;overflow-wrap:anywhere}
"""


def _rows(event: wire.Event) -> int:
    return event.get("total_rows", 0)


def _legend(title: str, colours: dict[str, str]) -> str:
    keys = "".join(
        f'<span class="key" style="background:{colour}"></span>{text(name)}'
        for name, colour in colours.items()
    )
    return f'<p class="legend"><b>{title}</b><small>{keys}</small></p>'


class _Plot:
    """A chart with a slot for each delivery."""

    def __init__(self, events: Sequence[wire.Event], top: float, labels: tuple[str, str]) -> None:
        self._events, self._top, self._labels = events, top, labels
        self.step = (_WIDTH - _LEFT) / max(len(events), 12)

    def x(self, slot: int) -> float:
        return _LEFT + (slot + 0.5) * self.step

    def y(self, value: float) -> float:
        return _TOP + _HEIGHT * (1 - value / self._top)

    def bar(self, slot: int, low: float, high: float, colour: str) -> str:
        height = max(self.y(low) - self.y(high), 2)  # A few rows, or none, still show.
        return (
            f'<rect x="{self.x(slot) - 0.4 * self.step:.1f}" y="{self.y(low) - height:.1f}" '
            f'width="{0.8 * self.step:.1f}" height="{height:.1f}" fill="{colour}"/>'
        )

    def around(self, marks: str) -> str:
        axes = "".join(
            f'<path d="M{_LEFT} {y:.1f}H{_WIDTH}" stroke="#e4e7eb"/>'
            f'<text x="{_LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{label}</text>'
            for label, y in zip(self._labels, (self.y(0), self.y(self._top)), strict=True)
        )
        free = 0.0
        for slot, event in enumerate(self._events):
            day, left = run_words.when(event["at"])[:10], self.x(slot) - 0.4 * self.step
            is_new = slot == 0 or day != run_words.when(self._events[slot - 1]["at"])[:10]
            if is_new and free <= left < _WIDTH - 66:
                axes += f'<text x="{left:.1f}" y="{_TOP + _HEIGHT + 16}">{day}</text>'
                free = left + 90
        box = f"0 0 {_WIDTH} {_TOP + _HEIGHT + 22}"
        return f'<div class="wide"><svg viewBox="{box}" role="img">{axes}{marks}</svg></div>'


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
        points = [
            (plot.x(i), plot.y(s.get(rule, 0)), s.get(rule, 0)) for i, s in enumerate(shares) if s
        ]
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y, _ in points)
        marks += f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="1.5"/>'
        marks += "".join(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="{colour}">'
            f"<title>{text(rule)}: {share:.2%}</title></circle>"
            for x, y, share in points
        )
    return _legend("Share of rows that fail", colours) + plot.around(marks)


def _table(name: str, events: Sequence[wire.Event]) -> str:
    # A delivery that was judged several times is plotted as it came out last.
    judged = {(e["file"], e["version"]): e for e in events if e["outcome"] in ("published", "held")}
    plotted = list(judged.values())[-_PLOTTED:]
    charts = _rows_chart(plotted) + _shares_chart(plotted) if plotted else ""
    rows = [
        [
            *(run_words.when(e["at"])[:16], e["outcome"], e["file"], str(e["version"])),
            *(f"{e['total_rows']:,}" if "total_rows" in e else "", e.get("reason", "")),
        ]
        for e in reversed(events)
    ]
    title, rows = words.capped("Latest events", rows, _LISTED)
    header = ["UTC", "outcome", "file", "version", "rows", "reason"]
    listed = run_page.wide(words.Section(title, header, rows, [3, 4]))
    return f'<h2 class="table">{text(name)}</h2>{charts}{listed}'


def document(history: wire.History, contract: wire.Contract) -> str:
    """Return the history as a whole document."""
    now, events = history["now"], history["events"]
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
