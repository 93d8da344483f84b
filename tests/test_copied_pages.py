"""A row group that loses no row has its pages copied, and only the time may show it."""

from decimal import Decimal
from pathlib import Path

import duckdb
import fastparquet
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from basaltic_red import _settings
from gate import Site

pytestmark = pytest.mark.usefixtures("in_tmp")
SOURCE, CLEAN = Path("in/a.parquet"), Path("clean/a.parquet")
ROWS = 40_000


def table(rows=ROWS):
    rng = np.random.default_rng(0)
    gaps = rng.random(rows) < 0.1
    return pa.table(
        {
            "id": np.arange(rows),
            "small": pa.array(rng.integers(-5, 5, rows).astype("int8"), mask=gaps),
            "unsigned": rng.choice(np.array([1, 2**63 + 5], "uint64"), rows),
            "zeros": rng.choice([0.0, -0.0, 1.5], rows),
            "nan": pa.array(rng.choice([np.nan, 2.0], rows), mask=gaps),
            "noise": np.where(gaps, np.nan, rng.random(rows)).astype("float32"),
            "word": pa.array(rng.choice(["", "é", "z"], rows), mask=gaps),
            "text": [f"{n * 7919:040}" for n in range(rows)],
            "flag": pa.array(rng.random(rows) < 0.5, mask=gaps),
            "money": pa.array(
                [Decimal(n % 999 - 500) / 4 for n in range(rows)], pa.decimal128(20, 2)
            ),
            "at": pa.array(rng.integers(0, 10**15, rows), pa.timestamp("us")),
            "one": np.ones(rows, "int32"),
            "none": pa.nulls(rows, pa.int64()),
        }
    )


def with_pyarrow(data=None, compression="zstd", **options):
    SOURCE.parent.mkdir(exist_ok=True)
    pq.write_table(table() if data is None else data, SOURCE, compression=compression, **options)


def with_duckdb():
    SOURCE.parent.mkdir()
    duckdb.from_arrow(table()).write_parquet(str(SOURCE), compression="zstd")


def with_polars():
    SOURCE.parent.mkdir()
    pl.from_arrow(table()).write_parquet(SOURCE)


def write(rule="id >= 0", to="clean", **options):
    return br.lake.process_and_write_lake("in", to, f"{to}-trash", rules=[rule], **options)


def chunks(path, group=0):
    meta = pq.read_metadata(path).row_group(group)
    return {c.path_in_schema: c for c in map(meta.column, range(meta.num_columns))}


def copied(path=CLEAN, group=0):
    """Name the columns whose last bytes are the source's. Our own would be compressed otherwise."""
    source, written = SOURCE.read_bytes(), path.read_bytes()

    def tail(c):
        start = c.dictionary_page_offset if c.has_dictionary_page else c.data_page_offset
        return written[start : start + c.total_compressed_size][-200:]

    large = {n: c for n, c in chunks(path, group).items() if c.total_compressed_size > 4000}
    return {name for name, c in large.items() if tail(c) in source}


def statistics(path):
    query = f"""SELECT path_in_schema, num_values, stats_min_value, stats_max_value, stats_null_count
        FROM parquet_metadata('{path}')"""
    return duckdb.sql(query).fetchall()


def with_fastparquet(path):
    """Without dtypes it loses text that turns from codes to plain pages, as docs/output.md says."""
    file = fastparquet.ParquetFile(str(path))
    return file.to_pandas(dtypes=file.dtypes)


def same(a, b):
    return pl.from_arrow(a).equals(pl.from_arrow(b))  # To Polars NaN equals itself.


@pytest.mark.parametrize(
    "how",
    [
        {"data_page_version": "1.0", "dictionary_pagesize_limit": 8192, "version": "1.0"},
        {"data_page_version": "2.0", "dictionary_pagesize_limit": 8192},
        {"data_page_version": "2.0", "compression": "snappy"},
        {"data_page_version": "2.0", "compression": "none"},
        {"data_page_version": "1.0", "compression": "gzip"},
        {"use_dictionary": False, "data_page_size": 65536, "write_page_checksum": True},
        {"use_deprecated_int96_timestamps": True, "store_schema": False},
        with_duckdb,
        with_polars,
    ],
)
def test_the_copy_equals_what_is_encoded(how, monkeypatch):
    options, make = (how, with_pyarrow) if isinstance(how, dict) else ({}, how)
    make(**options)
    codec = options.get("compression", "zstd")
    write(compression=codec)
    monkeypatch.setattr(_settings, "PLAIN", True)
    write(to="plain", compression=codec)
    plain = Path("plain/a.parquet")

    assert {"id", "text", "at"} <= copied()
    assert "text" not in copied(plain) or codec == "none"
    assert statistics(CLEAN) == statistics(plain)
    assert same(pq.read_table(CLEAN, page_checksum_verification=True), pq.read_table(SOURCE))
    assert pl.read_parquet(CLEAN).equals(pl.read_parquet(plain))
    assert same(*(duckdb.read_parquet(str(path)).to_arrow_table() for path in (CLEAN, plain)))
    assert with_fastparquet(CLEAN).equals(with_fastparquet(plain))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"compression": "snappy"}, set()),
        ({"use_dictionary": False, "column_encoding": {"id": "DELTA_BINARY_PACKED"}}, {"text"}),
    ],
)
def test_pages_that_we_would_not_write_are_encoded(options, expected):
    with_pyarrow(table().select(["id", "text"]), **options)
    write()
    assert copied() == expected
    assert pq.read_table(CLEAN).equals(pq.read_table(SOURCE))
    for chunk in chunks(CLEAN).values():
        assert chunk.compression == "ZSTD"
        assert set(chunk.encodings) <= {"PLAIN", "RLE", "RLE_DICTIONARY"}


def test_an_entry_that_no_row_has_is_no_bound():
    codes = np.random.default_rng(0).integers(1, 200, ROWS).astype("int32")
    words = pa.DictionaryArray.from_arrays(codes, [f"{n:03}" for n in range(201)])
    with_pyarrow(table().select(["id"]).append_column("word", words), store_schema=False)
    write()
    bounds = chunks(CLEAN)["word"].statistics
    assert (bounds.min, bounds.max) == ("001", "199")
    assert pq.read_table(CLEAN).equals(pq.read_table(SOURCE))


@pytest.mark.parametrize("bad", [0, 140_000, 299_999, 300_000, 339_999])
def test_a_bad_row_anywhere_has_only_its_row_group_encoded(bad, tunings):
    data = pa.table({"id": np.arange(340_000), "noise": np.random.default_rng(0).random(340_000)})
    with_pyarrow(data, row_group_size=300_000)
    write(f"id != {bad}")
    assert pq.read_metadata(CLEAN).num_row_groups == 2
    assert ["id" in copied(group=i) for i in (0, 1)] == [bad >= 300_000, bad < 300_000]
    for n, _ in enumerate(tunings() if bad == 299_999 else [None]):
        write(f"id != {bad}", to=f"again{n}")
        assert pq.read_table(f"again{n}").equals(data.filter(pc.field("id") != bad))
        assert pq.read_table(f"again{n}-trash")["id"].to_pylist() == [bad]


@pytest.mark.parametrize("name", ["word", "text"])
def test_damage_in_a_column_that_no_rule_reads_is_found(name):
    with_pyarrow(compression="none", use_dictionary=["word"])
    chunk, raw = chunks(SOURCE)[name], bytearray(SOURCE.read_bytes())
    end = (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size
    raw[end - 300 : end - 100] = b"\xff" * 200
    SOURCE.write_bytes(raw)
    with pytest.raises(OSError, match=r"a\.parquet"):
        write(compression="none")
    assert not CLEAN.exists()


def test_a_converted_column_is_encoded_beside_those_that_are_copied():
    with_pyarrow(table().select(["id", "text"]))
    write(read_options=br.ReadOptions(column_types={"id": pa.float64()}))
    assert copied() == {"text"}
    assert pq.read_table(CLEAN)["id"].equals(pa.chunked_array([np.arange(float(ROWS))]))


def test_a_contract_copies_into_a_partition_and_still_knows_the_rows(tmp_path):
    data = table(2 * ROWS).select(["id", "text"]).append_column("k", [np.arange(2 * ROWS) // ROWS])
    with_pyarrow(data, row_group_size=ROWS)
    columns = {"id": "int64", "text": "string", "k": "int64"}
    terms = {"columns": columns, "partition_by": "k", "rule": ["UNIQUE (id) KEEP LAST"]}
    site = Site(tmp_path / "site", t={**terms, "source": str(SOURCE.parent.resolve())})
    assert site.run().ok
    assert [copied(path) for path in site.files()] == [{"id", "text"}] * 2

    pq.write_table(data.slice(ROWS + 7, 1), "in/b.parquet")
    assert site.run().ok
    assert pq.read_table(tmp_path / "site/trash/t")["audit_source_row"].to_pylist() == [ROWS + 7]
    assert pq.read_table(tmp_path / "site/lake/t").num_rows == 2 * ROWS


@pytest.mark.parametrize("codec", ["none", "snappy", "zstd"])
def test_random_damage_ends_as_it_does_when_the_rows_are_read(codec, rng, request):
    data = table().select(["id", "small", "word", "nan"])
    with_pyarrow(data, codec, use_dictionary=["small", "word", "nan"], data_page_version="2.0")
    sound, start = SOURCE.read_bytes(), chunks(SOURCE)["small"].dictionary_page_offset
    for _ in range(int(request.config.getoption("--damage-rounds")) // 5):
        raw = bytearray(sound)
        raw[rng.choice([rng.randrange(start, len(raw)), start + rng.randrange(200)])] ^= (
            1 << rng.randrange(8)
        )
        SOURCE.write_bytes(raw)
        try:
            expected = br.filter.filter_matrix(SOURCE, ["id >= 0"]).clean
        except (OSError, ValueError, MemoryError):
            with pytest.raises((OSError, ValueError, MemoryError)):
                write(compression=codec, overwrite=True)
        else:
            write(compression=codec, overwrite=True)
            written = br.filter.filter_matrix(CLEAN, ["id >= 0"]).clean
            assert written.drop_columns("nan").equals(expected.drop_columns("nan"))
