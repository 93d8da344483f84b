"""Exceptions and warnings. Each exception is also the built-in that a caller would expect."""

import errno
import os
import sys
import warnings
from typing import Any


class BasalticError(Exception):
    """The base of every error that basaltic-red raises."""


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


class BudgetError(BasalticError, MemoryError):
    """One row or page cannot fit in the RAM budget."""


class EngineError(BasalticError, RuntimeError):
    """A query failed, or the native library cannot be used."""


class FailedRulesError(BasalticError, AssertionError):
    """A report is not ok."""


_BY_KIND: dict[str, type[BasalticError]] = {
    "rule": RuleError,
    "value": BadValueError,
    "mismatch": MismatchError,
    "memory": BudgetError,
}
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


def from_fault(fault: dict[str, Any]) -> BasalticError:
    """Make the exception for an error that the native library reports."""
    if fault["kind"] == "io":
        return file_error(fault["message"], fault.get("errno"))
    return _BY_KIND.get(fault["kind"], EngineError)(fault["message"])


def warn(message: str) -> None:
    """Warn, and point at the line that called into the package."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BasalticWarning, stacklevel=level)
