"""The formats that this process has added."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from ._args import ArrowStream

Reader: TypeAlias = Callable[[str], ArrowStream]


class Delimited(NamedTuple):
    """A delimited text format."""

    delimiter: str
    has_header: bool


Formats: TypeAlias = dict[str, Delimited | Reader]

added: Formats = {}
"""By extension. Each call works from its own copy."""


def encode(formats: Formats) -> dict[str, object]:
    """Put formats into a request. A reader stays in Python, and is asked for by extension."""
    return {ext: f._asdict() if isinstance(f, Delimited) else {} for ext, f in formats.items()}
