"""The ``basaltic-red`` command. Results go to stdout, and everything else to stderr."""

import argparse
import json
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NoReturn

import pyarrow as pa

from . import _report_text, filter, lake, read, sql  # noqa: A004
from ._errors import BadValueError, BasalticError
from ._info import __version__
from ._options import ReadOptions
from ._report import Report
from ._rules import Rule, load_rules

_WELL, _FOUND_PROBLEMS, _COULD_NOT_RUN, _INTERRUPTED = 0, 1, 2, 130
_READ_FLAGS = ("delimiter", "encoding", "decimal", "date_order", "sheet", "on_bad_line")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadValueError(f"{message}. See {self.prog} --help")


def _read_options(args: argparse.Namespace) -> ReadOptions:
    return ReadOptions(**{name: value for name in _READ_FLAGS if (value := getattr(args, name))})


def _rules(args: argparse.Namespace) -> list[str | Rule]:
    rules: list[str | Rule] = [*(load_rules(args.rules) if args.rules else []), *args.rule]
    if not rules:
        raise BadValueError('give at least one rule, with -r "x > 0" or --rules FILE')
    return rules


def _show_report(args: argparse.Namespace, report: Report) -> None:
    if args.html:
        report.to_html(args.html)
    print(report.to_json() if args.json else report)


def _check(args: argparse.Namespace) -> int:
    report = filter.validate(
        args.target,
        _rules(args),
        args.partition_filter,
        on_error=args.on_error,
        read_options=_read_options(args),
    )
    _show_report(args, report)
    return _WELL if report.ok else _FOUND_PROBLEMS


def _split(args: argparse.Namespace) -> int:
    written = lake.process_and_write_lake(
        args.input,
        args.clean,
        args.trash,
        args.partition_filter,
        rules=_rules(args),
        incremental=args.incremental,
        overwrite=args.overwrite,
        with_source=args.with_source,
        on_error=args.on_error,
        read_options=_read_options(args),
    )
    files, rows, clean, trash = written
    report = written.report
    unchanged = files - report.total_files
    idle = unchanged > 0 and report.total_rows == 0 and not report.errors
    if args.json or args.html or not idle:
        _show_report(args, report)
    if unchanged and not args.json:
        print(
            f"{_report_text.plural(unchanged, 'file')} up to date. "
            f"In all {rows:,} rows: {clean:,} clean, {trash:,} trash"
        )
    return _WELL if report.ok or idle else _FOUND_PROBLEMS


def _map(args: argparse.Namespace) -> int:
    print(lake.create_map(args.dir, fingerprint=args.fingerprint, read_options=_read_options(args)))
    return _WELL


def _doctor(args: argparse.Namespace) -> int:
    found = lake.doctor(args.dir, args.heal)
    matched = f"{found['healthy_count']:,} of {found['total_files']:,} files matched the map"
    lines = [f"{found['status']}: {matched}"]
    for kind in "modified", "unindexed", "missing":
        lines += [f"{kind:9}  {_report_text.printable(rel)}" for rel in found[f"{kind}_files"]]
    print(json.dumps(found, indent=2) if args.json else "\n".join(lines))
    return _FOUND_PROBLEMS if found["status"] == "DRIFT_DETECTED" else _WELL


def _show_table(table: pa.Table) -> int:
    def shown(value: pa.Scalar) -> str:
        return str(value) if value.is_valid else "null"

    rows = list(zip(*([shown(value) for value in column] for column in table.columns), strict=True))
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    numeric = [i for i, kind in enumerate(table.schema.types) if any(f(kind) for f in kinds)]
    print(_report_text.aligned(table.column_names, rows, numeric))
    return _WELL


def _slice(args: argparse.Namespace) -> int:
    columns = args.columns.split(",") if args.columns else []
    options = _read_options(args)
    return _show_table(
        read.slice_cols(args.file, columns, args.offset, args.limit, read_options=options)
    )


def _sql(args: argparse.Namespace) -> int:
    return _show_table(sql.execute_sql(args.query, read_options=_read_options(args)))


def _add_rule_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-r", "--rule", action="append", default=[], help="a rule; may be repeated")
    add("--rules", metavar="FILE", help="a TOML file of [[rule]] tables")
    add("--partition-filter", metavar="KEY=VALUE/...", help="read only these partitions")
    add("--on-error", choices=["raise", "skip"], default="raise", help="for an unreadable file")
    add("--json", action="store_true", help="print the report as JSON")
    add("--html", metavar="FILE", help="also write the report as a page")


def _add_read_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading text files, as in br.ReadOptions")
    for name in _READ_FLAGS:
        group.add_argument("--" + name.replace("_", "-"))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="basaltic-red",
        description="Check, split, map and query a file lake.",
        epilog="Exit status: 0 all is well, 1 rules failed or drift remains, 2 could not run.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        run: Callable[[argparse.Namespace], int], summary: str, *operands: str
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__[1:], help=summary, description=summary)
        sub.set_defaults(run=run)
        for operand in operands:
            sub.add_argument(operand, metavar=operand.upper())
        if run is not _doctor:
            _add_read_flags(sub)
        return sub

    _add_rule_flags(command(_check, "report on a file, directory or glob", "target"))
    sub = command(_split, "write clean and trash lakes", "input", "clean", "trash")
    _add_rule_flags(sub)
    sub.add_argument("--incremental", action="store_true", help="skip what is up to date")
    sub.add_argument("--overwrite", action="store_true", help="replace files of other origin")
    sub.add_argument("--with-source", action="store_true", help="add file and row to trash")
    sub = command(_map, "build a lake's map", "dir")
    sub.add_argument("--fingerprint", choices=["metadata", "blake3"], default="metadata")
    sub = command(_doctor, "compare a lake with its map", "dir")
    sub.add_argument("--heal", action="store_true", help="bring the map up to date")
    sub.add_argument("--json", action="store_true", help="print the findings as JSON")
    sub = command(_slice, "print some rows", "file")
    sub.add_argument("--offset", type=int, default=0)
    sub.add_argument("--limit", type=int, default=10)
    sub.add_argument("--columns", metavar="A,B,...")
    command(_sql, "run a query, such as \"SELECT count(*) FROM 'lake'\"", "query")
    return parser


def _say(kind: str, message: object) -> None:
    first_line = str(message).partition("\n")[0]
    print(f"basaltic-red: {kind}: {_report_text.printable(first_line)}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            args = _parser().parse_args(argv)
            status: int = args.run(args)
            sys.stdout.flush()
        except BrokenPipeError:  # As in `| head`. Python would try the pipe again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _COULD_NOT_RUN
        except KeyboardInterrupt:
            return _INTERRUPTED
        except Exception as error:  # An uncaught one would exit with 1, which means bad data.
            _say("error", error if isinstance(error, BasalticError) else repr(error))
            return _COULD_NOT_RUN
    return status
