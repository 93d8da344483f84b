"""What ties tables to each other and to the world: relationships, servers and service levels."""

import posixpath
import re
from collections.abc import Sequence
from itertools import takewhile

import pyarrow as pa

from .. import _args
from .._contract import toml
from .._errors import BasalticError
from .._job import files
from . import spellings
from .document import Node, Unenforced
from .table import Field, Table

_UNITS = {
    name: unit
    for unit, names in {
        "seconds": "s sec second seconds",
        "minutes": "min minute minutes",
        "hours": "h hr hour hours",
        "days": "d day days",
        "weeks": "w wk week weeks",
    }.items()
    for name in names.split()
}
_PLACEHOLDER = re.compile(r"\$?\{(?:object|model|table)\}")


def _find(reference: str, tables: Sequence[Table]) -> tuple[Table, str]:
    """Return the table and the rest of ``table.column`` or ``schema/ID/properties/ID``."""
    if by_id := re.fullmatch(r"#?/?schema/([^/]+)/properties/([^/]+)", reference):
        reference = f"{by_id[1]}.{by_id[2]}"
    for key in ("id", "name") if by_id else ("name", "physicalName"):
        for table in tables:
            if (own := table.node.peek(key).label) and f"{reference}.".startswith(f"{own}."):
                return table, reference[len(own) + 1 :]
    raise Unenforced(f"{reference} is in no table of this file")


def _key(references: Node, tables: Sequence[Table]) -> tuple[Table, list[Field]]:
    found = [_find(reference.text(), tables) for reference in references.items()]
    if len({table for table, _ in found}) != 1:
        raise Unenforced(f"{references.key} does not name the columns of one table")
    return found[0][0], [table.field(name) for table, name in found]


def add_relationships(tables: Sequence[Table]) -> None:
    """Add a reference for each foreign key."""
    for table in tables:
        for owner, field in [(table.node, None), *((field.node, field) for field in table.fields)]:
            for link in owner.take("relationships").items():
                with link.trying():
                    if link.take("type").label not in ("", "foreignKey"):
                        raise Unenforced("it is no foreign key")
                    child = (table, [field]) if field else _key(link.take("from"), tables)
                    _refer(link, *child, *_key(link.take("to"), tables))


def _refer(link: Node, child: Table, key: list[Field], parent: Table, to: list[Field]) -> None:
    if list(map(_family, key)) != list(map(_family, to)):
        raise Unenforced("its two sides differ in their number of columns, or in their types")
    if parent is not child:
        if _reaches(parent, child):
            raise Unenforced("it closes a circle of tables, none of which could run first")
        child.parents.append(parent)

    own = ", ".join(field.spelled for field in key)
    wanted = ", ".join(".".join(map(toml.sql_name, field.path)) for field in to)
    query = f"SELECT {wanted} FROM {toml.sql_name(parent.name)}"
    name = f"{', '.join(field.name for field in key)} in {parent.name}"
    child.add(link, name, f"{f'({own})' if key[1:] else own} IN ({query})", allow_null=True)


def _family(field: Field) -> object:
    """Return what two columns must share for their values to be equal."""
    if pa.types.is_nested(field.type):
        raise Unenforced(f"{field.name} is nested")
    if pa.types.is_timestamp(field.type) or pa.types.is_date(field.type):
        return "zoned" if getattr(field.type, "tz", None) else "local"
    return "number" if spellings.is_number(field.type) else field.type


def _reaches(start: Table, goal: Table) -> bool:
    seen, pending = {start}, [start]
    while pending:
        new = set(pending.pop().parents) - seen
        seen |= new
        pending += new
    return goal in seen


def add_source(servers: Node, tables: Sequence[Table]) -> None:
    """Take the sources from the server that has files, if there is just one."""
    with_files = [x for x in servers.items() if x.peek("type").label in ("local", "s3")]
    for server in servers.items():
        with server.trying():
            if server not in with_files:
                raise Unenforced("a source is a directory, on a disk or in S3")
            if len(with_files) > 1:
                raise Unenforced("there are several with files. Make one of them the source")
            if server.peek("format").label.lower() in ("delta", "iceberg"):
                raise Unenforced("a source has plain files")
            where = server.take("path" if server.take("type").label == "local" else "location")
            if len(tables) > 1 and not _PLACEHOLDER.search(where.text()):
                raise Unenforced("it does not say which files are of which table")
            sources = [_source(where.text(), table) for table in tables]
            for table, source in zip(tables, sources, strict=True):
                table.terms |= source


def _check_path(path: str) -> None:
    """Raise Unenforced for what is no path, or is the URL of no bucket. No store is asked."""
    try:
        if "://" in _args.path("its path", path):
            files.resolve(path)
    except BasalticError as error:
        raise Unenforced(str(error)) from None


def _source(location: str, table: Table) -> dict[str, object]:
    """Divide a path into its directory, and the glob or file's name that may follow."""
    own = table.node.peek("physicalName").label or table.node.peek("name").label
    path = _PLACEHOLDER.sub(lambda _: own, location)
    _check_path(path)
    parts = path.split("/")
    fixed = list(takewhile(lambda part: not re.search(r"[*?\[]", part), parts))
    is_bucket = location.startswith("s3://") and len(parts) == 3
    if fixed == parts and not is_bucket and re.search(r"[^.]\.[A-Za-z]\w*$", parts[-1]):
        fixed.pop()

    directory, rest = "/".join(fixed), "/".join(parts[len(fixed) :])
    steps = posixpath.normpath(directory).split("/")
    if set(steps) <= {"", ".", ".."} or steps[0] in ("lake", "quarantine", "state"):
        raise Unenforced("the outputs would overlap it. Give the source a directory of its own")
    return {"source": toml.path(directory)} | ({"include": [rest]} if rest else {})


def add_service_levels(root: Node, tables: Sequence[Table]) -> None:
    """Make ``expect_every`` of a frequency, and a rule of a latency."""
    default = root.take("slaDefaultElement")
    for level in root.take("slaProperties").items():
        with level.trying():
            kind = level.take("property").label.lower()
            if kind not in ("latency", "ly", "frequency", "fy"):
                raise Unenforced("of service levels, only latency and frequency are checked")
            value, unit = level.take("value").number(), _UNITS.get(level.take("unit").label.lower())
            if unit is None or value <= 0 or value != int(value):
                raise Unenforced("it is no whole number of seconds, minutes, hours, days or weeks")
            names = (level.take("element") or default).label.split(",")
            elements = [_find(name.strip(), tables) for name in names if name.strip()]
            if kind.startswith("l"):
                _add_latency(level, f"{int(value)} {unit}", elements)
            else:
                _add_frequency(f"{int(value)} {unit}", [table for table, _ in elements] or tables)


def _add_frequency(span: str, tables: Sequence[Table]) -> None:
    if any(table.terms.get("expect_every", span) != span for table in tables):
        raise Unenforced("a table has one frequency")
    for table in tables:
        table.terms["expect_every"] = span


def _add_latency(level: Node, span: str, elements: Sequence[tuple[Table, str]]) -> None:
    fields = [(table, table.field(name)) for table, name in elements]
    if not fields or any(_family(field) not in ("zoned", "local") for _, field in fields):
        raise Unenforced("its element is no column of dates or timestamps")
    for table, field in fields:
        oldest = f"now() - INTERVAL '{span}'"
        oldest = f"date({oldest})" if pa.types.is_date(field.type) else oldest
        table.add(level, f"{field.name} latency", f"max({field.spelled}) >= {oldest}")
    level.qualify("it is judged on each delivery, and not on the whole table")
