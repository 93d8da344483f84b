"""The flat Parquet path and the writer, against pyarrow and against their plain twins."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from basaltic_red import _settings
from helpers import (
    FLAT_TYPES,
    NESTED_TYPES,
    assert_same,
    counts,
    parquet,
    random_table,
    read,
    rows_where,
)


def random_options(rng):
    return {
        "compression": rng.choice(["none", "snappy", "zstd", "gzip", "lz4", "brotli"]),
        "use_dictionary": rng.random() < 0.7,
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "data_page_size": rng.choice([50, 1000, 1 << 20]),
        "dictionary_pagesize_limit": rng.choice([100, 1 << 20]),
        "write_batch_size": rng.choice([7, 100, 1024]),
        "row_group_size": rng.choice([130, 5000]),
        "write_page_checksum": rng.random() < 0.5,
        "store_decimal_as_integer": rng.random() < 0.5,
    }


def written_from_arrow(values, directory):
    """Return the clean file of a lake that is made from an Arrow stream with the column x."""
    source, table = directory / "x.arrow", pa.table({"x": values})
    with pa.ipc.new_stream(source, table.schema) as out:
        out.write_table(table)
    br.lake.process_and_write_lake(source, directory / "c", directory / "t", rules=[])
    return directory / "c" / "x.arrow.parquet"


@pytest.mark.parametrize("seed", range(10))
def test_tuning_changes_no_row(seed, tmp_path, rng, tunings):
    table = random_table(rng, rng.choice([1, 70, 900]), FLAT_TYPES | NESTED_TYPES)
    path = parquet(tmp_path / "in" / "a.parquet", table, **random_options(rng))
    bound = rng.choice([0, 3, 50, 97, 100])
    keep = [k >= bound for k in table["k"].to_pylist()]
    want = {"clean": rows_where(table, keep), "trash": rows_where(table, [not k for k in keep])}
    for tuning in tunings():
        rules, out = [f"k >= {bound}"], tmp_path / tuning
        assert counts(path, *rules) == (len(want["clean"]), len(want["trash"]))
        halves = br.filter.filter_matrix(path, rules)._asdict()
        codec = random_options(rng)["compression"]
        br.lake.process_and_write_lake(
            path.parent, out / "clean", out / "trash", rules=rules, compression=codec
        )
        for side, rows in want.items():
            assert_same(halves[side].select(rows.column_names), rows)
            assert (out / side / path.name).exists() == bool(len(rows))
            if len(rows):
                assert_same(pq.read_table(out / side).select(rows.column_names), rows)


def test_idle_workers_change_neither_rows_nor_batches(tmp_path, rng, monkeypatch):
    flat = {kind: make for kind, make in FLAT_TYPES.items() if kind != pa.string_view()}
    table = pa.concat_tables([random_table(rng, 1000, flat)] * 150).combine_chunks()
    path = parquet(tmp_path / "a.parquet", table, dictionary_pagesize_limit=500)
    keep, current, batches = pc.field("k") >= 20, _settings.current, []
    for threads in 1, 5:
        monkeypatch.setattr(_settings, "current", lambda n=threads: current() | {"threads": n})
        clean, trash = br.filter.filter_matrix(path, ["k >= 20"])
        batches.append([len(batch) for batch in clean.to_batches()])
        for got, want in (clean, table.filter(keep)), (trash, table.filter(~keep)):
            assert_same(got.select(table.column_names), want)
    assert batches[0] == batches[1]
    assert len(batches[0]) > 1


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
@pytest.mark.parametrize("last", ["abcd", "abcé", "é"])
def test_length_counts_characters_whether_or_not_all_are_ascii(kind, last):
    words = ["é", *["", "abc", None, "abcd", "x" * 40] * 9, last]
    table = pa.table({"x": pa.array(words, kind)})[1:]
    for length in 0, 1, 4, 5:
        clean = br.filter.filter_table(table, [f"length(x) == {length}"]).clean
        want = [word for word in words[1:] if word is not None and len(word) == length]
        assert clean["x"].to_pylist() == want


@pytest.mark.parametrize("seed", range(4))
def test_every_type_is_selected_in_memory(seed, rng):
    extra = {pa.large_list(pa.int8()): lambda _: [1], pa.list_(pa.int8(), 2): lambda _: [1, None]}
    table = random_table(rng, 300, FLAT_TYPES | NESTED_TYPES | extra).slice(rng.randrange(20))
    for bound in 0, 4, 60:
        keep = [k >= bound for k in table["k"].to_pylist()]
        assert_same(br.filter.filter_table(table, [f"k >= {bound}"]).clean, rows_where(table, keep))


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [
        (pa.int32(), "DELTA_BINARY_PACKED"),
        (pa.int64(), "DELTA_BINARY_PACKED"),
        (pa.string(), "DELTA_LENGTH_BYTE_ARRAY"),
        (pa.string(), "DELTA_BYTE_ARRAY"),
        (pa.binary(3), "DELTA_BYTE_ARRAY"),
        (pa.float64(), "BYTE_STREAM_SPLIT"),
        (pa.decimal128(38, 10), "BYTE_STREAM_SPLIT"),
        (pa.bool_(), "RLE"),
    ],
)
def test_encodings(kind, encoding, tmp_path, rng):
    for _ in range(5):
        table = random_table(rng, 700, {kind: FLAT_TYPES[kind]})
        options = {"use_dictionary": False, "column_encoding": {"c0": encoding}}
        assert_same(read(parquet(tmp_path / "a.parquet", table, **options)), table)


@pytest.mark.parametrize(
    "values",
    [
        pa.array([[1], None], pa.large_list(pa.int8())),
        pa.array([[1, 2], [3, None]], pa.list_(pa.int8(), 2)),
        pa.array([["a"], None], pa.list_(pa.large_string())),
        pa.array([["a"], []], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
        pa.array([b"0123456789abcdef", None], pa.uuid()),
        pa.array(["{}", None], pa.json_()),
        pa.array([1, None], pa.timestamp("s", "UTC")),
        pa.array([1, None], pa.time32("s")),
        pa.array([86_400_000, None], pa.date64()),
        pa.array([1, None], pa.decimal32(5, 1)),
        pa.array([1.5, None]).cast(pa.float16()),
        pa.array([7, 7]).dictionary_encode(),
    ],
    ids=lambda values: str(values.type),
)
def test_rarer_types_come_back_as_from_pyarrow(values, tmp_path):
    want = pq.read_table(parquet(tmp_path / "a.parquet", {"x": values}))
    assert_same(read(tmp_path / "a.parquet"), want)
    assert_same(pq.read_table(written_from_arrow(values, tmp_path)), want)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (pa.array([86_400_000 << 31], pa.date64()), "too far off"),
        (pa.array([5_000_000], pa.int32()).view(pa.time32("s")), "too far off"),
        (pa.array([1 << 60], pa.timestamp("s")), "too far off"),
        (pa.array([1, 1 << 15], pa.decimal128(9)).view(pa.decimal128(4)), "more digits"),
        (pa.array([1, -(10**30)], pa.decimal128(38)).view(pa.decimal128(20)), "more digits"),
    ],
    ids=["date64", "time32", "timestamp", "short decimal", "long decimal"],
)
def test_a_value_that_parquet_would_change_is_refused(values, reason, tmp_path):
    with pytest.raises(ValueError, match=f'column "x" holds .*{reason}'):
        written_from_arrow(values, tmp_path)
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.mark.parametrize(
    "entries", [["a", "a", "b", "c"], ["", None, "b", "c"], [None, "a", "b", "c"]]
)
def test_categories_are_written_once_each_and_without_nulls(entries, tmp_path):
    values = pa.DictionaryArray.from_arrays([0, 1, 2, 1], entries)
    [got] = pq.read_table(written_from_arrow(values, tmp_path))["x"].chunks
    assert got.to_pylist() == values.to_pylist()
    assert got.dictionary.to_pylist() == sorted(set(entries) - {None})


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(("each", "indices"), [(64, pa.int8()), (65, pa.int32())])
def test_categories_that_outgrow_their_indices_get_wider_ones(each, indices, nested, tmp_path):
    def batch(letter, indices):
        words = pa.array([f"{letter}{n}" for n in range(each)], pa.dictionary(indices, pa.string()))
        if nested:
            lists = pa.ListArray.from_arrays(range(each + 1), words)
            return pa.StructArray.from_arrays([pa.array(range(each)), lists], "nl")
        return words

    values = pa.chunked_array([batch("a", pa.int8()), batch("b", pa.int8())])
    path = written_from_arrow(values, tmp_path)
    for got in pq.read_table(path)["x"], read(path)["x"]:
        assert got.to_pylist() == values.to_pylist()
        assert got.type == batch("a", indices).type


def test_a_huge_row_group_is_shared_among_workers(tmp_path):
    n = pa.array(range(2_500_000))
    table = pa.table({"n": n, "few": pc.bit_wise_and(n, 7), "text": n.cast(pa.string())})
    path = parquet(tmp_path / "a.parquet", table, row_group_size=len(table))
    clean, trash = br.filter.filter_matrix(path, ["few != 3"], with_source=True)
    assert clean.equals(table.filter(pc.field("few") != 3))
    assert trash["audit_source_row"].equals(trash["n"].cast(pa.uint64()))


@pytest.mark.parametrize("rows", [5000, 8193, 70_001])
def test_wide_integers_are_read_by_everyone(rows, tmp_path, rng):
    table = pa.table(
        {
            "at": pa.array(
                [10**15 + i * 1000 + rng.randrange(9999) for i in range(rows)], pa.timestamp("us")
            ),
            "serial": [None if i % 50 == 7 else i for i in range(rows)],
            "hash": pa.array([rng.getrandbits(64) for _ in range(rows)], pa.uint64()),
        }
    )
    path = parquet(tmp_path / "a.parquet", table, use_dictionary=False)
    br.lake.process_and_write_lake(path, tmp_path / "c", tmp_path / "t", rules=[])
    out = tmp_path / "c" / "a.parquet"
    assert all(
        pq.read_metadata(out).row_group(0).column(i).encodings == ("PLAIN", "RLE") for i in range(3)
    )
    by_duckdb = duckdb.read_parquet(str(out)).to_arrow_table()
    assert read(out) == pq.read_table(out) == pl.read_parquet(out).to_arrow() == by_duckdb == table


def test_pandas_gets_its_index_and_categories_back(tmp_path):
    sizes = pd.Categorical(["s", "l", "s"], ["s", "m", "l"], ordered=True)
    frame = pd.DataFrame({"size": sizes, "wait": pd.to_timedelta([1, 2, 3], "s")}, index=[5, 9, 6])
    frame.to_parquet(tmp_path / "a.parquet")
    rules = ["wait != INTERVAL '2 seconds'"]
    br.lake.process_and_write_lake(
        tmp_path / "a.parquet", tmp_path / "c", tmp_path / "t", rules=rules
    )
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "c"), frame.loc[[5, 6]])
    clean = br.filter.filter_matrix(tmp_path / "a.parquet", rules).clean
    pd.testing.assert_frame_equal(clean.to_pandas(), frame.loc[[5, 6]])


@pytest.mark.parametrize("seed", range(4))
def test_written_statistics_are_those_of_the_kept_rows(seed, tmp_path, rng):
    table = random_table(rng, 400, FLAT_TYPES)
    path = parquet(tmp_path / "a.parquet", table, use_dictionary=seed % 2 == 0)
    br.lake.process_and_write_lake(path, tmp_path / "c", tmp_path / "t", rules=["k < 3"])
    kept = pq.read_table(tmp_path / "c")
    ours = pq.read_metadata(tmp_path / "c" / "a.parquet").row_group(0)
    theirs = pq.read_metadata(parquet(tmp_path / "b.parquet", kept)).row_group(0)
    for i, values in enumerate(kept.columns[:-1]):
        got, want = ours.column(i).statistics, theirs.column(i).statistics
        assert got.null_count == values.null_count
        has_nan = pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py()
        assert got.has_min_max == (want.has_min_max and not has_nan and values.type != pa.bool_())
        if got.has_min_max:
            assert (got.min, got.max) == (want.min, want.max), values.type


def test_other_engines_do_not_skip_nan(tmp_path):
    path = parquet(tmp_path / "a.parquet", {"x": [1.0, float("nan")]})
    br.lake.process_and_write_lake(path, tmp_path / "c", tmp_path / "t", rules=[])
    assert pl.scan_parquet(tmp_path / "c").filter(pl.col("x") > 5).collect().height == 1
    assert len(duckdb.read_parquet(f"{tmp_path}/c/*").filter("x > 5").fetchall()) == 1


def test_clean_files_keep_no_trace_of_rejected_values(tmp_path):
    path = parquet(tmp_path / "a.parquet", {"x": ["fine", "secret"] * 50})
    clean, rules = tmp_path / "c", ["length(x) == 4"]
    br.lake.process_and_write_lake(path, clean, tmp_path / "t", rules=rules, compression="none")
    assert b"secret" not in (clean / "a.parquet").read_bytes()


def test_a_page_checksum_is_verified(tmp_path):
    options = {"write_page_checksum": True, "compression": "none", "write_statistics": False}
    for values in ["needle"], [["needle"]]:
        path = parquet(tmp_path / "a.parquet", {"x": values}, **options)
        path.write_bytes(path.read_bytes().replace(b"needle", b"noodle"))
        with pytest.raises(OSError, match="a.parquet.*checksum"):
            read(path)


@pytest.mark.parametrize(
    "rule", ["x > 4", "x > 9", "x >= 5", "x != 7", "x BETWEEN 5 AND 9", "x = 5"]
)
def test_statistics_and_dictionaries_decide_only_what_they_prove(rule, tmp_path):
    for values in [5, 7, 9], [5, None, 9], [5, 5]:
        want = len(duckdb.from_arrow(pa.table({"x": values})).filter(rule).fetchall())
        for coded in True, False:
            path = parquet(tmp_path / "a.parquet", {"x": values}, use_dictionary=coded)
            assert counts(path, rule) == (want, len(values) - want)


@pytest.mark.parametrize(
    "rule",
    [
        "abs(x) > 5",
        "x * x >= 81",
        "x * x BETWEEN 1 AND 100",
        "1 / x < 5",
        "(1 / x) IS NOT NULL",
        "(1 / (x * x - 81)) IS NULL",
        "x > -10 AND abs(x) > 5",
    ],
)
def test_bounds_prove_nothing_about_a_computed_value(rule, tmp_path):
    path = parquet(tmp_path / "a.parquet", {"x": [-9, 0, 9]})
    assert counts(path, rule) == (2, 1)


@pytest.mark.parametrize("coded", [False, True])
def test_int96_says_when_it_drops_nanoseconds(coded, tmp_path):
    options = {"use_deprecated_int96_timestamps": True, "use_dictionary": coded}
    whole, finer = (pa.array([n], pa.timestamp("ns")) for n in (5000, 5001))
    want = read(parquet(tmp_path / "a.parquet", {"at": whole}, **options))
    with pytest.warns(br.BasalticWarning, match="last three digits in: .*b.parquet"):
        assert read(parquet(tmp_path / "b.parquet", {"at": finer}, **options)) == want


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    ("value", "encoding"),
    [(7, "DELTA_BINARY_PACKED"), ("a", "DELTA_LENGTH_BYTE_ARRAY"), ("a", "DELTA_BYTE_ARRAY")],
)
def test_a_nested_page_of_deltas_cannot_declare_a_huge_block(value, encoding, version, tmp_path):
    options = {"use_dictionary": False, "compression": "none", "data_page_version": version}
    options |= {"column_encoding": {"x.list.element": encoding}}
    for lists in [[None], []], [[value] * 77, None]:
        column = pa.array(lists, pa.list_(pa.scalar(value).type))
        path = parquet(tmp_path / "a.parquet", {"x": column}, **options)
        assert read(path)["x"].to_pylist() == lists
    raw = path.read_bytes()
    at = max(raw.rfind(block + b"\x04\x4d") for block in (b"\x80\x01", b"\x80\x02"))
    path.write_bytes(raw[:at] + b"\x80\x80\x80\x80\x0f\x01\x4d" + raw[at + 7 :])
    with pytest.raises(OSError, match="a.parquet.*bad delta header"):
        read(path)


def test_other_readers_decode_pages_without_matches(tmp_path):
    rng = np.random.default_rng(0)
    table = pa.table({"x": rng.geometric(0.02, 600_000), "y": rng.integers(0, 256, 600_000)})
    source = parquet(tmp_path / "in/a.parquet", table)
    br.lake.generate_gold_table(source.parent, tmp_path / "out", "1", rules=[])
    written = tmp_path / "out/a.parquet"
    assert pq.read_table(written) == table
    assert pl.read_parquet(written).equals(pl.from_arrow(table))
    assert duckdb.sql(f"FROM '{written}'").to_arrow_table() == table
    assert written.stat().st_size < 1.03 * source.stat().st_size
