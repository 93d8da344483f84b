"""The races on files and tables. Each job yields its results, with the goal that each is held to."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import blake3
import duckdb
import polars as pl
import pyarrow as pa

import basaltic_red as br
import peers
from datasets import Data
from peers import FIVE_RULES, MIXED_RULES, SIXTY_FOUR_RULES, TWO_RULES
from racing import Contestants, Result, job, race, versus


def counting(target: Path, rules: list[str], **options: int) -> Callable[[], int]:
    return lambda: br.filter.filter_files_parallel(target, rules, **options)["clean_rows"]


Field = tuple[Callable[[], int], Contestants]
"""Our way to do a job, and the peers' ways."""


def count_field(data: Data, dataset: str, rules: list[str]) -> Field:
    return counting(data.dir(dataset), rules), peers.count(data.files(dataset), rules)


def split_field(file: Path, rules: list[str]) -> Field:
    def ours() -> int:
        return br.filter.filter_matrix(file, rules).clean.num_rows

    return ours, peers.split_file(file, rules)


def write_field(file: Path, rules: list[str], out: Path) -> Field:
    def ours() -> int:
        return br.lake.process_and_write_lake(file, out / "clean", out / "trash", rules=rules)[2]

    return ours, peers.write([file], rules, out)


def table_field(table: pa.Table, rules: list[str]) -> Field:
    def ours() -> int:
        return br.filter.filter_table(table, rules).clean.num_rows

    return ours, peers.split_table(table, rules)


def count_race(name: str, data: Data, dataset: str, rules: list[str], goal: float | None) -> Result:
    return versus(name, *count_field(data, dataset, rules), goal)


def split_race(name: str, file: Path, rules: list[str], goal: float) -> Result:
    return versus(name, *split_field(file, rules), goal)


MAIN_RACES: dict[str, tuple[float, Callable[[Data], Field]]] = {
    "Count the lake, 2 rules": (2.5, lambda data: count_field(data, "lake", TWO_RULES)),
    "Count the lake, 5 rules": (2, lambda data: count_field(data, "lake", FIVE_RULES)),
    "Split one Parquet file": (1.7, lambda data: split_field(data.files("lake")[0], TWO_RULES)),
    "Write one file, 5 rules": (
        3,
        lambda data: write_field(data.files("lake")[0], FIVE_RULES, data.scratch()),
    ),
    "Count a CSV, 5 rules": (2.5, lambda data: count_field(data, "csv", FIVE_RULES)),
    "64 rules in memory": (7, lambda data: table_field(data.month(), SIXTY_FOUR_RULES)),
}
"""The goal and the field of each race that is also run in fresh processes."""


def main_race(name: str, data: Data, rounds: int = 5) -> Result:
    goal, field = MAIN_RACES[name]
    return versus(name, *field(data), goal, rounds)


@job
def count(data: Data) -> Iterator[Result]:
    yield main_race("Count the lake, 2 rules", data)
    yield main_race("Count the lake, 5 rules", data)


@job
def delta(data: Data) -> Iterator[Result]:
    table = data.dir("delta")
    others = peers.count_delta(table, TWO_RULES)
    yield versus("Count a local Delta table", counting(table, TWO_RULES), others, 1.3)


@job
def split(data: Data) -> Iterator[Result]:
    yield main_race("Split one Parquet file", data)


@job
def in_memory(data: Data) -> Iterator[Result]:
    yield main_race("64 rules in memory", data)


@job
def write_one(data: Data) -> Iterator[Result]:
    yield main_race("Write one file, 5 rules", data, 3)


@job
def write_clean(data: Data) -> Iterator[Result]:
    """No row breaks these rules, as on most nights of a healthy lake."""
    rules = ["trip_distance >= 0", "fare_amount < 1000000"]
    field = write_field(data.files("lake")[0], rules, data.scratch())
    yield versus("Write one file, all rows clean", *field, 10, 3)


@job
def count_csv(data: Data) -> Iterator[Result]:
    yield count_race("Count a CSV, 2 rules", data, "csv", TWO_RULES, 2)
    yield main_race("Count a CSV, 5 rules", data)


@job
def write(data: Data) -> Iterator[Result]:
    out, lake = data.scratch(), data.dir("lake")

    def ours(incremental: bool = False) -> int:
        return br.lake.process_and_write_lake(
            lake, out / "clean", out / "trash", rules=TWO_RULES, incremental=incremental
        )[2]

    full = versus(
        "Write clean and trash", ours, peers.write(data.files("lake"), TWO_RULES, out), 3, 3
    )
    yield full
    read, written = (
        sum(f.stat().st_size for f in files) for files in (lake.glob("*.parquet"), out.glob("*/*"))
    )
    yield Result("Bytes written", written, read, "the input", 1 / 1.1, "B")
    rerun = race({"ours": lambda: ours(incremental=True)})["ours"]
    yield Result("Write again, nothing changed", rerun, full.ours, "the full run", 50)


@job
def text(data: Data) -> Iterator[Result]:
    file, out = data.files("csv")[0], data.scratch()
    yield split_race("Split a CSV", file, TWO_RULES, 2)
    yield count_race("Count JSON Lines", data, "json_lines", TWO_RULES, None)
    yield versus(
        "CSV to Parquet",
        lambda: br.lake.ingest(file.parent, out / "ours", auto_normalize=True)[1],
        peers.ingest(file, out),
        None,
    )


@job
def report(data: Data) -> Iterator[Result]:
    lake = data.dir("lake")

    def validating(rules: list[str]) -> Callable[[], int]:
        return lambda: br.filter.validate(lake, rules).clean_rows

    ours = {"our count": counting(lake, FIVE_RULES)}
    yield versus("Validate, 5 rules", validating(FIVE_RULES), ours, 1 / 1.5)
    seconds = race({"ours": validating(MIXED_RULES)} | peers.mixed(data.files("lake")), 3)
    for peer in "polars", "dataframely":
        yield Result("Validate, mixed rules", seconds["ours"], seconds[peer], peer, None)


@job
def aggregates(data: Data) -> Iterator[Result]:
    lake, rules = data.dir("lake"), FIVE_RULES + peers.FIVE_AGGREGATES
    yield versus(
        "Five aggregates beside five row rules",
        lambda: br.filter.validate(lake, rules).clean_rows,
        peers.aggregates(data.files("lake")),
        1.5,
    )


@job
def profile(data: Data) -> Iterator[Result]:
    def timed(name: str, file: Path, goal: float) -> Result:
        def theirs() -> int:
            return duckdb.sql(f"SUMMARIZE FROM '{file}'").to_arrow_table()["count"][0].as_py()

        return versus(name, lambda: br.read.profile(file).total_rows, {"duckdb": theirs}, goal, 3)

    yield timed("Profile one Parquet file", data.files("lake")[0], 10)
    yield timed("Profile a CSV", data.files("csv")[0], 5)


@job
def by_polars(data: Data) -> Iterator[Result]:
    yield count_race("Count, written by Polars", data, "by_polars", TWO_RULES, 1)
    yield split_race("Split, written by Polars", data.files("by_polars")[0], TWO_RULES, 1.3)


@job
def plain_pages(data: Data) -> Iterator[Result]:
    kind = "Snappy with plain V2 pages and five row groups"
    yield count_race(f"Count, {kind}", data, "plain_pages", TWO_RULES, 1.3)
    yield split_race(f"Split, {kind}", data.files("plain_pages")[0], TWO_RULES, 1.3)


@job
def variety(data: Data) -> Iterator[Result]:
    half, texts = ["trip_distance > 1.8", "fare_amount >= 2.5"], ["score >= 3", "email > 'user11'"]
    for name, dataset, rules in [
        ("Snappy", "snappy", TWO_RULES),
        ("uncompressed", "uncompressed", TWO_RULES),
        ("written by DuckDB", "by_duckdb", TWO_RULES),
        ("high-cardinality text", "text_heavy", texts),
        ("half the rows failing", "lake", half),
        ("30% nulls", "nulls", TWO_RULES),
        ("one row group", "one_group", TWO_RULES),
    ]:
        yield count_race(f"Count, {name}", data, dataset, rules, 1)
        yield split_race(f"Split, {name}", data.files(dataset)[0], rules, 1)
    yield count_race("Count, 5,000 small files", data, "small_files", TWO_RULES, 1)


@job
def sql(data: Data) -> Iterator[Result]:
    def timed(name: str, dataset: str, query: str) -> Result:
        lake = data.dir(dataset)
        theirs = query.format(f"read_parquet('{lake}/**/*.parquet', union_by_name = true)")
        return versus(
            name,
            lambda: br.sql.execute_sql(query.format(f"'{lake}'")).num_rows,
            {"duckdb": lambda: duckdb.sql(theirs).to_arrow_table().num_rows},
            None,
        )

    yield timed("SQL on the lake", "lake", "SELECT avg(fare_amount) FROM {} GROUP BY PULocationID")
    yield timed("SQL on 2,000 partitions", "days_2000", "SELECT sum(fare) FROM {} GROUP BY day")


def _succeeds(action: Callable[[], object]) -> Callable[[], int]:
    """Adapt a contestant that has no rows to count."""
    return lambda: int(action() is not None)


@job
def doctor(data: Data) -> Iterator[Result]:
    def timed(name: str, dataset: str, goal: float | None) -> Result:
        lake = data.dir(dataset)
        br.lake.doctor(lake, auto_heal=True)
        find = ["find", lake, "-printf", r"%s %T@ %p\n"]
        return versus(
            name,
            lambda: int(br.lake.doctor(lake)["status"] == "HEALTHY"),
            {"find": lambda: 1 + subprocess.call(find, stdout=subprocess.DEVNULL)},
            goal,
        )

    yield (small := timed("Doctor, 10,000 files", "files_10k", None))
    yield (large := timed("Doctor, 100,000 files", "files_100k", 1))
    yield Result("Doctor, 100,000 files", large.ours, 10 * small.ours, "10 times 10,000", 0.8)


@job
def lake_map(data: Data) -> Iterator[Result]:
    lake, files = data.dir("lake"), data.files("lake")

    def hash_all() -> list[str]:
        hashers = (blake3.blake3(max_threads=blake3.blake3.AUTO) for _ in files)
        return [h.update_mmap(f).hexdigest() for h, f in zip(hashers, files, strict=True)]

    yield versus(
        "create_map with BLAKE3",
        _succeeds(lambda: br.lake.create_map(lake, fingerprint="blake3")),
        {"blake3 package": _succeeds(hash_all)},
        1 / 1.3,
    )
    reading = {"reading with polars": _succeeds(lambda: [pl.read_parquet(f).height for f in files])}
    yield versus("create_map", _succeeds(lambda: br.lake.create_map(lake)), reading, 20, 3)
    many = data.dir("months_204")
    path = br.lake.create_map(many)
    mapped = {"pyarrow": lambda: pa.ipc.open_file(pa.memory_map(path)).read_all().num_rows}
    yield versus("load_map, 204 files", lambda: br.lake.load_map(many).num_rows, mapped, 0.5, 301)


@job
def slices(data: Data) -> Iterator[Result]:
    def timed(name: str, file: Path, scan: pl.LazyFrame, offset: int, goal: float) -> Result:
        return versus(
            name,
            lambda: br.read.slice_rows(file, offset, 100)["PULocationID"][-1].as_py(),
            {"polars": lambda: scan.slice(offset, 100).collect()["PULocationID"][-1]},
            goal,
            15,
        )

    csv, parquet = data.files("csv")[0], data.files("lake")[0]
    path = br.lake.create_map(csv.parent)
    rows = br.lake.load_map(csv.parent)["total_rows"][0].as_py()
    yield timed("Last 100 rows of a CSV", csv, pl.scan_csv(csv), rows - 100, 10)
    os.remove(path)
    middle = data.size(4_300_000) // 2
    yield timed("100 rows from mid-Parquet", parquet, pl.scan_parquet(parquet), middle, 1)
