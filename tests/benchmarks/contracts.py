"""The races of contracts: a first run, partitions, a merge, and many deliveries."""

import itertools
import os
import shutil
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import basaltic_red as br
import peers
import taxi_lake
from datasets import Data, dataset
from footprint import peak
from gate import Site
from peers import TWO_RULES
from racing import Contestants, Result, job, race, setting, versus

warnings.filterwarnings("ignore", "a delivery to")

_LATEST = "UNIQUE (id) KEEP LAST BY updated_at"


def _terms(schema: pa.Schema, rules: list[str], **more: object) -> dict[str, object]:
    columns = {field.name: str(field.type) for field in schema}
    return {"columns": columns, "rule": rules, "tolerance": 1, **more}


def _first_runs(out: Path, source: Path, rules: list[str], **more: object) -> Callable[[], int]:
    """Each call starts a lake of its own."""
    terms = _terms(pq.read_schema(next(source.iterdir())), rules, source=str(source), **more)
    roots = (out / str(n) for n in itertools.count())
    return lambda: sum(Site(next(roots), t=terms).run().deliveries["clean_rows"].to_pylist())


def _fresh(out: Path, write: Callable[[Path], int]) -> Callable[[], int]:
    roots = (out / str(n) for n in itertools.count())
    return lambda: write(next(roots))


@job
def first_run(data: Data) -> Iterator[Result]:
    out, lake = data.scratch(), data.dir("lake")

    def writer(root: Path) -> int:
        return br.lake.process_and_write_lake(lake, root / "c", root / "t", rules=TWO_RULES)[2]

    ours = _first_runs(out / "ours", lake, TWO_RULES)
    others = {"our lake writer": _fresh(out / "writer", writer)}
    yield versus("A contract's first run", ours, others, 1 / 1.25, 3)
    data.scratch()


def _with_days(data: Data, out: Path, files: int, days: Callable[[int, int], np.ndarray]) -> None:
    for month in range(files):
        table = taxi_lake.month_table(data.size(1_000_000), month, 0)
        day = pa.array(days(month, len(table)).astype("int32") + 20089).cast(pa.date32())
        pq.write_table(
            table.append_column("day", day), out / f"{month:02}.parquet", compression="zstd"
        )


@dataset
def year(data: Data, out: Path) -> None:
    """Each file has a twelfth of 365 days, in order."""
    _with_days(
        data, out, 12, lambda month, rows: (month * rows + np.arange(rows)) * 365 // (12 * rows)
    )


@dataset
def shuffled_year(data: Data, out: Path) -> None:
    """Each of four files has all days, in no order."""
    _with_days(
        data, out, 4, lambda month, rows: np.random.default_rng(month).integers(0, 365, rows)
    )


def _partitioned(files: list[Path], out: Path) -> Contestants:
    """Write only the clean rows, which is less than we do."""
    names, where = list(map(str, files)), " AND ".join(TWO_RULES)

    def counted(root: Path) -> int:
        return pl.scan_parquet(root / "**/*.parquet").select(pl.len()).collect().item()

    def with_polars(root: Path) -> int:
        clean = pl.scan_parquet(names).filter(*peers.conditions(pl.col, TWO_RULES))
        target = pl.PartitionBy(root, key="day", include_key=False)
        clean.sink_parquet(target, compression="zstd", compression_level=1, mkdir=True)
        return counted(root)

    def with_duckdb(root: Path) -> int:
        root.parent.mkdir(parents=True, exist_ok=True)
        options = "FORMAT parquet, PARTITION_BY (day), COMPRESSION zstd, COMPRESSION_LEVEL 1"
        query = f"COPY (FROM read_parquet($1) WHERE {where}) TO '{root}' ({options})"
        return duckdb.execute(query, [names]).fetchall()[0][0]

    def with_pyarrow(root: Path) -> int:
        first, second = peers.conditions(pc.field, TWO_RULES)
        ds.write_dataset(
            ds.dataset(names).scanner(filter=first & second),
            root,
            format="parquet",
            partitioning=["day"],
            partitioning_flavor="hive",
            file_options=ds.ParquetFileFormat().make_write_options(compression="zstd"),
            min_rows_per_group=32_768,
        )
        return counted(root)

    writers = {"polars": with_polars, "duckdb": with_duckdb, "pyarrow": with_pyarrow}
    return {name: _fresh(out / name, write) for name, write in writers.items()}


@job
def partitions(data: Data) -> Iterator[Result]:
    kinds = ("year", "in order", 2, 3), ("shuffled_year", "shuffled, one round", None, 1)
    for name, label, goal, rounds in kinds:
        out, source = data.scratch(), data.dir(name)
        ours = _first_runs(out / "ours", source, TWO_RULES, partition_by="day")
        with setting("MAX_RAM_GB", "0.25"):
            result = versus(
                f"365 partitions, {label}", ours, _partitioned(data.files(name), out), goal, rounds
            )
        yield result
        conditions = peers.conditions(pl.col, TWO_RULES)
        pairs = sum(
            pl.scan_parquet(f).filter(*conditions).select(pl.col("day").n_unique()).collect().item()
            for f in data.files(name)
        )
        if (written := len(list(out.glob("ours/0/lake/t/*/*.parquet")))) != pairs:
            raise AssertionError(f"{written} files for {pairs} pairs of a delivery and a partition")

        terms = _terms(
            pq.read_schema(data.files(name)[0]), TWO_RULES, source=str(source), partition_by="day"
        )
        statement = f"sys.path.append('..'); import gate; gate.Site(out, t={terms!r}).run()"
        with setting("MAX_RAM_GB", "0.25"):
            used = peak(data, statement, name)
        yield Result(
            f"Peak memory, 365 partitions, {label.split(',')[0]}", used, 256e6, "the budget", 1, "B"
        )


def _orders(first: int, rows: int, total: int) -> pa.Table:
    """Return rows of a year in which the ids have no order."""
    return duckdb.sql(
        f"""SELECT (hash(i) >> 1)::BIGINT AS id, DATE '2025-01-01' + (i * 365 // {total})::INT AS day,
               make_timestamp(1735689600000000 + i * 630719) AS updated_at,
               (hash(i, 3) % 10000) / 100 AS amount, ['new', 'paid', 'sent'][1 + i % 3] AS status
            FROM range({first}, {first + rows}) AS t(i)"""
    ).to_arrow_table()


@dataset
def merging(data: Data, out: Path) -> None:
    import deltalake

    total = data.size(50_000_000) // 10 * 10
    site = Site(out / "ours", t=_terms(_orders(0, 1, 1).schema, [_LATEST], partition_by="day"))
    for n in range(10):
        table = _orders(n * total // 10, total // 10, total)
        site.deliver(f"{n}.parquet", table)
        deltalake.write_deltalake(out / "delta", table, partition_by=["day"], mode="append")
    site.run()
    site.empty_landing()


@job
def merge(data: Data) -> Iterator[Result]:
    """Half of each delivery is new, and half corrects rows of the last week."""
    import deltalake

    out, total, half = data.scratch() / "copy", data.size(50_000_000) // 10 * 10, data.size(50_000)
    shutil.copytree(data.dir("merging"), out, copy_function=os.link)
    (out / "ours/contract.toml").unlink()  # It is a link too.
    shutil.copy(data.dir("merging") / "ours/contract.toml", out / "ours")
    site, week = Site.at(out / "ours"), _orders(total - total // 52, total // 52, total)
    nights = []
    for n in range(4):
        later = week.take(np.random.default_rng(n).choice(len(week), half, replace=False))
        later = later.set_column(
            2, "updated_at", pc.add(later["updated_at"], pa.scalar(n + 1, pa.duration("s")))
        )
        nights.append(pa.concat_tables([later, _orders(total + n * half, half, total)]))
    for_us, for_delta = iter(enumerate(nights)), iter(nights)

    def ours() -> int:
        n, night = next(for_us)
        site.deliver(f"night-{n}.parquet", night)
        return site.run().deliveries["clean_rows"][0].as_py()

    def theirs() -> int:
        merger = deltalake.DeltaTable(out / "delta").merge(next(for_delta), "t.id = s.id", "s", "t")
        counts = (
            merger.when_matched_update_all("s.updated_at >= t.updated_at")
            .when_not_matched_insert_all()
            .execute()
        )
        return counts["num_target_rows_updated"] + counts["num_target_rows_inserted"]

    before = site.files()
    yield versus("100,000 rows into 50 million, by key", ours, {"deltalake MERGE": theirs}, 3, 3)
    days = {str(day) for day in pc.unique(week["day"])}
    if gone := [
        f for f in before if not f.exists() and f.parent.name.removeprefix("day=") not in days
    ]:
        raise AssertionError(f"{len(gone)} files were rewritten that have lost no row")


def _small(n: int, rows: int) -> pa.Table:
    """Return a delivery, a tenth of whose ids are those of the one before."""
    ids = np.arange(n * rows, (n + 1) * rows) - rows // 10 * n
    return pa.table({"id": ids, "updated_at": np.full(rows, n), "amount": ids % 100 - 1.0})


@dataset
def many_nights(data: Data, out: Path) -> None:
    site = Site(out, t=_terms(_small(0, 1).schema, ["amount >= -1"]))
    contract = site.contract
    for night in range(data.size(1000)):
        for n in range(10 * night, 10 * night + 10):
            site.deliver(f"{n:05}.parquet", _small(n, 10))
        contract.run()


def _deliveries(name: str, count: int) -> None:
    def make(data: Data, out: Path) -> None:
        for n in range(data.size(count)):
            pq.write_table(_small(n, 5000), out / f"{n:04}.parquet")

    make.__name__ = name
    dataset(make)


_deliveries("deliveries_100", 100)
_deliveries("deliveries_1000", 1000)


@job
def deliveries(data: Data) -> Iterator[Result]:
    root = data.dir("many_nights")
    contract = br.load_contract(root / "contract.toml")

    def listing() -> int:
        return sum(entry.stat().st_size == 0 for entry in os.scandir(root / "landing/t"))

    name = "Nothing new among 10,000 deliveries, after 1,000 runs"
    yield versus(
        name, lambda: contract.run().deliveries.num_rows, {"os.scandir and stat": listing}, 0.5, 15
    )

    out, rules = data.scratch(), ["amount >= 0", _LATEST]
    few, many = (
        race({"ours": _first_runs(out / name, data.dir(name), rules)}, 3)["ours"]
        for name in ("deliveries_100", "deliveries_1000")
    )
    yield Result("A run of 1,000 deliveries with a key", many, 10 * few, "10 times 100", 0.8)
