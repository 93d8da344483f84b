"""Reads the name of a column's type, as Arrow or SQL writes it."""

import re
from collections.abc import Callable
from functools import partial

import pyarrow as pa

from .._errors import BadValueError

# Where both have a name, it means what it does in Arrow: int8 has 8 bits, and float has 32.
_SQL_NAMES = {
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "utinyint": pa.uint8(),
    "usmallint": pa.uint16(),
    "uinteger": pa.uint32(),
    "ubigint": pa.uint64(),
    "real": pa.float32(),
    "double precision": pa.float64(),
    "varchar": pa.string(),
    "text": pa.string(),
    "blob": pa.binary(),
    "bytea": pa.binary(),
    "varbinary": pa.binary(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "datetime": pa.timestamp("us"),
    "timestamp": pa.timestamp("us"),
    "timestamp without time zone": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "timestamp with time zone": pa.timestamp("us", "UTC"),
    **{f"timestamp_{unit}": pa.timestamp(unit) for unit in ("s", "ms", "ns")},
}
_ARROW_NAMES = [
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("string", "bool", "boolean", "binary", "double", "float", "float32", "float64", "date32"),
]
_DECIMAL = re.compile(
    r"(?:numeric|decimal(32|64|128|256)?) ?\( ?([0-9]{1,3}) ?(?:, ?([0-9]{1,3}) ?)?\)"
)
_TIMESTAMP = re.compile(
    r"timestamp ?\[ ?(s|ms|us|ns) ?(?:, ?(?:tz ?= ?)?([^\s\]=]+) ?)?\]", re.IGNORECASE | re.ASCII
)
_NESTED = re.compile(r"(list|struct|map) ?(?:<(.+)>|\((.+)\))", re.IGNORECASE)
_FIELD = re.compile(r'(?:"([^"]+)"|([^\s:"]+))(?: ?:| )(.+)')
# The names of other tools, for which the nearest of ours would be a wrong guess.
_FOREIGN = [
    (r"(n?varchar|n?char|character varying) ?\(.*", "Write string, and limit length() by a rule"),
    (r"numeric|decimal|number.*", "Give the digits in all and after the point: decimal(10,2)"),
    (r"timestamp_ntz.*|datetime64(\[\w+\])?", "Write timestamp, which has no time zone"),
    (r"timestamp_l?tz.*|datetime64\[.*,.*", "Write timestamptz"),
    (r"category|categorical|enum.*|object", "Write string, and list any values in a rule with IN"),
]
_MOST_DEPTH = 32
_EXAMPLES = "string, int64, double, date, decimal(10,2), timestamp[us] or timestamp[us, tz=UTC]"


def parse_type(text: str, *, depth: int = 0) -> pa.DataType:
    """Return the type that a name such as ``bigint`` or ``timestamp[ms, Europe/Paris]`` stands for.

    Letter case does not matter, except in a time zone.

    Raises:
        ValueError: There is no such type, precision or time zone.
    """
    if depth > _MOST_DEPTH:
        raise BadValueError(f"a type is nested more than {_MOST_DEPTH} deep")
    spaced = " ".join(text.split())
    name = spaced.lower()
    if (nested := _nested(spaced, partial(parse_type, depth=depth + 1))) is not None:
        return nested
    if decimal := _DECIMAL.fullmatch(name):
        return _decimal(text, decimal[1], int(decimal[2]), int(decimal[3] or 0))
    if timestamp := _TIMESTAMP.fullmatch(spaced):
        return pa.timestamp(timestamp[1].lower(), timestamp[2] and _zone(timestamp[2]))
    try:
        return _SQL_NAMES[name] if name in _SQL_NAMES else pa.type_for_alias(name)
    except ValueError:
        import difflib

        close = difflib.get_close_matches(name, [*_SQL_NAMES, *_ARROW_NAMES], 1, 0.7)
        advice = f". Did you mean {close[0]!r}?" if close else ""
        advice = next(
            (f". {to}" for foreign, to in _FOREIGN if re.fullmatch(foreign, name)), advice
        )
        raise BadValueError(f"{text!r} is not a type such as {_EXAMPLES}{advice}") from None


def _nested(text: str, parse: Callable[[str], pa.DataType]) -> pa.DataType | None:
    """Read ``list<int64>``, ``bigint[]``, ``struct<a: date>``, ``struct(a date)`` or a map."""
    if text.endswith("[]"):
        return pa.list_(parse(text[:-2]))
    if (nested := _NESTED.fullmatch(text)) is None:
        return None
    kind, parts = nested[1].lower(), _parts(nested[2] or nested[3])
    if kind == "list" and len(parts) == 1:
        return pa.list_(parse(re.sub(r"^(item|element) ?:", "", parts[0])))
    if kind == "map" and len(parts) == 2:
        key, item = map(parse, parts)
        return None if pa.types.is_null(key) else pa.map_(key, item)
    fields = [field for part in parts if (field := _FIELD.fullmatch(part))]
    if kind != "struct" or len(fields) < len(parts):
        return None
    return pa.struct((field[1] or field[2], parse(field[3])) for field in fields)


def _parts(text: str) -> list[str]:
    """Split at the commas that no brackets or quotes enclose."""
    parts, depth = [""], 0
    for token in re.findall(r'"[^"]*"|.', text):
        depth += (token in "<([") - (token in ">)]")
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def _decimal(text: str, bits: str | None, precision: int, scale: int) -> pa.DataType:
    if scale > precision:
        raise BadValueError(f"{text!r} has more digits after the point than in all")
    try:
        return getattr(pa, f"decimal{bits or (128 if precision <= 38 else 256)}")(precision, scale)
    except ValueError as error:
        raise BadValueError(f"{text!r} is not a type: {error}") from None


def _zone(name: str) -> str:
    """Check a time zone, as pyarrow takes any text for one."""
    from zoneinfo import ZoneInfo

    if name.upper() == "UTC":
        return "UTC"
    if not re.fullmatch(r"[+-]([01][0-9]|2[0-3]):[0-5][0-9]", name):
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            problem = f"{name!r} is not a time zone such as UTC, Europe/Paris or +01:00"
            raise BadValueError(problem) from None
    return name
