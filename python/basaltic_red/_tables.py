"""Makes one table of the batches of several files."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from ._errors import BadValueError

RULES_KEY = b"basaltic_red.rules"
ONE_TYPE = "Give it one type with ReadOptions(column_types=...), or read the files one by one"
_AUDIT_COLUMNS = (
    "audit_error_code",
    "audit_violated_rules",
    "audit_source_file",
    "audit_source_row",
    "audit_parse_error",
    "audit_raw",
    "audit_reasons",
)


def by_file(
    sent: Mapping[int, list[list[pa.RecordBatch]]], paths: Sequence[str], side: int = 0
) -> dict[str, pa.Table]:
    """Return a table for each file, from one side of what a call has sent."""
    return {
        paths[file]: pa.Table.from_batches([sides[side] for sides in batches])
        for file, batches in sent.items()
    }


def unite(tables: Mapping[str, pa.Table]) -> pa.Table:
    """Concatenate tables, with columns matched by name and types widened without loss.

    Raises:
        ValueError: A column's types have no common one that holds all of its values.
    """
    if not tables:
        return pa.table({})
    first, *others = tables.values()
    if not others:
        return first
    if all(table.schema.equals(first.schema) for table in others):
        return pa.concat_tables(tables.values())
    schema = unite_schemas({path: table.schema for path, table in tables.items()})
    return pa.concat_tables([_conform(path, tables, schema) for path in tables])


def unite_schemas(schemas: Mapping[str, pa.Schema]) -> pa.Schema:
    """Return the schema that ``unite`` would give tables of these."""
    fields: dict[str, pa.Field] = {}
    origins: dict[str, str] = {}
    for path, schema in schemas.items():
        if len(set(schema.names)) < len(schema):
            raise BadValueError(f"{path} has two columns of one name. Read it on its own")
        for field in schema:
            known = fields.setdefault(field.name, field)
            wider = _wider(known.type, field.type)
            if wider is None:
                raise BadValueError(
                    f"column {field.name!r} is {known.type} in {origins[field.name]} but "
                    f"{field.type} in {path}. {ONE_TYPE}"
                )
            if known is field or wider != known.type:
                origins[field.name] = path
            fields[field.name] = known.with_type(wider).with_nullable(
                known.nullable or field.nullable
            )
    everywhere = set(fields).intersection(*(schema.names for schema in schemas.values()))
    united = [f if name in everywhere else f.with_nullable(True) for name, f in fields.items()]
    metadata = next(iter(schemas.values())).metadata or {}
    if RULES_KEY in metadata:
        united.sort(key=lambda f: _AUDIT_COLUMNS.index(f.name) if f.name in _AUDIT_COLUMNS else -1)
    # What pandas has noted describes one file's columns, and would misdescribe the union's.
    return pa.schema(united, {key: value for key, value in metadata.items() if key != b"pandas"})


def _plain(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return next((plain for view, plain in views.items() if kind == view), kind)


def _wider(a: pa.DataType, b: pa.DataType) -> pa.DataType | None:
    if a == b or pa.types.is_null(b):
        return a
    for day, moment in (a, b), (b, a):
        if pa.types.is_date(day) and pa.types.is_timestamp(moment) and moment.tz is None:
            return moment
    try:
        pair = [pa.schema([("", _plain(kind))]) for kind in (a, b)]
        return pa.unify_schemas(pair, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _conform(path: str, tables: Mapping[str, pa.Table], schema: pa.Schema) -> pa.Table:
    table, columns = tables[path], []
    for field in schema:
        if table.schema.get_field_index(field.name) < 0:
            columns.append(pa.nulls(table.num_rows, field.type))
        elif (widened := _widen(table[field.name], field.type)) is not None:
            columns.append(widened)
        else:
            types = {
                str(other[field.name].type): name
                for name, other in tables.items()
                if field.name in other.schema.names
            }
            listed = ", ".join(f"{kind} in {name}" for kind, name in types.items())
            raise BadValueError(
                f"column {field.name!r} is {listed}, and values of {path} "
                f"would change as {field.type}. {ONE_TYPE}"
            )
    return pa.Table.from_arrays(columns, schema=schema)


def _widen(values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        widened = values.cast(kind)
        # pyarrow checks every widening but this one.
        rounds = pa.types.is_decimal(values.type) and pa.types.is_floating(kind)
        return None if rounds and not widened.cast(values.type).equals(values) else widened
    except pa.ArrowException:
        return None
