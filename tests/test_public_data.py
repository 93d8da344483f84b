"""Files that other people's software wrote."""

import json

import duckdb
import fastavro
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from helpers import PUBLIC, TWO_RULES, assert_same, counts, needs_public_data, public, read

pytestmark = needs_public_data
TAXI = PUBLIC / "green_taxi"


def test_green_taxi_counts():
    assert br.filter.filter_files_parallel(TAXI, TWO_RULES) == {
        "total_files": 2,
        "pruned_dirs": 0,
        "total_rows": 133_020,
        "clean_rows": 122_615,
        "trash_rows": 10_405,
    }
    assert br.filter.filter_matrix(TAXI, TWO_RULES).clean.num_rows == 122_615


@public("green_taxi/*")
def test_green_taxi_rows(path):
    table = pq.read_table(path)
    riders = pc.fill_null(pc.greater(table["passenger_count"], 0), False)
    fare = pc.fill_null(pc.greater_equal(table["fare_amount"], 2.5), False)
    good = pc.and_(riders, fare)
    codes = pc.add(pc.if_else(riders, 0, 1), pc.if_else(fare, 0, 2)).cast(pa.uint64())
    clean, trash = br.filter.filter_matrix(path, TWO_RULES)
    assert_same(clean, table.filter(good))
    assert_same(trash, table.append_column("audit_error_code", codes).filter(pc.invert(good)))


def test_one_schema_lets_other_tools_read_both_months(tmp_path):
    schema = pq.read_schema(max(TAXI.iterdir()))
    clean, trash = tmp_path / "clean", tmp_path / "trash"
    written = br.lake.process_and_write_lake(TAXI, clean, trash, rules=TWO_RULES, schema=schema)
    assert written == (2, 133_020, 122_615, 10_405)
    assert pq.read_table(clean).schema == schema
    for directory, rows in (clean, 122_615), (trash, 10_405):
        assert pl.read_parquet(directory).height == rows
        assert len(duckdb.read_parquet(f"{directory}/*").to_arrow_table()) == rows


def by_pyarrow(path):
    return pq.read_table(path, coerce_int96_timestamp_unit="us")


@public("parquet/*")
def test_parquet(path):
    if path.name == "int96_from_spark.parquet":
        assert read(path)[0].cast(pa.int64()).to_pylist()[:5] == [
            1704141296123456,
            1704070800000000,
            253402225200000000,
            1735599600000000,
            None,
        ]
    else:
        assert_same(read(path), by_pyarrow(path))


@public("parquet/*")
def test_parquet_is_written_back(path, tmp_path):
    br.lake.process_and_write_lake(path, tmp_path / "clean", tmp_path / "trash", rules=[])
    written = tmp_path / "clean" / path.name
    assert_same(read(written), read(path))
    if path.name != "int96_from_spark.parquet":  # pyarrow misreads its far dates, as in the source.
        assert_same(pq.read_table(written, coerce_int96_timestamp_unit="us"), read(path))


@public("ipc/*")
def test_ipc(path):
    want = (pa.ipc.open_stream if path.suffix == ".ipc" else pa.ipc.open_file)(path).read_all()
    assert_same(read(path), want)
    assert_same(br.read.slice_rows(path, 1, 4), want.slice(1, 4))
    rejected = br.filter.filter_table(want.slice(1), ["FALSE"]).trash
    assert_same(rejected.select(range(want.num_columns)), want.slice(1))


@public("orc/*")
def test_orc(path):
    assert_same(read(path), pa.orc.read_table(path))


@public("avro/*")
def test_avro(path):
    table = read(path)
    for i, field in enumerate(table.schema):  # fastavro leaves nanoseconds as they are stored.
        if getattr(field.type, "unit", None) == "ns":
            table = table.set_column(i, field.name, table[i].cast(pa.int64()))
    with path.open("rb") as file:
        assert table.to_pylist(maps_as_pydicts="strict") == list(fastavro.reader(file))


@public("csv/*.expected")
def test_csv(path):
    table = read(path.with_suffix(".csv"), column_types=pa.string())
    expected = path.read_text()
    if b"\r" not in path.with_suffix(".csv").read_bytes():  # Git may have changed its line ends.
        expected = expected.replace("\\r", "")
    assert table.to_pylist() == json.loads(expected)


def test_yellow_taxi_csv():
    assert counts(PUBLIC / "csv" / "yellow_tripdata_sample_2020-01.csv", *TWO_RULES) == (9692, 308)


@pytest.mark.parametrize("folder", ["parquet", "ipc", "avro", "orc"])
def test_every_file_can_be_mapped(folder, tmp_path):
    br.lake.ingest(PUBLIC / folder, tmp_path)
    br.lake.create_map(tmp_path)
    for entry in br.lake.load_map(tmp_path).to_pylist():
        assert entry["total_rows"] == len(read(tmp_path / entry["rel_path"]))
