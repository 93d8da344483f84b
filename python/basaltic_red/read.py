"""Look at a file or a lake: a few of its rows, or a profile of them all."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _args
from ._args import ArrowStream
from ._args.options import ReadOptions
from ._args.rules import BuiltInRules, Instant, Rule, Rules, encode_rules
from ._errors import BasalticWarning
from ._host.tables import Tables
from ._job import Call, wire
from ._results.report import Report
from ._results.split import Split, collect_files, collect_split
from ._results.tables import unite
from ._storage import StorageOptions, scoped
from ._targets import Target, TargetLike, unless_data

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ._profile.result import Profile

__all__ = ["preview_sample", "profile", "slice_cols", "slice_rows"]


@scoped
def profile(
    target: "TargetLike | ArrowStream",
    *,
    partition_filter: str | None = None,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    show_progress: bool = True,
    executor: "Executor | None" = None,
    storage_options: StorageOptions | None = None,
) -> "Profile":
    """Describe each column of a target or a frame, from one pass within the RAM budget.

    A file that cannot be read warns, and is listed in ``errors``. The result depends on neither
    threads nor ``executor``.
    """
    source = unless_data("target", target)
    name = source.name if source else None
    request: wire.ProfileRequest = {
        "target": name,
        "partition_filter": _args.optional_text("partition_filter", partition_filter),
    }
    keywords: dict[str, Any] = {
        "read_options": read_options,
        "num_threads": num_threads,
        "show_progress": show_progress,
    }
    call = Call(wire.PROFILE, request, executor=executor, target=source, **keywords)
    found = (call if source else call.on_data("target", target)).result()

    @scoped
    def check(rules: Sequence[Rule], *, storage_options: StorageOptions | None) -> Report:
        again: wire.ValidateRequest = {
            **request,
            "rules": encode_rules(rules, "null", None),
            "skip_errors": False,
            "without": found["without"],
        }
        call = Call(wire.VALIDATE, again, target=unless_data("target", target), **keywords)
        with warnings.catch_warnings(action="ignore", category=BasalticWarning):  # Already given.
            report = (call if source else call.on_data("target", target)).result()
        return Report(report, name, call.started)

    # Only a frame has a shape. Asking the object itself would make DuckDB run its query.
    is_stream = source is None and not hasattr(type(target), "shape")
    checker = None if is_stream else partial(check, storage_options=storage_options)
    from ._profile.result import Profile  # It brings in pages and contracts.

    return Profile(found, name, checker)


@scoped
def slice_rows(
    file_path: TargetLike,
    offset: int,
    limit: int,
    *,
    read_options: ReadOptions | None = None,
    storage_options: StorageOptions | None = None,
) -> pa.Table:
    """Return ``limit`` rows from ``offset`` on: fewer or none, with the schema, past the end.

    A directory is sliced as one table, in the order of its map. With an up-to-date map
    above the file only the blocks that hold the rows are read; the rows are the same without.
    """
    return slice_cols(file_path, [], offset, limit, read_options=read_options)


@scoped
def slice_cols(
    file_path: TargetLike,
    selected_cols: Sequence[str],
    offset: int,
    limit: int,
    *,
    read_options: ReadOptions | None = None,
    storage_options: StorageOptions | None = None,
) -> pa.Table:
    """As ``slice_rows``, with only the given columns in the given order. ``[]`` is all.

    Raises:
        OSError: Also a ValueError, if there is no column of one of the names.
    """
    names = _args.texts("selected_cols", selected_cols)
    wanted: wire.Slice = {
        "offset": _args.count("offset", offset),
        "limit": _args.count("limit", limit),
        "columns": list(dict.fromkeys(names)),
    }
    target = Target("file_path", file_path)
    call = Call(
        wire.READ,
        wire.ReadRequest(target=target.name, slice=wanted),
        read_options=read_options,
        target=target,
    )
    table = unite(collect_files(call))
    return table.select(names) if names else table


class _Methods(BuiltInRules):
    """The functions of this module that apply the built-in rules."""

    @scoped
    def preview_sample(
        self,
        file_path: TargetLike,
        limit_rows: int,
        *,
        rules: Rules | None = None,
        on_missing: str = "null",
        now: Instant | None = None,
        tables: Tables | None = None,
        with_source: bool = False,
        read_options: ReadOptions | None = None,
        storage_options: StorageOptions | None = None,
    ) -> Split:
        """Split the first rows of a target by ``rules``, or else by the built-in ones."""
        target = Target("file_path", file_path)
        split: wire.SplitRequest = {
            "target": target.name,
            "with_source": _args.flag("with_source", with_source),
            "rules": self._encode_rules(rules, on_missing, now),
        }
        limit = _args.count("limit_rows", limit_rows)
        call = Call(
            wire.PREVIEW,
            wire.PreviewRequest(split=split, limit=limit),
            read_options=read_options,
            tables=tables,
            target=target,
        )
        return collect_split(call)


preview_sample = _Methods().preview_sample
