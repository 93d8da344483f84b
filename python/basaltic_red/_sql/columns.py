"""Gives each column of a target's view one type: partition keys, and columns whose type drifts."""

import datetime as dt
import re
from collections.abc import Sequence

_INTEGER = re.compile("U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)")


def identifier(name: str) -> str:
    """Quote a name for SQL."""
    return '"' + name.replace('"', '""') + '"'


def key_type(values: Sequence[str | None]) -> str:
    """Return the type that all values of a partition key have."""
    present = {value for value in values if value is not None}
    if all(re.fullmatch(r"-?[0-9]{1,18}", value) for value in present):
        return "BIGINT"
    return "DATE" if all(map(_is_date, present)) else "VARCHAR"


def _is_date(value: str) -> bool:
    try:
        return dt.date.fromisoformat(value).isoformat() == value
    except ValueError:
        return False


def _never_rounds(own: str, united: str) -> bool:
    integers = all(map(_INTEGER.fullmatch, (own, united)))
    return (
        integers or own == '"NULL"' or united == "VARCHAR" or (own, united) == ("FLOAT", "DOUBLE")
    )


def widened(column: str, own: str, united: str, complaint: str) -> str:
    """Return SQL that casts a column, and fails with ``complaint`` where a value would change.

    Left alone, DuckDB would round integers and decimals to unite them with floats.
    """
    cast = f"CAST({column} AS {united})"
    if _never_rounds(own, united):  # A check would keep filters from skipping row groups.
        return cast
    if own.count("STRUCT(") > united.count("STRUCT("):  # It became a map, and has no way back.
        return cast
    changes = f"TRY_CAST({cast} AS {own}) IS DISTINCT FROM {column}"
    return f"CASE WHEN {changes} THEN error({complaint}) ELSE {cast} END"
