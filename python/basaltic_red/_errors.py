"""Exceptions and warnings. Each exception is also the built-in that a caller would expect."""

import errno
import os
import re
import sys
import warnings
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from ._job import wire

_Told = TypeVar("_Told", bound=Exception)


CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""A character that can steer a terminal, end a line or reorder the text after it."""


class Lines(str):
    """A message whose line breaks are its own, as none of them can come from a name."""

    __slots__ = ()


def printable(message: str) -> str:
    """Spell out the control characters of a message, except for the line breaks of ``Lines``."""
    if isinstance(message, Lines):
        return Lines("\n".join(map(printable, message.split("\n"))))
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], message)


class BasalticError(Exception):
    """The base of every error that basaltic-red raises."""

    def __init__(self, *args: object) -> None:
        super().__init__(*(printable(arg) if isinstance(arg, str) else arg for arg in args))


class BasalticWarning(UserWarning):
    """The base of every warning that basaltic-red gives."""


class RuleError(BasalticError, ValueError):
    """A rule cannot be parsed, names no column, or does not suit its column's type."""


class BadValueError(BasalticError, ValueError):
    """An argument has a bad value, or a format is not supported."""


class BadTypeError(BasalticError, TypeError):
    """An argument has the wrong type."""


class BadCountError(BasalticError, OverflowError):
    """A count is negative or too large."""


class FileError(BasalticError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or directory does not exist."""


class DeniedError(FileError, PermissionError):
    """A path is not allowed."""


class ExistingFileError(FileError, FileExistsError):
    """An output would replace a file that is not its own."""


class NoDirectoryError(FileError, NotADirectoryError):
    """A file stands where a directory is needed."""


class MismatchError(FileError, ValueError):
    """A sound file is not what the call needs."""


class MissingExtraError(BasalticError, ImportError, ValueError):
    """A target or an import takes a library that is not installed."""


class BudgetError(BasalticError, MemoryError):
    """One row or page cannot fit in the RAM budget, or the library in the process's limits."""


class EngineError(BasalticError, RuntimeError):
    """A query failed, or the native library cannot be used or has a fault."""


class FailedRulesError(BasalticError, AssertionError):
    """A report is not ok."""

    def __init__(self, summary: str = "") -> None:
        super().__init__(Lines(summary))


_BY_KIND: dict[str, type[BasalticError]] = {
    "rule": RuleError,
    "value": BadValueError,
    "misfit": BadValueError,
    "mismatch": MismatchError,
    "memory": BudgetError,
}
_ABOUT_FILES = {"refused", "unreadable", "changed", "store"}
_BY_ERRNO: dict[int | None, type[FileError]] = {
    errno.ENOENT: MissingFileError,
    errno.EACCES: DeniedError,
    errno.EPERM: DeniedError,
    errno.EEXIST: ExistingFileError,
    errno.ENOTDIR: NoDirectoryError,
}


def file_error(message: str, number: int | None) -> FileError:
    """Make the error for a system error number."""
    error = _BY_ERRNO.get(number, FileError)(message)
    error.errno = number
    return error


def worded(told: _Told, for_shell: str) -> _Told:
    """Give an error or warning the wording that names flags in the place of keywords."""
    told.__dict__["_for_shell"] = printable(for_shell)
    return told


def shell_wording(told: object) -> str:
    """Return an error or warning as the command line says it."""
    return str(getattr(told, "_for_shell", told))


def from_fault(fault: "wire.Raised") -> BasalticError:
    """Make the exception for an error that the native library reports."""
    message, for_shell = Lines(fault["message"]["python"]), Lines(fault["message"]["shell"])
    if fault["kind"] in _ABOUT_FILES:
        return worded(file_error(message, fault.get("errno")), for_shell)
    return worded(_BY_KIND.get(fault["kind"], EngineError)(message), for_shell)


def warn(message: "wire.Wording") -> None:
    """Warn, and point at the line that called into the package."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warning = worded(BasalticWarning(printable(message["python"])), message["shell"])
    warnings.warn(warning, stacklevel=level)
