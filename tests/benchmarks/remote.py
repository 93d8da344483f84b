"""The races on S3: the tests' server on 127.0.0.1, with a delay added to each request."""

import functools
import operator
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import basaltic_red as br
import cloud
import peers
from datasets import Data
from peers import TWO_RULES
from racing import Contestants, Result, job, versus

DELAY_MS = 30
A_FEW = 30
"""The requests that a call with nothing to do may make beyond its listings."""


@contextmanager
def bucket_with(**directories: Path) -> Iterator[cloud.Bucket]:
    with closing(cloud.Server()) as server:
        bucket = cloud.Bucket(server)
        for prefix, directory in directories.items():
            bucket.upload(directory, prefix)
        bucket.plan(delay_ms=DELAY_MS)
        yield bucket


def tally_of(bucket: cloud.Bucket, run: Callable[[], object]) -> dict[str, Any]:
    bucket.plan(delay_ms=DELAY_MS)
    run()
    return bucket.plan(delay_ms=DELAY_MS)


def polars_options(bucket: cloud.Bucket) -> dict[str, str]:
    keys = {name.lower(): key for name, key in cloud.KEYS.items()}
    return bucket.options | keys | {"aws_region": "us-east-1", "aws_allow_http": "true"}


def peers_counting(bucket: cloud.Bucket, prefix: str) -> Contestants:
    """Count as ``peers.count`` does. pyarrow may have as many requests under way as we have."""
    passed = pl.all_horizontal(peers.conditions(pl.col, TWO_RULES))
    arrow_passed = functools.reduce(operator.and_, peers.conditions(pc.field, TWO_RULES))

    def with_polars(query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> int:
        scan = pl.scan_parquet(
            bucket / f"{prefix}/*.parquet", storage_options=polars_options(bucket)
        )
        return query(scan).collect(engine="streaming").item()

    def with_pyarrow() -> int:
        pa.set_io_thread_count(64)
        found = ds.dataset(f"{bucket.name}/{prefix}", filesystem=bucket.server.files)
        with ThreadPoolExecutor(64) as pool:  # The dataset's own count takes one file at a time.
            return sum(pool.map(lambda f: f.count_rows(arrow_passed), found.get_fragments()))

    return {
        "polars sum": lambda: with_polars(lambda scan: scan.select(passed.sum())),
        "polars filter": lambda: with_polars(lambda scan: scan.filter(passed).select(pl.len())),
        "pyarrow": with_pyarrow,
    }


def peers_writing(bucket: cloud.Bucket, names: list[str]) -> Contestants:
    """Write as ``peers.write`` does, four files at a time, so that some work while others wait."""
    on, files = {"storage_options": polars_options(bucket)}, bucket.server.files
    arrow_passed = functools.reduce(operator.and_, peers.conditions(pc.field, TWO_RULES))

    def with_polars(name: str) -> int:
        clean, trash = peers.halves(pl.scan_parquet(bucket / f"lake/{name}", **on), TWO_RULES)
        sinks = [
            half.sink_parquet(
                bucket / f"polars/{side}/{name}", compression_level=1, lazy=True, **on
            )
            for side, half in (("clean", clean), ("trash", trash))
        ]
        pl.collect_all(sinks, engine="streaming")
        written = pl.scan_parquet(bucket / f"polars/clean/{name}", **on)
        return written.select(pl.len()).collect().item()

    def with_pyarrow(name: str) -> int:
        table = pq.read_table(f"{bucket.name}/lake/{name}", filesystem=files)
        clean, trash = (
            table.filter(arrow_passed),
            table.filter(~arrow_passed | arrow_passed.is_null()),
        )
        for side, half in ("clean", clean), ("trash", trash):
            path = f"{bucket.name}/pyarrow/{side}/{name}"
            pq.write_table(half, path, filesystem=files, compression="zstd", compression_level=1)
        return len(clean)

    def in_threads(write: Callable[[str], int]) -> int:
        with ThreadPoolExecutor(4) as pool:
            return sum(pool.map(write, names))

    return {"polars": lambda: in_threads(with_polars), "pyarrow": lambda: in_threads(with_pyarrow)}


def counting(bucket: cloud.Bucket, prefix: str) -> Callable[[], int]:
    count = functools.partial(br.filter.filter_files_parallel, storage_options=bucket.options)
    return lambda: count(bucket / prefix, TWO_RULES)["clean_rows"]


def chunk_bytes(files: list[Path], columns: set[str]) -> int:
    groups = (m.row_group(i) for m in map(pq.read_metadata, files) for i in range(m.num_row_groups))
    chunks = (group.column(i) for group in groups for i in range(group.num_columns))
    return sum(chunk.total_compressed_size for chunk in chunks if chunk.path_in_schema in columns)


def idle(name: str, bucket: cloud.Bucket, run: Callable[[], object]) -> Result:
    requests = tally_of(bucket, run)["requests"]
    listings = sum("list-type" in line and "max-keys=1&" not in line for line in requests)
    return Result(name, len(requests), listings + A_FEW, f"{listings} to list, and {A_FEW}", 1, "n")


@job
def s3_count(data: Data) -> Iterator[Result]:
    with bucket_with(lake=data.dir("lake")) as bucket:
        ours = counting(bucket, "lake")
        yield versus("S3: count the lake, 2 rules", ours, peers_counting(bucket, "lake"), 1.3, 3)
        needed = chunk_bytes(data.files("lake"), {rule.split()[0] for rule in TWO_RULES})
        fetched = tally_of(bucket, ours)["bytes_sent"]
        yield Result("S3: bytes fetched for that", fetched, needed, "its columns", 1 / 1.2, "B")


@job
def s3_small(data: Data) -> Iterator[Result]:
    with bucket_with(small=data.dir("small_files_2000")) as bucket:
        others = peers_counting(bucket, "small")
        yield versus("S3: count 2,000 small files", counting(bucket, "small"), others, 1.3, 1)
        url, on = bucket / "small", {"storage_options": bucket.options}
        br.lake.create_map(url, **on)
        yield idle("S3: Doctor on those, in requests", bucket, lambda: br.lake.doctor(url, **on))


@job
def s3_write(data: Data) -> Iterator[Result]:
    with bucket_with(lake=data.dir("lake")) as bucket:

        def ours() -> int:
            dirs = bucket / "lake", bucket / "clean", bucket / "trash"
            on = {"storage_options": bucket.options}
            return br.lake.process_and_write_lake(*dirs, rules=TWO_RULES, **on)[2]

        others = peers_writing(bucket, [file.name for file in data.files("lake")])
        yield versus("S3: write clean and trash", ours, others, 2, 1)


CONTRACT = """
version = 1
state = "state"

[table.trips]
source = "landing"
clean = "clean"
trash = "trash"
columns = { id = "int64", fare = "float64" }
rule = [{ expression = "fare > 0", tolerance = 1 }, { expression = "UNIQUE (id)" }]
"""


@job
def s3_contract(data: Data) -> Iterator[Result]:
    landing = data.scratch()
    for i in range(data.size(2000)):
        (landing / f"{i:05}.csv").write_text(f"id,fare\n{2 * i},9.5\n{2 * i + 1},-3\n")
    with bucket_with(landing=landing) as bucket:
        contract = br.load_contract(bucket.put("c.toml", CONTRACT), storage_options=bucket.options)
        contract.run().raise_if_failed()
        yield idle("S3: a contract's run with nothing new, in requests", bucket, contract.run)
