"""Apply rules to files and tables: split them, count them, or report on them.

A *target* is a file, a directory or a glob. Every row that is read is in exactly one of
clean and trash, in source order, with its values and types unchanged.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import pyarrow as pa

from . import _args, _explain, _split, _tables
from ._args import ArrowStream, StrPath
from ._host import as_reader
from ._job import Call
from ._options import ReadOptions
from ._report import Report, totals
from ._rules import BuiltInRules, Rules, encode_rules
from ._split import Split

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


def filter_matrix(
    file_path: StrPath,
    rules: Rules,
    *,
    on_missing: str = "null",
    with_source: bool = False,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    show_progress: bool = True,
) -> Split:
    """Split a target into the rows that meet every rule and the rest.

    Breaking rule ``i`` sets bit ``i`` of the row's ``audit_error_code``. Both tables are
    held in memory; ``filter_batches`` is for results too big for that.

    Raises:
        RuleError: A rule cannot be parsed, or names no column of the target.
        OSError: A file is missing or damaged.
        ValueError: The columns of several files cannot be united without loss.
    """
    call = Call(
        "split",
        target=_args.path("file_path", file_path),
        with_source=_args.flag("with_source", with_source),
        read_options=read_options,
        num_threads=num_threads,
        show_progress=show_progress,
        **encode_rules(rules, on_missing),
    )
    return _split.collect(call)


def filter_table(
    data: ArrowStream,
    rules: Rules,
    *,
    on_missing: str = "null",
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
) -> Split:
    """Split a table of pyarrow, Polars, pandas or DuckDB, as ``filter_matrix`` does a file.

    A batch in which every row passes is returned without being copied. ``read_options``
    says how its text columns spell numbers, dates and booleans, and may give them types.
    """
    call = Call(
        "split",
        read_options=read_options,
        num_threads=num_threads,
        **encode_rules(rules, on_missing),
    )
    return _split.collect(call.on_data("data", data))


def filter_batches(
    target: StrPath | ArrowStream,
    rules: Rules,
    *,
    on_missing: str = "null",
    with_source: bool = False,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    show_progress: bool = True,
) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
    """Yield ``(clean, trash)`` batches of a target or an Arrow stream, within the RAM budget.

    Each pair has its own file's schema. Files are first opened by the first ``next``, and
    warnings come when the iterator ends or is dropped.
    """
    call = Call(
        "split",
        streaming=True,
        with_source=_args.flag("with_source", with_source),
        read_options=read_options,
        num_threads=num_threads,
        show_progress=show_progress,
        **encode_rules(rules, on_missing),
    ).on_target_or_data("target", target)

    def pairs() -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
        with closing(call.batches()) as batches:
            for _, (clean, trash) in batches:
                yield clean, trash

    return pairs()


def filter_files_parallel(
    path_pattern: StrPath,
    rules: Rules,
    partition_filter: str | None = None,
    num_threads: int | None = None,
    *,
    on_missing: str = "null",
    read_options: ReadOptions | None = None,
    show_progress: bool = True,
    executor: "Executor | None" = None,
) -> dict[str, int]:
    """Count a target's clean and trash rows, reading only the columns that the rules name.

    Partitions that contradict ``partition_filter``, or whose keys break a rule on keys
    alone, are never opened and are in no count.

    Returns:
        ``total_files``, ``pruned_dirs``, ``total_rows``, ``clean_rows`` and ``trash_rows``.
    """
    call = Call(
        "count",
        target=_args.path("path_pattern", path_pattern),
        partition_filter=_args.optional_text("partition_filter", partition_filter),
        read_options=read_options,
        num_threads=num_threads,
        show_progress=show_progress,
        executor=executor,
        **encode_rules(rules, on_missing),
    )
    return totals(call.result())


def validate(
    target: StrPath | ArrowStream,
    rules: Rules,
    partition_filter: str | None = None,
    *,
    on_missing: str = "null",
    on_error: str = "raise",
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    show_progress: bool = True,
    executor: "Executor | None" = None,
) -> Report:
    """Check a target or an Arrow stream in one pass, and report what is wrong with it.

    Broken rules raise nothing; see ``Report.ok`` and ``Report.raise_if_failed``. With
    ``on_error="skip"`` a file that cannot be read is listed in ``Report.errors``.
    """
    call = Call(
        "validate",
        partition_filter=_args.optional_text("partition_filter", partition_filter),
        skip_errors=_args.skips_errors(on_error),
        read_options=read_options,
        num_threads=num_threads,
        show_progress=show_progress,
        executor=executor,
        **encode_rules(rules, on_missing),
    ).on_target_or_data("target", target)
    return Report(call.result(), call.request.get("target"))


def explain(trash: StrPath | ArrowStream, *, read_options: ReadOptions | None = None) -> pa.Table:
    """Return trash with ``audit_reasons``: the names of the rules that each row broke.

    ``trash`` is a table, a file or a directory. Each file is read by the rules that it stores.

    Raises:
        ValueError: It does not have trash's audit column and schema metadata.
    """
    if hasattr(trash, "__arrow_c_stream__"):
        return _explain.with_reasons("the table", as_reader("trash", trash).read_all())
    call = Call("read", target=_args.path("trash", trash), read_options=read_options)
    tables = _tables.by_file(call.collect(), call.outcome["result"])
    united = _tables.unite({path: _explain.with_reasons(path, t) for path, t in tables.items()})
    if len({table.schema.metadata[_tables.RULES_KEY] for table in tables.values()}) > 1:
        # No one list of rules reads all of the codes.
        metadata = united.schema.metadata
        return united.replace_schema_metadata(
            {key: value for key, value in metadata.items() if key != _tables.RULES_KEY}
        )
    return united


class _Methods(BuiltInRules):
    """The functions of this module that apply the built-in rules."""

    def process_batch(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.RecordBatch]:
        """Split a record batch by the built-in rules into a clean and a trash batch."""
        _args.instance("batch", batch, pa.RecordBatch)
        halves = _split.collect(Call("split", **self._encode_rules()).on_data("batch", batch))
        return _one_batch(halves.clean), _one_batch(halves.trash)

    def process_file(
        self,
        file_path: StrPath,
        batch_size: int = 65536,
        *,
        read_options: ReadOptions | None = None,
        num_threads: int | None = None,
    ) -> tuple[int, int, int]:
        """Count a file by the built-in rules: ``(total_rows, clean_rows, trash_rows)``.

        Raises:
            ValueError: The file's extension is unknown or absent.
        """
        call = Call(
            "count_file",
            target=_args.path("file_path", file_path),
            batch_rows=_args.batch_rows(batch_size),
            read_options=read_options,
            num_threads=num_threads,
            **self._encode_rules(),
        )
        counts = totals(call.result())
        return counts["total_rows"], counts["clean_rows"], counts["trash_rows"]


def _one_batch(table: pa.Table) -> pa.RecordBatch:
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    return pa.RecordBatch.from_arrays(columns, schema=table.schema)


_DEFAULT = _Methods()
process_batch = _DEFAULT.process_batch
process_file = _DEFAULT.process_file
