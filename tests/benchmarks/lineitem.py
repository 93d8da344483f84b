"""A made-up table with the columns of TPC-H's lineitem, as three writers store it by default."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from datasets import Data, dataset
from jobs import count_field, split_field, write_field
from peers import LINEITEM_RULES
from racing import Result, job, versus

_WORDS = """
    about above across after against along among around asleep before behind beside blithely bold
    boxes brave busy careful carefully close crates daring deposits dogged early even express final
    fluffy freight furious idle ironic ledgers orders packages pallets parcels pending permanent
    quick quietly regular requests ruthless silent slowly special the thin unusual wake waters"""

# An order has four lines. A comment is up to 43 characters cut from eight of those words.
_ROWS = """
    SELECT (i // 4 * 4 + 1)::BIGINT AS l_orderkey,
        (1 + hash(i, 1) % 200000)::BIGINT AS l_partkey,
        (1 + hash(l_partkey, i % 4) % 10000)::BIGINT AS l_suppkey,
        (1 + i % 4)::INT AS l_linenumber,
        (1 + hash(i, 2) % 50)::DECIMAL(15, 2) AS l_quantity,
        (l_quantity * (900 + hash(l_partkey) % 120000 / 100))::DECIMAL(15, 2) AS l_extendedprice,
        (hash(i, 3) % 11 / 100)::DECIMAL(15, 2) AS l_discount,
        (hash(i, 4) % 9 / 100)::DECIMAL(15, 2) AS l_tax,
        if(received > DATE '1995-06-17', 'N', if(hash(i, 5) % 2 = 0, 'A', 'R')) AS l_returnflag,
        if(shipped > DATE '1995-06-17', 'O', 'F') AS l_linestatus,
        shipped AS l_shipdate,
        ordered + (30 + hash(i, 6) % 61)::INT AS l_commitdate,
        received AS l_receiptdate,
        ['DELIVER IN PERSON', 'COLLECT COD', 'NONE', 'TAKE BACK RETURN'][1 + (hash(i, 7) % 4)::INT]
            AS l_shipinstruct,
        ['REG AIR', 'AIR', 'RAIL', 'SHIP', 'TRUCK', 'MAIL', 'FOB'][1 + (hash(i, 8) % 7)::INT]
            AS l_shipmode,
        substr(concat_ws(' ', {words}), 1 + (hash(i, 9) % 4)::INT, 10 + (hash(i, 10) % 34)::INT)
            AS l_comment
    FROM (SELECT i, DATE '1992-01-01' + (hash(i // 4) % 2406)::INT AS ordered,
            ordered + (1 + hash(i, 11) % 121)::INT AS shipped,
            shipped + (1 + hash(i, 12) % 30)::INT AS received
        FROM range({rows}) AS t(i))"""


def _rows(data: Data) -> duckdb.DuckDBPyRelation:
    words = _WORDS.split()
    picks = (f"{words}[1 + (hash(i * 8 + {n}) % {len(words)})::INT]" for n in range(8))
    return duckdb.sql(_ROWS.format(rows=data.size(6_000_000), words=", ".join(picks)))


@dataset
def lineitem_duckdb(data: Data, out: Path) -> None:
    _rows(data).write_parquet(str(out / "0.parquet"))


@dataset
def lineitem_pyarrow(data: Data, out: Path) -> None:
    pq.write_table(pq.read_table(data.files("lineitem_duckdb")[0]), out / "0.parquet")


@dataset
def lineitem_spark(data: Data, out: Path) -> None:
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    source = data.dir("lineitem_duckdb")
    with tempfile.TemporaryDirectory() as scratch:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.warehouse.dir": f"{scratch}/warehouse",
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
            spark.read.parquet(str(source)).coalesce(1).write.parquet(f"{scratch}/out")
        [file] = Path(scratch, "out").glob("*.parquet")
        shutil.move(file, out / "0.parquet")


def _writers(data: Data) -> Iterator[tuple[str, str]]:
    """Yield each writer's name and data set."""
    if (data.root / "lineitem_spark").exists() or (find_spec("pyspark") and shutil.which("java")):
        yield "Spark", "lineitem_spark"
    else:
        print("Spark's lineitem is left out: it takes Java and the spark extra.", file=sys.stderr)
    yield "pyarrow", "lineitem_pyarrow"
    yield "DuckDB", "lineitem_duckdb"


@job
def lineitem_count(data: Data) -> Iterator[Result]:
    for writer, name in _writers(data):
        field = count_field(data, name, LINEITEM_RULES)
        yield versus(f"Count lineitem by {writer}", *field, 1.3, 3)


@job
def lineitem_split(data: Data) -> Iterator[Result]:
    for writer, name in _writers(data):
        field = split_field(data.files(name)[0], LINEITEM_RULES)
        yield versus(f"Split lineitem by {writer}", *field, 1.3, 3)


@job
def lineitem_write(data: Data) -> Iterator[Result]:
    for writer, name in _writers(data):
        field = write_field(data.files(name)[0], LINEITEM_RULES, data.scratch())
        yield versus(f"Write lineitem by {writer}, one round", *field, 2, 1)
