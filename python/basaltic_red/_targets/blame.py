"""Turns the failures of a table's library into our errors, which hold no secret."""

import os
import re
from collections.abc import Mapping
from types import TracebackType

from .. import _storage
from .._errors import BasalticError, MismatchError, file_error

_COLOUR = re.compile(r"\x1b\[\d+m")
_SECRET_NAME = re.compile(r"key|secret|token|password|credential|sas", re.IGNORECASE)
# After its message, S3 repeats the request's key and token, which may be those of a role.
_ECHO = re.compile(r"(?<=</Message>).*?(?=</Error>|\Z)", re.DOTALL)
_SHORTEST_SECRET = 4  # Anything shorter would be found in ordinary words.


class Blame:
    """A context that says which table a library has failed on. It may be entered many times."""

    def __init__(self, table: str, library: str, options: Mapping[str, object]) -> None:
        """``table`` reads on to "that". ``options`` are those that the library was given."""
        self._start = f"{table} that {library} cannot read"
        variables = [pair for pair in os.environ.items() if pair[0].startswith("AWS_")]
        self._secrets = [
            value
            for name, value in [*options.items(), *_storage.given().items(), *variables]
            if _SECRET_NAME.search(name) and isinstance(value, str)
            if len(value) >= _SHORTEST_SECRET
        ]

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None or isinstance(error, BasalticError | MemoryError):
            return
        # A panic in Rust is no Exception. It would end a pool's worker without a word.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            return

        said = _COLOUR.sub("", str(error))
        told = self._redacted(said)
        message = f"{self._start}: {' '.join(told.split()) or type(error).__name__}"
        cause = error if told == said else None  # A traceback would show it.
        if isinstance(error, OSError):
            raise file_error(message, error.errno) from cause
        raise MismatchError(message) from cause

    def _redacted(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return _ECHO.sub("", text)
