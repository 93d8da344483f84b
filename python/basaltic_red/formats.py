"""The file formats that every call reads, and ways to add more for this process."""

from . import _args, _registry
from ._errors import BadValueError
from ._job import Call, wire

__all__ = ["list_formats", "register_delimited", "register_reader", "unregister_format"]


def _bare(ext: object) -> str:
    return _args.text("ext", ext).removeprefix(".").lower()


def _extension(ext: object) -> str:
    name = _bare(ext)
    if not name or any(mark in name for mark in "./\0"):
        raise BadValueError(f'ext must be one extension, such as "dat", not {ext!r}')
    return name


def list_formats() -> list[str]:
    """Return the sorted extensions that have a reader, registered ones included."""
    return sorted({*Call(wire.INFO).result()["formats"], *_registry.added})


def register_delimited(ext: str, delimiter: str, has_header: bool = True) -> None:
    """Read files with this extension as delimited text, in place of any built-in reader.

    Without a header the columns are ``column_1``, ``column_2`` and so on.
    """
    _registry.added[_extension(ext)] = _registry.Delimited(
        _args.delimiter(delimiter), _args.flag("has_header", has_header)
    )


def register_reader(ext: str, open: _registry.Reader) -> None:  # noqa: A002
    """Read files with this extension through ``open``, which takes a path.

    It returns anything with ``__arrow_c_stream__``, and may be called more than once for
    a file. An exception in it makes the file unreadable.
    """
    if not callable(open):
        raise _args.wrong_type("open", "a function from a path to an Arrow stream", open)
    _registry.added[_extension(ext)] = open


def unregister_format(ext: str) -> bool:
    """Undo a registration, and say whether there was one. Built-in formats stay."""
    return _registry.added.pop(_bare(ext), None) is not None
