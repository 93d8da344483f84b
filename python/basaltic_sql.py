"""The ``%%basaltic_sql`` cell magic. Load it with ``%load_ext basaltic_sql``."""

import argparse
import re
import shlex
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from IPython.core.error import UsageError

import basaltic_red as br

__all__ = ["load_ipython_extension"]

# Quoted text, a quoted name, a comment or a placeholder.
_PIECE = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|--.*|/\*(?s:.*?)\*/|\{[^\W\d]\w*\}""")
_PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)\}")


def _fill(cell: str, values: Mapping[str, object]) -> str:
    """Fill in ``{name}``. Within quotes the value stays text, and an unknown name is left."""

    def piece(found: re.Match[str]) -> str:
        first = found[0][0]
        if first == "{" and found[0][1:-1] not in values:
            raise UsageError(f"the notebook has no variable for {found[0]}")

        def value(name: re.Match[str]) -> str:
            text = str(values.get(name[1], name[0]))
            return text if first == "{" else text.replace(first, first * 2)

        return found[0] if first in "-/" else _PLACEHOLDER.sub(value, found[0])

    return _PIECE.sub(piece, cell)


def _parse(line: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("name", nargs="?")
    parser.add_argument("--path")
    usage = "usage: %%basaltic_sql [name] [--path PATH]"
    try:
        arguments, unknown = parser.parse_known_args(shlex.split(line))
    except (argparse.ArgumentError, ValueError):
        raise UsageError(usage) from None
    if unknown or not (arguments.name or "_").isidentifier():
        raise UsageError(usage)
    return arguments


def load_ipython_extension(ipython: Any) -> None:
    """Register the magic with a shell."""

    def basaltic_sql(line: str, cell: str) -> pa.Table:
        """Run the cell as SQL: ``%%basaltic_sql [name] [--path PATH]``.

        ``{var}`` is filled from the notebook, and ``{path}`` from the flag. The table is
        returned, and stored as ``name``.
        """
        arguments = _parse(line)
        flags = {} if arguments.path is None else {"path": arguments.path}
        table = br.sql.execute_sql(_fill(cell, ipython.user_ns | flags))
        if arguments.name:
            ipython.user_ns[arguments.name] = table
        return table

    ipython.register_magic_function(basaltic_sql, "cell")
