"""Gives each column of a target's view one type: partition keys, and columns whose type drifts."""

import datetime as dt
import re
from collections.abc import Iterable, Sequence

from duckdb.sqltypes import DuckDBPyType

from .names import folded

_INTEGER = re.compile("u?(tinyint|smallint|integer|bigint|hugeint)")
# A month, a day or an hour is padded to two digits. Zeros before more than that belong to a code.
_KEY_INTEGER = re.compile("0?[0-9]|-?[1-9][0-9]{0,17}")
_ZONED = {"timestamp with time zone", "timestamptz_ns", "time with time zone"}
_LISTS = {"list", "array"}
_NESTED = {*_LISTS, "struct", "map"}


def key_type(values: Sequence[str | None]) -> str:
    """Return the type that holds all values of a partition key, and keeps different ones apart."""
    present = {value for value in values if value is not None}
    if all(map(_KEY_INTEGER.fullmatch, present)) and len(set(map(int, present))) == len(present):
        return "BIGINT"
    return "DATE" if all(map(_is_date, present)) else "VARCHAR"


def _is_date(value: str) -> bool:
    try:
        return dt.date.fromisoformat(value).isoformat() == value
    except ValueError:
        return False


def widened(
    column: str, own: DuckDBPyType, united: DuckDBPyType, complaint: str, *, inferred: bool
) -> str:
    """Return SQL that casts a column, and fails with ``complaint`` where a value would change.

    Left alone, DuckDB would round integers and decimals to unite them with floats, count true
    as 1, and put naive times into the machine's zone. ``inferred`` values were text once.
    """
    cast = f"CAST({column} AS {united})"
    if changes := _changes(column, own, united, inferred):
        return f"CASE WHEN {changes} THEN error({complaint}) ELSE {cast} END"
    return cast  # A check would keep filters from skipping row groups.


def _changes(value: str, own: DuckDBPyType, united: DuckDBPyType, inferred: bool) -> str:
    """Return the condition under which a cast changes a value, or nothing if it never does."""
    kinds, always = (own.id, united.id), f"{value} IS NOT NULL"
    if str(own) in (str(united), '"NULL"'):
        return ""
    if united.id == "varchar":  # 1.10 within a JSON object has lost its spelling by now.
        plain = own.id in ("varchar", "boolean") or _INTEGER.fullmatch(own.id)
        return always if inferred and not plain else ""
    if all(map(_INTEGER.fullmatch, kinds)) or kinds == ("float", "double"):
        return ""
    if kinds.count("boolean") == 1 or (own.id in _ZONED) != (united.id in _ZONED):
        return always
    if own.id not in _NESTED and united.id in _NESTED:  # DuckDB would parse the text "[1]".
        return always

    if _LISTS.issuperset(kinds):
        return _any_changes(value, _parts(own)[0], _parts(united)[0], inferred)
    if kinds == ("map", "map"):
        sides = zip(("map_keys", "map_values"), _parts(own), _parts(united), strict=True)
        return _either(_any_changes(f"{side}({value})", a, b, inferred) for side, a, b in sides)
    if kinds == ("struct", "map") and _parts(united)[0].id != "varchar":
        return always
    if kinds in (("struct", "struct"), ("struct", "map")):
        return _either(
            _changes(f"struct_extract_at({value}, {i})", kind, _place(united, name), inferred)
            for i, (name, kind) in enumerate(_children(own), 1)
        )
    return f"TRY_CAST(TRY_CAST({value} AS {united}) AS {own}) IS DISTINCT FROM {value}"


def _any_changes(values: str, own: DuckDBPyType, united: DuckDBPyType, inferred: bool) -> str:
    changes = _changes("item", own, united, inferred)
    return changes and f"list_contains(list_transform({values}, lambda item: {changes}), true)"


def _either(conditions: Iterable[str]) -> str:
    return " OR ".join(filter(None, conditions))


def _children(kind: DuckDBPyType) -> list[tuple[str, DuckDBPyType]]:
    return [(name, child) for name, child in kind.children if isinstance(child, DuckDBPyType)]


def _parts(kind: DuckDBPyType) -> list[DuckDBPyType]:
    return [child for _, child in _children(kind)]


def _place(united: DuckDBPyType, field: str) -> DuckDBPyType:
    """Return the type that a struct's field has in a wider struct, or in a map."""
    if united.id == "map":
        return _parts(united)[1]
    return next(kind for name, kind in _children(united) if folded(name) == folded(field))
