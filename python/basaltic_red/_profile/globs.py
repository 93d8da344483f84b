"""Writes the ``include`` and ``exclude`` of a drafted table."""

import re
from collections.abc import Sequence
from posixpath import splitext

from .._results.grouping import NUMBER, PARTITION, Group, Member

_TEXT = {".txt", ".csv", ".json"}  # A README may end so, and so may tomorrow's data.


def globs_of(group: Group) -> list[str]:
    """Return patterns for a table's files and later ones like them, unless it takes all there are.

    Extensions are left open.
    """
    return [] if group.is_alone else sorted({_glob(member, group) for member in group.members})


def exclusions(group: Group, others: Sequence[str], data: Sequence[str]) -> list[str]:
    """Return patterns for the files in a table's source that are no data.

    One goes by its extension if no file of data has that, and otherwise by its path.
    """
    within = "".join(f"{name}/" for name in group.home)
    taken = {"", *(splitext(rel)[1].lower() for rel in data)} | _TEXT
    found = set()
    for rel in (rel.removeprefix(within) for rel in others if rel.startswith(within)):
        ending = splitext(rel)[1]
        found.add(f"./{_literal(rel)}" if ending.lower() in taken else f"*{_literal(ending)}")
    return sorted(found)


def _literal(text: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", text)


def _glob(member: Member, group: Group) -> str:
    directories = [_directory(name) for name in member.directories[len(group.home) :]]
    return "/".join([*(directories or ["."]), _name(member.file.stem, group.needs_ending)])


def _directory(name: str) -> str:
    key, equals, _ = name.partition("=")
    if equals:
        return f"{_literal(key)}=*"
    return "[0-9]*" if PARTITION.fullmatch(name) else _literal(name)


def _name(stem: str, needs_ending: bool) -> str:
    if not (number := NUMBER.search(stem)):
        return f"{_literal(stem)}.*"
    start, *rest = NUMBER.split(stem)
    glob = _literal(start) + ("[0-9]*" if number[0][0].isdigit() else "[0-9a-f]" * 8 + "*")
    if not needs_ending:
        return glob
    # A number stands for the digits that it ends with, so that no further word can follow it.
    between = "".join(f"{_literal(words)}*" for words in rest[:-1] if words.strip("-_. "))
    return f"{glob}{between}{_literal(rest[-1]) or '[0-9]' * stem[-1].isdigit()}.*"
