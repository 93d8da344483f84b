"""The lake writers, which br.lake offers."""

from typing import TYPE_CHECKING

import pyarrow as pa

from . import _args
from ._args import StrPath
from ._args.options import ReadOptions, encode_schema
from ._args.rules import BuiltInRules, Instant, Rules
from ._host.tables import Tables
from ._info import __version__
from ._job import Call, wire
from ._results.report import Report
from ._storage import StorageOptions, scoped
from ._targets import Target, TargetLike

if TYPE_CHECKING:
    from concurrent.futures import Executor


class LakeTotals(tuple[int, int, int, int]):
    """``(total_files, total_rows, clean_rows, trash_rows)``, and a report."""

    report: Report
    """On the files that this run read."""


class GoldTotals(tuple[int, int, str]):
    """``(files_read, gold_rows, manifest_path)``, and a report."""

    report: Report
    """On the files that this run read."""


def _writing(
    rules: wire.Rules,
    *,
    source: Target,
    partition_filter: object,
    batch_size: object,
    schema: object,
    incremental: object,
    overwrite: object,
    compression: object,
    on_error: object,
    with_source: object,
) -> wire.Writing:
    """Check the arguments that the writers share, and put them into a request."""
    given = None if schema is None else encode_schema(_args.instance("schema", schema, pa.Schema))
    options: wire.LakeOptions = {
        "incremental": _args.flag("incremental", incremental),
        "overwrite": _args.flag("overwrite", overwrite),
        "compression": "none" if compression is None else _args.text("compression", compression),
        "input": source.name,
        "partition_filter": _args.optional_text("partition_filter", partition_filter),
    }
    if given is not None:
        options["schema"] = given
    return {
        "options": options,
        "rules": rules,
        "batch_rows": _args.batch_rows(batch_size),
        "skip_errors": _args.skips_errors(on_error),
        "with_source": _args.flag("with_source", with_source),
    }


class LakeWriters(BuiltInRules):
    """The writers apply the built-in rules unless they are given others."""

    @scoped
    def process_and_write_lake(
        self,
        input_dir: TargetLike,
        clean_output_dir: StrPath,
        trash_output_dir: StrPath,
        partition_filter: str | None = None,
        batch_size: int = 65536,
        *,
        rules: Rules | None = None,
        schema: pa.Schema | None = None,
        incremental: bool = False,
        overwrite: bool = False,
        compression: str | None = "zstd",
        on_missing: str = "null",
        now: Instant | None = None,
        tables: Tables | None = None,
        on_error: str = "raise",
        with_source: bool = False,
        read_options: ReadOptions | None = None,
        num_threads: int | None = None,
        show_progress: bool = True,
        executor: "Executor | None" = None,
        storage_options: StorageOptions | None = None,
    ) -> LakeTotals:
        """Write each input's clean and trash rows as Parquet, under its relative path.

        A file appears whole or not at all, and running again after a kill gives what an
        undisturbed run gives. ``schema`` gives every clean file that schema, and sends rows
        that do not fit it to trash. ``incremental`` skips inputs whose outputs are up to date.

        Returns:
            ``(total_files, total_rows, clean_rows, trash_rows)``, with a ``.report``.

        Raises:
            FileExistsError: An output's place has a file that is not from the same input,
                and ``overwrite`` is not set. Nothing has been written.
            ValueError: An output is or contains the input or the other output.
            OSError: A file cannot be read or written, or another writer has an output.
        """
        clean = _args.path("clean_output_dir", clean_output_dir)
        trash = _args.path("trash_output_dir", trash_output_dir)
        source = Target("input_dir", input_dir, outputs=[clean, trash])
        writing = _writing(
            self._encode_rules(rules, on_missing, now),
            source=source,
            partition_filter=partition_filter,
            batch_size=batch_size,
            schema=schema,
            incremental=incremental,
            overwrite=overwrite,
            compression=compression,
            on_error=on_error,
            with_source=with_source,
        )
        call = Call(
            wire.WRITE_LAKE,
            wire.LakeRequest(writing=writing, clean=clean, trash=trash),
            outputs=[clean, trash],
            read_options=read_options,
            tables=tables,
            num_threads=num_threads,
            show_progress=show_progress,
            executor=executor,
            target=source,
        )
        written = call.result()

        t = written["totals"]
        result = LakeTotals((t["total_files"], t["total_rows"], t["clean_rows"], t["trash_rows"]))
        result.report = Report(written["report"], writing["options"]["input"], call.started)
        return result

    @scoped
    def generate_gold_table(
        self,
        input_dir: TargetLike,
        gold_output_dir: StrPath,
        table_version: str,
        partition_filter: str | None = None,
        batch_size: int = 65536,
        *,
        rules: Rules | None = None,
        schema: pa.Schema | None = None,
        incremental: bool = False,
        overwrite: bool = False,
        compression: str | None = "zstd",
        on_missing: str = "null",
        now: Instant | None = None,
        tables: Tables | None = None,
        on_error: str = "raise",
        with_source: bool = False,
        read_options: ReadOptions | None = None,
        num_threads: int | None = None,
        show_progress: bool = True,
        executor: "Executor | None" = None,
        storage_options: StorageOptions | None = None,
    ) -> GoldTotals:
        """Write only the clean half, as ``process_and_write_lake`` would, and a manifest.

        The table follows its input: files of its own whose inputs have gone are removed.

        Returns:
            ``(files_read, gold_rows, manifest_path)``, with a ``.report``.
        """
        gold: wire.Gold = {
            "dir": _args.path("gold_output_dir", gold_output_dir),
            "version": _args.text("table_version", table_version),
            "engine": f"basaltic-red {__version__}",
        }
        source = Target("input_dir", input_dir, outputs=[gold["dir"]])
        writing = _writing(
            self._encode_rules(rules, on_missing, now),
            source=source,
            partition_filter=partition_filter,
            batch_size=batch_size,
            schema=schema,
            incremental=incremental,
            overwrite=overwrite,
            compression=compression,
            on_error=on_error,
            with_source=with_source,
        )
        call = Call(
            wire.WRITE_GOLD,
            wire.GoldRequest(writing=writing, gold=gold),
            outputs=[gold["dir"]],
            read_options=read_options,
            tables=tables,
            num_threads=num_threads,
            show_progress=show_progress,
            executor=executor,
            target=source,
        )
        done = call.result()

        totals = done["written"]["totals"]
        result = GoldTotals((totals["total_files"], totals["clean_rows"], done["manifest"]))
        result.report = Report(done["written"]["report"], writing["options"]["input"], call.started)
        return result
