"""What each command does. Results go to stdout, and everything else to stderr."""

import argparse
import io
import json
import os
import sys
import warnings
from collections.abc import Sequence

from .. import _args, filter, lake, read, sql  # noqa: A004
from .._args.rules import Rule, load_rules
from .._errors import BadValueError, BasalticError, shell_wording
from .._results import words
from .._results.report import Report
from .._results.tables import united_schema
from .._targets import Target
from . import contracts, flags
from .output import COULD_NOT_RUN, FOUND_PROBLEMS, INTERRUPTED, WELL, show, show_table


def _rules(args: argparse.Namespace) -> list[str | Rule]:
    files = dict.fromkeys(args.rules)  # One that is named twice still counts once.
    rules: list[str | Rule] = [*(r for f in files if f for r in load_rules(f)), *args.rule]
    if not rules:
        raise BadValueError('give at least one rule, with -r "x > 0" or --rules FILE')
    if "" in files:  # Scripts may rely on this, but it is also what an unset variable gives.
        _say("warning", "--rules is empty, so it adds no rule")
    return rules


def _validate(args: argparse.Namespace) -> Report:
    return filter.validate(
        args.target,
        _rules(args),
        args.partition_filter,
        on_missing=args.on_missing,
        now=args.now,
        tables=flags.tables(args),
        on_error=args.on_error,
        read_options=flags.read_options(args),
    )


def _check(args: argparse.Namespace) -> int:
    report = _validate(args) if args.contract is None else contracts.check(args)
    show(args, report)
    return WELL if report.ok else FOUND_PROBLEMS


def _split(args: argparse.Namespace) -> int:
    options = flags.read_options(args)
    like = args.schema and _args.path("--schema", args.schema)
    # Only an input's files are in the report, which tells of those that were skipped.
    skips = args.on_error == "skip" and os.path.abspath(like or "") == os.path.abspath(args.input)
    written = lake.process_and_write_lake(
        args.input,
        args.clean,
        args.trash,
        args.partition_filter,
        rules=_rules(args),
        schema=united_schema(Target("--schema", like), options, skip_errors=skips)
        if like
        else None,
        incremental=args.incremental,
        overwrite=args.overwrite,
        with_source=args.with_source,
        on_missing=args.on_missing,
        now=args.now,
        tables=flags.tables(args),
        on_error=args.on_error,
        read_options=options,
    )
    files, rows, clean, trash = written
    report = written.report
    unchanged = files - report.total_files
    if args.json or args.html or report.total_files or report.errors or not unchanged:
        show(args, report)
    if unchanged and not args.json:
        print(
            f"{words.plural(unchanged, 'file')} up to date. "
            f"In all {rows:,} rows: {clean:,} clean, {trash:,} trash"
        )
    return WELL if report.ok else FOUND_PROBLEMS


def _profile(args: argparse.Namespace) -> int:
    found = read.profile(
        args.target, partition_filter=args.partition_filter, read_options=flags.read_options(args)
    )
    show(args, found)
    return FOUND_PROBLEMS if found.errors else WELL


def _map(args: argparse.Namespace) -> int:
    print(
        lake.create_map(
            args.dir, fingerprint=args.fingerprint, read_options=flags.read_options(args)
        )
    )
    return WELL


def _doctor(args: argparse.Namespace) -> int:
    found = lake.doctor(args.dir, args.heal)
    matched = f"{found['healthy_count']:,} of {found['total_files']:,} files matched the map"
    lines = [f"{found['status']}: {matched}"]
    for kind in "modified", "unindexed", "missing":
        lines += [f"{kind:9}  {words.printable(rel)}" for rel in found[f"{kind}_files"]]
    print(json.dumps(found, indent=2) if args.json else "\n".join(lines))
    return FOUND_PROBLEMS if found["status"] == "DRIFT_DETECTED" else WELL


def _slice(args: argparse.Namespace) -> int:
    columns = args.columns.split(",") if args.columns else []
    options = flags.read_options(args)
    return show_table(
        read.slice_cols(args.file, columns, args.offset, args.limit, read_options=options)
    )


def _sql(args: argparse.Namespace) -> int:
    options, tables = flags.read_options(args), flags.tables(args)
    return show_table(sql.execute_sql(args.query, read_options=options, tables=tables))


_COMMANDS = {
    **contracts.COMMANDS,
    "profile": _profile,
    "check": _check,
    "split": _split,
    "map": _map,
    "doctor": _doctor,
    "slice": _slice,
    "sql": _sql,
}


def _say(kind: str, message: object) -> None:
    first, *rest = shell_wording(message).split("\n")
    # Further lines point into a query or rule, but for the columns that DuckDB offers.
    line = " ".join([first, *(each for each in rest if each.startswith("Candidate bindings:"))])
    if line:  # A warning that the report repeats has no wording for the shell.
        print(f"basaltic-red: {kind}: {words.printable(line)}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # The data may have letters that the locale lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            args = flags.parse(argv)
            status = _COMMANDS[args.command](args)
            sys.stdout.flush()
        except BrokenPipeError:  # As in `| head`. Python would try the pipe again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return COULD_NOT_RUN
        except KeyboardInterrupt:
            return INTERRUPTED
        except Exception as error:  # An uncaught one would exit with 1, which means bad data.
            _say("error", error if isinstance(error, BasalticError) else repr(error))
            return COULD_NOT_RUN
    return status
