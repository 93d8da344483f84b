"""The commands and flags of ``basaltic-red``."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NoReturn

import pyarrow as pa

from .._args.options import ReadOptions
from .._args.types import parse_type
from .._errors import BadValueError
from .._info import __version__

_NOW = "the value of now(), in ISO 8601; UTC without a zone"


class _Once(argparse.Action):
    """Stores a value, and refuses a second one that differs. argparse would keep the last."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        first = vars(namespace).setdefault("_given", {}).setdefault(self.dest, values)
        if first != values:
            parser.error(f"{option_string} takes one value, but has {first!r} and {values!r}")
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Once)  # For every flag that names no other action.

    def error(self, message: str) -> NoReturn:
        raise BadValueError(f"{message}. See {self.prog} --help")


def _column_type(given: str) -> tuple[str, pa.DataType]:
    # A name may hold any sign, while a type has an equals sign only within its closing brackets.
    parts = re.fullmatch(r"(.+?)=([^=\[]*(?:\[[^\[\]]*\]\s*)?)", given, re.DOTALL)
    if parts is None:
        raise argparse.ArgumentTypeError(f"{given!r} is not NAME=TYPE, as in fare=double")
    try:
        return parts[1], parse_type(parts[2])
    except BadValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _column_types(given: Sequence[tuple[str, pa.DataType]]) -> dict[str, pa.DataType]:
    types: dict[str, pa.DataType] = {}
    for name, kind in given:
        if types.setdefault(name, kind) != kind:
            raise BadValueError(f"--type gives {name!r} both {types[name]} and {kind}. Keep one")
    return types


def tables(args: argparse.Namespace) -> dict[str, str]:
    """Return the targets that the flags give names to."""
    named: dict[str, str] = {}
    for given in args.table:
        name, _, target = given.partition("=")
        if not (name and target):
            raise BadValueError(f"--table {given!r} is not NAME=TARGET, as in users=lake/users")
        if named.setdefault(name, target) != target:
            raise BadValueError(f"--table gives {name!r} both {named[name]} and {target}")
    return named


def _add_table_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--table",
        metavar="NAME=TARGET",
        action="append",
        default=[],
        help="a name for SQL to use; may be repeated",
    )


def _add_read_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading, where a guess is wrong").add_argument
    add("--format", metavar="EXT", help="of every visible file, whatever its name")
    add("--delimiter", metavar="MARK", help=r"between cells; \t is a tab")
    add("--quote", metavar="MARK", help="around cells; '' if quotes are plain text")
    add("--escape", metavar="MARK", help="before a quote, separator or line break that is text")
    add("--no-header", action="store_true", help="the first row is data")
    add("--skip-rows", metavar="N", type=int, help="lines before the header")
    add("--encoding", metavar="NAME", help="such as utf-8 or windows-1252")
    add("--decimal", metavar="MARK", help="a point or a comma")
    add("--thousands", metavar="MARK", help="between groups of digits")
    add("--percent", metavar="SCALE", help="fraction if 12%% is 0.12, or points if it is 12")
    add("--date-order", metavar="ORDER", help="dmy, mdy or ymd")
    add("--date-format", metavar="PATTERN", action="append", help="of strptime; may be repeated")
    add("--true-values", metavar="WORD", action="append", help="for true; may be repeated")
    add("--false-values", metavar="WORD", action="append", help="for false; may be repeated")
    add("--null", metavar="WORD", action="append", help="a missing value; may be repeated")
    add(
        "--type",
        metavar="NAME=TYPE",
        action="append",
        type=_column_type,
        help="a column's type; may be repeated",
    )
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--on-bad-line", metavar="ACTION", help="error or trash")
    add("--bad-row-tolerance", metavar="SHARE", type=float, help="of unreadable rows, from 0 to 1")


def read_options(args: argparse.Namespace) -> ReadOptions:
    """Return what the flags say about reading."""
    return ReadOptions(
        delimiter="\t" if args.delimiter == r"\t" else args.delimiter or None,
        has_header=False if args.no_header else None,
        skip_rows=args.skip_rows,
        encoding=args.encoding or None,
        decimal=args.decimal or None,
        thousands=args.thousands,
        date_order=args.date_order or None,
        null_values=args.null,
        column_types=_column_types(args.type) if args.type else None,
        sheet=args.sheet or None,
        on_bad_line=args.on_bad_line or "error",
        format=args.format,
        quote=args.quote,
        escape=args.escape,
        date_format=args.date_format,
        true_values=args.true_values,
        false_values=args.false_values,
        percent=args.percent,
        bad_row_tolerance=args.bad_row_tolerance,
    )


def _add_rule_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-r", "--rule", action="append", default=[], help="a rule; may be repeated")
    add("--rules", metavar="FILE", action="append", default=[], help="in TOML; may be repeated")
    add("--partition-filter", metavar="KEY=VALUE/...", help="read only these partitions")
    add(
        "--on-missing",
        choices=["null", "error", "skip"],
        default="null",
        help="what to do if a file lacks a rule's column",
    )
    add(
        "--on-error",
        choices=["raise", "skip"],
        default="raise",
        help="what to do if a file cannot be read",
    )
    add("--now", metavar="TIME", help=_NOW)
    _add_table_flag(parser)
    add("--json", action="store_true", help="print the report as JSON")
    add("--html", metavar="FILE", help="also write the report as a page")


def _assignment(given: str) -> tuple[str, str]:
    name, equals, sql = given.partition("=")
    if not (name.strip() and equals and sql.strip()):
        raise argparse.ArgumentTypeError(f'{given!r} is not COLUMN=SQL, as in "amount=abs(amount)"')
    return name.strip(), sql


_OPERANDS = {
    "contract": "its TOML file, which init drafts",
    "table": "the name of a table in it",
    "file": "the delivery, as a run names it",
    "action": "publish lets its clean rows in; replace and append do so for a path that has been "
    "published before; drop gives it up for good",
}


def _add_contract_commands(commands: "argparse._SubParsersAction[_Parser]") -> None:
    def command(name: str, summary: str, *operands: str) -> Callable[..., object]:
        sub = commands.add_parser(name, help=summary, description=summary)
        for operand in "contract", *operands:
            sub.add_argument(operand, metavar=operand.upper(), help=_OPERANDS[operand])
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
        return sub.add_argument

    dry_run = "report the same, and write nothing"

    summary = "print a contract to start from"
    init = commands.add_parser("init", help=summary, description=summary)
    either = init.add_mutually_exclusive_group(required=True).add_argument
    either("source", metavar="SOURCE", nargs="?", help="draft it from this landing zone")
    either("--from", dest="odcs", metavar="FILE", help="import this file of ODCS 3")

    add = command("run", "publish or hold a contract's new deliveries")
    add("--only", metavar="TABLE", action="append", help="run just this; may be repeated")
    add("--dry-run", action="store_true", help=dry_run)
    add("--migrate", action="store_true", help="rewrite files for new columns, partitions or keys")
    add("--adopt", action="store_true", help="rebuild the ledger from the files")
    add("--now", metavar="TIME", help=_NOW)
    add("--html", metavar="FILE", help="also write the run as a page")

    summary = "decide on a held delivery: publish, replace, append or drop"
    add = command("resolve", summary, "table", "file", "action")
    add("--version", metavar="N", type=int, help="pick one, if several are held at that path")

    add = command("replay", "judge a table's trash again", "table")
    add(
        "--set",
        metavar="COLUMN=SQL",
        action="append",
        default=[],
        type=_assignment,
        help='mend rows first, as in "amount=abs(amount)"; may be repeated',
    )
    add("--where", metavar="SQL", help="the rows that --set is for")
    add("--clean", action="store_true", help="also judge the clean rows again")
    add("--dry-run", action="store_true", help=dry_run)
    add("--now", metavar="TIME", help=_NOW)

    command("status", "count each table's rows, and check its files against the ledger")
    add = command("history", "list what has become of each delivery")
    add("--html", metavar="FILE", help="write a page with charts, in place of the list")


def _add_file_commands(commands: "argparse._SubParsersAction[_Parser]") -> None:
    def command(name: str, summary: str, *operands: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        for operand in operands:
            sub.add_argument(operand, metavar=operand.upper())
        if name != "doctor":  # It reads with the map's options.
            _add_read_flags(sub)
        return sub

    sub = command("profile", "describe each column of a file, directory, glob or table", "target")
    sub.add_argument("--partition-filter", metavar="KEY=VALUE/...", help="read only these")
    sub.add_argument("--json", action="store_true", help="print the profile as JSON")
    sub.add_argument("--html", metavar="FILE", help="also write the profile as a page")

    sub = command("check", "report on a file, directory, glob or Delta table", "target")
    _add_rule_flags(sub)
    sub.add_argument("--contract", metavar="FILE", help="check by the table that --table names")

    sub = command("split", "write clean and trash lakes", "input", "clean", "trash")
    _add_rule_flags(sub)
    sub.add_argument("--schema", metavar="TARGET", help="give every file the schema of these")
    sub.add_argument("--incremental", action="store_true", help="skip what is up to date")
    sub.add_argument("--overwrite", action="store_true", help="replace files of other origin")
    sub.add_argument("--with-source", action="store_true", help="add file and row to trash")

    sub = command("map", "build a lake's map", "dir")
    sub.add_argument(
        "--fingerprint",
        choices=["metadata", "blake3"],
        default="metadata",
        help="tell a changed file by its size and time, or by its hash",
    )

    sub = command("doctor", "compare a lake with its map", "dir")
    sub.add_argument("--heal", action="store_true", help="bring the map up to date")
    sub.add_argument("--json", action="store_true", help="print the findings as JSON")

    sub = command("slice", "print some rows", "file")
    sub.add_argument("--offset", metavar="N", type=int, default=0, help="the first row, from 0")
    sub.add_argument("--limit", metavar="N", type=int, default=10, help="how many; 10 by default")
    sub.add_argument("--columns", metavar="A,B,...", help="print only these")

    sub = command("sql", "run a query, such as \"SELECT count(*) FROM 'lake'\"", "query")
    _add_table_flag(sub)


# Scripts may use these abbreviations, which each stood for one flag until others were added.
_ABBREVIATIONS = {
    "--s": "--sheet",
    "--e": "--encoding",
    "--f": "--fingerprint",
    "--no": "--no-header",
    "--p": "--partition-filter",
    **dict.fromkeys(["--da", "--dat", "--date", "--date-"], "--date-order"),
}


def _spelled_out(words: Sequence[str]) -> list[str]:
    flags = list(takewhile(lambda word: word != "--", words))
    parts = (word.partition("=") for word in flags)
    known = {} if flags[:1] in (["replay"], ["init"]) else _ABBREVIATIONS  # for --set and --from
    spelled = [known.get(flag, flag) + equals + value for flag, equals, value in parts]
    return spelled + list(words[len(flags) :])


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the ``command`` and its arguments."""
    parser = _Parser(
        prog="basaltic-red",
        description="Guard, check, split, map and query a file lake.",
        epilog="Exit status: 0 all is well, 1 the data needs attention, 2 could not run.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _add_contract_commands(commands)
    _add_file_commands(commands)

    args, extra = parser.parse_known_args(_spelled_out(sys.argv[1:] if argv is None else argv))
    if extra:
        advice = "" if extra[0].startswith("-") else "Put quotes around a glob, a rule or a query. "
        raise BadValueError(
            f"unrecognized arguments: {' '.join(extra)}. {advice}"
            f"See {parser.prog} {args.command} --help"
        )
    return args
