"""The commands of a contract."""

import argparse
import io
import json
import sys

import pyarrow as pa

from .._args.options import ReadOptions
from .._contract import load_contract
from .._errors import BadValueError
from .._odcs import import_contract
from .._profile.draft import draft_contract
from .._results import history, run_words, words
from .._results.report import Report
from .._results.run import Replay, Run, json_rows
from . import flags
from .output import FOUND_PROBLEMS, WELL, show


def _show(args: argparse.Namespace, outcome: Run | Replay) -> int:
    print(outcome.to_json() if args.json else outcome)
    return WELL if outcome.ok else FOUND_PROBLEMS


def _show_json(table: pa.Table) -> None:
    print(json.dumps(json_rows(table), indent=2))


def _show_section(section: words.Section) -> None:
    print(words.aligned(section.header, section.rows, section.numeric))


def _init(args: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # TOML is UTF-8 in any locale.
        sys.stdout.reconfigure(encoding="utf-8")
    text = draft_contract(args.source) if args.odcs is None else import_contract(args.odcs)
    print(text, end="")
    return WELL


def _run(args: argparse.Namespace) -> int:
    run = load_contract(args.contract).run(
        only=args.only, dry_run=args.dry_run, migrate=args.migrate, adopt=args.adopt, now=args.now
    )
    show(args, run)
    return WELL if run.ok else FOUND_PROBLEMS


def _resolve(args: argparse.Namespace) -> int:
    contract = load_contract(args.contract)
    return _show(args, contract.resolve(args.table, args.file, args.action, version=args.version))


def _replay(args: argparse.Namespace) -> int:
    if len(fix := dict(args.set)) < len(set(args.set)):
        raise BadValueError("--set gives one column two values. Keep one")
    replay = load_contract(args.contract).replay(
        args.table, fix, where=args.where, clean=args.clean, dry_run=args.dry_run, now=args.now
    )
    return _show(args, replay)


def _status(args: argparse.Namespace) -> int:
    contract = load_contract(args.contract)
    if args.json:
        _show_json(contract.status())
        return WELL
    tables = contract._status()
    _show_section(run_words.totals(tables))
    if any(table["held_files"] for table in tables):
        print("\nTo see what is held and why, use run with --dry-run")
    return WELL


def _history(args: argparse.Namespace) -> int:
    contract = load_contract(args.contract)
    if args.json:
        _show_json(contract.history(html=args.html))
    elif args.html:
        contract.history(html=args.html)
    else:
        _show_section(history.listed("", contract._history()["events"]))
    return WELL


def check(args: argparse.Namespace) -> Report:
    """Do what ``check --contract`` asks for."""
    if len(set(args.table)) != 1:
        raise BadValueError("--contract takes one --table, with the name of a table in it")
    has_rules = args.rule or args.rules or args.partition_filter
    has_policies = (args.on_missing, args.on_error) != ("null", "raise")
    if has_rules or has_policies or flags.read_options(args) != ReadOptions():
        raise BadValueError("--contract says what the rules are and how to read, so no flag can")
    return load_contract(args.contract).check(args.table[0], args.target, now=args.now)


COMMANDS = {
    "init": _init,
    "run": _run,
    "resolve": _resolve,
    "replay": _replay,
    "status": _status,
    "history": _history,
}
