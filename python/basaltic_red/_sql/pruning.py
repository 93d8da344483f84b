"""Finds the files whose partition keys a query's WHERE rules out, so that our readers skip them.

DuckDB does that for its own reader, but tells a stream nothing of its filters.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import duckdb

from .names import folded, identifier
from .scans import Scans
from .tree import Node, Tree, Use, objects

# What gives the same result for the same keys. Any other condition rules nothing out.
_PURE_CLASSES = {
    *("BETWEEN", "CASE", "CAST", "COMPARISON", "CONJUNCTION", "CONSTANT", "OPERATOR", "TYPE")
}
_PURE_FUNCTIONS = {
    *("+", "-", "*", "/", "//", "%", "||", "~~", "!~~", "~~*", "!~~*", "abs", "contains"),
    *("date_part", "date_trunc", "day", "ends_with", "left", "length", "list_value", "lower"),
    *("make_date", "month", "quarter", "right", "starts_with", "strftime", "substr", "substring"),
    *("to_days", "to_months", "to_years", "trunc", "upper", "year"),
}
# A row of these sides gives only rows that have its own values.
_KEPT_SIDES = {
    "INNER": ("left", "right"),
    "LEFT": ("left",),
    "SEMI": ("left",),
    "ANTI": ("left",),
    "RIGHT": ("right",),
}


class Partitions(NamedTuple):
    """The columns that have one value for all rows of each of a target's files."""

    types: Mapping[str, str]
    """DuckDB's, by the name in the view."""
    keys: Mapping[str, Mapping[str, str | None]]
    """Their values as text, by the file's path."""


def ruled_out(uses: Sequence[Use], partitions: Partitions, scans: Scans) -> frozenset[str]:
    """Return the paths that none of a target's uses needs."""
    conditions = [list(_conditions(*use, partitions.types)) for use in uses]
    if not all(conditions):
        return frozenset()

    paths, number = list(partitions.keys), scans.fresh_name()
    columns = [f"unnest(range({len(paths)})) AS {number}"]
    for name, kind in partitions.types.items():
        values = scans.constant([keys.get(name) for keys in partitions.keys.values()])
        columns.append(f"unnest({values})::{kind} AS {identifier(name)}")

    needed: set[int] = set()
    for (tree, table), each in zip(uses, conditions, strict=True):
        rows = f"(SELECT {', '.join(columns)}) AS {identifier(_alias(table))}"
        try:
            needed.update(tree.where(f"SELECT {number} FROM {rows}", each))
        except duckdb.Error:  # The query itself tells of it, if a row leads there.
            return frozenset()
    return frozenset(path for i, path in enumerate(paths) if i not in needed)


def _alias(table: Node) -> str:
    return str(table["alias"] or table["table_name"])


def _conditions(tree: Tree, table: Node, keys: Collection[str]) -> Iterator[Node]:
    """Yield the conditions on keys alone that a row of the table must meet to count at all."""
    if table.get("sample") or table.get("column_name_alias"):
        return
    for select in tree.nodes:
        if select.get("type") != "SELECT_NODE" or select["sample"] or not select["where_clause"]:
            continue
        if not any(source is table for source in _kept(select["from_table"])):
            continue
        joined = {
            n for join in objects(select["from_table"]) for n in join.get("using_columns", [])
        }
        names = {(folded(_alias(table)), folded(key)) for key in keys}
        alone = {(name,) for name in set(map(folded, keys)) - set(map(folded, joined))}
        for condition in _conjuncts(select["where_clause"]):
            if all(_is_pure(node, {*names, *alone}) for node in objects(condition)):
                yield condition


def _kept(source: Node) -> Iterator[Node]:
    """Yield the tables of a FROM whose rows can be filtered before its joins as well as after."""
    if source["type"] != "JOIN":
        yield source
    elif source["ref_type"] in ("REGULAR", "CROSS") and not (
        source["sample"] or source["alias"] or source.get("ranking_expression")
    ):
        for side in _KEPT_SIDES.get(source["join_type"], ()):
            yield from _kept(source[side])


def _conjuncts(condition: Node) -> Iterator[Node]:
    if condition["type"] != "CONJUNCTION_AND":
        yield condition
        return
    for child in condition["children"]:
        yield from _conjuncts(child)


def _is_pure(node: Node, columns: Collection[tuple[str, ...]]) -> bool:
    match node.get("class"):
        case None:  # It is a part of another node.
            return True
        case "COLUMN_REF":
            return tuple(map(folded, node["column_names"])) in columns
        case "FUNCTION":
            is_method = node["catalog"] or node["schema"] not in ("", "main")
            return node["function_name"] in _PURE_FUNCTIONS and not is_method
        case kind:
            return kind in _PURE_CLASSES
