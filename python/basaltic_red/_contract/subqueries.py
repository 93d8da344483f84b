"""The SQL of a contract, whose tables are rows that the native library lends."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase

import duckdb
import pyarrow as pa

from .. import _storage
from .._errors import BadValueError, Lines, RuleError
from .._host.tables import LentTable, NamedTables
from .._job import Call, files, wire
from .._sql.subquery import open_subquery
from .._sql.tree import Tree
from .file import ContractFile, nearest


def inspect_subqueries(file: ContractFile, queries: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Note in the request what each table's subqueries read, and return the SQL to run for each."""
    sql = {}
    with duckdb.connect() as connection:
        for terms in file.request["tables"]:
            for query in queries[terms["name"]]:
                with file.blaming(terms["name"]):
                    tree = Tree(connection, query)
                    terms["places"]["subqueries"][query] = _bind(tree, file)
                    sql[query] = tree.sql()
    return sql


def _bind(tree: Tree, file: ContractFile) -> wire.Subquery:
    """Make a query's paths absolute, and return what it reads."""
    names = {terms["name"].lower(): terms["name"] for terms in file.request["tables"]}
    reads: wire.Subquery = {"tables": [], "paths": []}
    for function in tree.table_functions():
        if re.fullmatch(r"read_\w+|\w+_scan|glob", function):
            raise BadValueError(
                f"a subquery cannot call {function}. Name the file, as in FROM 'a.csv'"
            )

    for node in tree.tables():
        name = node["table_name"]
        if name.lower() in names:  # Even if a CTE has this name, as its own body reads the table.
            reads["tables"].append(names[name.lower()])
        elif tree.is_path(name):
            path = file.locate("a path", name)
            table = _table_at(path, file.request)
            reads["tables" if table else "paths"].append(table or path)
            tree.rename(node, table or path)
        elif name.lower() not in tree.ctes:
            raise BadValueError(
                f"a subquery names no table {name!r}. {nearest(name, names.values())}"
            )
    return reads


def _table_at(path: str, contract: wire.Contract) -> str | None:
    """Return the table whose clean directory a path is, and refuse any other way into an output.

    A run changes those files only at its end, so a query of them would miss this run's rows.
    """
    resolved = files.resolve(path).rstrip("/")
    for terms in contract["tables"]:
        clean, trash = (files.resolve(terms["places"][side]) for side in ("clean", "trash"))
        if resolved == clean:
            return terms["name"]
        if _may_meet(resolved, clean) or _may_meet(resolved, trash):
            raise BadValueError(
                f"a subquery reads {path}, which the contract writes. Name the table "
                f"{terms['name']!r} for its clean rows"
            )
    return None


def _may_meet(glob: str, directory: str) -> bool:
    """Tell whether a path or glob can lie in a directory, or the directory in it."""
    for pattern, name in zip(glob.split("/"), directory.split("/"), strict=False):
        if "**" in pattern:
            break
        if pattern != name and not fnmatchcase(name, pattern):
            return False
    return True


class _View(LentTable):
    def __init__(self, view: wire.View) -> None:
        self._view, self._storage_options = view, _storage.given()
        self.schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(view["schema"])))

    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        with _storage.using(self._storage_options):
            call = Call(wire.READ_VIEW, wire.ViewRequest(view=self._view, columns=list(columns)))
        call.environment["budget"] //= 4  # as for any scan of DuckDB's
        with closing(call.stream()) as sent:
            for _, (batch,) in sent:
                yield batch


_NO_COLUMN = re.compile(r'Binder Error: Referenced column "(.+?)" (?:was )?not found')
_ONE_ROW = (
    "a fix sees one row at a time, so it can have an aggregate or a window function only in a "
    "subquery on a table"
)


def _no_column(name: str, query: wire.Query) -> str:
    """Word DuckDB's error for a fix, whose FROM clause the user has never seen."""
    columns = dict.fromkeys(c for view in query["views"].values() for c in _View(view).schema.names)
    return (
        f"in the fix, there is no column {name!r}. Text goes in single quotes, and a name with "
        f"spaces in double ones. {nearest(name, columns)}"
    )


def open_query(
    query: wire.Query, subquery: str | None, contract: wire.Contract
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Start a subquery, given the SQL to run for it, or else the query of a fix."""
    tables = NamedTables({name: _View(view) for name, view in query["views"].items()})
    has_secrets = any(c["sensitive"] for terms in contract["tables"] for c in terms["columns"])

    @contextmanager
    def censored() -> Iterator[None]:
        try:
            yield
        except RuleError as error:
            # What DuckDB finds wrong with a query names no value. What it finds as it runs may.
            kind = re.search(r"\b(?!Binder|Parser|Catalog)([A-Z][A-Za-z ]*) Error:", str(error))
            if has_secrets and kind:
                cause = f"{kind[1]} Error. Its message is left out, as it may be sensitive"
                error = RuleError(Lines(f"{str(error)[: kind.start()]}{cause}"))
            elif not subquery and (absent := _NO_COLUMN.search(str(error))):
                error = RuleError(_no_column(absent[1], query))
            elif not subquery and "WHERE clause cannot contain" in str(error):
                error = RuleError(_ONE_ROW)
            raise error from None

    what = f"the subquery ({query['sql'].strip()})" if subquery else "the fix"
    with censored():
        schema, rows = open_subquery(subquery or query["sql"], tables, 0, query["now"], (), what)

    def batches() -> Iterator[pa.RecordBatch]:
        with censored():
            yield from rows

    return schema, batches()
