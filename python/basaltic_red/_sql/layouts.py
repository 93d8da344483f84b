"""Finds the columns of a target's files, and which reader gives their values unchanged."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import pyarrow as pa

from .._errors import EngineError, warn
from .._job.files import DataFile
from .._job.schemas import FileSchema, schemas_of
from . import fitting
from .names import Mentions, Names, folded
from .scans import Footer, Layout, Scans


def layouts_of(
    files: Sequence[DataFile], scans: Scans, mentions: Mentions
) -> list[tuple[DataFile, Layout]]:
    """Pair each file that has any columns with its layout."""
    options = scans.read_options
    retyped = options is not None and options.column_types is not None
    footers = scans.footers([file for file in files if file.disk_parquet and not retyped])
    schemas = schemas_of(files, options, scans.threads, optional=lambda f: f.path in footers)

    firsts: dict[Hashable, tuple[DataFile, FileSchema, Footer | None]] = {}
    likenesses = []
    for file, found in zip(files, schemas, strict=True):
        footer = footers.get(file.path)
        if footer or len(found.schema):
            likeness = found.like, found.inferred, footer, file.table is None
            firsts.setdefault(likeness, (file, found, footer))
            likenesses.append((file, likeness))

    choice = _Choice(scans, mentions, [found.schema for _, found, _ in firsts.values()])
    layouts = {likeness: choice.layout(*first) for likeness, first in firsts.items()}
    return [(file, layouts[likeness]) for file, likeness in likenesses]


class _Choice:
    """Chooses DuckDB's reader, which is the faster, unless it would get wrong what is read."""

    def __init__(self, scans: Scans, mentions: Mentions, schemas: Sequence[pa.Schema]) -> None:
        self._scans, self._mentions = scans, mentions
        self._names = Names(schema.names for schema in schemas)
        for name, in_view in self._names.renamed.items():
            mentions.refuse(name, f"That column is {in_view!r} in a query")
        if merged := [f"{a!r} as {b!r}" for a, b in self._names.merged.items() if self._read(a)]:
            message = f"SQL ignores the case of names, and so reads {', '.join(merged)}"
            warn({"python": message, "shell": message})

        kinds: dict[str, list[pa.DataType]] = defaultdict(list)
        for schema in schemas:
            for name, kind in zip(self._names.in_view(schema.names), schema.types, strict=True):
                if kind not in kinds[name]:
                    kinds[name].append(kind)
        read = {name: each for name, each in kinds.items() if self._read(name)}
        for name, each in read.items():
            self._check_fields(name, each)
        # In Parquet, DuckDB takes a duration for a bare count, whatever its unit.
        self._mixed_units = {
            name
            for name, each in read.items()
            if len(set(map(_units, filter(lambda kind: kind != pa.null(), each)))) > 1
        }
        self._doubtful = self._mixed_units | {
            name
            for name, each in read.items()
            if any(fitting.rounded_in_parquet(kind, "") for kind in each)
        }

    def _read(self, name: str) -> bool:
        return self._mentions.may_read(name)

    def _check_fields(self, column: str, kinds: Sequence[pa.DataType]) -> None:
        """Refuse what DuckDB would mix up, if a struct has fields that differ only in case."""
        advice = "Read the column whole, or with br.read"
        for struct in filter(pa.types.is_struct, _parts(kinds)):
            fields = [field.name for field in struct]
            if len(set(map(folded, fields))) == len(fields):
                continue
            if len(kinds) > 1:
                raise EngineError(
                    f"the query failed: column {column!r} has fields whose names differ only in "
                    "case, and its type differs among files. Read the files one by one"
                )
            for name in Names([fields]).renamed:
                self._mentions.refuse(name, advice)

    def layout(self, file: DataFile, found: FileSchema, footer: Footer | None) -> Layout:
        """Return the layout of a file, and of all that are like it."""
        schema = found.schema
        names = self._names.in_view(schema.names)
        if footer:
            direct = self._scans.parquet_layout(file)
            if not len(schema) or self._is_exact(direct, schema, names, footer):
                return direct
        names = [name or f"v{position}" for position, name in enumerate(names)]  # As DuckDB does.
        ours = self._scans.arrow_layout(file, schema, names)
        wanted = self._wanted(names, schema) if file.table or file.is_remote else {}
        return replace(ours, inferred=found.inferred, wanted=wanted)

    def _wanted(self, names: Sequence[str], schema: pa.Schema) -> dict[str, str]:
        """Return the columns that the query needs, and so are read. Counting rows takes one."""
        if self._names.has_twin(schema.names):
            return {}
        pairs = list(zip(names, schema.names, strict=True))
        return dict([pair for pair in pairs if self._mentions.may_need(pair[0])] or pairs[:1])

    def _is_exact(
        self, direct: Layout, schema: pa.Schema, names: Sequence[str], footer: Footer
    ) -> bool:
        # A pandas index that is a range has no column in the file.
        if len(schema) != len(direct.types) or self._names.has_twin(schema.names):
            return False
        if any(map(self._read, footer.nanosecond_int96)):  # Our reader warns if it drops digits.
            return False
        return self._doubtful.isdisjoint(names) or not any(
            name in self._mixed_units
            or (name in self._doubtful and fitting.rounded_in_parquet(kind, read_as))
            for name, kind, read_as in zip(names, schema.types, direct.types.values(), strict=True)
        )


def _parts(kinds: Iterable[pa.DataType]) -> list[pa.DataType]:
    return [part for kind in kinds for part in fitting.within(kind)]


def _units(kind: pa.DataType) -> tuple[str, ...]:
    return tuple(part.unit for part in fitting.within(kind) if pa.types.is_duration(part))
