"""What other engines make of our Parquet: its encodings, types, footer and row groups."""

import datetime as dt
import json
import re
import struct
from decimal import Decimal
from pathlib import Path

import duckdb
import fastparquet
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from basaltic_red import _settings
from helpers import contents, parquet, read, text

pytestmark = pytest.mark.usefixtures("in_tmp")
SOURCE = Path("in/a.parquet")
SPARK = b"org.apache.spark.sql.parquet.row.metadata"
INT96 = {"use_deprecated_int96_timestamps": True, "store_schema": False}


def write(*rules, **options):
    br.lake.process_and_write_lake("in", "clean", "trash", rules=list(rules), **options)


def every_writer():
    """Write SOURCE, whose first row has x > 0 and whose second has not. Return each file's rows."""
    write("x > 0")
    br.lake.generate_gold_table("in", "gold", "1", rules=["x > 0"])
    br.lake.split_file(SOURCE, 10, "parts", "parquet")
    sides = {"clean/a": [0], "trash/a": [1], "gold/a": [0], "parts/a_part_001": [0, 1]}
    return {f"{name}.parquet": rows for name, rows in sides.items()}


def stored_types(path):
    query = f"""SELECT name, type, converted_type, scale, precision, field_id
        FROM parquet_schema('{path}') WHERE name NOT LIKE 'audit%' OFFSET 1"""
    return duckdb.sql(query).fetchall()


def logical_types(path):
    columns = pq.ParquetFile(path).schema
    names = (re.sub(r", is_from_converted_type.*", "", str(c.logical_type)) for c in columns)
    return [name for name, c in zip(names, columns, strict=True) if "audit" not in c.path]


def group_rows(path):
    footer = pq.read_metadata(path)
    return [footer.row_group(i).num_rows for i in range(footer.num_row_groups)]


def patch_footer(path, old, new):
    raw = path.read_bytes()
    start = len(raw) - 8 - int.from_bytes(raw[-8:-4], "little")
    assert old in raw[start:]
    footer = raw[start:-8].replace(old, new)
    path.write_bytes(raw[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")


@pytest.mark.parametrize("codec", ["zstd", "snappy", "gzip", "lz4", "none"])
@pytest.mark.parametrize("source", ["csv", "parquet"])
def test_fastparquet_reads_both_sides(codec, source):
    rng, rows = np.random.default_rng(0), 45_000
    frame = pd.DataFrame(
        {
            "x": np.arange(rows) % 10,
            "serial": np.arange(rows) * 3 - 70_000,
            "at": pd.to_datetime(rng.integers(0, 30 * 86400 * 10**6, rows), unit="us"),
            "wide": rng.integers(-(2**62), 2**62, rows),
            "late": np.where(np.arange(rows) < 40_000, np.nan, 1.5),
            "word": rng.choice(["a", "bb", "é"], rows),
            "flag": rng.random(rows) < 0.5,
        }
    )
    Path("in").mkdir()
    if source == "csv":
        frame.to_csv("in/a.csv", index=False)
    else:
        pq.write_table(pa.table(frame).replace_schema_metadata(), SOURCE, row_group_size=7000)
    write("x > 0", compression=codec)
    for side, want in ("clean", frame[frame.x > 0]), ("trash", frame[frame.x == 0]):
        [path] = Path(side).iterdir()
        with path.open("rb") as file:
            got = fastparquet.ParquetFile(file).to_pandas()[frame.columns]
        pd.testing.assert_frame_equal(got, want.reset_index(drop=True), check_dtype=False)
        group = pq.read_metadata(path).row_group(0)
        used = {name for i in range(group.num_columns) for name in group.column(i).encodings}
        assert used == {"PLAIN", "RLE", "RLE_DICTIONARY"}


@pytest.mark.parametrize(
    "value",
    [
        "INTERVAL 3 DAY",
        "[INTERVAL 1 MONTH, NULL]",
        "{'a': 1}::VARIANT",
        "'POINT (1 2)'::GEOMETRY",
        "'[1]'::JSON",
        "['[1]'::JSON]",
        "{'id': '00000000-0000-0000-0000-000000000007'::UUID}",
        "'12:00:00+00'::TIMETZ",
        "['12:00:00+00'::TIMETZ]",
        "-1.5::DECIMAL(4, 1)",
        "[-1.5::DECIMAL(12, 1)]",
        "-1.5::DECIMAL(20, 1)",
        "TIMESTAMP '2024-01-01 12:00'",
    ],
)
def test_duckdbs_types_survive_every_writer(value):
    Path("in").mkdir()
    rows = f"SELECT x, {value} v FROM (VALUES (1), (0)) t(x)"
    duckdb.sql(f"COPY ({rows}) TO '{SOURCE}' (FIELD_IDS {{x: 7}})")
    query = "SELECT typeof(v), v::VARCHAR FROM '{}'".format
    want = duckdb.sql(query(SOURCE)).fetchall()
    for path, rows in every_writer().items():
        assert duckdb.sql(query(path)).fetchall() == [want[row] for row in rows]
        assert stored_types(path) == stored_types(SOURCE)
        assert logical_types(path) == logical_types(SOURCE)


@pytest.mark.parametrize(
    ("converted", "logical", "name"),
    [
        (b"\x25\x28\x4c", b"\xdc\x00", "BSON"),
        (b"\x6c", b"\x0c\x22\x18\x09EPSG:3857\x00", "Geometry(crs=EPSG:3857)"),
        (b"\x6c", b"\x0c\x24\x25\x02\x00", "Geography(crs=, algorithm=vincenty)"),
    ],
    ids=["bson", "geometry", "geography"],
)
def test_types_that_we_only_pass_on(converted, logical, name):
    point = struct.pack("<bIdd", 1, 1, 1, 2)
    columns = {"x": [1, 0], "shape": [point] * 2, "s": [{"shape": point}] * 2}
    parquet(SOURCE, columns, store_schema=False)
    patch_footer(SOURCE, b"\x18\x05shape\x00", b"\x18\x05shape" + converted + logical + b"\0\0")
    for path in every_writer():
        assert logical_types(path) == ["None", name, name]
        assert pq.read_table(path)["s"][0]["shape"].as_py() == point


def test_decimals_of_varying_length():
    numbers = [-129, -128, -1, 0, 127, 128, 70_000]
    stored = [n.to_bytes(4, signed=True) for n in numbers]
    parquet(SOURCE, {"amount": stored}, store_schema=False, write_statistics=False)
    patch_footer(SOURCE, b"\x18\x06amount\x00", b"\x18\x06amount\x25\x0a\x15\x02\x15\x12\x00")
    write()
    want = [Decimal(n) / 10 for n in numbers]
    assert pq.read_table("clean")["amount"].to_pylist() == want
    chunk = pq.read_metadata("clean/a.parquet").row_group(0).column(0)
    assert chunk.physical_type == "BYTE_ARRAY"
    assert (chunk.statistics.min, chunk.statistics.max) == (want[0], want[-1])


def test_a_dictionary_of_decimals_that_are_longer_stored_than_read():
    numbers = range(10**35, 10**35 + 5000)
    stored = [n.to_bytes(16, signed=True) for n in numbers]
    parquet(SOURCE, {"amount": stored}, store_schema=False, write_statistics=False)
    patch_footer(SOURCE, b"\x18\x06amount\x00", b"\x18\x06amount\x25\x0a\x15\x00\x15\x4c\x00")
    assert read(SOURCE)["amount"].to_pylist() == list(numbers)


@pytest.mark.parametrize("legacy_list", [False, True])
def test_enum_is_text(legacy_list):
    """A list in the legacy form sends the whole file through pyarrow, which takes ENUM for bytes."""
    columns = {"x": [1, 0], "status": ["PAID", "DUE"], "s": [{"status": "A"}] * 2, "l": [[1], []]}
    parquet(SOURCE, columns, store_schema=False)
    patch_footer(SOURCE, b"status\x25\x00\x4c\x1c", b"status\x25\x08\x4c\x4c")
    if legacy_list:
        patch_footer(SOURCE, b"\x04list", b"\x05array")
    clean = br.filter.filter_matrix(SOURCE, ["status = 'PAID'"]).clean
    assert clean.select(["status", "s"]).to_pylist() == [{"status": "PAID", "s": {"status": "A"}}]
    for path, rows in every_writer().items():
        assert logical_types(path)[1:3] == ["Enum", "Enum"]
        got = duckdb.sql(f"SELECT status FROM '{path}'").fetchall()
        assert got == [(columns["status"][row],) for row in rows]


@pytest.mark.parametrize("coded", [False, True])
@pytest.mark.parametrize("shape", ["flat", "nested", "beside a legacy list"])
def test_int96_keeps_its_nanoseconds(shape, coded):
    times = pa.array([1704128400 * 10**9 + 123, -1], pa.timestamp("ns"))
    if shape == "nested":
        times = pa.ListArray.from_arrays(
            [0, 2, 3], pa.concat_arrays([pa.nulls(1, times.type), times])
        )
    parquet(SOURCE, {"x": [1, 0], "t": times, "l": [[1], []]}, use_dictionary=coded, **INT96)
    if shape == "beside a legacy list":
        patch_footer(SOURCE, b"\x04list", b"\x05array")
    for path, rows in every_writer().items():
        assert pq.ParquetFile(path).schema.column(1).physical_type == "INT96"
        assert pq.read_table(path)["t"].combine_chunks() == times.take(rows)


@pytest.mark.parametrize("shape", ["legacy", "large", "fixed", "struct"])
def test_nested_int96_keeps_its_nanoseconds_where_pyarrow_reads(shape):
    nanos = pa.timestamp("ns")
    kind = {"large": pa.large_list(nanos), "fixed": pa.list_(nanos, 2)}.get(shape, pa.list_(nanos))
    times = pa.array([[None, 1704128400 * 10**9 + 123], [-1, 7]], kind)
    if shape == "struct":
        times = pa.StructArray.from_arrays([times, pa.array(["a", None], pa.large_string())], "ts")
    far = [[dt.datetime(9999, 12, 31, 1, 2, 3, 4)], [dt.datetime(1, 1, 1)]]
    columns = {"x": [1, 0], "t": times, "far": far, "flat": pa.array([1, 2], nanos)}
    parquet(SOURCE, columns, **INT96 | {"store_schema": shape != "legacy"})
    if shape == "legacy":
        patch_footer(SOURCE, b"\x04list", b"\x05array")
    stored = pq.read_table(SOURCE)
    for path, rows in every_writer().items():
        assert pq.ParquetFile(path).schema.column(1).physical_type == "INT96"
        assert pq.read_table(path, columns=["t", "flat"]) == stored.select(["t", "flat"]).take(rows)
        coarse = pq.read_table(path, coerce_int96_timestamp_unit="us")
        assert coarse["far"].to_pylist() == stored_far(far, rows, shape)

    assert len(br.read.slice_cols(SOURCE, ["x", "far"], 0, 2)) == 2
    with pytest.warns(br.BasalticWarning, match="last three digits"):
        br.read.slice_cols(SOURCE, ["t"], 0, 2)


def stored_far(far, rows, shape):
    """Under the legacy name, the repeated group is itself the element."""
    return [[{"element": v} if shape == "legacy" else v for v in far[row]] for row in rows]


def test_nested_int96_is_read_as_microseconds():
    far = [[dt.datetime(9999, 12, 31), None], None, [dt.datetime(1, 1, 1)]]
    assert read(parquet(SOURCE, {"t": far}, **INT96))["t"].to_pylist() == far
    finer = pa.array([[5001]], pa.list_(pa.timestamp("ns")))
    with pytest.warns(br.BasalticWarning, match="last three digits"):
        assert read(parquet(SOURCE, {"t": finer}, **INT96))["t"][0][0].value == 5


def test_only_unchanged_columns_keep_their_type():
    noon = pa.array([1704128400 * 10**6], pa.timestamp("us"))
    parquet(SOURCE, {"a": noon, "b": noon}, **INT96)
    categories = pa.dictionary(pa.int8(), pa.large_string())
    write(schema=pa.schema({"b": pa.timestamp("ms"), "a": noon.type, "absent": categories}))
    stored = [column.physical_type for column in pq.ParquetFile("clean/a.parquet").schema]
    assert stored == ["INT64", "INT96", "BYTE_ARRAY"]
    when = noon[0].as_py()
    assert read("clean").to_pylist() == [{"b": when, "a": when, "absent": None}]


def test_copies_of_the_schema_are_kept_only_while_they_hold():
    entry = {"name": "x", "type": "interval day", "nullable": True, "metadata": {"comment": "c"}}
    spark = json.dumps({"type": "struct", "fields": [entry]}).encode()
    copies = {b"parquet.avro.schema": b"{}", b"iceberg.schema": b"{}", b"thrift.class": b"T"}
    parquet(SOURCE, pa.table({"x": [1, 0]}, metadata=copies | {SPARK: spark, b"owner": b"me"}))
    write("x > 0")
    clean, trash = (pq.read_metadata(f"{side}/a.parquet").metadata for side in ("clean", "trash"))
    assert (copies | {SPARK: spark}).items() <= clean.items()
    assert trash[b"owner"] == b"me"
    assert not copies.keys() & trash.keys()
    audit = {"name": "audit_error_code", "type": "decimal(20,0)", "nullable": True, "metadata": {}}
    assert json.loads(trash[SPARK])["fields"] == [entry, audit]

    in_memory = br.filter.filter_matrix(SOURCE, ["x > 0"]).trash.schema.metadata
    assert in_memory.keys() == {b"owner", b"basaltic_red.rules"}

    write("x > 0", read_options=br.ReadOptions(column_types={"x": pa.float64()}))
    clean = pq.read_metadata("clean/a.parquet").metadata
    assert not copies.keys() & clean.keys()
    assert [field["type"] for field in json.loads(clean[SPARK])["fields"]] == ["double"]


def test_pandas_reads_a_converted_column_as_its_new_type():
    Path("in").mkdir()
    frame = pd.DataFrame({"a": [1, 2], "b": [3, None]}, dtype="Int64")
    frame.set_index(pd.Index([5, 9], name="id")).to_parquet(SOURCE, index=True)
    write(read_options=br.ReadOptions(column_types={"a": pa.float64(), "id": pa.int32()}))
    got = pd.read_parquet("clean/a.parquet")
    assert [str(kind) for kind in (*got.dtypes, got.index.dtype)] == ["float64", "Int64", "int32"]
    assert got.index.name == "id"
    with Path("clean/a.parquet").open("rb") as file:
        other = fastparquet.ParquetFile(file).to_pandas()
    assert (other.a.tolist(), other.index.tolist()) == ([1.0, 2.0], [5, 9])


@pytest.mark.parametrize("coded", [False, True])
def test_the_footer_has_what_the_format_asks_for(coded):
    floats = pa.array([1.0, float("nan"), None, float("nan"), float("inf")])
    columns = {str(kind): floats.cast(kind) for kind in (pa.float16(), pa.float32(), pa.float64())}
    columns |= {"sound": [1.0] * 5, "local": pa.array([1] * 5, pa.timestamp("us"))}
    parquet(SOURCE, columns, use_dictionary=coded)
    write()
    with Path("clean/a.parquet").open("rb") as file:
        footer = fastparquet.ParquetFile(file).fmd
    created_by = pq.read_metadata("clean/a.parquet").created_by
    assert re.fullmatch(rf"basaltic-red version {br.__version__} \(build .+\)", created_by)
    assert len(footer.column_orders) == 5
    [group] = footer.row_groups
    nan_count = 9  # fastparquet knows the field only by its number.
    counts = [chunk.meta_data.statistics.contents.get(nan_count) for chunk in group.columns]
    assert counts == [2, 2, 2, 0, None]
    sizes = [chunk.meta_data.total_compressed_size for chunk in group.columns]
    assert (group.file_offset, group.total_compressed_size) == (4, sum(sizes))
    assert stored_types("clean/a.parquet")[-1][2] == "TIMESTAMP_MICROS"
    assert "isAdjustedToUTC=false" in logical_types("clean/a.parquet")[-1]


@pytest.mark.parametrize(
    ("rows", "group_size", "one_in", "clean_groups"),
    [(50_000, 100, 10, 1), (700_000, 70_000, 1000, 10)],
)
def test_small_row_groups_are_joined(rows, group_size, one_in, clean_groups):
    n = np.arange(rows)
    table = pa.table(
        {
            "x": n % one_in,
            "word": pa.array(n // 77 % 500, mask=n % 7 == 0).cast(pa.string()),
            "flag": pa.array(n % 3 == 0, mask=n % 11 == 0),
            "list": pa.ListArray.from_arrays(np.arange(rows + 1) // 2, n % 9),
        }
    )
    parquet(SOURCE, table, row_group_size=group_size)
    write("x > 0")
    assert group_rows("trash/a.parquet") == [rows // one_in]
    assert len(group_rows("clean/a.parquet")) == clean_groups
    for side, keep in ("clean", n % one_in > 0), ("trash", n % one_in == 0):
        got = pl.read_parquet(f"{side}/a.parquet", columns=table.column_names)
        assert got.equals(pl.from_arrow(table.filter(keep)))
    word = pq.read_metadata("trash/a.parquet").row_group(0).column(1)
    assert word.has_dictionary_page


@pytest.mark.parametrize(("shift", "groups"), [(0, [300]), (100, [100] * 3)])
def test_categories_are_joined_only_if_their_indices_still_fit(shift, groups):
    Path("in").mkdir()
    words = [[f"w{i * shift + j}" for j in range(100)] for i in range(3)]
    kind = pa.dictionary(pa.int8(), pa.string())
    with pq.ParquetWriter(SOURCE, pa.schema({"w": kind})) as out:
        for some in words:
            out.write_table(pa.table({"w": pa.array(some, kind)}))
    write()
    assert group_rows("clean/a.parquet") == groups
    assert read("clean")["w"].to_pylist() == [word for some in words for word in some]


@pytest.mark.filterwarnings("ignore:the written files disagree")
def test_no_byte_depends_on_the_number_of_threads(monkeypatch):
    n = np.random.default_rng(0).integers(0, 1 << 40, 300_000)
    table = pa.table({"x": n % 50, "n": n, "s": pa.array(n).cast(pa.string())})
    table = table.append_column("l", pa.ListArray.from_arrays(np.arange(len(n) + 1), n))
    parquet(SOURCE, table)
    parquet(Path("in/crumbs.parquet"), table, row_group_size=3000)
    text(Path("in/b.csv"), pl.from_arrow(table.drop_columns("l")).write_csv())
    text(Path("in/c.jsonl"), pl.from_arrow(table).write_ndjson())
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.25")
    current, written = _settings.current, []
    for threads in 1, 4:
        monkeypatch.setattr(_settings, "current", lambda n=threads: current() | {"threads": n})
        out = Path(f"out{threads}")
        br.lake.process_and_write_lake("in", out / "clean", out / "trash", rules=["x > 0"])
        br.lake.split_file(SOURCE, 250_000, out / "parts", "parquet")
        written.append({name: hash(content) for name, content in contents(out).items()})
    assert written[0] == written[1]
    assert len(group_rows("out1/clean/c.jsonl.parquet")) > 1


@pytest.mark.parametrize("codec", ["none", "snappy", "zstd", "gzip", "lz4", "brotli"])
def test_columns_of_nothing_but_nulls_are_read_by_all(codec):
    kinds = pa.int64(), pa.string(), pa.decimal128(20, 2), pa.dictionary(pa.int32(), pa.string())
    table = pa.table({"x": [1, 2], **{f"c{i}": pa.nulls(2, kind) for i, kind in enumerate(kinds)}})
    parquet(SOURCE, table)
    write("x > 0", compression=codec)
    path = "clean/a.parquet"
    assert pq.read_table(path).equals(table)
    assert pl.read_parquet(path).rows() == [(x, *[None] * 4) for x in (1, 2)]
    assert duckdb.read_parquet(path).fetchall() == [(x, *[None] * 4) for x in (1, 2)]
    assert fastparquet.ParquetFile(path).to_pandas().count().tolist() == [2, 0, 0, 0, 0]
