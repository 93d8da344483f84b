"""Describe a target's columns in Markdown."""

import re

from . import _args
from ._args import StrPath
from ._args.options import ReadOptions
from ._errors import printable
from ._job import files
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


@scoped
def export_data_dictionary_md(
    target_path: TargetLike,
    output_path: StrPath,
    *,
    read_options: ReadOptions | None = None,
    storage_options: StorageOptions | None = None,
) -> str:
    """Write a Markdown table with a row for each column of a target, and return it.

    The columns of several files are united by name. A description is taken from the
    field's ``description`` or ``comment`` metadata, and is otherwise left to be filled in.
    """
    target, output = Target("target_path", target_path), _args.path("output_path", output_path)
    lines = ["| STT | Column Name | Data Type | Nullable | Description |", "| --- " * 5 + "|"]
    for number, field in enumerate(united_schema(target, read_options), 1):
        metadata = field.metadata or {}
        description = metadata.get(b"description") or metadata.get(b"comment", b"")
        nullable = "Yes" if field.nullable else "No"
        cells = [number, field.name, field.type, nullable, description.decode(errors="replace")]
        lines.append(f"| {' | '.join(_escape(str(cell)) for cell in cells)} |")
    markdown = "\n".join(lines) + "\n"
    files.write_text(output, markdown)
    return markdown
