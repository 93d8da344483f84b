"""The benchmark's inputs. Each is made on first use, and kept in the data directory."""

import shutil
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

import taxi_lake

Maker = Callable[["Data", Path], None]
_MAKERS: dict[str, Maker] = {}


class Data:
    """A directory of data sets. ``scale`` multiplies their sizes."""

    def __init__(self, root: Path, scale: float) -> None:
        self.root, self.scale = root / f"scale-{scale:g}", scale

    def size(self, n: int) -> int:
        return max(2, int(n * self.scale))

    def dir(self, name: str) -> Path:
        path, partial = self.root / name, self.root / f"{name}.partial"
        if not path.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            _MAKERS[name](self, partial)
            partial.rename(path)
        return path

    def files(self, name: str) -> list[Path]:
        return sorted(self.dir(name).glob("[!._]*"))

    def scratch(self) -> Path:
        """Return an empty directory for outputs."""
        path = self.root / "scratch"
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        return path

    def month(self, number: int = 0) -> pa.Table:
        return pq.read_table(self.files("lake")[number])


def dataset(make: Maker) -> Maker:
    """Declare the data set that a function makes, under its name."""
    _MAKERS[make.__name__] = make
    return make


@dataset
def lake(data: Data, out: Path) -> None:
    taxi_lake.write_lake(out, rows=data.size(4_300_000))


def _rewritten(name: str, write: Callable[[pa.Table, str], object]) -> None:
    def make(data: Data, out: Path) -> None:
        for month in range(3):
            write(data.month(month), str(out / f"{month}.parquet"))

    _MAKERS[name] = make


def _with_nulls(table: pa.Table, path: str) -> None:
    rng = np.random.default_rng(0)
    columns = [
        pa.compute.if_else(rng.random(len(table)) < 0.3, None, column) for column in table.columns
    ]
    pq.write_table(pa.table(columns, schema=table.schema), path, compression="zstd")


_rewritten("snappy", lambda table, path: pq.write_table(table, path, compression="snappy"))
_rewritten("uncompressed", lambda table, path: pq.write_table(table, path, compression="none"))
_rewritten("by_polars", lambda table, path: pl.from_arrow(table).write_parquet(path))
_rewritten("by_duckdb", lambda table, path: duckdb.from_arrow(table).write_parquet(path))
_rewritten("nulls", _with_nulls)


@dataset
def delta(data: Data, out: Path) -> None:
    """The lake as deltalake writes it, a commit and a partition a month, and then one delete."""
    for month in range(12):
        table = data.month(month)
        table = table.append_column("month", pa.repeat(month + 1, len(table)))
        write_deltalake(out, table, mode="append", partition_by=["month"])
    DeltaTable(out).delete("month = 1 AND trip_distance = 0")


@dataset
def one_group(data: Data, out: Path) -> None:
    table = data.month()
    pq.write_table(table, out / "0.parquet", compression="zstd", row_group_size=len(table))


@dataset
def plain_pages(data: Data, out: Path) -> None:
    pq.write_table(
        data.month(),
        out / "0.parquet",
        compression="snappy",
        use_dictionary=False,
        data_page_version="2.0",
        row_group_size=data.size(1 << 20),
    )


def _month_in_pieces(name: str, pieces: int) -> None:
    def make(data: Data, out: Path) -> None:
        table, count = data.month(), data.size(pieces)
        rows = len(table) // count
        for i in range(count):
            pq.write_table(table.slice(i * rows, rows), out / f"{i:05}.parquet", compression="zstd")

    _MAKERS[name] = make


_month_in_pieces("small_files", 5000)
_month_in_pieces("small_files_2000", 2000)


@dataset
def text_heavy(data: Data, out: Path) -> None:
    rows = data.size(2_000_000)
    table = duckdb.sql(
        f"""SELECT md5(i::VARCHAR) AS id, 'user' || hash(i) % 9999991 || '@example.com' AS email,
               repeat(md5((i * 7)::VARCHAR)[:9] || ' ', (1 + hash(i, 1) % 12)::INT) AS comment,
               (hash(i, 2) % 100)::BIGINT AS score FROM range({rows}) AS t(i)"""
    ).to_arrow_table()
    pq.write_table(table, out / "0.parquet", compression="zstd")


def _text_rows(data: Data, rows: int) -> pa.Table:
    """Return rows whose timestamps are whole seconds, as in the published files."""
    table = data.month().slice(0, data.size(rows))
    seconds = [f.with_type(pa.timestamp("s")) if "datetime" in f.name else f for f in table.schema]
    return table.cast(pa.schema(seconds))


@dataset
def csv(data: Data, out: Path) -> None:
    frame = pl.from_arrow(_text_rows(data, 1_900_000))
    frame.write_csv(out / "trips.csv", datetime_format="%Y-%m-%d %H:%M:%S")


@dataset
def json_lines(data: Data, out: Path) -> None:
    pl.from_arrow(_text_rows(data, 450_000)).write_ndjson(out / "trips.ndjson")


def _copies(name: str, count: int, source: Callable[[Data], Path], per_day: int = 500) -> None:
    def make(data: Data, out: Path) -> None:
        original = source(data)
        for i in range(data.size(count)):
            path = out / f"day={i // per_day}" / f"{i:06}{original.suffix}"
            path.parent.mkdir(exist_ok=True)
            if original.stat().st_size > 1 << 20:
                path.hardlink_to(original)
            else:
                shutil.copyfile(original, path)

    _MAKERS[name] = make


@dataset
def tiny(data: Data, out: Path) -> None:
    pq.write_table(pa.table({"id": [1, 2], "fare": [2.5, 9.0]}), out / "tiny.parquet")


_copies("files_10k", 10_000, lambda data: data.files("tiny")[0])
_copies("files_100k", 100_000, lambda data: data.files("tiny")[0])
_copies("days_2000", 2000, lambda data: data.files("tiny")[0], per_day=1)
_copies("months_204", 204, lambda data: data.files("lake")[0])
_copies("months_12", 12, lambda data: data.files("lake")[0])
_copies("months_120", 120, lambda data: data.files("lake")[0])


def _keyed(name: str, rows: int, columns: str, files: int = 12) -> None:
    """Declare files of SQL over the row's number ``i`` and a key ``k``, of which 1% are repeats."""

    def make(data: Data, out: Path) -> None:
        each = data.size(rows) // files
        for n in range(files):
            table = duckdb.sql(
                f"""SELECT {columns} FROM (
                    SELECT i, CASE WHEN hash(i, 1) % 100 = 0 THEN (hash(i, 2) % {each * files})::BIGINT
                              ELSE i END AS k FROM range({n * each}, {(n + 1) * each}) AS t(i))"""
            ).to_arrow_table()
            pq.write_table(table, out / f"{n:02}.parquet", compression="zstd")

    _MAKERS[name] = make


_keyed("ids", 50_000_000, "(hash(k) >> 1)::BIGINT AS id")
_keyed("ids_200m", 200_000_000, "(hash(k) >> 1)::BIGINT AS id", files=48)
_keyed("uuids", 20_000_000, "md5(k::VARCHAR)::UUID::VARCHAR AS id")
_keyed("lines", 20_000_000, "(hash(k // 4) >> 24)::BIGINT AS id, (k % 4)::INT AS line")
_keyed(
    "versions",
    20_000_000,
    """(hash(k) >> 1)::BIGINT AS id, make_timestamp(1735689600000000 + i * 1000003) AS updated_at,
       (hash(i, 3) % 10000) / 100 AS amount, ['new', 'paid', 'sent'][1 + i % 3] AS status""",
)


@dataset
def customers(data: Data, out: Path) -> None:
    query = f"SELECT i AS serial, (hash(i) >> 1)::BIGINT AS scattered FROM range({data.size(5_000_000)}) t(i)"
    pq.write_table(duckdb.sql(query).to_arrow_table(), out / "0.parquet", compression="zstd")


@dataset
def orders(data: Data, out: Path) -> None:
    """One in a hundred has no customer."""
    each, known = data.size(50_000_000) // 12, data.size(5_000_000)
    for n in range(12):
        table = duckdb.sql(
            f"""SELECT (hash(i, {n}) % {known + known // 100})::BIGINT AS serial,
                   (hash(serial) >> 1)::BIGINT AS scattered FROM range({each}) AS t(i)"""
        ).to_arrow_table()
        pq.write_table(table, out / f"{n:02}.parquet", compression="zstd")
