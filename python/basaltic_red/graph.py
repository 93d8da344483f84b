"""Draw how a target's files relate, as a Mermaid diagram."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from . import _args
from ._args import StrPath
from ._args.options import ReadOptions
from ._errors import printable
from ._job.files import list_files, write_text
from ._job.schemas import schemas_of
from ._results.grouping import tables_of
from ._storage import StorageOptions, scoped
from ._targets import Target, TargetLike

__all__ = ["generate_er_graph"]

_RESERVED = {"pk", "fk", "uk", "erdiagram", "style", "class", "classdef", "to", "one", "many", "u"}


class _Entity(NamedTuple):
    label: str
    table: str
    schema: pa.Schema

    @property
    def names(self) -> set[str]:
        """The words that a column may use to refer to this table."""
        plurals = ("ies", "y"), ("es", ""), ("s", "")
        table = self.table.lower()
        return {table} | {table[: -len(a)] + b for a, b in plurals if table.endswith(a)}

    @property
    def key(self) -> str | None:
        wanted = ["id", *(f"{name}_id" for name in sorted(self.names))]
        return next((c for name in wanted for c in self.schema.names if c.lower() == name), None)


def _identifier(text: str) -> str:
    """Reduce text to a word that means nothing to Mermaid."""
    word = re.sub(r"\W+", "_", text, flags=re.ASCII).rstrip("_")
    return word if re.match(r"[A-Za-z_]", word) and word.lower() not in _RESERVED else f"_{word}"


def _identifiers(texts: Iterable[str]) -> list[str]:
    words: dict[str, None] = {}
    for text in texts:
        word = base = _identifier(text)
        while word in words:
            word = f"{base}_{len(words) + 1}" if word == base else f"{word}_"
        words[word] = None
    return list(words)


def _quoted(text: str) -> str:
    # An entity is drawn as its character, so only a line break may become one.
    lines = "\n".join(map(printable, text.split("\n")))
    return '"' + re.sub(r"[^\w .,()/-]", lambda found: f"#{ord(found[0])};", lines) + '"'


def _diagram(entities: list[_Entity]) -> list[str]:
    referred: dict[str, list[_Entity]] = {}
    for entity in entities:
        for name in entity.names:
            referred.setdefault(f"{name}_id", []).append(entity)
    lines, links = ["erDiagram"], []
    for entity in entities:
        lines.append(f"    {entity.label} {{")
        key = entity.key
        for field, word in zip(entity.schema, _identifiers(entity.schema.names), strict=True):
            parents = [e for e in referred.get(field.name.lower(), []) if e.table != entity.table]
            role = " PK" if field.name == key else " FK" if parents else ""
            original = "" if word == field.name else f" {_quoted(field.name)}"
            kind = _identifier(re.split(r"[<(\[]", str(field.type))[0])
            lines.append(f"        {kind} {word}{role}{original}")
            links += [f"    {p.label} ||--o{{ {entity.label} : {_quoted(word)}" for p in parents]
        lines.append("    }")
    return lines + links


def _files_of(target: Target, read_options: object) -> list[tuple[str, pa.Schema]]:
    files = list_files(target, read_options)
    schemas = schemas_of(files, read_options)
    return [(file.stem, found.schema) for file, found in zip(files, schemas, strict=True)]


@scoped
def generate_er_graph(
    path: TargetLike,
    output_path: StrPath | None = None,
    *,
    by_table: bool = False,
    read_options: ReadOptions | None = None,
    storage_options: StorageOptions | None = None,
) -> str:
    """Return a fenced Mermaid ``erDiagram`` with an entity per file, and write it if asked.

    ``id`` or ``<table>_id`` is a table's key, and ``user_id`` links to ``user`` or ``users``.
    With ``by_table``, a table's partitions and numbered files are one entity.
    """
    find = tables_of if _args.flag("by_table", by_table) else _files_of
    tables = find(Target("path", path), read_options)
    labels = _identifiers(name for name, _ in tables)
    entities = [_Entity(label, *table) for label, table in zip(labels, tables, strict=True)]
    markdown = "\n".join(["```mermaid", *_diagram(entities), "```", ""])
    if output_path is not None:
        write_text(_args.path("output_path", output_path), markdown)
    return markdown
