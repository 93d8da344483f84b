"""The formats that this process has added."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ._args import ArrowStream

if TYPE_CHECKING:
    from ._job import wire

Reader: TypeAlias = Callable[[str], ArrowStream]


class Delimited(NamedTuple):
    """A delimited text format."""

    delimiter: str
    has_header: bool


Formats: TypeAlias = dict[str, Delimited | Reader]

added: Formats = {}
"""By extension. Each call works from its own copy."""


def encode(formats: Formats) -> "dict[str, wire.Registration]":
    """Put formats into a request. A reader stays in Python, and is asked for by extension."""
    in_python = Delimited(delimiter="", has_header=False)
    dialects = {ext: f if isinstance(f, Delimited) else in_python for ext, f in formats.items()}
    return {ext: {"delimiter": d, "has_header": header} for ext, (d, header) in dialects.items()}
