"""Puts an import together, makes sure that it loads, and lists what it does not enforce."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from .. import _args
from .._args import StrPath
from .._contract import toml
from .._contract.contract import Contract
from .._contract.file import ContractFile
from .._errors import BadValueError, RuleError, warn
from .._storage import StorageOptions, scoped
from . import document, links, quality, types
from .document import Node, Omission, Unenforced
from .table import Table


@scoped
def import_contract(path: StrPath, *, storage_options: StorageOptions | None = None) -> str:
    """Return the text of a contract that enforces a file in the Open Data Contract Standard 3.

    All that it does not enforce is listed in its comments, and in one warning. This takes the
    extra ``basaltic-red[odcs]``.

    Raises:
        ValueError: The file is not ODCS 3, or describes no table. The message says what is missing.
    """
    name = _args.path("path", path)
    root = document.load(name)
    try:
        tables = _tables(root)
        for table in tables:
            quality.add_checks(table)
        links.add_source(root.take("servers"), tables)
        links.add_service_levels(root, tables)
        for table in tables:
            _keep_what_loads(name, table)
        links.add_relationships(tables)
        _load(name, [table.written() for table in tables])
    except Unenforced as why:
        raise BadValueError(f"{name} cannot be imported: {why}") from None

    written, left = [], {id(omission.node): omission for omission in root.omissions()}
    for table in tables:
        own = [left.pop(id(each.node)) for each in table.node.omissions() if each.reason]
        written.append(replace(table.written(), notes=_listed(own)))
    omissions = list(root.omissions())
    if omissions:
        message = _warning(name, omissions)
        warn({"python": message, "shell": message})
    return toml.contract(written, _heading(name, root, list(left.values())))


def _tables(root: Node) -> list[Table]:
    tables: list[Table] = []
    for node in root.take("schema").items():
        if node.peek("properties").content:
            name = toml.table_name(types.physical_name(node), (table.name for table in tables))
            tables.append(Table(node, name))
        else:
            node.omit("it has no properties, and a table needs columns")
    if not tables:
        raise Unenforced("its schema has no object with properties, and a contract needs a table")
    return tables


def _load(path: str, tables: Sequence[toml.Table]) -> None:
    """Raise Unenforced unless some tables load. Their sources are not ours to look at."""
    local = [replace(own, terms=own.terms | {"source": "landing"}) for own in tables]
    try:
        Contract(ContractFile(path, toml.contract(local)))
    except (BadValueError, RuleError) as error:
        raise Unenforced(str(error).removeprefix(f"{path}, ").partition("\n")[0]) from None


def _keep_what_loads(path: str, table: Table) -> None:
    """Omit the rules and partitions that a contract refuses, with its reasons."""

    def loads(origin: Node, rules: Sequence[toml.Entry] = (), **terms: object) -> bool:
        try:
            _load(path, [toml.Table(table.name, table.terms | terms, table.columns, list(rules))])
        except Unenforced as why:
            origin.omit(str(why).partition(": ")[2])
            return False
        return True

    try:
        _load(path, [table.written()])
    except Unenforced:
        _load(path, [replace(table.written(), rules=[])])  # The fault may be in the columns.
        table.rules = [
            (node, rule) for node, rule in table.rules if loads(node, [toml.Entry(rule)])
        ]

    names: list[str] = []
    for field in table.flagged("partitioned", "partitionKeyPosition"):
        if loads(field.node.take("partitioned"), partition_by=[*names, field.name]):
            table.terms["partition_by"] = names = [*names, field.name]


def _listed(omissions: Sequence[Omission]) -> list[str]:
    lines = [f"- {node.place} = {node}: {reason}" for node, reason in omissions if reason]
    return ["Not enforced, or not in full:", *lines] if lines else []


def _descriptive(omissions: Sequence[Omission]) -> str:
    return ", ".join(sorted({node.key for node, reason in omissions if reason is None}))


def _heading(path: str, root: Node, omissions: Sequence[Omission]) -> list[str]:
    title = " ".join(filter(None, [root.peek("name").label, root.peek("version").label]))
    lines = [
        f"Imported from {posixpath.basename(path)}{f' ({title})' if title else ''}.",
        "Check each table's source. Paths are relative to this file.",
    ]
    if listed := _listed(omissions):
        lines += ["", *listed]
    if keys := _descriptive(omissions):
        lines += ["", f"Left out, as they ask nothing of the rows: {keys}."]
    return lines


def _warning(path: str, omissions: Sequence[Omission]) -> str:
    places: dict[str, list[str]] = {}
    for node, reason in omissions:
        if reason:
            places.setdefault(reason, []).append(node.place)
    parts = [f"{', '.join(own)} ({reason})" for reason, own in places.items()]
    if keys := _descriptive(omissions):
        parts.append(f"{keys} (they ask nothing of the rows)")
    return f"these parts of {path} are not enforced, or not in full: {'; '.join(parts)}"
