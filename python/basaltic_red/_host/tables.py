"""The tables that a call's SQL can name."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import pyarrow as pa

from .. import _args
from .._args import ArrowStream
from .._errors import BadValueError
from .._targets import Target, TargetLike, unless_data
from .streams import as_reader, is_in_memory

Tables: TypeAlias = Mapping[str, "TargetLike | ArrowStream"]


class LentTable(ABC):
    """Rows that a query can scan any number of times, with only the columns that it reads."""

    schema: pa.Schema

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Yield all rows, with some columns in the schema's order."""


class NamedTables:
    """What was given as ``tables=``. Names match as in SQL, whatever their case."""

    def __init__(self, given: object) -> None:
        if given is not None and not isinstance(given, Mapping):
            raise _args.wrong_type("tables", 'a dict such as {"customers": frame}', given)
        self._sources: dict[str, object] = {}
        self._read: dict[int, pa.Table] = {}
        """By the identity of the source, which may have several names and give its rows once."""
        for name, source in (given or {}).items():
            if _args.text("a table's name", name) in self:
                raise BadValueError(f"tables has {name!r} twice, as SQL ignores the case of names")
            if not isinstance(source, LentTable):
                source = unless_data(f"tables[{name!r}]", source) or source
            self._sources[name.lower()] = source

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._sources

    def __getitem__(self, name: str) -> Target | pa.Table | LentTable:
        """Return a target or a table. A stream is read whole, as a query may scan it twice."""
        source = self._sources[name.lower()]
        if isinstance(source, Target | pa.Table | LentTable):
            return source
        if id(source) not in self._read:
            self._read[id(source)] = as_reader(name, source).read_all()
        return self._read[id(source)]

    def ahead_of(self, data: object) -> object:
        """Read the named streams before a call opens its own, and return what it is to open.

        It may be one of them, or come from a connection that has one open result at a time.
        """
        if self._sources and not is_in_memory(data):
            for name, source in self._sources.items():
                if not is_in_memory(source):
                    self[name]
        return self._read.get(id(data), data)
