"""Chooses the types that a drafted table declares, and tries them on its files."""

import dataclasses
import re
from collections.abc import Callable, Sequence

import pyarrow as pa

from .._args.options import ReadOptions
from .._contract import toml
from .._errors import BadValueError, RuleError
from .facts import Facts
from .result import Profile
from .roles import Role, role_of

# Text is taken for numbers or dates if no more than this share of it is something else.
_MOST_STRAYS = 0.02
_ORDERS = "dmy", "mdy"

Read = Callable[[ReadOptions], Profile]


def declare(read: Read, options: ReadOptions) -> tuple[list[toml.Column], ReadOptions]:
    """Return the columns, and the options that read the files in their types."""
    first = read(options)
    by_name: dict[str, list[Facts]] = {}
    for facts in first._facts:
        by_name.setdefault(facts.column.lower(), []).append(facts)

    columns = []
    for kinds in by_name.values():
        column, wanted = toml.Column(kinds[0].column, pa.string()), _wanted(kinds)
        if not any(facts.values for facts in kinds) and wanted == pa.string():
            column.comments.append("It is empty or a word for null so far, so its type is a guess.")
        if wanted == pa.string() or (len(kinds) == 1 and kinds[0].family != "text"):
            column.type = wanted
        else:
            options = _try(column, wanted, read, options, first)
        columns.append(column)
    types = {column.name: column.type for column in columns}
    return columns, dataclasses.replace(options, column_types=types)


def _try(
    column: toml.Column, wanted: pa.DataType, read: Read, options: ReadOptions, first: Profile
) -> ReadOptions:
    """Give a column a type that some file has as text, if that reads. Return the options for it."""

    def reads(order: str | None) -> bool:
        typed = dataclasses.replace(options, column_types={column.name: wanted}, date_order=order)
        try:
            found = read(typed)
        except (RuleError, BadValueError):
            return False
        strays = found.unreadable_rows - first.unreadable_rows
        return found.total_files == first.total_files and strays <= _MOST_STRAYS * found.total_rows

    is_open = pa.types.is_temporal(wanted) and options.date_order is None
    if reads(options.date_order):
        column.type = wanted
    elif len(orders := [order for order in _ORDERS if is_open and reads(order)]) == 1:
        column.type = wanted
        return dataclasses.replace(options, date_order=orders[0])
    elif orders:
        column.comments += [
            f'Its dates read in two ways. Make it a "{toml.type_name(wanted)}", and give the '
            "table one of these:",
            *(f'read = {{ date_order = "{order}" }}' for order in orders),
        ]
    else:
        column.comments.append(f"It looks like {wanted}, but does not read as that without help.")
    return options


def _wanted(kinds: Sequence[Facts]) -> pa.DataType:
    """Return the type for all of a column's values, with room for later ones."""
    types = {_of_text(facts) if facts.family == "text" else _roomy(facts.type) for facts in kinds}
    if types == {pa.int64(), pa.float64()}:
        return pa.float64()
    if types == {pa.date32(), pa.timestamp("us")}:
        return pa.timestamp("us")
    typed = [_roomy(facts.type) for facts in kinds if facts.family != "text"]
    if len(types) == 1 or pa.string() in types:
        return types.pop() if len(types) == 1 else pa.string()
    return typed[0] if len(typed) == 1 else pa.string()


def _of_text(facts: Facts) -> pa.DataType:
    seen = [*facts.percentiles, *(common["value"] for common in facts.commonest)]
    numbers, dates = facts.number_share or 0, facts.date_share or 0
    if dates >= 1 - _MOST_STRAYS > numbers:
        if not any(":" in text for text in seen):
            return pa.date32()
        has_zone = any(re.search(r":.*(Z|[+-]\d\d:?\d\d)$", text) for text in seen)
        return pa.timestamp("us", "UTC" if has_zone else None)

    # Its name, a zero or plus in front, or very many digits make it a code, which a number spoils.
    is_named = role_of(facts) in (Role.ID, Role.CODE)
    is_code = is_named or any(re.match(r"0\d|\+|\d{16}", text) for text in seen)
    if numbers >= 1 - _MOST_STRAYS and not is_code:
        return pa.float64() if any(re.search(r"\d[.,eE]", text) for text in seen) else pa.int64()
    return pa.string()


def _roomy(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _roomy(kind.value_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(_roomy(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _roomy(field.type)) for field in kind])
    if kind in (pa.null(), pa.large_string(), pa.string_view()):
        return pa.string()
    if pa.types.is_fixed_size_binary(kind) or kind in (pa.large_binary(), pa.binary_view()):
        return pa.binary()
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return pa.int64()
    if pa.types.is_timestamp(kind) and kind.unit != "ns":
        return pa.timestamp("us", kind.tz)
    return kind
