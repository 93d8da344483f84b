"""Makes a DuckDB view of a target, with the files and rows that every other call sees."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, groupby

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from .._host.tables import LentTable
from .._job.files import DataFile, TableSource, list_files
from .._targets import Target
from . import fitting
from .columns import key_type, widened
from .layouts import layouts_of
from .lent import LentScan
from .names import Mentions, Names, folded, identifier
from .pruning import Partitions, ruled_out
from .scans import POSITION, Layout, Run, Scans, unfit_flag
from .tree import Use

# Planning time grows with the square of the scans, so beyond this many, partitions share one.
_MOST_SCANS = 32
_KEY_TYPES = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "VARCHAR", "DATE", "BOOLEAN"}

NEEDED_BY_OTHERS = "which other files need"
"""Ends the error for a value that uniting files would change."""
NEAREST_IN_SQL = "which is the nearest that SQL has"
"""Ends the error for a value that no type of DuckDB's holds."""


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
        self._by_target: dict[Target | str, str] = {}
        self.files: list[DataFile] = []
        """Of all views."""
        self.needed: list[DataFile] = []
        """Those of them that their partition keys do not rule out."""
        self._uses: dict[Target | str, list[list[Use]]] = defaultdict(list)
        self.breaks_lines = False
        """Whether some name in a view has a line break."""

    def note_uses(self, target: Target, uses: list[Use]) -> None:
        """Tell where the query reads a target, before any view is made. With no use, anywhere."""
        self._uses[_key(target)].append(uses)

    def name(self, name: str, source: Target | pa.Table | LentTable, mentions: Mentions) -> None:
        """Make a view of a target or a table, under a name of the user's."""
        if isinstance(source, Target):
            view = self.of(source, mentions)
        else:
            view = self._scans.fresh_name()
            is_lent = isinstance(source, LentTable)
            rows = (
                LentScan(name, source, mentions, self._scans)
                if is_lent
                else fitting.fit_table(name, source)
            )
            self._connection.from_arrow(rows).create_view(view)
        self._connection.execute(f"CREATE VIEW {identifier(name)} AS FROM {view}")

    def of(self, target: Target, mentions: Mentions) -> str:
        """Return the name of a target's view."""
        if (key := _key(target)) not in self._by_target:
            files = list_files(target, self._scans.read_options)
            self.files += files
            self._note_breaks(file.path for file in files)
            self._note_breaks(name + (text or "") for f in files for name, text in f.keys.items())
            paired = layouts_of(files, self._scans, mentions)
            for layout in {layout for _, layout in paired}:
                self._note_breaks([*layout.types, *layout.types.values()])
            union = _Union(self._scans, mentions, files, paired)
            left_out = self._ruled_out(target, union)
            self.needed += [file for file in files if file.path not in left_out]
            query = union.query(left_out)
            name = self._by_target[key] = self._scans.fresh_name()
            self._connection.execute(f"CREATE VIEW {name} AS {query}")
        return self._by_target[key]

    def _ruled_out(self, target: Target, union: "_Union") -> frozenset[str]:
        uses = self._uses[_key(target)]
        if not uses or not all(uses) or not (partitions := union.partitions()).types:
            return frozenset()
        return ruled_out(list(chain(*uses)), partitions, self._scans)

    def _note_breaks(self, names: Iterable[str]) -> None:
        self.breaks_lines |= "\n" in "".join(names)


def _key(target: Target) -> Target | str:
    return target if target.described else target.name  # Two frames may have one name.


def _with_one_spelling(files: Sequence[DataFile], mentions: Mentions) -> dict[str, DataFile]:
    """Return the files by their paths, with their keys under the names that the view has."""
    names = Names({tuple(file.keys): None for file in files})
    for name, in_view in names.renamed.items():
        mentions.refuse(name, f"That key is {in_view!r} in a query")
    return {
        file.path: file._replace(
            keys=dict(zip(names.in_view(list(file.keys)), file.keys.values(), strict=True))
        )
        for file in files
    }


class _Union:
    """The query for all files of a target."""

    def __init__(
        self, scans: Scans, mentions: Mentions, files: list[DataFile], paired: Run
    ) -> None:
        self._scans = scans
        keyed = _with_one_spelling(files, mentions)
        names = {name: None for file in keyed.values() for name in file.keys}
        self._keys = {name: key_type([f.keys.get(name) for f in keyed.values()]) for name in names}

        found = dict.fromkeys(layout for _, layout in paired)
        self._drifting = self._united_types(list(found))
        final = {layout: self._as_written(layout) for layout in found}
        self._layouts = list(final.values())
        self._files = [(keyed[file.path], final[layout]) for file, layout in paired]

    def partitions(self) -> Partitions:
        """Return what rules out files for our readers. A column of a file comes before its key."""
        if all(layout.schema is None for layout in self._layouts):
            return Partitions({}, {})
        (first, layout), *others = self._files
        if first.table and not others:
            return _partitions_of(first.table, layout, self._scans)

        types = {
            name: kind
            for name, kind in self._keys.items()
            if not any(layout.has(name) for layout in self._layouts)
        }
        return Partitions(types, {file.path: file.keys for file, _ in self._files})

    def query(self, left_out: frozenset[str]) -> str:
        """Return SQL for the rows, which may lack those of the files with these paths."""
        if not self._files:  # Every file is empty, but a table needs a column.
            return "SELECT NULL AS column_1 LIMIT 0"
        return _union([self._select(run, left_out) for run in self._runs()])

    def _united_types(self, layouts: Sequence[Layout]) -> dict[str, DuckDBPyType]:
        """Return the type that DuckDB unites each column to, of those that have several."""
        having: dict[str, dict[str, None]] = defaultdict(dict)
        for name, kind in dict.fromkeys(chain(*(layout.types.items() for layout in layouts))):
            having[folded(name)][kind] = None
        for name, kind in self._keys.items():  # It stands in for a column that some files lack.
            if not all(layout.has(name) for layout in layouts):
                having[folded(name)][kind] = None

        drifting = {name: list(kinds) for name, kinds in having.items() if len(kinds) > 1}
        if not drifting:
            return {}
        queries = [
            "SELECT " + ", ".join(_null(kinds[i], n) for n, kinds in drifting.items() if kinds[i:])
            for i in range(max(map(len, drifting.values())))
        ]
        return self._scans.types(_union(queries))

    def _as_written(self, layout: Layout) -> Layout:
        """Have a text file's cells stay text where another file makes their column that."""
        columns = [
            name
            for name in (self._narrower(layout) if layout.inferred else ())
            if self._drifting[folded(name)].id == "varchar"
            and not layout.fields[name].type.num_fields
        ]
        return self._scans.as_written(layout, columns) if columns else layout

    def _runs(self) -> list[Run]:
        """Divide the files among scans, in their order unless that takes too many."""
        traits = self._traits()
        neighbours = groupby(self._files, lambda pair: (traits[pair[1]], pair[0].keys))
        runs: list[Run] = [list(run) for _, run in neighbours]
        if len(runs) <= _MOST_SCANS:
            return runs
        shared: dict[Hashable, list[tuple[DataFile, Layout]]] = defaultdict(list)
        for file, layout in self._files:
            keys = tuple(file.keys.items()) if layout.has(POSITION) else None
            shared[traits[layout], keys].append((file, layout))
        return list(shared.values())

    def _traits(self) -> dict[Layout, Hashable]:
        """Return for each layout what the files of one scan must have in common."""
        # DuckDB has one type for several of Arrow's, but a stream has only one of those.
        firsts: dict[str, object] = {}
        varying = {
            name
            for layout in self._layouts
            for name, field in layout.fields.items()
            if firsts.setdefault(name, field.type) != field.type
        }
        return {
            layout: (
                layout.schema is None,
                layout.inferred,
                tuple(self._narrower(layout).items()),
                tuple(self._absent_keys(layout)),
                tuple(layout.fitted),
                tuple((n, str(field.type)) for n, field in layout.fields.items() if n in varying),
            )
            for layout in self._layouts
        }

    def _narrower(self, layout: Layout) -> dict[str, str]:
        return {
            name: own
            for name, own in (layout.types.items() if self._drifting else ())
            if str(self._drifting.get(folded(name), own)) != own
        }

    def _absent_keys(self, layout: Layout) -> list[str]:
        return [name for name in self._keys if not layout.has(name)]

    def _select(self, run: Run, left_out: frozenset[str]) -> str:
        (first, layout), everything = run[0], "*"
        numbered = any(file.keys != first.keys for file, _ in run)
        hidden = [unfit_flag(name) for name in layout.fitted]
        hidden += [POSITION] if numbered and layout.schema is not None else []
        if hidden:
            everything += f" EXCLUDE ({', '.join(map(identifier, hidden))})"
        if changed := dict.fromkeys([*layout.fitted, *self._narrower(layout)]):
            casts = [f"{self._column(name, run)} AS {identifier(name)}" for name in changed]
            everything += f" REPLACE ({', '.join(casts)})"
        keys = [
            f"{self._key(name, run, numbered)} AS {identifier(name)}"
            for name in self._absent_keys(layout)
        ]
        table = self._scans.table(run, left_out, numbered=numbered)
        # With a subquery between the keys and the scan, a filter on keys would skip no files.
        return f"SELECT {', '.join([everything, *keys])} FROM {table} AS scan"

    def _column(self, name: str, run: Run) -> str:
        layout, value = run[0][1], f"scan.{identifier(name)}"
        position = layout.position(name)
        if layout.schema is not None and name in layout.fitted:
            own, nearest = layout.schema.field(position).type, layout.types[name]
            complaint = self._complaint(name, run, own, f"{nearest}, {NEAREST_IN_SQL}")
            flag = identifier(unfit_flag(name))
            value = f"(CASE WHEN {flag} THEN error({complaint}) ELSE {value} END)"
        return self._united(name, run, value, layout.duckdb_types[position])

    def _key(self, name: str, run: Run, numbered: bool) -> str:
        united = self._drifting.get(folded(name))
        kind = "VARCHAR" if united is not None and united.id == "varchar" else self._keys[name]
        values = self._scans.constant([file.keys.get(name) for file, _ in run], kind)
        place = f"scan.{POSITION}::BIGINT + 1" if numbered else "1"
        return self._united(name, run, f"{values}[{place}]", DuckDBPyType(kind))

    def _united(self, name: str, run: Run, value: str, own: DuckDBPyType) -> str:
        united = self._drifting.get(folded(name), own)
        if str(united) == str(own):
            return value
        complaint = self._complaint(name, run, own, f"{united}, {NEEDED_BY_OTHERS}")
        return widened(value, own, united, complaint, inferred=run[0][1].inferred)

    def _complaint(self, name: str, run: Run, own: object, wanted: str) -> str:
        where = run[0][0].path + (" and others" if len(run) > 1 else "")
        complaint = f"column {name!r} is {own} in {where}, and a value would change as {wanted}"
        return self._scans.constant([complaint]) + "[1]"


def _partitions_of(table: TableSource, layout: Layout, scans: Scans) -> Partitions:
    """Return the columns that all of a table's files are partitioned by, if text can hold them."""
    is_retyped = scans.read_options is not None and scans.read_options.column_types is not None
    if is_retyped or not table.keys:
        return Partitions({}, {})
    types = {
        name: layout.types[name]
        for name in table.keys[0]
        if layout.types.get(name) in _KEY_TYPES and all(name in keys for keys in table.keys)
    }
    return Partitions(types, dict(zip(table.paths, table.keys, strict=True)))


def _null(kind: str, name: str) -> str:
    typed = "NULL" if kind == '"NULL"' else f"NULL::{kind}"
    return f"{typed} AS {identifier(name)}"
