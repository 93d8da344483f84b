"""Checks of arguments, with the errors that the whole API shares."""

import math
import numbers
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, SupportsIndex, TypeAlias, TypeVar

from .._errors import BadCountError, BadTypeError, BadValueError

StrPath: TypeAlias = str | os.PathLike[str]
_T = TypeVar("_T")

_MAX_BATCH_ROWS = 1 << 20
_MIN_BATCH_ROWS = 1 << 10


class ArrowStream(Protocol):
    """A table or stream of pyarrow, Polars, pandas, DuckDB or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def wrong_type(name: str, expected: str, value: object, advice: str = "") -> BadTypeError:
    """Make the error for an argument of the wrong type."""
    message = f"{name} must be {expected}, not {type(value).__name__}"
    return BadTypeError(f"{message}. {advice}" if advice else message)


def instance(name: str, value: object, kind: type[_T]) -> _T:
    """Return a value that has the given type."""
    if not isinstance(value, kind):
        raise wrong_type(name, f"a {kind.__name__}", value)
    return value


def flag(name: str, value: object) -> bool:
    """Return a value that is a bool."""
    return instance(name, value, bool)


def text(name: str, value: object) -> str:
    """Return a string that can be passed on as UTF-8."""
    checked = instance(name, value, str)
    try:
        checked.encode()
    except UnicodeEncodeError:
        raise BadValueError(f"{name} is not valid Unicode: {checked!r}") from None
    return checked


def path(name: str, value: object) -> str:
    """Return a path as a string, in which a leading ``~/`` is the home directory."""
    spelled = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(spelled, str):
        is_table = hasattr(value, "__arrow_c_stream__")
        advice = "br.filter.filter_table takes a table" if is_table else ""
        raise wrong_type(name, "a str or os.PathLike", value, advice)
    if "\0" in spelled:
        raise BadValueError(f"{name} holds a null character: {spelled!r}")
    # Taken as it is, this would make an output directory named "~".
    if spelled.partition("/")[0] == "~" and not _exists("~"):
        spelled = os.path.expanduser(spelled)
    return text(name, spelled)


def _exists(name: str) -> bool:
    from .._job import files  # It needs this module.

    return files.exists(name)


def items(name: str, value: object, expected: str) -> list[Any]:
    """Return the items of a list or the like. One string is not a list."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise wrong_type(name, expected, value)
    return list(value)


def texts(name: str, value: object) -> list[str]:
    """Return a list of strings."""
    return [text(f"each of {name}", item) for item in items(name, value, "a list of strings")]


def count(name: str, value: object) -> int:
    """Return a number of rows or threads, lowered to what the native library can add up."""
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise wrong_type(name, "an int", value)
    whole = operator.index(value)
    if not 0 <= whole < 1 << 64:
        raise BadCountError(f"{name} must be from 0 to 2**64 - 1, not {whole}")
    return min(whole, 1 << 61)


def positive(name: str, value: object) -> int:
    """Return a count that is not zero."""
    if (whole := count(name, value)) == 0:
        raise BadValueError(f"{name} must be at least 1")
    return whole


def number(name: str, value: object) -> float:
    """Return a real number that is not NaN."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise wrong_type(name, "a number", value)
    if math.isnan(value):
        raise BadValueError(f"{name} must be a number, not NaN")
    return float(value)


def fraction(name: str, value: object) -> float:
    """Return a number from 0 to 1."""
    if not 0 <= (share := number(name, value)) <= 1:
        raise BadValueError(f"{name} is a fraction from 0 to 1, not {value}")
    return share


def batch_rows(value: object) -> int:
    """Return the rows per batch. Results do not depend on it, so it is kept within reason."""
    return max(_MIN_BATCH_ROWS, min(positive("batch_size", value), _MAX_BATCH_ROWS))


def choice(name: str, value: object, *options: str) -> str:
    """Return one of the options."""
    if (chosen := instance(name, value, str)) not in options:
        raise BadValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return chosen


def optional_text(name: str, value: object) -> str:
    """Return a string, which is empty for None."""
    return "" if value is None else text(name, value)


def skips_errors(on_error: object) -> bool:
    """Return whether unreadable files are to be skipped."""
    return choice("on_error", on_error, "raise", "skip") == "skip"


def delimiter(value: object) -> str:
    """Return a character that can separate cells."""
    mark = instance("delimiter", value, str)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
        raise BadValueError(
            f"delimiter must be one ASCII character other than a quote or line break, not {mark!r}"
        )
    return mark
