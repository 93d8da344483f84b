"""Makes a DuckDB view of a target, with the files and rows that every other call sees."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby

import duckdb

from .._job.files import DataFile, list_files
from .columns import identifier, key_type, widened
from .scans import POSITION, Columns, Scans, folded

# Planning time grows with the square of the scans, so beyond this many, partitions share one.
_MOST_SCANS = 32

NEEDED_BY_OTHERS = "which other files need"
"""Ends the error for a value that uniting files would change."""

_Run = list[tuple[DataFile, Columns]]


def _union(queries: Sequence[str]) -> str:
    """Nest the union evenly, as DuckDB limits the depth of a query."""
    if len(queries) == 1:
        return queries[0]
    half = len(queries) // 2
    return f"({_union(queries[:half])}) UNION ALL BY NAME ({_union(queries[half:])})"


class Views:
    """The views of one query."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, scans: Scans) -> None:
        self._connection, self._scans = connection, scans
        self._by_target: dict[str, str] = {}
        self.files: list[DataFile] = []
        """Of all views."""

    def of(self, target: str) -> str:
        """Return the name of a target's view."""
        if target not in self._by_target:
            files = list_files(target, self._scans.read_options)
            self.files += files
            query = _Union(self._scans, files).query()
            name = self._by_target[target] = self._scans.fresh_name()
            self._connection.execute(f"CREATE VIEW {name} AS {query}")
        return self._by_target[target]


class _Union:
    """The query for all files of a target."""

    def __init__(self, scans: Scans, files: list[DataFile]) -> None:
        self._scans = scans
        self._files = scans.columns(files)
        names = {name: None for file in files for name in file.keys}
        self._keys = {name: key_type([file.keys.get(name) for file in files]) for name in names}
        self._column_sets = dict.fromkeys(columns for _, columns in self._files)
        self._drifting = self._united_types()

    def query(self) -> str:
        if not self._files:  # Every file is empty, but a table needs a column.
            return "SELECT NULL AS column_1 LIMIT 0"
        return _union([self._select(run) for run in self._runs()])

    def _united_types(self) -> dict[str, str]:
        """Return the type that DuckDB unites each column to, of those that have several."""
        having: dict[str, dict[str, Columns]] = defaultdict(dict)
        for columns in self._column_sets:
            for name, kind in columns.types.items():
                having[folded(name)].setdefault(kind, columns)
        drifting = {name: kinds for name, kinds in having.items() if len(kinds) > 1}
        if not drifting:
            return {}
        examples = dict.fromkeys(one for kinds in drifting.values() for one in kinds.values())
        queries = [f"FROM {self._scans.table([e.example], e.schema)}" for e in examples]
        united = self._scans.types(_union(queries))
        return {folded(name): kind for name, kind in united.items() if folded(name) in drifting}

    def _runs(self) -> list[_Run]:
        """Divide the files among scans, in their order unless that takes too many."""
        traits = {columns: self._traits(columns) for columns in self._column_sets}
        neighbours = groupby(self._files, lambda pair: (traits[pair[1]], pair[0].keys))
        runs = [list(run) for _, run in neighbours]
        if len(runs) <= _MOST_SCANS:
            return runs
        unnumbered = {columns for columns in self._column_sets if columns.has(POSITION)}
        shared: dict[Hashable, _Run] = defaultdict(list)
        for file, columns in self._files:
            keys = tuple(file.keys.items()) if columns in unnumbered else None
            shared[traits[columns], keys].append((file, columns))
        return list(shared.values())

    def _traits(self, columns: Columns) -> Hashable:
        """Return what the files of one scan must have in common."""
        if columns.schema is not None:
            return columns
        return tuple(self._narrower(columns).items()), tuple(self._absent_keys(columns))

    def _narrower(self, columns: Columns) -> dict[str, str]:
        united = self._drifting
        return {n: own for n, own in columns.types.items() if united.get(folded(n), own) != own}

    def _absent_keys(self, columns: Columns) -> list[str]:
        return [name for name in self._keys if not columns.has(name)]

    def _select(self, run: _Run) -> str:
        files, columns = [file for file, _ in run], run[0][1]
        numbered = any(file.keys != files[0].keys for file in files)
        selected = [f"* EXCLUDE ({POSITION})" if numbered and columns.schema is not None else "*"]
        if casts := [self._cast(name, columns, len(files)) for name in self._narrower(columns)]:
            selected[0] += f" REPLACE ({', '.join(casts)})"
        for name in self._absent_keys(columns):
            values = self._scans.constant([file.keys.get(name) for file in files], self._keys[name])
            place = f"scan.{POSITION}::BIGINT + 1" if numbered else "1"
            selected.append(f"{values}[{place}] AS {identifier(name)}")
        alike = all(other is columns for _, other in run)
        table = self._scans.table(files, columns.schema, numbered=numbered, alike=alike)
        # With a subquery between the keys and the scan, a filter on keys would skip no files.
        return f"SELECT {', '.join(selected)} FROM {table} AS scan"

    def _cast(self, name: str, columns: Columns, files: int) -> str:
        own, united = columns.types[name], self._drifting[folded(name)]
        where = columns.example.path + (" and others" if files > 1 else "")
        complaint = (
            f"column {name!r} is {own} in {where}, and a value would change as {united},"
            f" {NEEDED_BY_OTHERS}"
        )
        text = self._scans.constant([complaint]) + "[1]"
        return f"{widened(identifier(name), own, united, text)} AS {identifier(name)}"
