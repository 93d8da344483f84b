"""Spark reads what we write. It needs Java and pyspark, so it runs only when named, as .ci/run does."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

import basaltic_red as br
from helpers import text

COLUMNS = """
    id, TIMESTAMP '2024-01-01 12:00:00.000001' AS noon, TIMESTAMP_NTZ '2024-01-01 12:00' AS local,
    named_struct('at', array(TIMESTAMP '1990-07-01 12:00', NULL)) AS nested,
    CAST(id - 2.5 AS DECIMAL(7, 2)) AS amount, INTERVAL '1-2' YEAR TO MONTH AS span,
    parse_json('{"a": [1, "b"]}') AS variant, map('k', id) AS pairs"""


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
        yield session


def as_text(frame):
    """Return the rows as Spark prints them, in its session's zone."""
    cells = [frame[name].cast("string") for name in frame.columns]
    return [tuple(row) for row in frame.orderBy("id").select(cells).collect()]


@pytest.mark.parametrize("stored_as", ["INT96", "TIMESTAMP_MICROS"])
def test_sparks_own_files_come_back_the_same(stored_as, spark, tmp_path):
    spark.conf.set("spark.sql.parquet.outputTimestampType", stored_as)
    source, clean, trash = (str(tmp_path / name) for name in ("in", "clean", "trash"))
    spark.sql(f"SELECT {COLUMNS} FROM range(4)").write.parquet(source)
    original = spark.read.parquet(source)
    want = as_text(original)
    assert want[0][1:3] == ("2024-01-01 12:00:00.000001", "2024-01-01 12:00:00")

    rules = ["id > 0"] + ["id >= 0"] * 64  # So many rules add a list to trash.
    br.lake.process_and_write_lake(source, clean, trash, rules=rules)
    assert spark.read.parquet(clean).schema == original.schema
    assert as_text(spark.read.parquet(clean)) == want[1:]
    rejected = spark.read.parquet(trash)
    assert rejected.columns == [*original.columns, "audit_error_code", "audit_violated_rules"]
    assert as_text(rejected) == [(*want[0], "1", "[0]")]

    [file] = (tmp_path / "in").glob("*.parquet")
    br.lake.split_file(file, 3, tmp_path / "parts", "parquet")
    assert as_text(spark.read.parquet(str(tmp_path / "parts"))) == want


@pytest.mark.parametrize("codec", ["zstd", "snappy"])
def test_text_that_we_have_converted(codec, spark, tmp_path):
    rows = 50_000
    lines = (
        f"{i},{i * 7919},2024-01-01T17:00:00Z,2024-01-01 17:00:00,w{i % 3}\n" for i in range(rows)
    )
    source = text(tmp_path / "a.csv", "id,serial,instant,local,word\n" + "".join(lines))
    clean, trash = str(tmp_path / "clean"), str(tmp_path / "trash")
    br.lake.process_and_write_lake(source, clean, trash, rules=["id >= 10"], compression=codec)
    noon, five = "2024-01-01 12:00:00", "2024-01-01 17:00:00"
    want = [(str(i), str(i * 7919), noon, five, f"w{i % 3}") for i in range(rows)]
    assert as_text(spark.read.parquet(clean)) == want[10:]
    assert as_text(spark.read.parquet(trash)) == [(*row, "1") for row in want[:10]]


@pytest.mark.parametrize("codec", ["zstd", "snappy"])
def test_pages_of_version_2_that_we_have_copied(codec, spark, tmp_path):
    rows = [(str(i), f"w{i % 3}" if i % 7 else None) for i in range(50_000)]
    table = pa.table({"id": range(len(rows)), "word": [word for _, word in rows]})
    source, clean = tmp_path / "a.parquet", str(tmp_path / "clean")
    pq.write_table(table, source, compression=codec, data_page_version="2.0")
    br.lake.process_and_write_lake(
        source, clean, tmp_path / "trash", rules=["id >= 0"], compression=codec
    )
    assert as_text(spark.read.parquet(clean)) == rows
