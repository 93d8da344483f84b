"""Audit columns, built-in rules, arguments, and tables to and from other libraries."""

import datetime as dt
import gc

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import parquet, read, text

NUMBERS = pa.table({"x": [0, 5, 70, None]})


class TestAudit:
    def test_codes_and_lists_past_64_rules(self):
        trash = br.filter.filter_table(NUMBERS, [f"x > {i}" for i in range(70)]).trash
        assert trash["audit_error_code"].to_pylist() == [2**64 - 1, 2**64 - 32, 2**64 - 1]
        assert trash["audit_violated_rules"].to_pylist() == [list(range(n, 70)) for n in (0, 5, 0)]
        assert br.filter.explain(trash)["audit_reasons"][1].as_py()[-1] == "x > 69"

    @pytest.mark.parametrize(("rules", "columns"), [(64, 2), (65, 3)])
    def test_empty_trash_has_its_columns(self, rules, columns):
        trash = br.filter.filter_table(NUMBERS[:0], ["x > 0"] * rules).trash
        assert trash.schema.types == [pa.int64(), pa.uint64(), pa.list_(pa.uint32())][:columns]

    def test_a_warn_rule_sets_its_bit_and_rejects_nothing(self):
        rules = {"big": br.Rule("x > 10", severity="warn"), "known": "x IS NOT NULL"}
        clean, trash = br.filter.filter_table(NUMBERS, rules)
        assert clean["x"].to_pylist() == [0, 5, 70]
        assert br.filter.explain(trash)["audit_reasons"].to_pylist() == [["big", "known"]]

    def test_trash_can_be_filtered_again(self, tmp_path):
        parquet(tmp_path / "sub" / "a.parquet", NUMBERS.replace_schema_metadata({"owner": "me"}))
        trash = br.filter.filter_matrix(tmp_path, ["x > 10"], with_source=True).trash
        clean, again = br.filter.filter_table(trash, ["TRUE", "x > 1"])
        assert clean.equals(NUMBERS[1:2])
        assert clean.schema.metadata == {b"owner": b"me"}
        assert again.to_pydict() == {
            "x": [0, None],
            "audit_error_code": [2, 2],
            "audit_source_file": ["sub/a.parquet"] * 2,
            "audit_source_row": [0, 3],
        }

    def test_a_foreign_audit_column_is_refused(self):
        with pytest.raises(ValueError, match="audit_error_code"):
            br.filter.filter_table(pa.table({"audit_error_code": [1]}), [])

    def test_explain_reads_each_file_by_its_own_rules(self, tmp_path):
        for name, rule in ("a", "x > 1"), ("b", "x < 9"):
            parquet(tmp_path / f"{name}.parquet", br.filter.filter_table(NUMBERS[:3], [rule]).trash)
        assert br.filter.explain(tmp_path)["audit_reasons"].to_pylist() == [["x > 1"], ["x < 9"]]
        with pytest.raises(ValueError, match="not trash"):
            br.filter.explain(NUMBERS)


def codes(engine, **columns):
    batch = pa.record_batch(columns)
    clean, trash = engine.process_batch(batch.append_column("n", pa.array(range(len(batch)))))
    assert isinstance(clean, pa.RecordBatch)
    found = dict(zip(trash["n"].to_pylist(), trash["audit_error_code"].to_pylist(), strict=True))
    return [found.get(n, 0) for n in range(len(batch))]


class TestBuiltInRules:
    def test_documented_cases(self):
        trips = {
            "passenger_count": pa.array([1, 2, 12, 1, None], pa.int8()),
            "fare_amount": [15.5, -5, 50, 0, float("nan")],
            "trip_distance": [2.5, 0, 1.2, 5, None],
        }
        assert codes(br.filter, **trips) == [0, 2, 1, 6, 3]
        assert codes(br.MatrixEngine(1, 12, -float("inf")), **trips) == [0, 0, 0, 0, 3]

    def test_speed(self):
        start = dt.datetime(2025, 1, 1)
        ends = [start + dt.timedelta(minutes=m) for m in (60, 59, 0, -1, 0)] + [None]
        trips = {
            "passenger_count": [1] * 6,
            "fare_amount": [9, 9, 9, 9, 9, 0],
            "trip_distance": [100, 100, 1, 1, 0, 1],
            "tpep_pickup_datetime": [start] * 6,
            "tpep_dropoff_datetime": ends,
        }
        assert codes(br.filter, **trips) == [0, 4, 4, 4, 0, 2]
        assert codes(br.MatrixEngine(max_speed_mph=200), **trips) == [0, 0, 4, 4, 0, 2]

    def test_absent_columns_set_nothing_and_warn(self):
        with pytest.warns(br.BasalticWarning, match="Pass `rules`"):
            assert codes(br.filter, fare_amount=["1", "free"]) == [0, 2]


class TestUnitingFiles:
    def test_names_unite_and_types_widen(self, tmp_path):
        parquet(tmp_path / "a.parquet", {"x": pa.array([1], pa.int32()), "s": pa.nulls(1)})
        parquet(tmp_path / "b.parquet", {"y": [True], "x": [2.5], "s": ["b"]})
        trash = br.filter.filter_matrix(tmp_path, ["FALSE"]).trash
        want = {"x": [1.0, 2.5], "s": [None, "b"], "y": [None, True], "audit_error_code": [1, 1]}
        assert list(trash.to_pydict().items()) == list(want.items())

    @pytest.mark.parametrize(("a", "b"), [(2**53 + 1, 0.5), (1, "one")])
    def test_loss_is_refused_and_the_files_are_named(self, a, b, tmp_path):
        parquet(tmp_path / "a.parquet", {"x": [a]})
        parquet(tmp_path / "b.parquet", {"x": [b]})
        with pytest.raises(ValueError, match="a.parquet.*b.parquet"):
            read(tmp_path)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda p: br.filter.filter_matrix(p, "x > 0"), TypeError),
        (lambda p: br.filter.filter_matrix(p, [1]), TypeError),
        (lambda p: br.filter.filter_matrix(7, []), TypeError),
        (lambda p: br.filter.filter_matrix(p, [], on_missing="maybe"), ValueError),
        (lambda p: br.filter.filter_matrix(p, [], read_options={}), TypeError),
        (lambda p: br.filter.filter_matrix(p.with_name("no.parquet"), []), FileNotFoundError),
        (lambda p: br.filter.filter_files_parallel(p, [], None, -1), OverflowError),
        (lambda p: br.filter.filter_files_parallel(p.parent, [], "2026"), ValueError),
        (lambda p: br.filter.filter_table([1], []), TypeError),
        (lambda p: br.filter.process_batch(NUMBERS), TypeError),
        (lambda p: br.filter.process_file(p, 0), ValueError),
        (lambda p: br.filter.process_file(p.rename(p.with_suffix(""))), ValueError),
        (lambda p: br.read.slice_rows(p, -1, 1), OverflowError),
        (lambda p: br.read.slice_rows(p, 0.5, 1), TypeError),
        (lambda p: br.read.slice_cols(p, "x", 0, 1), TypeError),
        (lambda p: br.lake.create_map(p.parent, fingerprint="md5"), ValueError),
        (lambda p: br.lake.split_file(p, 1, p.parent, "xlsx"), ValueError),
        (lambda p: br.ReadOptions(delimiter="::"), ValueError),
        (lambda p: br.Rule("x > 0", tolerance=2), ValueError),
    ],
)
def test_bad_arguments(call, error, tmp_path):
    with pytest.raises(error) as raised:
        call(parquet(tmp_path / "a.parquet", NUMBERS))
    assert isinstance(raised.value, br.BasalticError)


def address(table):
    return table["x"].chunk(0).buffers()[1].address


class TestOtherLibraries:
    @pytest.mark.parametrize("rows", [3, 50_000])
    @pytest.mark.parametrize(
        "wrap", [lambda t: t, pl.from_arrow, pa.Table.to_pandas, duckdb.from_arrow]
    )
    def test_results_outlive_their_source(self, wrap, rows):
        source = wrap(pa.table({"x": range(rows), "s": ["long enough for a buffer"] * rows}))
        whole, part = (br.filter.filter_table(source, [r]).clean for r in ("x >= 0", "x > 0"))
        del source
        gc.collect()
        assert whole["x"].to_pylist() == list(range(rows))
        assert part["s"].to_pylist() == ["long enough for a buffer"] * (rows - 1)

    @pytest.mark.parametrize(
        "wrap", [lambda t: t, pl.from_arrow, lambda t: t.to_pandas(types_mapper=pd.ArrowDtype)]
    )
    def test_clean_input_is_not_copied(self, wrap):
        table = pa.table({"x": range(50_000)})
        assert address(br.filter.filter_table(wrap(table), ["x >= 0"]).clean) == address(table)

    def test_output_is_not_copied_and_outlives_us(self, tmp_path):
        clean = read(parquet(tmp_path / "a.parquet", {"x": range(1000)}))
        polars, pandas = pl.from_arrow(clean), clean.to_pandas(types_mapper=pd.ArrowDtype)
        relation, start = duckdb.from_arrow(clean), address(clean)
        del clean
        gc.collect()
        assert address(polars.to_arrow()) == address(pa.table(pandas)) == start
        assert (
            polars["x"].sum() == pandas["x"].sum() == relation.sum("x").fetchall()[0][0] == 499_500
        )

    def test_a_stream_is_read_lazily_and_its_error_passes_through(self):
        def batches():
            yield from NUMBERS.to_batches()
            raise KeyError("mine")

        reader = pa.RecordBatchReader.from_batches(NUMBERS.schema, batches())
        pairs = br.filter.filter_batches(reader, ["x > 0"])
        with pytest.raises(KeyError, match="mine"):
            list(pairs)


def test_a_rule_that_prunes_is_told_of_by_its_own_number(tmp_path):
    for month in "7", "june":
        parquet(tmp_path / f"month={month}" / "a.parquet", {"x": [1]})
    with pytest.warns(br.BasalticWarning, match='rule 1 "month > 5".*"june"'):
        totals = br.filter.filter_files_parallel(tmp_path, ["x > 0", "month > 5"])
    assert (totals["pruned_dirs"], totals["clean_rows"]) == (1, 1)


def test_an_iterator_that_is_left_early_still_warns(tmp_path):
    text(tmp_path / "a.csv", "x,y\n1,2\n,\n3,4\n")
    text(tmp_path / "b.csv", "x,y\n5,6\n")
    with pytest.warns(br.BasalticWarning, match="nothing but separators.*a.csv") as caught:
        clean, _ = next(br.filter.filter_batches(tmp_path, []))
    assert (len(clean), len(caught)) == (2, 1)


def test_a_table_of_many_batches_is_split_as_a_stream_of_them_is():
    before = pa.total_allocated_bytes()
    table = pa.Table.from_batches(pa.table({"x": range(100_000)}).to_batches(1999))
    rules = ["x % 7 > 0"]
    pairs = list(br.filter.filter_batches(table.to_reader(), rules))
    split = br.filter.filter_table(table, rules)
    assert split.clean.equals(pa.Table.from_batches(clean for clean, _ in pairs))
    assert split.trash.equals(pa.Table.from_batches(trash for _, trash in pairs))
    assert split.trash.num_rows == 14_286

    # The batches that were asked for ahead are let go of too.
    batches = br.filter.filter_batches(table, rules, num_threads=1)
    next(batches)
    del batches, table, pairs, split
    assert pa.total_allocated_bytes() <= before
