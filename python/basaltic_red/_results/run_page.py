"""A contract's run as a page, which starts with what needs attention."""

import datetime as dt
from collections.abc import Mapping

from .._job import wire
from . import page, run_words, words
from .page import text
from .run_words import Alert

STYLE = """
.br-report .alert{border:1px solid #e4c1c1;border-radius:6px;margin:12px 0;padding:10px 14px}
.br-report .alert h2{margin:0 0 4px;overflow-wrap:anywhere}
.br-report .alert h2 b{color:#fff;background:#c62828;border-radius:4px;padding:1px 6px;
  margin-right:6px;font-size:12px}
.br-report .alert h2 small{font-size:13px}
.br-report .alert p{overflow-wrap:anywhere}
.br-report .alert code{display:block;background:#f3f4f6;color:inherit;border-radius:4px;
  margin-top:8px;padding:4px 8px;font:13px ui-monospace,monospace;overflow-wrap:anywhere;
  user-select:all}
.br-report details{margin-top:20px;border-top:1px solid #e4e7eb;padding-top:8px}
.br-report summary{cursor:pointer;display:list-item}
.br-report .wide{overflow-x:auto}
.br-report .wide td{overflow-wrap:normal}
.br-report .files td:not([colspan]){white-space:nowrap}
.br-report .files td:not(.number):has(+.number){white-space:pre-wrap;overflow-wrap:anywhere;
  min-width:6em}
"""


def _alert(alert: Alert) -> str:
    steps = "".join(
        f"<code>{text(step.command)}</code><small>{text(step.effect)}</small>"
        for step in alert.steps
    )
    return (
        f'<div class="alert"><h2><b>{alert.kind.upper()}</b>{text(alert.table)} '
        f"<small>{text(alert.subject)}</small></h2>"
        f"<p>{text(alert.cause[:1].upper() + alert.cause[1:])}.</p>{steps}</div>"
    )


def alerts(run: wire.RunResult, contract: wire.Contract) -> str:
    """Return a card for each thing that needs attention."""
    found = run_words.alerts(run, contract)
    rest = len(found) - run_words.MOST_ALERTS
    more = f"<p>And {rest:,} more, which the JSON of a run has.</p>" if rest > 0 else ""
    return "".join(map(_alert, found[: run_words.MOST_ALERTS])) + more


def wide(section: words.Section) -> str:
    """Return a table in which a narrow screen wraps the names of files, and scrolls if it must."""
    kind = "wide files" if "file" in section.header else "wide"
    return f'<div class="{kind}">{page.table(section)}</div>'


def fragment(
    run: wire.RunResult,
    contract: wire.Contract,
    reports: Mapping[str, words.ReportData],
    started: dt.datetime,
    is_dry: bool,
) -> str:
    """Return the run for a notebook's cell."""
    body = alerts(run, contract) + "".join(map(wide, run_words.sections(run, most=200)))
    for name, report in reports.items():
        if report["total_files"]:
            rows = words.plural(report["total_rows"], "row")
            body += (
                f"<details{'' if report['ok'] else ' open'}>"
                f"<summary><b>{text(name)}</b>: the {rows} that this run has judged</summary>"
                f'<div class="wide">{page.findings(report)}</div></details>'
            )
    lines = [run_words.counts(run), *run_words.remarks(run, is_dry)]
    note = f"{contract['path']}, {started:%Y-%m-%d %H:%M} UTC"
    return page.framed(run_words.verdict(run), lines, note, body, STYLE)
