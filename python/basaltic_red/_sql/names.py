"""Names in SQL, which cannot tell ``a`` from ``A``: those of files, and those of a query."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from .._errors import EngineError


def identifier(name: str) -> str:
    """Quote a name for SQL."""
    return '"' + name.replace('"', '""') + '"'


def folded(name: str) -> str:
    """Return a name as DuckDB compares it, which ignores the case of ASCII letters only."""
    return name.encode().lower().decode()


class Names:
    """Gives the columns of several files their names in one view.

    Names that differ only in case are one column, unless some file has both. Those are twins:
    the first keeps its name, and each other one gets a suffix, which is the same in every file.
    """

    def __init__(self, lists: Iterable[Sequence[str]]) -> None:
        self._twins: set[str] = set()
        spellings: dict[tuple[str, int], None] = {}
        for names in lists:
            if len(set(keys := list(map(folded, names)))) < len(names):
                self._twins |= {key for key, times in Counter(keys).items() if times > 1}
            spellings |= dict.fromkeys(_numbered(names))

        self.merged: dict[str, str] = {}
        """The other spellings of a column, each with its name in the view."""
        self.renamed: dict[str, str] = {}
        """The twins that their own names do not lead to, likewise."""
        self._in_view: dict[tuple[str, int], str] = {}
        taken, firsts = {folded(name) for name, _ in spellings}, dict[str, str]()
        for name, repeat in spellings:
            in_view = first = firsts.setdefault(folded(name), name)
            if (name, repeat) != (first, 0) and folded(name) in self._twins:
                in_view = next(n for i in count(1) if folded(n := f"{name}_{i}") not in taken)
                taken.add(folded(in_view))
            if name != first and not repeat:
                (self.merged if in_view == first else self.renamed)[name] = in_view
            self._in_view[name, repeat] = in_view

    def in_view(self, names: Sequence[str]) -> list[str]:
        """Return the view's name for each of one file's."""
        return [self._in_view[spelling] for spelling in _numbered(names)]

    def has_twin(self, names: Iterable[str]) -> bool:
        """Tell whether one of the names has a twin in some file."""
        return bool(self._twins) and not self._twins.isdisjoint(map(folded, names))


def _numbered(names: Sequence[str]) -> list[tuple[str, int]]:
    """Pair each name with how often the very same one came before."""
    seen: dict[str, int] = {}
    numbered = []
    for name in names:
        seen[name] = repeat = seen.get(name, -1) + 1
        numbered.append((name, repeat))
    return numbered


class Mentions:
    """What a query's syntax tree says of the columns that it reads."""

    def __init__(self, nodes: Sequence[dict[str, Any]]) -> None:
        lists = "column_names", "using_columns", "exclude_list"
        self._spelled = {name for n in nodes for key in lists for name in n.get(key) or []}
        self._spelled |= {key for n in nodes for key in _keys(n)}
        self._folded = set(map(folded, self._spelled))

        # A table's name or alias alone stands for its whole row.
        sources = [n for n in nodes if n.get("type") == "BASE_TABLE"]
        tables = {folded(n[key]) for n in sources for key in ("alias", "table_name")} - {""}
        alone = {folded(n["column_names"][-1]) for n in nodes if n.get("column_names")}
        self._everything = bool(alone & tables) or any(map(_reads_unnamed, nodes))

        # These err on the side of reading: `name.upper()` has its column where a schema would be.
        self._words = {folded(v) for n in nodes for v in n.values() if isinstance(v, str)}
        receivers = {folded(n["schema"]) for n in nodes if isinstance(n.get("schema"), str)}
        has_function = any(n.get("type") == "TABLE_FUNCTION" for n in nodes)
        self._is_opaque = has_function or bool(receivers & tables)

    def may_need(self, name: str) -> bool:
        """Tell whether a column has to be read. If not, nulls can take its place."""
        return self._is_opaque or self.may_read(name) or folded(name) in self._words

    def may_read(self, name: str) -> bool:
        """Tell whether the query can get at a column. If not, its values do not matter."""
        return self._everything or folded(name) in self._folded

    def refuse(self, name: str, advice: str) -> None:
        """Raise if the query names a twin, for which DuckDB would take the other."""
        if name in self._spelled:
            raise EngineError(
                f"the query failed: SQL cannot tell {name!r} from a name beside it that differs "
                f"only in case. {advice}"
            )


def _reads_unnamed(node: dict[str, Any]) -> bool:
    return (
        node.get("type") in ("STAR", "POSITIONAL_REFERENCE", "PIVOT", "SHOW_REF")
        or node.get("ref_type") == "NATURAL"
        or bool(node.get("column_name_alias"))
    )


def _keys(node: dict[str, Any]) -> list[str]:
    """Return the name of the field in ``s['name']``, ``(s).name`` or ``struct_extract``."""
    kind = node.get("function_name") or node.get("type")
    if kind not in ("struct_extract", "STRUCT_EXTRACT", "ARRAY_EXTRACT"):
        return []
    last = node.get("children") or [argument["expression"] for argument in node["arguments"]]
    constant = last[-1].get("value", {}).get("value") or last[-1].get("literal", {}).get("text")
    return [constant] if isinstance(constant, str) else []
