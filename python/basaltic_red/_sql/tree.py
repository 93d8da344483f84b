"""A query's syntax tree, as DuckDB gives it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import duckdb

from .._errors import EngineError

Node: TypeAlias = dict[str, Any]


def objects(node: object) -> Iterator[Node]:
    """Yield every JSON object of a tree."""
    pending = [node]
    while pending:
        if isinstance(node := pending.pop(), dict):
            yield node
            pending += node.values()
        elif isinstance(node, list):
            pending += node


class Use(NamedTuple):
    """A place where a query takes rows from a table."""

    tree: "Tree"
    node: Node


class Tree:
    """One statement that reads, whose tables can be given other names."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, query: str) -> None:
        self._connection, self._query, self._is_changed = connection, query, False
        self._root = root = json.loads(self._scalar("SELECT json_serialize_sql(?)", query))
        if root["error"] and root["error_type"] == "parser":
            raise EngineError(f"the query cannot be parsed: {root['error_message']}")
        if root["error"] or len(root["statements"]) != 1:
            raise EngineError("the query must be one SELECT, DESCRIBE or SUMMARIZE statement")
        self.nodes = list(objects(root))
        self.ctes = {
            cte["key"].lower() for n in self.nodes for cte in n.get("cte_map", {}).get("map", [])
        }
        """The names that its WITH clauses give, in lower case."""

    def _scalar(self, query: str, parameter: str) -> str:
        return str(self._connection.execute(query, [parameter]).fetchall()[0][0])

    def tables(self) -> list[Node]:
        """Return the nodes that name a table or a path."""
        return [n for n in self.nodes if n.get("type") == "BASE_TABLE" and not n["schema_name"]]

    def table_functions(self) -> list[str]:
        """Return the names of the functions that it takes rows from."""
        calls = [n["function"] for n in self.nodes if n.get("type") == "TABLE_FUNCTION"]
        return [call.get("function_name", "").lower() for call in calls]

    def is_path(self, name: str) -> bool:
        """Tell whether the name of a table is written as a path is."""
        quoted = "'" + name.replace("'", "''") + "'" in self._query or not name.isidentifier()
        return quoted and name.lower() not in self.ctes

    @staticmethod
    def give_alias(node: Node) -> None:
        """Let the columns of a path be named after its stem."""
        stem = node["table_name"].rstrip("/").rpartition("/")[2].partition(".")[0]
        node["alias"] = node["alias"] or stem

    def rename(self, node: Node, name: str) -> None:
        """Have a node name another table, under the alias that it had."""
        if name.lower() != node["table_name"].lower() or "/" in name:
            self.give_alias(node)
            node["table_name"], node["qualified_name"] = name, {"path": [name]}
            self._is_changed = True

    def where(self, query: str, conditions: Sequence[Node]) -> list[Any]:
        """Return the first column of another query, under some of this one's conditions."""
        root = json.loads(self._scalar("SELECT json_serialize_sql(?)", f"{query} WHERE 1 AND 1"))
        both = root["statements"][0]["node"]["where_clause"]
        both["children"][1:] = conditions
        filtered = self._scalar("SELECT json_deserialize_sql(?)", json.dumps(root))
        return [row[0] for row in self._connection.execute(filtered).fetchall()]

    def uses_of(self, name: str) -> list[Use]:
        """Return where a name in lower case is read, or nothing if a function may read it too."""
        tables = [] if self.table_functions() else self.nodes
        return [
            Use(self, n)
            for n in tables
            if n.get("type") == "BASE_TABLE" and n["table_name"].lower() == name
        ]

    def sql(self) -> str:
        """Return the query as it is now."""
        if not self._is_changed:
            return self._query
        return self._scalar("SELECT json_deserialize_sql(?)", json.dumps(self._root))
