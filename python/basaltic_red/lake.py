"""Keep a map of a lake, find and heal drift, and write clean lakes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _args, _settings
from ._args import StrPath
from ._args.options import ReadOptions
from ._job import Call, wire
from ._storage import StorageOptions, scoped
from ._targets import Target, TargetLike
from ._writers import LakeWriters

if TYPE_CHECKING:
    from concurrent.futures import Executor

__all__ = [
    "create_map",
    "doctor",
    "generate_gold_table",
    "ingest",
    "load_map",
    "locate_row",
    "process_and_write_lake",
    "split_file",
]

_DEFAULT = LakeWriters()
process_and_write_lake = _DEFAULT.process_and_write_lake
generate_gold_table = _DEFAULT.generate_gold_table


@scoped
def create_map(
    dir_path: StrPath,
    show_progress: bool = True,
    *,
    checkpoint_stride_rows: int = 65536,
    fingerprint: str = "metadata",
    stats_columns: Sequence[str] | None = None,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    executor: "Executor | None" = None,
    storage_options: StorageOptions | None = None,
) -> str:
    """Build the lake's ``.br_map.bazan`` afresh, and return its path.

    ``fingerprint="blake3"`` lets Doctor notice any changed byte. ``stats_columns`` names
    the columns whose bounds are recorded: None for all, ``[]`` for none.

    Raises:
        OSError: A file cannot be read. The old map stays.
    """
    directory = _args.path("dir_path", dir_path)
    if stats_columns is not None:
        stats_columns = _args.texts("stats_columns", stats_columns)
    request: wire.MapRequest = {
        "dir": directory,
        "stride": _args.positive("checkpoint_stride_rows", checkpoint_stride_rows),
        "fingerprint": _args.choice("fingerprint", fingerprint, "metadata", "blake3"),
        "stats_columns": None if stats_columns is None else sorted(set(stats_columns)),
    }
    return Call(
        wire.CREATE_MAP,
        request,
        read_options=read_options,
        num_threads=num_threads,
        show_progress=show_progress,
        executor=executor,
    ).result()


@scoped
def doctor(
    dir_path: StrPath,
    auto_heal: bool = False,
    *,
    num_threads: int | None = None,
    show_progress: bool = True,
    storage_options: StorageOptions | None = None,
) -> dict[str, Any]:
    """Compare a lake with its map, and with ``auto_heal`` bring the map up to date.

    It never touches a data file, and with a ``"metadata"`` map it reads none to check.

    Returns:
        ``status`` (``HEALTHY``, ``DRIFT_DETECTED`` or ``HEALED``) and ``healed``, and for
        the state before healing ``total_files``, ``healthy_count``, ``modified_files``,
        ``unindexed_files`` and ``missing_files``.
    """
    request: wire.DoctorRequest = {
        "dir": _args.path("dir_path", dir_path),
        "heal": _args.flag("auto_heal", auto_heal),
    }
    call = Call(wire.DOCTOR, request, num_threads=num_threads, show_progress=show_progress)
    return dict(call.result())


@scoped
def locate_row(
    dir_path: StrPath, global_row: int, *, storage_options: StorageOptions | None = None
) -> dict[str, Any] | None:
    """Find a row of the whole lake from its map alone, or return None past the end.

    Returns:
        ``rel_path``, ``file_offset`` (the row's number in that file), ``row_group``,
        ``row_in_group`` and ``page_indexed``.

    Raises:
        FileNotFoundError: The lake has no map.
    """
    target, row = _args.path("dir_path", dir_path), _args.count("global_row", global_row)
    location = Call(wire.LOCATE_ROW, wire.LocateRequest(dir=target, row=row)).result()["location"]
    return None if location is None else dict(location)


@scoped
def load_map(dir_path: StrPath, *, storage_options: StorageOptions | None = None) -> pa.Table:
    """Return the lake's map, with a row per file."""
    sent = Call(wire.LOAD_MAP, wire.PathRequest(path=_args.path("dir_path", dir_path))).collect()
    return pa.Table.from_batches([batch for (batch,) in sent[0]])


@scoped
def ingest(
    src_dir: TargetLike,
    dst_dir: StrPath,
    auto_normalize: bool | None = None,
    *,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    show_progress: bool = True,
    storage_options: StorageOptions | None = None,
) -> tuple[int, int]:
    """Copy a directory's data files, keeping its layout and replacing files of the same name.

    With ``auto_normalize``, whose default is ``BR_INGEST_NORMALIZE``, text, MessagePack
    and XLSX files become Parquet. A source that an earlier run has taken keeps its name in
    ``dst_dir``, whatever target names it, so that its rows are there once.

    Returns:
        ``(files_ingested, rows_ingested)``, which counts converted rows only.
    """
    if auto_normalize is None:
        auto_normalize = _settings.ingest_normalizes()
    source = Target("src_dir", src_dir)
    request: wire.IngestRequest = {
        "target": source.name,
        "dir": _args.path("dst_dir", dst_dir),
        "normalize": _args.flag("auto_normalize", auto_normalize),
    }
    ingested = Call(
        wire.INGEST,
        request,
        read_options=read_options,
        num_threads=num_threads,
        show_progress=show_progress,
        target=source,
    ).result()
    return ingested["files"], ingested["rows"]


@scoped
def split_file(
    file_path: StrPath,
    max_rows_per_file: int,
    output_dir: StrPath,
    format: str,  # noqa: A002
    *,
    read_options: ReadOptions | None = None,
    num_threads: int | None = None,
    storage_options: StorageOptions | None = None,
) -> int:
    """Cut a file into ``<stem>_part_001.<format>`` and on, and return the number of parts.

    ``format`` is ``"parquet"``, ``"pq"`` or ``"csv"``. Higher-numbered parts of an
    earlier run are removed.
    """
    kind = _args.text("format", format).lower()
    request: wire.PartsRequest = {
        "path": _args.path("file_path", file_path),
        "parts": {
            "rows": _args.positive("max_rows_per_file", max_rows_per_file),
            "dir": _args.path("output_dir", output_dir),
            "format": _args.choice("format", kind, "parquet", "pq", "csv"),
        },
    }
    call = Call(wire.SPLIT_FILE, request, read_options=read_options, num_threads=num_threads)
    return call.result()
