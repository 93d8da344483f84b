"""Tells which of a target's files are parts of one table, by their names and their columns."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from .._errors import BadValueError
from .._job.files import DataFile, list_files
from .._job.schemas import schemas_of
from .._targets import Target
from .tables import unite_schemas

PARTITION = re.compile(r"[^=]+=.*|[0-9][0-9_.T-]*")
# A word numbers a file if it starts with a digit, or is a long hexadecimal number.
NUMBER = re.compile(r"(?<![^-_. ])(?:[0-9]|[0-9a-f]{8})[^-_. ]*")
_GAPS = "-_. "
_NAMELESS = {"", "part", "data"}


class Member(NamedTuple):
    """A file of a table. One that cannot be read has a schema without columns."""

    file: DataFile
    schema: pa.Schema

    @property
    def directories(self) -> list[str]:
        """Those that it is in, from the target's."""
        return self.file.listed["rel"].split("/")[:-1]

    @property
    def columns(self) -> set[str]:
        """Their names, in lower case."""
        return {name.lower() for name in self.schema.names}


@dataclass
class Group:
    """The files of one table."""

    home: tuple[str, ...]
    """Its directory above any partitions, from the target's."""
    name: str
    """What the names of its files share, or empty if it goes by its directory."""
    members: list[Member] = field(default_factory=list)
    is_alone: bool = False
    """Whether no other table has a file in its directory or below."""
    needs_ending: bool = False
    """Whether only the words after their numbers tell its files from another table's."""

    @property
    def columns(self) -> set[str]:
        """The names that any of its files has, in lower case."""
        return set().union(*(member.columns for member in self.members))


def groups_of(members: Sequence[Member]) -> list[Group]:
    """Go by directories and stems. Within a directory, stems with like columns are one table."""
    by_start: dict[tuple[object, ...], Group] = {}
    for member in members:
        home = tuple(itertools.takewhile(_is_named, member.directories))
        below = [name for name in member.directories[len(home) :] if _is_named(name)]
        start = NUMBER.split(member.file.stem)[0].rstrip(_GAPS)
        start = "" if start.lower() in _NAMELESS else start
        group = Group(home, below[-1] if below else start)
        by_start.setdefault((home, *below, start), group).members.append(member)

    groups = _joined([part for group in by_start.values() for part in _by_ending(group)])
    for group in groups:
        others = (each.home for each in groups if each is not group)
        group.is_alone = all(home[: len(group.home)] != group.home for home in others)
        if group.is_alone and group.home:
            group.name = ""
    return groups


def _is_named(directory: str) -> bool:
    return not PARTITION.fullmatch(directory)


def _by_ending(group: Group) -> list[Group]:
    """Part ``2025-01_orders`` from ``2025-01_users``, but not from ``2025-02_orders_final``."""
    by_ending: dict[str, Group] = {}
    for member in group.members:
        words = (each.strip(_GAPS) for each in NUMBER.split(member.file.stem)[1:])
        ending = "_".join(filter(None, words))
        part = Group(group.home, f"{group.name}_{ending}".strip("_"), needs_ending=True)
        by_ending.setdefault(ending, part).members.append(member)

    known = [columns for part in by_ending.values() if (columns := part.columns)]
    is_one = all(_overlap(known[0], columns) >= 0.5 for columns in known)
    return [group] if is_one else list(by_ending.values())


def _joined(groups: Sequence[Group]) -> list[Group]:
    by_home: dict[tuple[str, ...], list[tuple[Group, set[str]]]] = {}
    kept = []
    for group in sorted(groups, key=lambda group: not group.columns):
        columns, near = group.columns, by_home.setdefault(group.home, [])
        for twin, theirs in near:
            if _belongs(group, columns, theirs):
                twin.members += group.members
                twin.name = "" if columns and twin.name != group.name else twin.name
                twin.needs_ending |= group.needs_ending
                theirs |= columns
                break
        else:
            near.append((group, columns))
            kept.append(group)
    return kept


def _belongs(group: Group, ours: set[str], theirs: set[str]) -> bool:
    """Tell whether a group's files are more of a table in the same directory."""
    is_partitioned = any(member.file.keys for member in group.members)
    if not ours:  # A damaged file is most likely a delivery of its directory's table.
        return bool(group.home) or is_partitioned
    if is_partitioned:  # A writer names such files as it likes.
        return _overlap(ours, theirs) > 0.5
    # Many tables are just an id and a name, so at the top that is not enough.
    return _overlap(ours, theirs) >= 0.75 and (bool(group.home) or len(ours & theirs) >= 4)


def _overlap(ours: set[str], theirs: set[str]) -> float:
    return len(ours & theirs) / len(ours | theirs)


def tables_of(target: Target, read_options: object) -> list[tuple[str, pa.Schema]]:
    """Return the name of each table, and the united columns of its files and partition keys."""
    files = list_files(target, read_options)
    by_root: dict[tuple[str, ...], list[Member]] = {}  # A list has several.
    for file, found in zip(files, schemas_of(files, read_options), strict=True):
        by_root.setdefault(_root_of(file), []).append(Member(file, found.schema))

    tables = []
    for root, members in by_root.items():
        for group in groups_of(members):
            name = group.name or (*root, *group.home)[-1] or group.members[0].file.stem
            try:
                tables.append((name, _united(group.members)))
            except BadValueError:  # Their types clash, which shows best file by file.
                tables += [(file.stem, schema) for file, schema in group.members]
    return tables


def _root_of(file: DataFile) -> tuple[str, ...]:
    """Return the directory that a file was listed in, or the one above if that is a partition."""
    if file.table:
        return (file.path, file.stem)
    root = file.path.split("/")[: -1 - file.listed["rel"].count("/")]
    while root and not _is_named(root[-1]):
        root.pop()
    return ("", *root)


def _united(members: Sequence[Member]) -> pa.Schema:
    different = {id(schema): (file.path, schema) for file, schema in members}
    united = unite_schemas(dict(different.values()))
    for key in dict.fromkeys(key for file, _ in members for key in file.keys):
        if key.lower() not in map(str.lower, united.names):
            united = united.append(pa.field(key, pa.string()))
    return united
