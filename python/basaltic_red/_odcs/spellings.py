"""Translates ODCS's values, patterns and date formats."""

import re
from collections.abc import Iterable

import pyarrow as pa

from .._contract import toml
from .document import Node, Unenforced

_SPACES = r"\s\v\p{Z}\x{feff}"
_OUTSIDE_A_CLASS = {".": r"[^\n\r\x{2028}\x{2029}]", r"\s": f"[{_SPACES}]", r"\S": f"[^{_SPACES}]"}
_WITHIN_A_CLASS = {r"\s": _SPACES, "[": r"\[", r"\b": r"\x08"}

_ISO = re.compile(r"(yyyy-MM-dd|YYYY-MM-DD)?('T'|[T ])?(HH:mm(:ss(\.S+)?)?(Z+|X+|x+|'Z')?)?")
_DIRECTIVES = {
    **{"yyyy": "%Y", "uuuu": "%Y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "a": "%p"},
    **{"SSS": "%f", "SSSSSS": "%f", "Z": "%z", "XXX": "%z", "T": "T", "%": "%%", "''": "'"},
}


def is_number(kind: pa.DataType) -> bool:
    """Tell whether a type is one of numbers."""
    return any(
        is_it(kind) for is_it in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    )


def literal(value: Node, kind: pa.DataType) -> str:
    """Spell a value for a rule on a column of some type."""
    if is_number(kind):
        return f"{value.number():f}"
    if pa.types.is_boolean(kind):
        if not value.is_flag:
            raise Unenforced(f"{value} is neither true nor false")
        return "TRUE" if value.flag() else "FALSE"
    if pa.types.is_temporal(kind) and not value.text()[:1].isdigit():
        raise Unenforced(f"{value} is no date or time")
    return toml.rule_text(value.text())


def pattern(ecma: str) -> str:
    """Return the RE2 for a pattern of ECMA-262. What RE2 lacks is left for its parser to refuse."""
    parts, in_class = [], False
    for token in re.findall(r"\\u[0-9a-fA-F]{4}|\\.|\[\^?\]|.", ecma, re.DOTALL):
        is_odd = (in_class and token == r"\S") or (not in_class and token in ("[]", "[^]"))
        if is_odd or re.match(r"\\[1-9]|\\u[dD][89a-fA-F]", token):
            raise Unenforced(f"RE2 has no {token} with that meaning")
        if token.startswith(r"\u") and len(token) == 6:
            parts.append(rf"\x{{{token[2:]}}}")
        elif token in ("[]", "[^]"):  # These end a class.
            parts.append("\\" + token)
        else:
            parts.append((_WITHIN_A_CLASS if in_class else _OUTSIDE_A_CLASS).get(token, token))
        in_class = token not in ("]", "[]", "[^]") if in_class else token == "["
    return "".join(parts)


def date_formats(formats: Iterable[Node]) -> list[str]:
    """Return the strptime patterns for those of a table's JDK patterns that are not ISO 8601."""
    found: list[tuple[Node, str]] = []
    for node in formats:
        with node.trying():
            node.qualify("dates and times in other spellings are read too")
            if not _ISO.fullmatch(node.text()):
                found.append((node, _strptime(node.text())))

    # They serve all columns, so one that can read another's cells might swap day and month.
    known = {"%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", *(own for _, own in found)}
    usable = []
    for node, own in found:
        if any(other != own and _shape(other) == _shape(own) for other in known):
            node.omit("all of a table's columns are read alike, and it could misread another's")
        else:
            usable.append(own)
    return list(dict.fromkeys(usable))


def _strptime(jdk: str) -> str:
    def translate(found: re.Match[str]) -> str:
        if found[0] in _DIRECTIVES:
            return _DIRECTIVES[found[0]]
        if found[1]:
            return found[1].replace("%", "%%")
        raise Unenforced(f"strptime has no {found[0]}")

    return re.sub(r"''|'([^']+)'|([A-Za-z])\2*|[%\[\]]", translate, jdk)


def _shape(strptime: str) -> str:
    return re.sub("%[mdHIMS]", "00", strptime)
