"""Reads a contract's file into a request. The native library checks what the parts mean."""

import dataclasses
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self, TypeVar

import pyarrow as pa

from .. import _args
from .._args.options import ReadOptions, encode_options, encode_schema
from .._args.rules import Rule, encode_rules
from .._args.types import parse_type
from .._errors import BadValueError, BasalticError, FileError
from .._job import files, wire

_VERSION = 1
# Limits, far above real use. Columns and rules are those of one table.
_MOST_MB = 4
_MOST = {"tables": 1_000, "columns": 10_000, "rules": 10_000}
_MOST_NESTED = 32
_T = TypeVar("_T")
_REQUIRED: Any = object()

_TABLE_KEYS = (
    *("source", "clean", "trash", "columns", "rule", "include", "exclude", "tolerance"),
    *("max_trash", "extra_columns", "on_redelivery", "allow_empty", "expect_every"),
    *("partition_by", "compression", "read"),
)
_COLUMN_KEYS = "type", "required", "aliases", "sensitive"
# TOML gives a key to the last header above it, so one that is added at the end goes astray.
_MISPLACED = "A key of the table must stand above the headers of its columns and rules"
# What other tools have as the keys of a column.
_COLUMN_ADVICE = {
    **dict.fromkeys(["nullable", "not_null"], "A column may be null unless it has required = true"),
    **dict.fromkeys(
        ["unique", "primary_key"], 'A key is a rule of the table: rule = ["UNIQUE (id) KEEP FIRST"]'
    ),
    **dict.fromkeys(
        ["checks", "tests", "data_tests", "rule", "min", "max", "regex", "accepted_values"],
        'A check is a rule of the table, as in rule = ["amount >= 0"]',
    ),
    "description": "A rule can have one. For a column, write a # comment",
}
# It is the name of a directory too.
_TABLE_NAME = re.compile(r"[^\W_][\w .-]{0,59}")
_VARIABLE = re.compile(r"\$\$\{|\$\{([^}]*)\}")  # $${ stands for ${ itself.
BARE_VARIABLE = re.compile(r"\$(\w+)(?=/|$)")
"""At the start of a path, it is far more likely a slip for ``${NAME}`` than a directory."""


def nearest(word: str, words: Collection[str]) -> str:
    """Offer the word that may have been meant, or else all of them."""
    import difflib

    spellings = {each.lower(): each for each in words}
    close = difflib.get_close_matches(word.lower(), spellings, 1, 0.5)
    return f"Did you mean {spellings[close[0]]!r}?" if close else f"There are {', '.join(words)}"


class _Section:
    """A table of the TOML, which knows its place for errors."""

    def __init__(self, path: str, place: str, content: object) -> None:
        self._path, self._place = path, place
        with self.blaming(""):
            if not isinstance(content, dict):
                raise _args.wrong_type("it", "a table of keys and values", content)
        self.content: dict[str, Any] = content

    def only(self, keys: Collection[str], advice: Mapping[str, str] | None = None) -> Self:
        """Refuse any other key, with the advice for it or else the nearest of these."""
        with self.blaming(""):
            for key in self.content:
                if key not in keys:
                    remedy = (advice or {}).get(key) or nearest(key, keys)
                    raise BadValueError(f"there is no key {key!r}. {remedy}")
        return self

    def _place_of(self, key: str) -> str:
        return ".".join(filter(None, [self._place, key]))

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        """Turn a mistake in one value into a ValueError that names its place."""
        try:
            yield
        except FileError:
            raise
        except BasalticError as error:
            where = ", ".join(filter(None, [self._path, self._place_of(key)]))
            raise BadValueError(f"{where}: {error}") from None

    def get(self, key: str, read: Callable[[str, Any], _T], default: object = _REQUIRED) -> _T:
        """Return what ``read`` makes of a key's name and value."""
        with self.blaming(key):
            if key not in self.content and default is _REQUIRED:
                raise BadValueError("it is missing")
            return read("it", self.content.get(key, default))

    def section(self, key: str, content: object = None) -> "_Section":
        """Return the table under a key, or some content in its place."""
        if content is None:
            content = self.get(key, lambda _, value: value)
        return _Section(self._path, self._place_of(key), content)


class ContractFile:
    """What a contract says, with defaults filled in and paths made absolute.

    ``text`` stands in for the content of the file.
    """

    def __init__(self, path: str, text: str | None = None) -> None:
        self._base = files.resolve(posixpath.dirname(path) or ".")
        top = _Section(path, "", _parse(path, text))
        top.get("version", _check_version, None)  # A later version may have other keys.
        top.only(("version", "state", "table"))
        self._tables = top.section("table")
        with self._tables.blaming(""):
            _check_names(list(self._tables.content))
        self.request: wire.Contract = {
            "path": path,
            "state": top.get("state", self.locate, "state"),
            "tables": [self._table(name) for name in self._tables.content],
        }

    def blaming(self, table: str) -> AbstractContextManager[None]:
        """Name a table as the place of any mistake in a ``with`` block."""
        return self._tables.blaming(table)

    def locate(self, name: str, written: object) -> str:
        """Return where a path of the contract leads."""
        path = _args.path(name, _VARIABLE.sub(_variable, _args.text(name, written)))
        if not path:
            raise BadValueError(f"{name} is empty")
        if start := BARE_VARIABLE.match(path):
            raise BadValueError(
                f"{path} would lie in a directory that is called {start[0]}. Write "
                f"${{{start[1]}}} for the variable, or ./{start[0]} for that directory"
            )
        if path.startswith("/") or "://" in path:
            return path
        scheme, marker, base = self._base.rpartition("://")
        # On a disk, ".." after a link is not the directory that the link lies in.
        joined = posixpath.normpath(f"{base}/{path}") if scheme else posixpath.join(base, path)
        return scheme + marker + joined

    def _table(self, name: str) -> wire.Terms:
        table = self._tables.section(name).only(_TABLE_KEYS)
        places: wire.TablePaths = {
            "source": table.get("source", self.locate),
            "clean": table.get("clean", self.locate),
            "trash": table.get("trash", self.locate),
            "clean_as_written": table.content["clean"],
            "trash_as_written": table.content["trash"],
            "subqueries": {},
        }
        schema, columns = _columns(table.section("columns"))
        tolerance = table.get("tolerance", _args.fraction, 0)
        return {
            "name": name,
            "places": places,
            "schema": encode_schema(schema),
            "columns": columns,
            "rules": _rules(table, tolerance),
            "include": table.get("include", _globs, None),
            "exclude": table.get("exclude", _one_or_more, []),
            "partition_by": table.get("partition_by", _one_or_more, []),
            "compression": table.get("compression", _args.text, "zstd"),
            "read": _read_options(table),
            "tolerance": tolerance,
            "max_trash": table.get("max_trash", _args.fraction, 1),
            "drops_extra": table.get("extra_columns", _among("hold", "drop"), "hold") == "drop",
            "on_redelivery": table.get(
                "on_redelivery", _among("hold", "replace", "append"), "hold"
            ),
            "allow_empty": table.get("allow_empty", _args.flag, False),
            "expect_every": table.get("expect_every", _args.text, ""),
        }


def _parse(path: str, text: str | None) -> dict[str, Any]:
    import tomllib

    content = b"" if text else files.read_bytes(path, _MOST_MB, "a contract")
    try:
        return tomllib.loads(text or content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        advice = ""
        if path.lower().endswith((".yml", ".yaml")):
            advice = ". If it is in the Open Data Contract Standard, init --from imports it"
        elif "Unescaped '\\'" in str(error):
            advice = ". Double the backslash, or put the text between ''' and '''"
        raise BadValueError(f"{path} is not TOML in UTF-8: {error}{advice}") from None


def _check_version(name: str, version: object) -> None:
    if version is None:
        raise BadValueError(f"it is missing. A contract starts with version = {_VERSION}")
    if _args.count(name, version) != _VERSION:
        raise BadValueError(
            f"this release of basaltic-red reads version {_VERSION}, and not {version}. Upgrade it"
        )


def _check_count(what: str, count: int) -> None:
    if count > _MOST[what]:
        raise BadValueError(f"there are {count:,} {what}, and the limit is {_MOST[what]:,}")


def _check_names(names: list[str]) -> None:
    _check_count("tables", len(names))
    if not names:
        raise BadValueError("there is none. One starts with [table.orders]")
    for i, name in enumerate(names):
        if not _TABLE_NAME.fullmatch(name):
            raise BadValueError(
                f"{name!r} cannot be a table's name. That starts with a letter or digit, and has "
                "at most 60 of those, spaces, dots, dashes and underscores"
            )
        if name.lower() in map(str.lower, names[:i]):
            raise BadValueError(f"{name!r} is there twice, as SQL ignores the case of names")


def _variable(found: re.Match[str]) -> str:
    if found[1] is None:
        return "${"
    if not (value := os.environ.get(found[1])):
        raise BadValueError(f"the environment variable {found[1]} is not set, or is empty")
    return value


def _among(*choices: str) -> Callable[[str, object], str]:
    return lambda name, value: _args.choice(name, value, *choices)


def _one_or_more(name: str, value: object) -> list[str]:
    return _args.texts(name, [value] if isinstance(value, str) else value)


def _globs(name: str, value: object) -> list[str]:
    if value == []:
        raise BadValueError("it is empty, so that no file would be a delivery")
    return [] if value is None else _one_or_more(name, value)


def _type(name: str, value: object) -> pa.DataType:
    text, depth = _args.text(name, value), 0
    for token in re.findall(r'"[^"]*"|(?:\[\]\s*)+|[<(>)]', text):
        depth += (token in "<(") - (token in ">)")
        if depth + (token[0] == "[") * token.count("[") > _MOST_NESTED:
            raise BadValueError(f"the type is nested more than {_MOST_NESTED} levels deep")
    return parse_type(text)


def _is_column(given: object) -> bool:
    """Tell a column that is named as a table's key is, such as ``source``, from that key."""
    if isinstance(given, dict):
        return any(key in given for key in _COLUMN_KEYS)
    try:
        _type("it", given)
    except BasalticError:
        return False
    return True


def _columns(section: _Section) -> tuple[pa.Schema, list[wire.ColumnTerms]]:
    with section.blaming(""):
        if not section.content:
            raise BadValueError('there is none. One is given as id = "int64"')
        _check_count("columns", len(section.content))

    fields, terms = [], list[wire.ColumnTerms]()
    for name, given in section.content.items():
        if name in _TABLE_KEYS and not _is_column(given):
            with section.blaming(name):
                raise BadValueError(f"{given!r} is no type of a column. {_MISPLACED}")
        content = given if isinstance(given, dict) else {"type": given}
        column = section.section(name, content).only(_COLUMN_KEYS, _COLUMN_ADVICE)
        fields.append((name, column.get("type", _type)))
        terms.append(
            {
                "required": column.get("required", _args.flag, False),
                "sensitive": column.get("sensitive", _args.flag, False),
                "aliases": column.get("aliases", _one_or_more, []),
            }
        )
    return pa.schema(fields), terms


def _listed_rules(name: str, value: object) -> list[Any]:
    if not isinstance(value, list):
        forms = 'a list such as ["id > 0"], or tables whose headers have [[double brackets]]'
        raise _args.wrong_type(name, forms, value)
    _check_count("rules", len(value))
    return value


def _rules(table: _Section, tolerance: float) -> list[wire.Rule]:
    rules, keys = [], [field.name for field in dataclasses.fields(Rule)]
    advice = dict.fromkeys(_TABLE_KEYS, _MISPLACED)
    for i, given in enumerate(table.get("rule", _listed_rules, [])):
        content = {"expression": given} if isinstance(given, str) else given
        section = table.section(f"rule[{i}]", content).only(keys, advice)
        section.get("expression", _args.text)
        with section.blaming(""):
            fields: dict[str, Any] = {"tolerance": tolerance} | section.content
            rules.append(Rule(**fields))
    return encode_rules(rules, "error")["given"]


def _read_options(table: _Section) -> wire.ReadOptions:
    keys = [field.name for field in dataclasses.fields(ReadOptions)]
    section = table.section("read", table.content.get("read", {})).only(keys)
    with section.blaming(""):
        if "column_types" in section.content:
            raise BadValueError("column_types has no place here, as columns gives the types")
        given: dict[str, Any] = {"on_bad_line": "trash"} | section.content
        return encode_options(ReadOptions(**given))
