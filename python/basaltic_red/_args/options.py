"""How files are read."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from .. import _args
from .._errors import BadValueError

if TYPE_CHECKING:
    from .._job import wire


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Overrides for what a reader would otherwise work out. None leaves it to the reader.

    Attributes:
        delimiter: The character between cells.
        has_header: Whether the first row names the columns.
        skip_rows: How many lines come before the header.
        encoding: A name such as ``"utf-8"`` or ``"windows-1252"``.
        decimal: ``"."`` or ``","``.
        thousands: The mark between groups of digits, or ``""`` for none.
        date_order: ``"dmy"``, ``"mdy"`` or ``"ymd"``, for dates such as 03/04/2025.
        null_values: The words for a missing value, in place of the usual ones and in text
            columns too. An empty cell is always null.
        column_types: A type for some columns by name, or one type for all. A row with a
            cell that does not fit goes to trash.
        sheet: The name of a workbook's sheet, or its position from 0.
        on_bad_line: ``"trash"`` sends a malformed line to trash; ``"error"`` raises.
        format: An extension such as ``"parquet"``. Every visible file of the target is read
            as that format, whatever its name.
        quote: The character around cells, or ``""`` if quotes are text like any other.
        escape: The character that takes away the meaning of the next one, such as a backslash.
        date_format: A ``strptime`` pattern such as ``"%d-%b-%y"``, or several.
        true_values: The words for true, in place of the usual ones.
        false_values: The words for false, likewise.
        percent: ``"fraction"`` reads 12% as 0.12, and ``"points"`` as 12.
        bad_row_tolerance: The fraction of rows that may be unreadable before a report fails.
            Without it they warn, and fail the report only if they are all of a file's rows.
    """

    delimiter: str | None = None
    has_header: bool | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_order: str | None = None
    null_values: Sequence[str] | None = None
    column_types: Mapping[str, pa.DataType] | pa.DataType | None = None
    sheet: str | int | None = None
    on_bad_line: str = "error"
    format: str | None = None
    quote: str | None = None
    escape: str | None = None
    date_format: str | Sequence[str] | None = None
    true_values: Sequence[str] | None = None
    false_values: Sequence[str] | None = None
    percent: str | None = None
    bad_row_tolerance: float | None = None

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if isinstance(value, Iterator):  # The check would use it up, and leave calls no words.
                object.__setattr__(self, name, tuple(value))
        encode_options(self)


def encode_schema(schema: pa.Schema) -> str:
    """Put a schema into a request."""
    return base64.b64encode(schema.serialize()).decode()


def _column_types(types: object) -> "wire.ReadOptions":
    if isinstance(types, pa.DataType):
        return {"column_types": encode_schema(pa.schema([("", types)])), "one_type": True}
    if isinstance(types, pa.Schema):
        types = dict(zip(types.names, types.types, strict=True))
    if not isinstance(types, Mapping):
        raise _args.wrong_type(
            "column_types", "a pyarrow type, or a mapping of names to them", types
        )
    for name, kind in types.items():
        if not isinstance(kind, pa.DataType):
            raise _args.wrong_type(f"column_types[{name!r}]", "a type such as pa.int64()", kind)
    fields = [(_args.text("a name in column_types", name), kind) for name, kind in types.items()]
    return {"column_types": encode_schema(pa.schema(fields))}


def _thousands(mark: object, decimal: str | None) -> str:
    checked = _args.text("thousands", mark)
    if len(checked) > 1 or checked.isalnum() or checked == decimal:
        raise BadValueError(f"thousands must be one mark other than the decimal one, not {mark!r}")
    return checked


def _mark(name: str, value: object) -> str:
    mark = _args.instance(name, value, str)
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in " \r\n":
        raise BadValueError(f"{name} must be one ASCII sign, not {mark!r}")
    return mark


def _layout(o: ReadOptions) -> "wire.ReadOptions":
    """Encode the options that say where a file's cells are."""
    encoded: wire.ReadOptions = {}
    if o.format is not None:
        encoded["format"] = _args.text("format", o.format).removeprefix(".").lower()
        if not encoded["format"]:
            raise BadValueError('format must be an extension such as "parquet", not empty')
    if o.delimiter is not None:
        encoded["delimiter"] = _args.delimiter(o.delimiter)
    if o.quote is not None:
        encoded["quote"] = "" if o.quote == "" else _mark("quote", o.quote)
    if o.escape is not None:
        encoded["escape"] = _mark("escape", o.escape)
    if o.delimiter is not None and o.delimiter in (o.quote, o.escape):
        raise BadValueError(f"quote and escape must differ from the delimiter {o.delimiter!r}")
    if o.has_header is not None:
        encoded["has_header"] = _args.flag("has_header", o.has_header)
    if o.skip_rows is not None:
        encoded["skip_rows"] = _args.count("skip_rows", o.skip_rows)
    if o.encoding is not None:
        encoded["encoding"] = _args.text("encoding", o.encoding)
    if isinstance(o.sheet, str):
        encoded["sheet_name"] = _args.text("sheet", o.sheet)
    elif o.sheet is not None:
        encoded["sheet_index"] = _args.count("sheet", o.sheet)
    if _args.choice("on_bad_line", o.on_bad_line, "error", "trash") == "trash":
        encoded["trash_bad_lines"] = True
    if o.bad_row_tolerance is not None:
        encoded["bad_row_tolerance"] = _args.fraction("bad_row_tolerance", o.bad_row_tolerance)
    return encoded


def _spelling(o: ReadOptions) -> "wire.ReadOptions":
    """Encode the options that say what the text of a cell means."""
    encoded: wire.ReadOptions = {}
    if o.decimal is not None:
        encoded["decimal"] = _args.choice("decimal", o.decimal, ".", ",")
    if o.thousands is not None:
        encoded["thousands"] = _thousands(o.thousands, o.decimal)
    if o.percent is not None:
        encoded["percent"] = _args.choice("percent", o.percent, "fraction", "points")
    if o.date_order is not None:
        order = _args.text("date_order", o.date_order).lower()
        encoded["date_order"] = _args.choice("date_order", order, "dmy", "mdy", "ymd")
    if o.date_format is not None:
        patterns = [o.date_format] if isinstance(o.date_format, str) else o.date_format
        encoded["date_formats"] = _args.texts("date_format", patterns)
    if o.true_values is not None:
        encoded["true_values"] = _args.texts("true_values", o.true_values)
    if o.false_values is not None:
        encoded["false_values"] = _args.texts("false_values", o.false_values)
    if o.null_values is not None:
        encoded["null_values"] = _args.texts("null_values", o.null_values)
    if both := set(encoded.get("true_values", ())) & set(encoded.get("false_values", ())):
        raise BadValueError(f"{min(both)!r} is in both true_values and false_values")
    if o.column_types is not None:
        encoded |= _column_types(o.column_types)
    return encoded


def encode_options(options: object) -> "wire.ReadOptions":
    """Check read options, and put them into a request."""
    if options is None:
        return {}
    checked = _args.instance("read_options", options, ReadOptions)
    return _layout(checked) | _spelling(checked)
