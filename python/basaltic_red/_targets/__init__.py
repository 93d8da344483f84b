"""Targets that are more than a path: lists, tables, datasets and lazy frames.

A request names such a target, and the native library asks for its description to list it.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from .. import _args
from .._args import StrPath
from .._errors import BadValueError

if TYPE_CHECKING:
    from .._job import wire
    from .table import Table


class _HasSchema(Protocol):
    """A Delta or Iceberg table or a pyarrow dataset, said without importing their libraries."""

    @property
    def schema(self) -> Any: ...


class _Scan(Protocol):
    """A scan of an Iceberg table."""

    def plan_files(self) -> Any: ...


TargetLike: TypeAlias = "StrPath | _HasSchema | _Scan | Sequence[TargetLike]"

_OTHERS = "a list of targets, a Delta or Iceberg table, a pyarrow dataset or a LazyFrame"
_SHOWN_MEMBERS = 3

_DELTA = "deltalake", "DeltaTable"
_ICEBERG = "pyiceberg.table", "Table", "DataScan", "IncrementalAppendScan"
_DATASET = "pyarrow.dataset", "Dataset"
_LAZY_FRAME = "polars", "LazyFrame"


def _is(value: object, module: str, *names: str) -> bool:
    """Tell whether something is of a library's class, without importing that library."""
    return any(isinstance(value, getattr(sys.modules.get(module), name, ())) for name in names)


def is_table(value: object) -> bool:
    """Tell whether something is a target that is neither a path nor a list."""
    return any(_is(value, *kind) for kind in (_DELTA, _ICEBERG, _DATASET, _LAZY_FRAME))


def _as_table(value: object, may_lend: bool) -> "Table | None":
    """Return the table that an object of another library is, if it is one."""
    if _is(value, *_DELTA):
        from .delta import Delta

        return Delta(value, may_lend=may_lend)
    if _is(value, *_ICEBERG):
        from .iceberg import Iceberg

        return Iceberg(value, may_lend=may_lend)
    if _is(value, *_DATASET):
        from .dataset import Dataset

        return Dataset(value)
    if _is(value, *_LAZY_FRAME):
        from .lazy import LazyFrame

        return LazyFrame(value)
    return None


class Target:
    """What was given as a target. All calls that share one see the same version of its tables."""

    def __init__(
        self, parameter: str, value: object, *, or_data: bool = False, outputs: Sequence[str] = ()
    ) -> None:
        """``or_data`` says, for an error, that the parameter also takes a table in memory.

        ``outputs`` are the directories that the call writes to.
        """
        # A call has one set of keys, so a table lends its own only if they serve nothing else.
        self._may_lend = not isinstance(value, list | tuple) and "://" not in "".join(outputs)
        self.lent_options: Mapping[str, str] = {}
        """The ``storage_options`` for a call that has been given none."""
        self._tables: dict[str, Table] = {}
        self._descriptions: dict[str, wire.Description] = {}
        self.described: list[str] = []
        """The names that are no paths."""
        if isinstance(value, list | tuple):
            self.name = self._add_list(parameter, value)
        else:
            self.name = self._add(parameter, value, or_data)
        """What stands for it in requests, messages and reports."""

    def _add(self, parameter: str, value: object, or_data: bool = False) -> str:
        if isinstance(value, str | os.PathLike):
            return _args.path(parameter, value)
        if (table := _as_table(value, self._may_lend)) is None:
            is_data = hasattr(value, "__arrow_c_stream__")
            advice = "br.filter.filter_table takes a table in memory" if is_data else ""
            expected = (
                f"a path, or a table in memory, or {_OTHERS}"
                if or_data
                else f"a path, or {_OTHERS}"
            )
            raise _args.wrong_type(parameter, expected, value, advice)
        name = table.name
        if name in self._tables:
            name = f"{name} ({len(self._tables) + 1})"
        self._tables[name], self.lent_options = table, table.lent_options
        self.described.append(name)
        return name

    def _add_list(self, parameter: str, values: Sequence[object]) -> str:
        members = [self._add(f"each of {parameter}", value) for value in _flattened(values)]
        if not members:
            raise BadValueError(f"{parameter} is an empty list, so there is nothing to read")
        shown = members[:_SHOWN_MEMBERS]
        if more := len(members) - len(shown):
            shown.append(f"and {more} more")
        name = f"[{', '.join(shown)}]"
        self._descriptions[name] = {"members": members}
        self.described.append(name)
        return name

    def table(self, name: str) -> "Table":
        """Return the table of a name, or else the one in a directory that has a Delta log."""
        if name not in self._tables:
            from .delta import Delta

            self._tables[name] = Delta.at(name)
        return self._tables[name]

    def describe(self, name: str) -> "wire.Description":
        """Answer the native library's question."""
        if name not in self._descriptions:
            self._descriptions[name] = self.table(name).describe(name)
        return self._descriptions[name]


def unless_data(parameter: str, value: object) -> Target | None:
    """Return the target that a value is, or None for a table or stream of Arrow."""
    is_data = hasattr(value, "__arrow_c_stream__")
    return None if is_data else Target(parameter, value, or_data=True)


def _flattened(values: Sequence[object]) -> list[object]:
    flat: list[object] = []
    for value in values:
        flat += _flattened(value) if isinstance(value, list | tuple) else [value]
    return flat
