"""Turns quality checks into rules.

A check that allows no bad row becomes a rule on rows, which can show them. Any other counts
them with an aggregate, and so lets through those that it allows.
"""

import re
from decimal import Decimal
from typing import NamedTuple

from .._args.rules import Rule
from . import spellings
from .document import Node, Unenforced
from .table import Field, Table, unique

_OPERATORS = {
    "mustBe": "{0} == {1}",
    "mustNotBe": "{0} != {1}",
    "mustBeGreaterThan": "{0} > {1}",
    "mustBeGreaterOrEqualTo": "{0} >= {1}",
    "mustBeLessThan": "{0} < {1}",
    "mustBeLessOrEqualTo": "{0} <= {1}",
    "mustBeBetween": "{0} > {1} AND {0} < {2}",  # The standard leaves out the ends.
    "mustNotBeBetween": "({0} <= {1} OR {0} >= {2})",
}
_QUERY = re.compile(
    r"\s*select\s+((?:count|sum|avg|min|max)\s*\(.*?)\s+from\s+(\S+?)(?:\s+where\s+(.+?))?[\s;]*",
    re.IGNORECASE | re.DOTALL,
)
_SQL_TOKEN = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|\$?\{\w+\}|\w+|--|\s+|.""", re.DOTALL)


class _Measure(NamedTuple):
    """A number, as an aggregate, and the rule on rows that holds where it is 0 if there is one."""

    aggregate: str
    on_rows: str | None = None


def add_checks(table: Table) -> None:
    """Add the rules for the checks of a table and of its fields."""
    for owner, field in [(table.node, None), *((field.node, field) for field in table.fields)]:
        for check in owner.take("quality").items():
            with check.trying():
                table.rules.append((check, _rule(check, table, field)))


def _rule(check: Node, table: Table, field: Field | None) -> Rule:
    kind = check.take("type").label or ("sql" if check.peek("query") else "library")
    metric = (check.take("metric") or check.take("rule")).label
    if kind == "sql":
        metric, measure = "query", _query(check.take("query").text(), table, field)
    elif kind == "library" and metric:
        measure = _metric(metric, check, table, field)
    else:
        raise Unenforced("it is for another engine" if kind == "custom" else "it is only words")

    name = check.take("name").label or check.take("id").label
    is_mild = check.take("severity").label.lower() in ("warn", "warning", "info")
    return Rule(
        _judged(measure, check, metric),
        name=name or f"{field.name} {metric}" if field else name or metric,
        severity="warn" if is_mild else "error",
        description=check.take("description").label.strip() or None,
    )


def _judged(measure: _Measure, check: Node, metric: str) -> str:
    """Return the rule that a measure is within a check's limits."""
    limits = {
        key: [x.number() for x in check.take(key).items()] for key in _OPERATORS if check.peek(key)
    }
    if not limits and metric == "validValues":
        limits = {"mustBe": [Decimal(0)]}
    if not limits or any(len(own) != 1 + key.endswith("Between") for key, own in limits.items()):
        raise Unenforced("it lacks a limit such as mustBe: 0, or mustBeBetween: [1, 9]")

    unit = check.take("unit").label or "rows"
    if metric == "query":  # Its unit only says what it has counted.
        unit = "rows"
    if unit not in ("rows", "percent") or (unit, metric) == ("percent", "rowCount"):
        raise Unenforced(f"it cannot be counted in {unit}")

    allows_none = limits in ({"mustBe": [0]}, {"mustBeLessOrEqualTo": [0]})
    if measure.on_rows and (allows_none or (unit == "rows" and limits == {"mustBeLessThan": [1]})):
        return measure.on_rows
    check.qualify("it is judged on each delivery, and not on the whole table")
    value = f"100 * {measure.aggregate} / count(*)" if unit == "percent" else measure.aggregate
    return " AND ".join(
        _OPERATORS[key].format(value, *(f"{limit:f}" for limit in own))
        for key, own in limits.items()
    )


def _metric(metric: str, check: Node, table: Table, field: Field | None) -> _Measure:
    def argument(name: str) -> Node:  # Version 3.0 has them beside the metric.
        return check.take("arguments").take(name) or check.take(name)

    if metric == "rowCount":
        return _Measure("count(*)")
    if metric in ("duplicateValues", "duplicateCount"):
        named = [table.field(name.text()) for name in argument("properties").items()]
        return _duplicates(named or ([field] if field else []))
    if metric not in ("nullValues", "missingValues", "invalidValues", "validValues"):
        raise Unenforced(f"the standard has no metric {metric}")
    if field is None:
        raise Unenforced("it belongs to a property")

    if metric == "nullValues":
        return _Measure(f"count_if({field.spelled} IS NULL)", f"{field.spelled} IS NOT NULL")
    if metric == "missingValues":
        return _missing(field, argument("missingValues"))
    values, pattern = argument("validValues"), argument("pattern")
    tests = [field.among(values.items())] if values else []
    tests += [field.matching(pattern.text())] if pattern else []
    if not tests:
        raise Unenforced("it has neither validValues nor a pattern")
    valid = " AND ".join(tests)
    return _Measure(f"count_if(NOT ({valid}))", f"{field.spelled} IS NULL OR {valid}")


def _missing(field: Field, listed: Node) -> _Measure:
    """Count nulls and the listed values. A column that is not text reads words for null as null."""

    def fits(value: Node) -> bool:
        try:
            return bool(value and spellings.literal(value, field.type))
        except Unenforced:
            return False

    missing = f"{field.spelled} IS NULL"
    if values := list(filter(fits, listed.items() if listed else [Node("", "", "")])):
        missing += f" OR {field.among(values)}"
    return _Measure(f"count_if({missing})", f"NOT ({missing})")


def _duplicates(key: list[Field]) -> _Measure:
    if not key:
        raise Unenforced("it names no properties")
    whole = " AND ".join(f"{field.spelled} IS NOT NULL" for field in key)
    parts = ", ".join(field.spelled for field in key)
    different = f"count(DISTINCT {parts})"
    if len(key) > 1:  # A key with a null in it repeats nothing.
        guarded = (f"CASE WHEN {whole} THEN {field.spelled} END" for field in key)
        different = f"count(DISTINCT {', '.join(guarded)})"
    return _Measure(f"(count_if({whole}) - {different})", unique(key))


def _query(sql: str, table: Table, field: Field | None) -> _Measure:
    """Translate a count of the table's rows that meet a condition, or an aggregate of them all."""
    own = {table.node.peek(key).label.lower() for key in ("name", "physicalName")}
    own |= {f"{sign}{{{word}}}" for sign in ("", "$") for word in ("object", "table", "model")}
    found = _QUERY.fullmatch(" ".join(sql.split()) if "'" not in sql else sql)
    if found and found[2].strip('"').lower() in own:
        if found[3] is None:
            return _Measure(f"({_expression(found[1], table, field)})")
        if re.fullmatch(r"count\s*\(\s*[*1]\s*\)", found[1], re.IGNORECASE):
            condition = _expression(found[3], table, field)
            return _Measure(f"count_if({condition})", f"({condition}) IS NOT TRUE")
    raise Unenforced("it is neither a count of this table's rows nor an aggregate of them all")


def _expression(sql: str, table: Table, field: Field | None) -> str:
    """Respell SQL as a rule, unless some of it could mean something else there."""
    parts, depth = [], 0
    for token in _SQL_TOKEN.findall(sql):
        depth += (token == "(") - (token == ")")
        if depth < 0 or token.lower() in ("select", "/", "--", ";", "`", '"') or "\\" in token:
            raise Unenforced(f"{token} in its SQL has no sure meaning in a rule")
        if field and token.lstrip("$") in ("{property}", "{column}", "{field}"):
            token = field.spelled
        elif token.startswith('"'):
            token = table.field(token[1:-1]).spelled
        parts.append(" " if token.isspace() else token)
    return "".join(parts)
