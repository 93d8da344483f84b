"""The races of rules across rows. Every contestant finds out which rows break the rule."""

from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import polars as pl

import basaltic_red as br
from datasets import Data
from footprint import peak
from jobs import counting
from racing import Contestants, Result, job, setting, versus


def _names(files: list[Path]) -> list[str]:
    return [str(file) for file in files]


def _repeats(files: list[Path], key: list[str]) -> Contestants:
    names, columns = _names(files), ", ".join(key)
    scan = pl.scan_parquet(names)
    repeated = scan.group_by(key).len().filter(pl.col("len") > 1)
    query = f"""SELECT count(*) FROM read_parquet($1) ANTI JOIN
        (SELECT {columns} FROM read_parquet($1) GROUP BY ALL HAVING count(*) > 1) USING ({columns})"""
    return {
        "polars is_unique": lambda: scan.select(pl.struct(key).is_unique().sum()).collect().item(),
        "polars anti join": lambda: (
            scan.join(repeated, key, "anti").select(pl.len()).collect(engine="streaming").item()
        ),
        "duckdb": lambda: duckdb.execute(query, [names]).fetchall()[0][0],
    }


def _dataframely(files: list[Path]) -> Contestants:
    import dataframely as dy

    class Keyed(dy.Schema):
        id = dy.Int64(primary_key=True)

    return {"dataframely": lambda: Keyed.filter(pl.read_parquet(files))[0].height}


@job
def unique(data: Data) -> Iterator[Result]:
    for name, dataset, key, goal in [
        ("50 million integers", "ids", ["id"], 4),
        ("20 million UUIDs as text", "uuids", ["id"], 2),
        ("20 million pairs of a 40-bit id and a line", "lines", ["id", "line"], 2),
    ]:
        ours = counting(data.dir(dataset), [f"UNIQUE ({', '.join(key)})"])
        result = versus(f"UNIQUE, {name}", ours, _repeats(data.files(dataset), key), goal, 3)
        yield result
        if dataset == "ids":
            yield versus(result.name, ours, _dataframely(data.files(dataset)), None, 1)


@job
def keep_last(data: Data) -> Iterator[Result]:
    out, names = data.scratch(), _names(data.files("versions"))

    def ours() -> int:
        rules = ["UNIQUE (id) KEEP LAST BY updated_at"]
        return br.lake.process_and_write_lake(
            data.dir("versions"), out / "clean", out / "trash", rules=rules
        )[2]

    def with_polars() -> int:
        frame = pl.read_parquet(names)
        is_last = frame.select(pl.col("updated_at") == pl.col("updated_at").max().over("id"))
        clean = frame.filter(is_last.to_series())
        clean.write_parquet(out / "clean.parquet", compression_level=1)
        frame.filter(~is_last.to_series()).write_parquet(out / "trash.parquet", compression_level=1)
        return clean.height

    def with_duckdb() -> int:
        connection = duckdb.connect()
        connection.read_parquet(names).create_view("rows")
        connection.execute(
            """CREATE TABLE stale AS SELECT rows.* FROM rows JOIN (SELECT id, max(updated_at) AS last
               FROM rows GROUP BY id HAVING count(*) > 1) USING (id) WHERE updated_at < last"""
        )
        clean = connection.sql("FROM rows ANTI JOIN stale USING (id, updated_at)")
        clean.write_parquet(str(out / "clean.parquet"), compression="zstd")
        connection.table("stale").write_parquet(str(out / "trash.parquet"), compression="zstd")
        return int(pl.scan_parquet(out / "clean.parquet").select(pl.len()).collect().item())

    others = {"polars": with_polars, "duckdb": with_duckdb}
    yield versus("Write with KEEP LAST BY, 20 million rows", ours, others, 2, 3)


def _reference_race(name: str, data: Data, column: str) -> Result:
    names, parents = _names(data.files("orders")), str(data.files("customers")[0])
    rules = [f"{column} IN (SELECT {column} FROM customers)"]
    query = f"SELECT count(*) FROM read_parquet(?) SEMI JOIN read_parquet(?) USING ({column})"
    joined = pl.scan_parquet(names).join(pl.scan_parquet(parents), column, "semi")

    def ours() -> int:
        found = br.filter.filter_files_parallel(
            data.dir("orders"), rules, tables={"customers": parents}
        )
        return found["clean_rows"]

    others = {
        "polars": lambda: joined.select(pl.len()).collect(engine="streaming").item(),
        "duckdb": lambda: duckdb.execute(query, [names, parents]).fetchall()[0][0],
    }
    return versus(f"50 million references, {name}", ours, others, 1.5, 3)


@job
def references(data: Data) -> Iterator[Result]:
    yield _reference_race("serial ids", data, "serial")
    yield _reference_race("scattered ids", data, "scattered")


@job
def spill(data: Data) -> Iterator[Result]:
    lake = data.dir("ids_200m")

    def within(gigabytes: str) -> Callable[[], int]:
        return setting("MAX_RAM_GB", gigabytes)(counting(lake, ["UNIQUE (id)"]))

    name = "UNIQUE, 200 million keys in 256 MB"
    yield versus(name, within("0.25"), {"no limit": within("16")}, 1 / 2.5, 3)
    with setting("MAX_RAM_GB", "0.25"):
        used = peak(data, 'br.filter.filter_files_parallel(lake, ["UNIQUE (id)"])', "ids_200m")
    yield Result(f"{name}, peak", used, 256e6, "the budget", 1, "B")
