"""Apply rules to files and tables: split them, count them, or report on them.

A *target* is a file, a directory, a glob, a Delta or Iceberg table, a pyarrow dataset, a Polars
LazyFrame, or a list of those. Every row that is read is in exactly one of clean and trash, in
source order, with its values and types unchanged.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, cast

import pyarrow as pa

from . import _args
from ._args import ArrowStream, StrPath
from ._args.options import ReadOptions
from ._args.rules import BuiltInRules, Instant, Rules, encode_rules
from ._host.streams import as_reader
from ._host.tables import Tables
from ._job import Call, wire
from ._results.explain import united_with_reasons, with_reasons
from ._results.report import Report
from ._results.split import Split, collect_files, collect_split
from ._storage import StorageOptions, scoped
from ._targets import Target, TargetLike, is_table, unless_data

if TYPE_CHECKING:
    from concurrent.futures import Executor

__all__ = [
    "explain",
    "filter_batches",
    "filter_files_parallel",
    "filter_matrix",
    "filter_table",
    "process_batch",
    "process_file",
    "validate",
]


@scoped
def filter_matrix(
    file_path: TargetLike,
    rules: Rules,
    *,
    on_missing: str = "null",
    now: Instant | None = None,
    tables: Tables | None = None,
    with_source: bool = False,
    report: bool = False,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    show_progress: bool = True,
    storage_options: StorageOptions | None = None,
) -> Split:
    """Split a target into the rows that meet every rule and the rest.

    Breaking rule ``i`` sets bit ``i`` of the row's ``audit_error_code``. Both tables are
    held in memory; ``filter_batches`` is for results too big for that. With ``report``, the
    pair also has the ``.report`` that ``validate`` would give.

    Raises:
        RuleError: A rule cannot be parsed, or names no column of the target.
        OSError: A file is missing or damaged.
        ValueError: The columns of several files cannot be united without loss.
    """
    source = Target("file_path", file_path)
    request: wire.SplitRequest = {
        "target": source.name,
        "with_source": _args.flag("with_source", with_source),
        "report": _args.flag("report", report),
        "rules": encode_rules(rules, on_missing, now),
    }
    call = Call(
        wire.SPLIT,
        request,
        read_options=read_options,
        tables=tables,
        num_threads=num_threads,
        show_progress=show_progress,
        target=source,
    )
    return collect_split(call, request["target"])


@scoped
def filter_table(
    data: "ArrowStream | TargetLike",
    rules: Rules,
    *,
    on_missing: str = "null",
    now: Instant | None = None,
    tables: Tables | None = None,
    report: bool = False,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    storage_options: StorageOptions | None = None,
) -> Split:
    """Split a table of pyarrow, Polars, pandas or DuckDB, as ``filter_matrix`` does a file.

    A batch in which every row passes is returned without being copied. ``read_options``
    says how its text columns spell numbers, dates and booleans, and may give them types.
    """
    source = Target("data", data) if is_table(data) else None
    request: wire.SplitRequest = {
        "target": source.name if source else None,
        "report": _args.flag("report", report),
        "rules": encode_rules(rules, on_missing, now),
    }
    call = Call(
        wire.SPLIT,
        request,
        read_options=read_options,
        tables=tables,
        num_threads=num_threads,
        target=source,
    )
    return collect_split(call if source else call.on_data("data", data), request["target"])


@scoped
def filter_batches(
    target: "TargetLike | ArrowStream",
    rules: Rules,
    *,
    on_missing: str = "null",
    now: Instant | None = None,
    tables: Tables | None = None,
    with_source: bool = False,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    show_progress: bool = True,
    storage_options: StorageOptions | None = None,
) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
    """Yield ``(clean, trash)`` batches of a target or an Arrow stream, within the RAM budget.

    Each pair has its own file's schema. Files are first opened by the first ``next``, and
    warnings come when the iterator ends or is dropped.
    """
    source = unless_data("target", target)
    request: wire.SplitRequest = {
        "target": source.name if source else None,
        "with_source": _args.flag("with_source", with_source),
        "rules": encode_rules(rules, on_missing, now),
    }
    call = Call(
        wire.STREAM,
        request,
        read_options=read_options,
        tables=tables,
        num_threads=num_threads,
        show_progress=show_progress,
        target=source,
    )
    if request["target"] is None:
        call.on_data("target", target)

    batches = call.stream()

    def pairs() -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
        with closing(batches):
            for _, (clean, trash) in batches:
                yield clean, trash

    return pairs()


@scoped
def filter_files_parallel(
    path_pattern: TargetLike,
    rules: Rules,
    partition_filter: str | None = None,
    num_threads: int | None = None,
    *,
    on_missing: str = "null",
    now: Instant | None = None,
    tables: Tables | None = None,
    read_options: ReadOptions | None = None,
    show_progress: bool = True,
    executor: "Executor | None" = None,
    storage_options: StorageOptions | None = None,
) -> dict[str, int]:
    """Count a target's clean and trash rows, reading only the columns that the rules name.

    Partitions that contradict ``partition_filter``, or whose keys break a rule on keys
    alone, are never opened and are in no count.

    Returns:
        ``total_files``, ``pruned_dirs``, ``total_rows``, ``clean_rows`` and ``trash_rows``.
    """
    source = Target("path_pattern", path_pattern)
    request: wire.CountRequest = {
        "target": source.name,
        "partition_filter": _args.optional_text("partition_filter", partition_filter),
        "rules": encode_rules(rules, on_missing, now),
    }
    totals = Call(
        wire.COUNT,
        request,
        read_options=read_options,
        tables=tables,
        num_threads=num_threads,
        show_progress=show_progress,
        executor=executor,
        target=source,
    ).result()
    return cast(dict[str, int], totals)


@scoped
def validate(
    target: "TargetLike | ArrowStream",
    rules: Rules,
    partition_filter: str | None = None,
    *,
    on_missing: str = "null",
    now: Instant | None = None,
    tables: Tables | None = None,
    on_error: str = "raise",
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    show_progress: bool = True,
    executor: "Executor | None" = None,
    storage_options: StorageOptions | None = None,
) -> Report:
    """Check a target or an Arrow stream in one pass, and report what is wrong with it.

    Broken rules raise nothing; see ``Report.ok`` and ``Report.raise_if_failed``. With
    ``on_error="skip"`` a file that cannot be read is listed in ``Report.errors``.
    """
    source = unless_data("target", target)
    request: wire.ValidateRequest = {
        "target": source.name if source else None,
        "partition_filter": _args.optional_text("partition_filter", partition_filter),
        "skip_errors": _args.skips_errors(on_error),
        "rules": encode_rules(rules, on_missing, now),
    }
    call = Call(
        wire.VALIDATE,
        request,
        read_options=read_options,
        tables=tables,
        num_threads=num_threads,
        show_progress=show_progress,
        executor=executor,
        target=source,
    )
    if request["target"] is None:
        call.on_data("target", target)
    return Report(call.result(), request["target"], call.started)


@scoped
def explain(
    trash: "TargetLike | ArrowStream",
    *,
    read_options: ReadOptions | None = None,
    storage_options: StorageOptions | None = None,
) -> pa.Table:
    """Return trash with ``audit_reasons``: the names of the rules that each row broke.

    ``trash`` is a table, a file or a directory. Each file is read by the rules that it stores.

    Raises:
        ValueError: It does not have trash's audit column and schema metadata.
    """
    if (source := unless_data("trash", trash)) is None:
        return with_reasons("the table", as_reader("trash", trash).read_all())
    call = Call(
        wire.READ, wire.ReadRequest(target=source.name), read_options=read_options, target=source
    )
    return united_with_reasons(collect_files(call))


class _Methods(BuiltInRules):
    """The functions of this module that apply the built-in rules."""

    def process_batch(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.RecordBatch]:
        """Split a record batch by the built-in rules into a clean and a trash batch."""
        _args.instance("batch", batch, pa.RecordBatch)
        call = Call(wire.SPLIT, wire.SplitRequest(target=None, rules=self._encode_rules()))
        halves = collect_split(call.on_data("batch", batch))
        return _one_batch(halves.clean), _one_batch(halves.trash)

    @scoped
    def process_file(
        self,
        file_path: StrPath,
        batch_size: int = 65536,
        *,
        read_options: ReadOptions | None = None,
        num_threads: int | None = None,
        storage_options: StorageOptions | None = None,
    ) -> tuple[int, int, int]:
        """Count a file by the built-in rules: ``(total_rows, clean_rows, trash_rows)``.

        Raises:
            ValueError: The file's extension is unknown or absent.
        """
        request: wire.CountFileRequest = {
            "path": _args.path("file_path", file_path),
            "batch_rows": _args.batch_rows(batch_size),
            "rules": self._encode_rules(),
        }
        call = Call(wire.COUNT_FILE, request, read_options=read_options, num_threads=num_threads)
        counts = call.result()
        return counts["total_rows"], counts["clean_rows"], counts["trash_rows"]


def _one_batch(table: pa.Table) -> pa.RecordBatch:
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


_DEFAULT = _Methods()
process_batch = _DEFAULT.process_batch
process_file = _DEFAULT.process_file
