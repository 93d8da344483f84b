"""Turns an object of the schema into a table, and its properties' constraints into rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from .._args.rules import Rule
from .._contract import toml
from . import spellings, types
from .document import Node, Unenforced

_OPEN = {"", "public", "internal", "none", "unclassified", "open"}
_SENSITIVE_TAGS = {"sensitive", "pii", "phi"}
_BYTE = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_FORMATS = {
    "uuid": "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$",
    "ipv4": rf"^{_BYTE}(\.{_BYTE}){{3}}$",
}


class Field(NamedTuple):
    """A column, or a field of a struct."""

    node: Node
    path: tuple[str, ...]
    type: pa.DataType

    @property
    def name(self) -> str:
        """What a report calls it."""
        return ".".join(self.path)

    @property
    def spelled(self) -> str:
        """What a rule calls it."""
        return ".".join(map(toml.rule_name, self.path))

    def among(self, values: list[Node]) -> str:
        """Return the condition that it has one of some values, apart from null."""
        listed = [spellings.literal(value, self.type) for value in values if value]
        if not listed:
            raise Unenforced("it lists no value")
        return f"{self.spelled} IN ({', '.join(listed)})"

    def matching(self, ecma: str) -> str:
        """Return the condition that a pattern is found in it."""
        if self.type != pa.string():
            raise Unenforced("the column is not text")
        return f"{self.spelled} MATCHES {toml.rule_text(spellings.pattern(ecma))}"


class Table:
    """An object of the schema, and what has been made of it so far.

    Attributes:
        rules: Each with the part of the file that is omitted if the rule does not load.
        parents: The tables that it refers to.
    """

    def __init__(self, node: Node, name: str) -> None:
        self.node, self.name = node, name
        self.terms: dict[str, object] = {
            key: f"{directory}/{name}"
            for key, directory in (
                ("source", "landing"),
                ("clean", "lake"),
                ("trash", "quarantine"),
            )
        }
        self.columns: list[toml.Column] = []
        self.fields: list[Field] = []
        self.rules: list[tuple[Node, Rule]] = []
        self.parents: list[Table] = []
        self._date_formats: list[Node] = []
        node.take("logicalType"), node.take("physicalType")  # A table, view or topic are all files.

        for own in node.take("properties").items():
            self._add_column(own)
        if key := self.flagged("primaryKey", "primaryKeyPosition"):
            self.add(key[0].node.take("primaryKey"), "primary key", unique(key))
        if formats := spellings.date_formats(self._date_formats):
            self.terms["read"] = {"date_format": formats}

    def add(self, origin: Node, name: str, expression: str, *, allow_null: bool = False) -> None:
        """Add a rule."""
        self.rules.append((origin, Rule(expression, name=name, allow_null=allow_null)))

    def field(self, name: str) -> Field:
        """Return the field that has a name, physical name or id."""
        for key in "name", "physicalName", "id":
            for field in self.fields:
                above = "".join(f"{part}." for part in field.path[:-1])
                if (own := field.node.peek(key).label) and above + own == name:
                    return field
        raise Unenforced(f"{self.name} has no property {name}")

    def flagged(self, flag: str, position: str) -> list[Field]:
        """Return the columns that have a flag, in the order of their positions."""

        def place(field: Field) -> tuple[bool, float]:
            written = field.node.take(position).label
            return (False, float(written)) if written.isdecimal() else (True, 0)

        return sorted(
            (f for f in self.fields if len(f.path) == 1 and f.node.take(flag).flag()), key=place
        )

    def written(self) -> toml.Table:
        """Return it for writing, with each rule once and under a name of its own."""
        rules: dict[tuple[object, ...], Rule] = {}
        names = {f"{column.name} is required" for column in self.columns}
        for _, rule in self.rules:
            name, number = rule.name, 1
            while name in names:
                name = f"{rule.name} {(number := number + 1)}"
            meaning = rule.expression, rule.severity, rule.allow_null, rule.description
            if meaning not in rules:
                rules[meaning] = replace(rule, name=name)
                names.add(str(name))
        entries = [toml.Entry(rule) for rule in rules.values()]
        return toml.Table(self.name, self.terms, self.columns, entries, _comments(self.node))

    def _add_column(self, node: Node) -> None:
        column = Field(node, (types.physical_name(node),), types.type_of(node))
        if any(column.name == other.name for other in self.columns):
            raise Unenforced(f"{self.name} has two properties named {column.name}")
        is_required = node.take("required").flag() | node.take("primaryKey").flag()
        self.columns.append(
            toml.Column(
                column.name, column.type, is_required, _is_sensitive(node), [], _comments(node)
            )
        )
        self._add_field(column)

    def _add_field(self, field: Field) -> None:
        self.fields.append(field)
        if field.node.take("unique").flag():
            self.add(field.node.take("unique"), f"{field.name} is unique", unique([field]))
        for origin, name, condition in self._constraints(field):
            self.add(origin, f"{field.name} {name}", condition, allow_null=True)
        if pa.types.is_struct(field.type):
            self._add_members(field)

    def _add_members(self, struct: Field) -> None:
        needed = struct.node.take("logicalTypeOptions").take("required").items()
        for node, own in zip(struct.node.take("properties").items(), struct.type, strict=True):
            member = Field(node, (*struct.path, own.name), own.type)
            others = [n for n in needed if n.label not in (own.name, node.peek("name").label)]
            if node.take("required").flag() or len(others) < len(needed):
                condition = f"{struct.spelled} IS NULL OR {member.spelled} IS NOT NULL"
                self.add(node, f"{member.name} is required", condition)
            self._add_field(member)
            needed = others
        for name in needed:
            name.omit("there is no such property")

    def _constraints(self, field: Field) -> Iterator[tuple[Node, str, str]]:
        """Yield each condition on a field's values, with its origin and its name."""
        options, physical = field.node.take("logicalTypeOptions"), field.node.take("physicalType")
        if enum := field.node.take("enum"):
            with enum.trying():
                values = [
                    x.take("value") if isinstance(x.content, dict) else x for x in enum.items()
                ]
                yield enum, "enum", field.among(values)

        if field.type == pa.string():
            if (limit := types.longest(field.node)) is not None:
                yield physical, f"fits {physical}", f"length({field.spelled}) <= {limit}"
            if physical.label.lower() == "uuid":
                yield physical, "is a UUID", field.matching(_FORMATS["uuid"])
            keys = ["minLength", "maxLength", "pattern", "format"]
        elif pa.types.is_list(field.type):
            keys = ["minItems", "maxItems"]
        else:
            keys = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]
        if pa.types.is_temporal(field.type) and options.take("format"):
            self._date_formats.append(options.take("format"))

        for option in filter(None, map(options.take, keys)):
            with option.trying():
                if condition := _option(field, option, options):
                    yield option, option.key, condition


def unique(key: list[Field]) -> str:
    """Return the rule that a key does not repeat."""
    return f"UNIQUE ({', '.join(field.spelled for field in key)}) KEEP FIRST"


def _option(field: Field, option: Node, options: Node) -> str | None:
    """Return the condition for one of logicalTypeOptions."""
    sign = ">" if "min" in option.key.lower() else "<"
    match option.key:
        case "minLength" | "maxLength" | "minItems" | "maxItems":
            return f"length({field.spelled}) {sign}= {option.number():f}"
        case "pattern":
            return field.matching(option.text())
        case "format" if option.text() in _FORMATS:
            return field.matching(_FORMATS[option.text()])
        case "format":
            raise Unenforced(f"only {' and '.join(_FORMATS)} are checked")
        case "multipleOf":
            return _multiple(field, option)
        case "minimum" | "maximum":
            exclusive = options.peek(f"exclusive{option.key.title()}")  # In 3.0 it is a flag.
            sign += "" if exclusive.is_flag and exclusive.flag() else "="
        case _ if option.is_flag:
            return None
    return f"{field.spelled} {sign} {spellings.literal(option, field.type)}"


def _multiple(field: Field, option: Node) -> str:
    step = option.number().normalize()
    if step <= 0 or not spellings.is_number(field.type):
        raise Unenforced("it takes a column of numbers, and a step above 0")
    if not pa.types.is_floating(field.type) or step == int(step):
        return f"{field.spelled} % {step:f} == 0"
    if step.as_tuple().digits == (1,):
        return f"round({field.spelled}, {-step.adjusted()}) == {field.spelled}"
    raise Unenforced("floats have no exact multiples of it. Make the column a decimal")


def _is_sensitive(node: Node) -> bool:
    """Tell whether a property is, or anything within it."""
    tags = node.peek("tags").content
    marks = [
        node.take("classification").label.lower() not in _OPEN,
        isinstance(tags, list) and any(tag.label.lower() in _SENSITIVE_TAGS for tag in tags),
        node.peek("logicalTypeOptions").peek("format").label == "password",
    ]
    pair = node.peek("map")
    within = [
        *node.peek("properties").items(),
        node.peek("items"),
        pair.peek("key"),
        pair.peek("value"),
    ]
    return any([*marks, *map(_is_sensitive, filter(None, within))])


def _comments(node: Node) -> list[str]:
    name, physical = node.peek("name").label, node.peek("physicalName").label
    parts = [name if physical not in ("", name) else "", node.take("description").label.strip()]
    return [": ".join(filter(None, parts))] if any(parts) else []
