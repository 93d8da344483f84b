"""The lake writers, which br.lake offers."""

import os
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _args
from ._args import StrPath
from ._info import __version__
from ._job import Call
from ._options import ReadOptions, encode_schema
from ._report import Report, totals
from ._rules import BuiltInRules, Rules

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


def _write(
    lake: dict[str, Any],
    rules: dict[str, Any],
    *,
    input_dir: object,
    partition_filter: object,
    batch_size: object,
    schema: object,
    incremental: object,
    overwrite: object,
    compression: object,
    on_error: object,
    with_source: object,
    **call: Any,
) -> tuple[dict[str, int], Report]:
    """Check the arguments that the writers share, run one, and return its totals and report."""
    if schema is not None:
        schema = encode_schema(_args.instance("schema", schema, pa.Schema))
    options = {
        "schema": schema,
        "incremental": _args.flag("incremental", incremental),
        "overwrite": _args.flag("overwrite", overwrite),
        "compression": "none" if compression is None else _args.text("compression", compression),
    }
    target = _args.path("input_dir", input_dir)
    outcome = Call(
        "write_lake",
        target=target,
        lake=lake | options,
        partition_filter=_args.optional_text("partition_filter", partition_filter),
        batch_rows=_args.batch_rows(batch_size),
        skip_errors=_args.skips_errors(on_error),
        with_source=_args.flag("with_source", with_source),
        **rules,
        **call,
    ).result()
    return totals(outcome), Report(outcome, target)


class LakeWriters(BuiltInRules):
    """The writers apply the built-in rules unless they are given others."""

    def process_and_write_lake(
        self,
        input_dir: StrPath,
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
        on_error: str = "raise",
        with_source: bool = False,
        read_options: ReadOptions | None = None,
        num_threads: int | None = None,
        show_progress: bool = True,
        executor: "Executor | None" = None,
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
        dirs = [
            _args.path("clean_output_dir", clean_output_dir),
            _args.path("trash_output_dir", trash_output_dir),
        ]
        counts, report = _write(
            {"dirs": dirs},
            self._encode_rules(rules, on_missing),
            input_dir=input_dir,
            partition_filter=partition_filter,
            batch_size=batch_size,
            schema=schema,
            incremental=incremental,
            overwrite=overwrite,
            compression=compression,
            on_error=on_error,
            with_source=with_source,
            read_options=read_options,
            num_threads=num_threads,
            show_progress=show_progress,
            executor=executor,
        )
        files, _, rows, clean, trash = counts.values()
        result = LakeTotals((files, rows, clean, trash))
        result.report = report
        return result

    def generate_gold_table(
        self,
        input_dir: StrPath,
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
        on_error: str = "raise",
        with_source: bool = False,
        read_options: ReadOptions | None = None,
        num_threads: int | None = None,
        show_progress: bool = True,
        executor: "Executor | None" = None,
    ) -> GoldTotals:
        """Write only the clean half, as ``process_and_write_lake`` would, and a manifest.

        The table follows its input: files of its own whose inputs have gone are removed.

        Returns:
            ``(files_read, gold_rows, manifest_path)``, with a ``.report``.
        """
        gold = _args.path("gold_output_dir", gold_output_dir)
        lake = {
            "dirs": [gold],
            "gold_version": _args.text("table_version", table_version),
            "engine": f"basaltic-red {__version__}",
        }
        counts, report = _write(
            lake,
            self._encode_rules(rules, on_missing),
            input_dir=input_dir,
            partition_filter=partition_filter,
            batch_size=batch_size,
            schema=schema,
            incremental=incremental,
            overwrite=overwrite,
            compression=compression,
            on_error=on_error,
            with_source=with_source,
            read_options=read_options,
            num_threads=num_threads,
            show_progress=show_progress,
            executor=executor,
        )
        manifest = os.path.join(gold, "_gold_metadata.json")
        result = GoldTotals((counts["total_files"], counts["clean_rows"], manifest))
        result.report = report
        return result
