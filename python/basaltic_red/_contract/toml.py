"""Writes a contract's text for a person to edit. Whatever came from the user stays text."""

import dataclasses
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from .._args.rules import Rule
from .._args.types import parse_type
from .._errors import BadValueError
from .file import BARE_VARIABLE

_WIDTH = 100
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Those that a rule could take for something other than a column.
_RULE_WORDS = {
    *("and", "or", "not", "is", "in", "between", "like", "ilike", "matches", "null", "true"),
    *("false", "case", "when", "then", "else", "end", "cast", "as", "distinct", "interval"),
    *("unique", "select", "from", "with", "current_date", "nan", "inf", "infinity"),
}
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_TYPE_NAMES = {
    pa.date32(): "date",
    pa.timestamp("us"): "timestamp",
    pa.time64("us"): "time",
    pa.float32(): "float32",
}


@dataclass
class Column:
    """A column. ``comments`` stand above it."""

    name: str
    type: pa.DataType
    required: bool = False
    sensitive: bool = False
    aliases: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)


@dataclass
class Entry:
    """A rule with comments above it. One that is not ``active`` is a comment too, to choose."""

    rule: Rule
    comments: list[str] = field(default_factory=list)
    active: bool = True


@dataclass
class Table:
    """A table. ``terms`` are its keys apart from columns and rules, with paths made by ``path``."""

    name: str
    terms: dict[str, object]
    columns: list[Column] = field(default_factory=list)
    rules: list[Entry] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    """They stand above the table."""
    notes: list[str] = field(default_factory=list)
    """These are comments below its terms."""


def contract(tables: Iterable[Table], comments: Iterable[str] = (), state: str = "state") -> str:
    """Return the text of a contract, with some comments at its top."""
    blocks = [_comments(comments), _pairs({"version": 1, "state": state})]
    for table in tables:
        blocks += _table(table)
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def path(literal: str) -> str:
    """Spell a path so that no part of it is taken for a variable."""
    return ("./" if BARE_VARIABLE.match(literal) else "") + literal.replace("${", "$${")


def table_name(wanted: str, taken: Iterable[str] = ()) -> str:
    """Return the nearest name that a table can have, and that differs from those taken."""
    base = re.sub(r"^[\W_]+", "", re.sub(r"[^\w .-]+", "_", wanted))[:60].rstrip(" .") or "table"
    name, number, used = base, 1, {each.lower() for each in taken}
    while name.lower() in used:
        number += 1
        name = f"{base[:50]}_{number}"
    return name


def rule_name(name: str) -> str:
    """Spell a column's name for a rule."""
    is_plain = _WORD.fullmatch(name) and name.lower() not in _RULE_WORDS
    return name if is_plain else "`" + name.replace("`", "``") + "`"


def rule_text(text: str) -> str:
    """Spell text as a value in a rule."""
    return "'" + text.replace("'", "''") + "'"


def sql_name(name: str) -> str:
    """Spell a column's or table's name for a subquery. Quotes spare us SQL's list of keywords."""
    return '"' + name.replace('"', '""') + '"'


def type_name(kind: pa.DataType) -> str:
    """Return the name by which a contract reads this very type.

    Raises:
        ValueError: It has none.
    """
    name = _type_name(kind)
    if parse_type(name) != kind:
        raise BadValueError(f"a contract has no name for the type {kind}")
    return name


def _type_name(kind: pa.DataType) -> str:
    if pa.types.is_decimal128(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_map(kind):
        return f"map<{_type_name(kind.key_type)}, {_type_name(kind.item_type)}>"
    if pa.types.is_list(kind):
        return f"list<{_type_name(kind.value_type)}>"
    if pa.types.is_struct(kind):
        names = (own.name if _WORD.fullmatch(own.name) else f'"{own.name}"' for own in kind)
        types = (_type_name(own.type) for own in kind)
        return f"struct<{', '.join(map('{}: {}'.format, names, types))}>"
    return _TYPE_NAMES.get(kind, str(kind))


def _table(table: Table) -> list[list[str]]:
    place = f"table.{_key(table.name)}"
    head = [*_comments(table.comments), f"[{place}]", *_pairs(table.terms), *_comments(table.notes)]
    columns = [f"[{place}.columns]"]
    for column in table.columns:
        columns += [*_comments(column.comments), *_pairs({column.name: _column(column)})]

    blocks = [head, columns]
    for entry in table.rules:
        lines = [f"[[{place}.rule]]", *_pairs(_rule(entry.rule, table.terms.get("tolerance", 0)))]
        blocks.append(
            _comments(entry.comments) + [("" if entry.active else "# ") + x for x in lines]
        )
    return blocks


def _column(column: Column) -> object:
    terms = {"required": column.required, "sensitive": column.sensitive, "aliases": column.aliases}
    given = {key: own for key, own in terms.items() if own}
    return {"type": type_name(column.type), **given} if given else type_name(column.type)


def _rule(rule: Rule, tolerance: object) -> dict[str, object]:
    """Leave out the defaults, of which the tolerance is the table's."""
    defaults = dataclasses.asdict(Rule("")) | {"expression": None, "tolerance": tolerance}
    given = {"name": rule.name} | dataclasses.asdict(rule)
    return {key: own for key, own in given.items() if own != defaults[key]}


def _comments(texts: Iterable[str]) -> list[str]:
    """Wrap texts into comments. An item that starts with a dash hangs from it."""
    lines = []
    for text in texts:
        hanging = "  " if text.startswith("- ") else ""
        for i, line in enumerate(text.splitlines() or [""]):
            shown = "".join(c if c.isprintable() else _escape(c) for c in line.expandtabs())
            lines += textwrap.wrap(
                shown,
                _WIDTH,
                initial_indent="# " + (hanging if i else ""),
                subsequent_indent="# " + hanging,
                break_long_words=False,
                break_on_hyphens=False,
            ) or ["#"]
    return lines


def _pairs(content: Mapping[str, object]) -> list[str]:
    return [f"{_key(key)} = {value(own)}" for key, own in content.items()]


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _string(key, is_key=True)


def value(given: object) -> str:
    """Spell text, a number, a flag, or a list or mapping of those, on one line.

    Raises:
        ValueError: Some text is not Unicode, as a file's name may not be.
    """
    if isinstance(given, bool):
        return str(given).lower()
    if isinstance(given, int | float):
        return repr(given)
    if isinstance(given, str):
        return _string(given)
    if isinstance(given, Mapping):
        return f"{{ {', '.join(_pairs(given))} }}" if given else "{}"
    if isinstance(given, Sequence):
        return f"[{', '.join(map(value, given))}]"
    raise TypeError(f"a contract has no place for {given!r}")


def _string(text: str, *, is_key: bool = False) -> str:
    if re.search("[\ud800-\udfff]", text):
        raise BadValueError(f"{text!r} is not Unicode, so a contract cannot hold it")
    if re.search(r'["\\]', text) and text.isprintable():  # A pattern reads best without escapes.
        if "'" not in text:
            return f"'{text}'"
        if "'''" not in text and not is_key:
            return f"'''{text}'''"
    return (
        '"' + "".join(c if c.isprintable() and c not in '"\\' else _escape(c) for c in text) + '"'
    )


def _escape(c: str) -> str:
    return _ESCAPES.get(c) or (f"\\u{ord(c):04x}" if ord(c) <= 0xFFFF else f"\\U{ord(c):08x}")
