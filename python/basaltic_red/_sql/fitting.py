"""Fits Arrow's types to DuckDB's, which would round some and refuse others."""

from collections.abc import Iterator
from functools import cache, lru_cache

import duckdb
import pyarrow as pa

from .._errors import EngineError

_DIGITS = 38
"""The most that a DECIMAL of DuckDB's has."""


@cache
def _has_zoned_nanoseconds() -> bool:
    return int(duckdb.__version__.partition(".")[0]) >= 2


def within(kind: pa.DataType) -> Iterator[pa.DataType]:
    """Yield a type, and each that is nested in it."""
    yield kind
    if pa.types.is_dictionary(kind):
        yield from within(kind.value_type)
    for i in range(kind.num_fields):
        yield from within(kind.field(i).type)


def _is_nanoseconds(kind: pa.DataType) -> bool:
    return getattr(kind, "unit", None) == "ns"


def rounded_in_parquet(kind: pa.DataType, read_as: str) -> bool:
    """Tell whether DuckDB's Parquet reader, which gives the type ``read_as``, may lose digits."""
    return any(
        (pa.types.is_decimal(part) and part.precision > _DIGITS)
        or (pa.types.is_timestamp(part) and fitted(part) != part)
        or (pa.types.is_time(part) and _is_nanoseconds(part) and "TIME_NS" not in read_as)
        for part in within(kind)
    )


@lru_cache(1024)
def _fitted_leaf(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_float16(kind):
        return pa.float32()
    if pa.types.is_duration(kind) and _is_nanoseconds(kind):
        return pa.duration("us")
    if pa.types.is_timestamp(kind) and kind.tz and _is_nanoseconds(kind):
        return kind if _has_zoned_nanoseconds() else pa.timestamp("us", kind.tz)
    if not pa.types.is_decimal(kind):
        return kind
    if 0 <= kind.scale <= kind.precision <= _DIGITS:
        return pa.decimal128(kind.precision, kind.scale) if kind.bit_width > 128 else kind
    # A scale such as BigQuery's 38 would leave no room before the point.
    return pa.decimal128(_DIGITS, max(0, kind.scale) if kind.scale <= 28 else 18)


def fitted(kind: pa.DataType) -> pa.DataType:
    """Return the nearest type that DuckDB takes as it is."""
    if pa.types.is_dictionary(kind):
        values = fitted(kind.value_type)
        return kind if values == kind.value_type else values
    if not kind.num_fields:
        return kind if isinstance(kind, pa.BaseExtensionType) else _fitted_leaf(kind)
    fields = [kind.field(i) for i in range(kind.num_fields)]
    fits = [field.with_type(fitted(field.type)) for field in fields]
    if fits == fields:
        return kind
    if pa.types.is_struct(kind):
        return pa.struct(fits)
    if pa.types.is_map(kind):
        return pa.map_(*fits[0].type)
    if pa.types.is_union(kind):  # pyarrow cannot cast it, so a query that reads it is refused.
        return pa.union(fits, kind.mode, kind.type_codes)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(fits[0], kind.list_size)
    return pa.large_list(fits[0])


def may_change(kind: pa.DataType) -> bool:
    """Tell whether a column has to pass through ``fit``."""
    return bool(fitted(kind) != kind or kind == pa.month_day_nano_interval())


def fit(values: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Return values in their fitted type, or None if one of them would change."""
    if kind == pa.month_day_nano_interval():  # DuckDB counts microseconds.
        return None if any(v and v.nanoseconds % 1000 for v in values.to_pylist()) else values
    try:
        return values.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def fit_table(name: str, table: pa.Table) -> pa.Table:
    """Return a table whose columns DuckDB takes as they are."""
    for i, field in enumerate(table.schema):
        if may_change(field.type):
            values = fit(table.column(i), fitted(field.type))
            if values is None:
                raise EngineError(
                    f"column {field.name!r} of the table {name!r} has a value that SQL's nearest "
                    f"type would change. Cast it from {field.type} first, or leave it out"
                )
            table = table.set_column(i, field.with_type(values.type), values)
    return table
