"""Divides the files of a landing zone into tables."""

import fnmatch
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from .._job.files import DataFile

_PARTITION = re.compile(r"[^=]+=.*|[0-9][0-9_.T-]*")
# What numbers a file: all from a word that starts with a digit or is a long hexadecimal number.
_NUMBERED = re.compile(r"(.*?)(^|[-_. ]+)(?=[0-9]|[0-9a-f]{8})")
_NAMELESS = {"", "part", "data"}


@dataclass
class Group:
    """The files of one table."""

    home: tuple[str, ...]
    """Its directory, from the zone's."""
    name: str
    """The stem that its files share, or empty if it goes by its directory."""
    files: list[DataFile]
    columns: list[set[str]]
    """The names that each file has, in lower case. One that cannot be read has none."""
    is_alone: bool = False
    """Whether no other table has a file in its directory or below."""

    def lacks(self, column: str) -> bool:
        """Tell whether any file that can be read has neither such a column nor such a key."""
        return any(
            names and column.lower() not in {*names, *map(str.lower, file.keys)}
            for file, names in zip(self.files, self.columns, strict=True)
        )

    def keys(self) -> set[str]:
        """Return the names of the partition keys within its directory."""
        directories = (name for file in self.files for name in file.listed["rel"].split("/")[:-1])
        return {unquote(name.partition("=")[0]) for name in directories if "=" in name}

    def globs(self, others: Sequence[str]) -> list[str]:
        """Return patterns for its files and later ones like them, unless it takes all there are.

        Extensions are left open, unless it takes them to keep some of the other files out.
        """
        within = "".join(f"{name}/" for name in self.home)
        others = [rel.removeprefix(within) for rel in others if rel.startswith(within)]
        found = set()
        for file in self.files:
            glob = "*" if self.is_alone else _glob(file, len(self.home))
            if fnmatch.filter(others, glob.removeprefix("./")):
                extension = file.path.rpartition("/")[2].removeprefix(file.stem)
                glob = glob.removesuffix(".*") + _literal(extension)
            found.add(glob)
        return sorted(found - {"*"})


def groups_of(files: Sequence[DataFile], columns: Sequence[set[str]]) -> list[Group]:
    """Go by directories and stems. Within a directory, stems with like columns are one table."""
    by_stem: dict[tuple[tuple[str, ...], str], Group] = {}
    for file, names in zip(files, columns, strict=True):
        directories = file.listed["rel"].split("/")[:-1]
        home = tuple(itertools.takewhile(lambda name: not _PARTITION.fullmatch(name), directories))
        stem = numbered[1] if (numbered := _NUMBERED.match(file.stem)) else file.stem
        name = "" if stem.lower() in _NAMELESS else stem
        group = by_stem.setdefault((home, name), Group(home, name, [], []))
        group.files.append(file)
        group.columns.append(names)

    groups: list[Group] = []
    for group in sorted(by_stem.values(), key=lambda group: not any(group.columns)):
        if twin := next((each for each in groups if _are_one(each, group)), None):
            twin.files += group.files
            twin.columns += group.columns
            twin.name = "" if any(group.columns) else twin.name
        else:
            groups.append(group)

    for group in groups:
        others = (each.home for each in groups if each is not group)
        group.is_alone = all(home[: len(group.home)] != group.home for home in others)
        if group.is_alone and group.home:
            group.name = ""
    return groups


def _are_one(first: Group, second: Group) -> bool:
    ours, theirs = (set[str]().union(*group.columns) for group in (first, second))
    if first.home != second.home:
        return False
    if not theirs:  # A damaged file is most likely a delivery of its directory's table.
        return bool(first.home)
    # Many tables are just an id and a name, so at the top that is not enough.
    return len(ours & theirs) >= max(0.75 * len(ours | theirs), 1 if first.home else 4)


def _literal(text: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", text)


def _glob(file: DataFile, depth: int) -> str:
    *directories, _ = file.listed["rel"].split("/")[depth:]
    parts = []
    for name in directories:
        key, equals, _ = name.partition("=")
        is_number = _PARTITION.fullmatch(name)
        parts.append(f"{_literal(key)}=*" if equals else "[0-9]*" if is_number else _literal(name))

    if numbered := _NUMBERED.match(file.stem):
        start = "[0-9]" if file.stem[numbered.end()].isdigit() else "[0-9a-f]" * 8
        last = f"{_literal(numbered[0])}{start}*"
    else:
        last = f"{_literal(file.stem)}.*"
    return "/".join([*(parts or ["."]), last])
