"""Chooses the type of a property's column."""

import re

import pyarrow as pa

from .._args.types import parse_type
from .._errors import BadValueError
from .document import Node, Unenforced
from .spellings import is_number

_TIMESTAMP, _ZONED = pa.timestamp("us"), pa.timestamp("us", "UTC")
_LOGICAL = {
    "string": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": _TIMESTAMP,
    "time": pa.time64("us"),
}
# Where databases differ on a name, it has the widest of its meanings.
_PHYSICAL = {
    name: kind
    for kind, names in {
        pa.string(): "string,text,varchar,varchar2,nvarchar,char,nchar,bpchar,character,"
        "character varying,uuid",
        pa.binary(): "binary,varbinary,blob,bytea,bytes",
        pa.bool_(): "bool,boolean",
        pa.int16(): "tinyint,smallint,int2,int16,short,smallserial",
        pa.int32(): "int4,int32,serial",
        pa.int64(): "int,integer,bigint,int8,int64,long,bigserial",
        pa.float64(): "float,float4,float8,float64,real,double,double precision",
        pa.date32(): "date",
        pa.time64("us"): "time",
        _TIMESTAMP: "timestamp,datetime,datetime2,timestamp_ntz,timestamp without time zone",
        _ZONED: "timestamptz,timestamp_tz,timestamp_ltz,timestamp with time zone,datetimeoffset",
    }.items()
    for name in names.split(",")
}
_SIZED = re.compile(r"([a-z_0-9 ]+?) ?(?:[(\[] ?([0-9]{1,10}) ?(?:, ?([0-9]{1,3}) ?)?[)\]])?")
_ARRAY = re.compile(r"(?:array|list) ?<(.+)>|(.+)\[\]")


def physical_name(node: Node) -> str:
    """Return the name that files have for a table or column."""
    name, physical = node.take("name"), node.take("physicalName")
    if not (physical.label or name.label):
        raise Unenforced(f"{node.place} has no name")
    return physical.label or name.label


def longest(node: Node) -> int | None:
    """Return the limit of a type such as ``varchar(18)``."""
    sized = _SIZED.fullmatch(node.peek("physicalType").label.lower())
    is_text = sized and _PHYSICAL.get(sized[1]) == pa.string()
    return int(sized[2]) if sized and sized[2] and is_text else None


def type_of(node: Node) -> pa.DataType:
    """Return the type of a property: its logical one, made as exact as its physical one can."""
    logical, physical = node.take("logicalType"), node.take("physicalType")
    if (nested := _nested(node, logical, physical)) is not None:
        return nested

    kind, exact = _LOGICAL.get(logical.label.lower()), _physical(physical, physical.label)
    if kind is None and exact is None:
        (physical or logical or node).qualify("this tells of no type, so the column is text")
        return pa.string()
    if kind is None or (exact is not None and _refines(exact, kind)):
        kind = exact
    elif physical:
        physical.omit("the column has its logicalType")
    return _with_options(kind, node.take("logicalTypeOptions"), has_physical=exact is not None)


def _nested(node: Node, logical: Node, physical: Node) -> pa.DataType | None:
    if fields := node.take("properties").items():
        return pa.struct((physical_name(field), type_of(field)) for field in fields)
    if (pair := node.take("map")).peek("key") and pair.peek("value"):
        return pa.map_(_item_type(pair.take("key")), _item_type(pair.take("value")))
    if items := node.take("items"):
        return pa.list_(_item_type(items))

    array = _ARRAY.fullmatch(physical.label.lower())
    if array and (item := _physical(physical, array[1] or array[2])) is not None:
        if re.search(r"\(|uuid", physical.label.lower()):
            physical.qualify("only the type of its items is checked")
        return pa.list_(item)
    if array or logical.label.lower() == "array":
        (logical or physical).qualify("it has no items, so they are taken for text")
        return pa.list_(pa.string())
    return None


def _item_type(node: Node) -> pa.DataType:
    """Return the type of what lies within a list or map, where no rule reaches."""
    kind, pending = type_of(node), [node]
    while pending:
        own = pending.pop()
        if longest(own) is not None or own.peek("physicalType").label.lower() == "uuid":
            own.peek("physicalType").qualify("within a list or map, any text passes")
        pending += own.peek("properties").items()
    return kind


def _physical(node: Node, written: str) -> pa.DataType | None:
    if (sized := _SIZED.fullmatch(" ".join(written.lower().split()))) is None:
        return None
    name, size, scale = sized.groups()
    if name in ("decimal", "numeric", "number"):
        if size is None:
            node.qualify("it has no precision, so 20 digits and 18 places are allowed")
            return pa.decimal128(38, 18)
        try:
            return parse_type(f"decimal({size},{scale or 0})")
        except BadValueError:
            return None

    kind = _PHYSICAL.get(name)
    if size and kind == _TIMESTAMP and int(size) > 6:
        return pa.timestamp("ns")
    if size and kind != pa.string():
        node.qualify("its size is not checked")
    return kind


def _refines(exact: pa.DataType, kind: pa.DataType) -> bool:
    if kind == pa.float64():
        return is_number(exact)
    if kind == pa.int64():
        return bool(pa.types.is_integer(exact) or (pa.types.is_decimal(exact) and not exact.scale))
    if kind == pa.date32():  # Version 3.0 has no other logical type for times.
        return bool(pa.types.is_temporal(exact))
    return bool(exact.id == kind.id or (kind, exact) == (pa.string(), pa.binary()))


def _with_options(kind: pa.DataType, options: Node, *, has_physical: bool) -> pa.DataType:
    if is_number(kind):
        width = options.take("format")
        if (bits := re.fullmatch(r"([iu])(8|16|32|64)", width.label)) is not None:
            return parse_type(f"{'u' * (bits[1] == 'u')}int{bits[2]}")
        if width.label == "f32" and not has_physical:
            return pa.float32()
        if width and (width.label, kind) != ("f64", pa.float64()):
            width.omit(f"the column is {kind}")
    elif pa.types.is_timestamp(kind):
        is_zoned, zone = options.take("timezone"), options.take("defaultTimezone")
        if is_zoned.flag() or (not is_zoned and (zone or kind.tz)):
            if is_zoned:
                is_zoned.qualify("a time without an offset is read in the column's zone")
            return _zoned(kind.unit, zone)
        if zone:
            zone.omit("the column has no zone")
        return pa.timestamp(kind.unit)
    elif options.peek("timezone").is_flag and not options.peek("timezone").flag():
        options.take("timezone")
    return kind


def _zoned(unit: str, zone: Node) -> pa.DataType:
    try:
        return parse_type(f"timestamp[{unit}, tz={zone.label or 'UTC'}]")
    except BadValueError:
        zone.omit("there is no such zone, so the column is in UTC")
        return pa.timestamp(unit, "UTC")
