"""Drafts a contract from the files of a landing zone."""

import dataclasses
import os
import posixpath
import warnings
from collections.abc import Sequence
from functools import partial
from urllib.parse import unquote

from .. import _args, read
from .._args import StrPath
from .._args.options import ReadOptions
from .._contract import toml
from .._errors import BadValueError, BasalticWarning
from .._job import Call, files, wire
from .._job.schemas import schemas_of
from .._results.grouping import Group, Member, groups_of
from .._results.words import plural
from .._storage import StorageOptions, scoped
from .._targets import Target
from .candidates import tolerance_for
from .declare import declare
from .globs import exclusions, globs_of
from .references import Drafted, add_references
from .result import Profile

_OPTIONS = ReadOptions(on_bad_line="trash")  # A contract reads so too.
_MOST_LISTED = 10
_SKIPPING = "files that cannot be read"  # Those are listed at the top instead.


@scoped
def draft_contract(source: StrPath, *, storage_options: StorageOptions | None = None) -> str:
    """Return the text of a contract for a landing zone, to be saved in the working directory.

    It has the tables, with their types, suggested rules, keys and references. What the data cannot
    settle is a comment, and so is each file that cannot be read, which also warns.

    Raises:
        ValueError: No file can be read, or the source is not a directory or file of deliveries.
    """
    zone = _Zone(_args.path("source", source))
    with warnings.catch_warnings(action="ignore", category=BasalticWarning):
        text = zone.draft()
    if zone.problems:
        message = f"the draft leaves out {'; '.join(_first_few(zone.problems))}"
        warnings.warn(BasalticWarning(message), stacklevel=3)
    return text


class _Zone:
    """A source, and what has been left out of its draft."""

    def __init__(self, source: str) -> None:
        if not files.exists(source) and any(sign in source for sign in "*?["):
            raise BadValueError(f"{source} is a pattern, and a source is a directory or a file")
        self._source = source.rstrip("/") or source
        self.problems: list[str] = []

    def draft(self) -> str:
        listed = files.list_files(Target("source", self._source), _OPTIONS)
        notes = [file.listed["rel"] for file in listed if _is_note(file)]
        listed = [file for file in listed if not _is_note(file)]
        if any(file.table for file in listed):
            raise BadValueError(f"{self._source} is a table, and a source holds files as they came")
        schemas = schemas_of(listed, _OPTIONS, optional=lambda _: True)
        groups = groups_of(list(map(Member, listed, (found.schema for found in schemas))))
        landing = Call(wire.LIST_LANDING, wire.PathRequest(path=self._source)).result()
        others = sorted(set(landing["deliveries"]) - {file.listed["rel"] for file in listed})
        for rel in others:
            kind = "a note for people" if rel in notes else "an archive or of no known format"
            self.problems.append(f"{rel}, as it is {kind}")
        self.problems += ["{file}, as it {reason}".format(**s) for s in landing["skipped_files"]]

        tables: list[Drafted] = []
        for group in groups:
            exclude = exclusions(group, others, [file.listed["rel"] for file in listed])
            if drafted := self._table(group, [each.table.name for each in tables], exclude):
                tables.append(drafted)
        if not tables:
            why = "; ".join(_first_few(self.problems))
            raise BadValueError(f"{self._source} has no file with columns that can be read: {why}")
        add_references(tables)

        comments = [
            f"Drafted from {self._source}. Types and rules are guesses from the rows that were "
            "there, so read them before you rely on them.",
            *(["", "Left out of the draft:"] if self.problems else []),
            *(f"- {problem}" for problem in self.problems),
        ]
        return toml.contract([each.table for each in tables], comments, self._output("state"))

    def _output(self, name: str) -> str:
        """Keep a directory of ours from being the source's."""
        return f"{name}_out" if posixpath.normpath(self._source).split("/")[0] == name else name

    def _table(self, group: Group, taken: list[str], exclude: list[str]) -> Drafted | None:
        paths = [file.path for file, _ in group.members]
        root = paths[0].removesuffix(group.members[0].file.listed["rel"])
        columns, options = declare(partial(_profile, group), _OPTIONS)
        with warnings.catch_warnings(record=True, action="always") as caught:
            profile = _profile(group, options if columns else _OPTIONS)
        self.problems += [error.error.replace(root, "") for error in profile.errors]
        if not columns:
            empty = [] if profile.errors else group.members
            self.problems += [f"{file.listed['rel']}, as it is empty" for file, _ in empty]
            return None

        tolerance = tolerance_for(profile.unreadable_rows, max(1, profile.total_rows))
        name, terms = self._places(group, taken, exclude)
        terms["tolerance"] = tolerance
        if options.date_order:
            terms["read"] = {"date_order": options.date_order}

        table = toml.Table(name, terms, comments=[_account(group, profile)])
        table.notes = [doubt.replace(root, "") for doubt in _doubts(caught)]
        table.notes += [
            f"{member.file.listed['rel']} will be held: two of its columns differ only in case."
            for member in group.members
            if len(member.columns) < len(member.schema)
        ]
        table.columns = [column for column in columns if self._can_declare(table, column)]
        if not table.columns:
            return None
        declared = {column.name for column in table.columns}
        profile._keep_columns(lambda facts: facts.column in declared)
        _add_rules(table, group, profile, tolerance)

        keys = {entry.rule.expression for entry in table.rules}
        is_key = "UNIQUE ({}) KEEP FIRST".format
        key = next((c for c in profile._facts if is_key(toml.rule_name(c.column)) in keys), None)
        paths = [path for path in paths if path not in profile._unread]
        return Drafted(table, paths, options, profile._facts, profile.total_rows, key)

    def _places(
        self, group: Group, taken: list[str], exclude: list[str]
    ) -> tuple[str, dict[str, object]]:
        """Return a table's name, and the terms that say where its files come from and go."""
        home = posixpath.join(self._source, *group.home)
        if f"{os.getcwd()}/".startswith(f"{files.resolve(home)}/"):
            raise BadValueError(
                f"the outputs would lie within the source {home}. Draft from outside of it"
            )
        name = toml.table_name(group.name or posixpath.basename(files.resolve(home)), taken)
        terms: dict[str, object] = {"source": toml.path(home)}
        if include := globs_of(group):
            terms["include"] = include
        if exclude:
            terms["exclude"] = exclude
        terms["clean"] = f"{self._output('lake')}/{name}"
        terms["trash"] = f"{self._output('quarantine')}/{name}"
        return name, terms

    def _can_declare(self, table: toml.Table, column: toml.Column) -> bool:
        try:
            toml.type_name(column.type)
        except BadValueError as error:
            self.problems.append(
                f"the column {column.name} of {table.name}, whose files will be held: {error}"
            )
            return False
        return True


def _is_note(file: files.DataFile) -> bool:
    return posixpath.basename(file.path).lower() in wire.NOTE_NAMES.split()


def _profile(group: Group, options: ReadOptions) -> Profile:
    """Leave out the partition keys that lie above the source, as a run does not see them."""
    found = read.profile([file.path for file, _ in group.members], read_options=options)
    directories = (name for member in group.members for name in member.directories)
    keys = {unquote(name.partition("=")[0]) for name in directories if "=" in name}
    found._keep_columns(lambda facts: not facts.is_partition or facts.column in keys)
    return found


def _first_few(items: Sequence[str], most: int = _MOST_LISTED) -> list[str]:
    return [*items[:most], *([f"{len(items) - most:,} more"] if len(items) > most else [])]


def _account(group: Group, profile: Profile) -> str:
    names = ", ".join(_first_few([file.listed["rel"] for file, _ in group.members], 3))
    account = f"{plural(profile.total_rows, 'row')} in {names}."
    if profile.unreadable_rows:
        account += f" A line or cell cannot be read in {profile.unreadable_rows:,} of them."
    return account


def _doubts(caught: Sequence[warnings.WarningMessage]) -> list[str]:
    """Return what the reader has guessed or passed over, such as a header or a title."""
    told = (str(each.message) for each in caught if each.category is BasalticWarning)
    return [f"Reading warns: {text}" for text in told if not text.startswith(_SKIPPING)]


def _lacks(member: Member, column: str) -> bool:
    """Tell whether a file that can be read has neither such a column nor such a key."""
    names = member.columns
    return bool(names) and column.lower() not in {*names, *map(str.lower, member.file.keys)}


def _add_rules(table: toml.Table, group: Group, profile: Profile, tolerance: float) -> None:
    filled = {f"{column.name} filled": column for column in table.columns}
    for rule in profile.suggest():
        if column := filled.get(rule.name or ""):
            if any(_lacks(member, column.name) for member in group.members):
                column.comments.append("Some files lack it.")
                continue
            if 0 < rule.tolerance <= tolerance:  # That is a row rule, which has a shorter form.
                column.required = True
                continue
        own = dataclasses.replace(rule, tolerance=rule.tolerance or tolerance)
        table.rules.append(toml.Entry(own))
