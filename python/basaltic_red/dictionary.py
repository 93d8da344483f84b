"""Describe a target's columns in Markdown."""

import re

import pyarrow as pa

from . import _args
from ._args import StrPath
from ._args.options import ReadOptions
from ._errors import printable
from ._job import files
from ._results.grouping import tables_of
from ._results.tables import united_schema
from ._storage import StorageOptions, scoped
from ._targets import Target, TargetLike

__all__ = ["export_data_dictionary_md"]

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": "&#10;", "\r": "&#13;"}
# An underscore between two letters means nothing in Markdown, so fare_amount stays as it is.
_SPECIAL = re.compile(r"[&<>\r\n\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")


def _escape(text: str) -> str:
    # Other control characters are spelled out, as an entity would be rendered as the character.
    return printable(_SPECIAL.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), text))


def _table(schema: pa.Schema) -> str:
    lines = ["| STT | Column Name | Data Type | Nullable | Description |", "| --- " * 5 + "|"]
    for number, field in enumerate(schema, 1):
        metadata = field.metadata or {}
        description = metadata.get(b"description") or metadata.get(b"comment", b"")
        nullable = "Yes" if field.nullable else "No"
        cells = [number, field.name, field.type, nullable, description.decode(errors="replace")]
        lines.append(f"| {' | '.join(_escape(str(cell)) for cell in cells)} |")
    return "\n".join(lines) + "\n"


@scoped
def export_data_dictionary_md(
    target_path: TargetLike,
    output_path: StrPath,
    *,
    by_table: bool = False,
    read_options: ReadOptions | None = None,
    storage_options: StorageOptions | None = None,
) -> str:
    """Write a Markdown table with a row for each column of a target, and return it.

    The columns of several files are united by name. A description is taken from the
    field's ``description`` or ``comment`` metadata, and is otherwise left to be filled in.
    With ``by_table``, each table of a lake has its own section, with its partition keys.
    """
    target, output = Target("target_path", target_path), _args.path("output_path", output_path)
    if _args.flag("by_table", by_table):
        tables = tables_of(target, read_options)
        markdown = "\n".join(f"## {_escape(name)}\n\n{_table(schema)}" for name, schema in tables)
    else:
        markdown = _table(united_schema(target, read_options))
    files.write_text(output, markdown)
    return markdown
