"""A contract's run in words, for a terminal. The pages share its sentences and sections."""

import datetime as dt
import re
import shlex
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from .._job import wire
from . import words
from .words import Section, plural


class Step(NamedTuple):
    """A way out of an alert."""

    command: str
    effect: str


class Alert(NamedTuple):
    """Something that needs attention. ``subject`` is a delivery, or else empty."""

    kind: str
    table: str
    subject: str
    cause: str
    steps: list[Step]


_EFFECTS = {
    "publish": "lets its clean rows in, and sends the others to trash",
    "replace": "takes the published version's rows out, and lets these in",
    "append": "keeps the published version's rows, and adds these",
    "drop": "gives it up for good",
}
_AGAIN = "judges it again, once the contract or what it refers to has changed"
# What parts the sentences of a held delivery's reason: rules, absent columns and counts of rows.
_BETWEEN_CAUSES = re.compile(r'; (?=the rule "|it lacks |[\d,]+ of [\d,]+ rows? )')


def when(microseconds: int) -> str:
    """Give an instant to the minute."""
    instant = dt.datetime.fromtimestamp(0, dt.UTC) + dt.timedelta(microseconds=microseconds)
    return f"{instant:%Y-%m-%d %H:%M} UTC"


def full_reason(delivery: wire.DeliveryResult) -> str | None:
    """Return a delivery's reason, with its way out if it is held."""
    if not delivery["actions"]:
        return delivery["reason"] or None
    actions = " or ".join(f'"{action}"' for action in delivery["actions"])
    return f"{delivery['reason']}. Use resolve with {actions}, or change the contract"


def _command(verb: str, contract: wire.Contract, *operands: str, flags: str = "") -> str:
    given = [contract["path"], *operands]
    if any(operand.startswith("-") for operand in given):
        return " ".join(filter(None, ["basaltic-red", verb, flags, "--", shlex.join(given)]))
    return " ".join(filter(None, ["basaltic-red", verb, shlex.join(given), flags]))


def _held(delivery: wire.DeliveryResult, contract: wire.Contract) -> Alert:
    table, file, version = delivery["table"], delivery["file"], delivery["version"]
    steps = [
        Step(
            _command("resolve", contract, table, file, a, flags=f"--version {version}"), _EFFECTS[a]
        )
        for a in delivery["actions"]
    ]
    steps.append(Step(_command("run", contract), _AGAIN))
    subject = f"{file} (version {version}, first seen {when(delivery['seen_at'])})"
    return Alert("held", table, subject, delivery["reason"], steps)


def _overdue(status: wire.TableStatus, seconds: int, contract: wire.Contract) -> Alert:
    last = status["last_published"]
    since = f"its first run, {when(status['since'])}" if last is None else when(last)
    cause = (
        f"nothing has been published for {words.duration(seconds)}, since {since}, "
        f"and expect_every is {status['expect_every']}"
    )
    step = Step(
        _command("run", contract),
        "passes once a new delivery is published, or expect_every is raised",
    )
    return Alert("overdue", status["table"], "", cause, [step])


def _orphaned(table: str, orphans: wire.Orphans, contract: wire.Contract) -> Alert:
    cause = (
        f'the rule "{orphans["rule"]}" is broken by {plural(orphans["rows"], "clean row")}, '
        "since what they refer to has gone or changed"
    )
    steps = [
        Step(_command("run", contract), "passes once what is missing has been delivered again"),
        Step(_command("replay", contract, table, flags="--clean"), "moves those rows to trash"),
    ]
    return Alert("orphans", table, "", cause, steps)


def alerts(run: wire.RunResult, contract: wire.Contract) -> list[Alert]:
    """Return all that needs attention, with the commands that come next."""
    found = [_held(each, contract) for each in run["deliveries"] if each["outcome"] == "held"]
    for table in run["tables"]:
        status = table["status"]
        found += [
            _overdue(status, a["count"], contract)
            for a in table["alerts"]
            if a["cause"] == "overdue"
        ]
        found += [_orphaned(status["table"], o, contract) for o in table["orphans"] if o["fails"]]
    return found


def verdict(run: wire.RunResult) -> tuple[str, str]:
    """Return the verdict, and the reason for it."""
    causes = [
        f"{words.reason(alert['cause'], alert['count'])} in {table['status']['table']}"
        for table in run["tables"]
        for alert in table["alerts"]
    ]
    if causes:
        return "FAILED", ", ".join(causes)
    names = ", ".join(table["status"]["table"] for table in run["tables"])
    where = f" in {names}" if run["is_partial"] else ""
    if held := sum(table["status"]["held_files"] for table in run["tables"]):  # It was no run.
        return "DONE", f"{plural(held, 'delivery')} still held{where}"
    return "PASSED", f"nothing {'needs attention' if run['is_run'] else 'is held'}{where}"


def counts(run: wire.RunResult) -> str:
    """Say what has become of the deliveries, in one sentence."""
    if not (deliveries := run["deliveries"]):
        return "There is no new delivery"
    outcomes = Counter(each["outcome"] for each in deliveries)
    sentence = f"{plural(len(deliveries), 'delivery')}: "
    sentence += ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
    if outcomes["published"]:
        clean = sum(each["clean_rows"] for each in deliveries)
        sentence += f". {plural(clean, 'row')} went to clean"
        sentence += f" and {sum(each['trash_rows'] for each in deliveries):,} to trash"
    if displaced := sum(each["displaced_rows"] for each in deliveries):
        sentence += f", and {plural(displaced, 'earlier row')} gave way to rows with the same key"
    return sentence


def versioned(delivery: wire.DeliveryResult | wire.Event) -> str:
    """Name a delivery. A first version goes unsaid, unless it is one that has been given up."""
    file, version = delivery["file"], delivery["version"]
    is_plain = version == 1 and delivery["outcome"] not in ("dropped", "replaced")
    return file if is_plain else f"{file} (version {version})"


def _delivery_cells(delivery: wire.DeliveryResult) -> list[str]:
    outcome, rows = delivery["outcome"], [delivery["total_rows"], None, None]
    if outcome == "published":
        rows[1:] = delivery["clean_rows"], delivery["trash_rows"]
    return [
        *(outcome, delivery["table"], versioned(delivery)),
        *("" if count is None else f"{count:,}" for count in rows),
        "" if outcome == "held" else delivery["reason"],  # Its alert has that.
    ]


def _status_cells(status: wire.TableStatus) -> list[str]:
    last = status["last_published"]
    totals = status["clean_rows"], status["trash_rows"], status["held_files"]
    return [status["table"], *(f"{n:,}" for n in totals), "never" if last is None else when(last)]


def totals(tables: Iterable[wire.TableStatus]) -> Section:
    """Return a line for each table."""
    header = ["table", "clean", "trash", "held", "last published"]
    return Section("Tables", header, list(map(_status_cells, tables)), [1, 2, 3])


def sections(run: wire.RunResult, most: int) -> list[Section]:
    """Return the deliveries, the unusual ones first, and the tables' totals."""
    ordered = sorted(run["deliveries"], key=lambda each: each["outcome"] == "published")
    deliveries = list(map(_delivery_cells, ordered))
    title, deliveries = words.capped("Deliveries", deliveries, most)
    header = ["outcome", "table", "file", "rows", "clean", "trash", ""]
    found = [
        Section(title, header, deliveries, [3, 4, 5]),
        totals(table["status"] for table in run["tables"]),
    ]
    return [section for section in found if section.rows]


def remarks(run: wire.RunResult, is_dry: bool) -> list[str]:
    """Say what the call has done besides judging deliveries."""
    said = []
    if run["is_adopted"]:
        said.append("The ledger was rebuilt from the files")
    if run["migrated"]:
        said.append(f"Clean and trash were migrated in {', '.join(run['migrated'])}")
    if is_dry:
        said.append("This was a dry run, and nothing was written")
    return said


MOST_ALERTS = 20


def summary(run: wire.RunResult, contract: wire.Contract, is_dry: bool, done: str = "") -> str:
    """Return a whole run as aligned text. ``done`` stands in for the count of its deliveries."""
    lines = [": ".join(verdict(run)), done or counts(run), *remarks(run, is_dry)]
    blocks, found = ["\n".join(map(words.printable, lines))], alerts(run, contract)
    for alert in found[:MOST_ALERTS]:
        lines = [
            f"{alert.kind.upper()}  {alert.table}  {alert.subject}".rstrip(),
            *(f"  {cause}" for cause in _BETWEEN_CAUSES.split(alert.cause)),
        ]
        lines += [f"  $ {step.command}  # {step.effect}" for step in alert.steps]
        blocks.append("\n".join(map(words.printable, lines)))
    if len(found) > MOST_ALERTS:
        blocks.append(f"and {len(found) - MOST_ALERTS:,} more, which the JSON has")
    for section in sections(run, most=30):
        blocks.append(
            f"{section.title}\n{words.aligned(section.header, section.rows, section.numeric)}"
        )
    return "\n\n".join(blocks)
