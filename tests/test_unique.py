"""UNIQUE: which of the rows that share a key break it, wherever they come from."""

import datetime as dt
import random
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import basaltic_red as br
from basaltic_red._cli import main
from helpers import counts, parquet, passing, text
from oracle import FAMILIES, Unique, codes_in, error_codes, random_lake
from writers import WRITERS, write

pytestmark = pytest.mark.usefixtures("in_tmp")

LAKE = Path("lake")
NAN = float("nan")


def random_uniques(rng):
    def one():
        keep = rng.choice(["", "FIRST", "LAST", "LAST"])
        return Unique(
            rng.choice([["a"], ["a"], ["a", "b"], ["b"]]), keep, keep and rng.choice(["", "t"])
        )

    return [one() for _ in range(rng.choice([1, 2, 3]))]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(3))
def test_against_plain_python(family, seed, tunings):
    rng = random.Random(f"{family}{seed}")
    others = sorted(FAMILIES)
    families = {"a": family, "b": rng.choice(others), "t": rng.choice(others)}
    sizes = [rng.choice([0, 1, 70, 900]) for _ in range(3)] + [500]
    rows = random_lake(rng, LAKE, families, sizes, different=rng.choice([20, 2000]))
    uniques = random_uniques(rng)
    rules, want = [*map(str, uniques), "good"], error_codes(rows, uniques)
    for tuning in tunings():
        assert codes_in(br.filter.filter_batches(LAKE, rules)) == want, (rules, tuning)


@pytest.mark.parametrize("family", ["integers", "text"])
def test_more_keys_than_the_budget_holds(family, rng, monkeypatch):
    families = {"a": family, "t": "integers"}
    rows = random_lake(rng, LAKE, families, [40_000, 50_000], different=80_000)
    uniques = [Unique(["a"], "LAST", "t"), Unique(["t"])]
    rules = [*map(str, uniques), "good"]
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.004")
    monkeypatch.setenv("BASALTIC_RED_SCRATCH_DIR", "scratch")
    with pytest.raises(FileNotFoundError, match="scratch directory scratch"):
        counts(LAKE, *rules)

    Path("scratch").mkdir()
    assert codes_in(br.filter.filter_batches(LAKE, rules)) == error_codes(rows, uniques)
    assert list(Path("scratch").iterdir()) == []


@pytest.mark.parametrize(
    ("rule", "kept"),
    [
        ("UNIQUE (id)", [3, 5, 6]),
        ("unique(id) keep first", [0, 3, 5, 6]),
        ("UNIQUE (id) KEEP LAST", [3, 4, 5, 6]),
        ("UNIQUE (id) KEEP LAST BY t", [2, 3, 5, 6]),
        ("UNIQUE (id) KEEP FIRST BY t", [1, 3, 5, 6]),
        ("UNIQUE (id) KEEP LAST BY t, -row_number", [1, 3, 5, 6]),
        ("UNIQUE (id, t) KEEP FIRST", [0, 1, 3, 4, 5, 6]),
        ("UNIQUE (coalesce(id, 2)) KEEP FIRST", [0, 3]),
        ("UNIQUE (CASE WHEN t = 5 THEN id END)", [0, 3, 4, 5, 6]),
    ],
)
def test_which_row_is_kept(rule, kept):
    columns = {"id": [1, 1, 1, 2, 1, None, None], "t": [None, 5, 5, 5, NAN, 1, 1]}
    assert passing(columns, rule) == kept


def test_keys_that_repeat_nothing_or_only_seem_to():
    assert passing({"x": [NAN, NAN, 0.0, -0.0, 0.1 + 0.2, 0.3]}, "UNIQUE (x)") == [0, 1, 4, 5]
    assert passing({"a": ["ab", "a", ""], "b": ["", "b", "ab"]}, "UNIQUE (a, b)") == [0, 1, 2]
    assert passing({"s": ["A@x", "a@X", "b"]}, "UNIQUE (lower(s))") == [2]
    parquet(LAKE / "1.parquet", {"x": [2**53 + 1, 7]})
    parquet(LAKE / "2.parquet", {"x": [2.0**53, 7.0]})
    parquet(LAKE / "3.parquet", {"x": [Decimal("7.00000000000000000001")]})
    assert counts(LAKE, "UNIQUE (x)") == (3, 2)


@pytest.mark.parametrize(
    "versions",
    [
        ["9", "10", "n/a"],
        ["2025-01-01T12:00:00+09:00", "2025-01-01T05:00:00Z", ""],
        ["b", "c", "a"],
    ],
)
def test_by_orders_text_as_a_comparison_does(versions):
    assert passing({"id": [1, 1, 1], "v": versions}, "UNIQUE (id) KEEP LAST BY v") == [1]


def test_by_refuses_dates_that_are_unclear():
    with pytest.raises(br.RuleError, match="date_order"):
        passing({"id": [1, 1], "v": ["01/02/2025", "02/01/2025"]}, "UNIQUE (id) KEEP LAST BY v")


def test_a_bad_row_does_not_take_its_twin_along():
    path = text(Path("a.csv"), "id,x\n1,5\n1,-5\n2,EUR\n2,6\n3,7\n3,8\n")
    options = br.ReadOptions(column_types={"x": pa.int64()})
    split = br.filter.filter_matrix(
        path, ["UNIQUE (id)", "x IS NULL OR x > 0"], read_options=options
    )
    assert split.clean["x"].to_pylist() == [5, 6]
    assert split.trash["audit_error_code"].to_pylist() == [2, 0, 1, 1]


def test_a_warning_rejects_nothing_and_leaves_the_rows_to_the_next():
    table = pa.table({"a": [1, 1, 2], "b": [5, 6, 6]})
    rules = [br.Rule("UNIQUE (a)", severity="warn"), br.Rule("UNIQUE (b)", allow_null=True)]
    assert br.filter.filter_table(table, rules).trash["audit_error_code"].to_pylist() == [3, 2]


@pytest.mark.parametrize("ext", WRITERS)
def test_every_format(ext, tunings):
    ids = [n * 7 % 1500 for n in range(2000)]
    path = write(pa.table({"id": ids, "n": range(2000)}), Path(f"a.{ext}"))
    for _ in tunings():
        trash = br.filter.filter_matrix(path, ["UNIQUE (id) KEEP FIRST"]).trash
        assert trash["n"].to_pylist() == list(range(1500, 2000))


@pytest.mark.parametrize("ext", ["csv", "jsonl"])
def test_a_text_file_that_is_read_twice(ext, tunings):
    ids = [*range(60_000), 0.5, 3.0]
    lines = [f'{{"id":{n}}}' for n in ids] if ext == "jsonl" else ["id", *map(str, ids)]
    text(LAKE / f"1.{ext}", "\n".join(lines))
    parquet(LAKE / "2.parquet", {"id": [0.5, -1.0]})
    for _ in tunings():
        assert counts(LAKE, "UNIQUE (id)") == (60_000, 4)


@pytest.mark.parametrize("rows", [10, 200_000])
@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        pa.Table.to_pandas,
        pl.from_arrow,
        lambda table: duckdb.connect().from_arrow(table),
        lambda table: table.to_reader(max_chunksize=7000),
    ],
    ids=["pyarrow", "pandas", "polars", "duckdb", "one-shot"],
)
def test_frames_and_streams(convert, rows, monkeypatch):
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.008")
    table = pa.table({"id": [n % (rows - 3) for n in range(rows)], "n": range(rows)})
    rules = ["UNIQUE (id) KEEP LAST", "count(DISTINCT id) > 0"]
    split = br.filter.filter_table(convert(table), rules, report=True)
    assert split.clean["n"].to_pylist() == list(range(3, rows))
    assert split.report.aggregates["observed"].to_pylist() == [
        [("count(DISTINCT id)", str(rows - 3))]
    ]


def test_a_stream_that_fails_or_cannot_be_kept(monkeypatch):
    batch = pa.record_batch({"id": range(200_000)})

    def broken():
        yield batch
        raise ConnectionError("the source has gone")

    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.008")
    with pytest.raises(ConnectionError, match="the source has gone"):
        br.filter.validate(
            pa.RecordBatchReader.from_batches(batch.schema, broken()), ["UNIQUE (id)"]
        )
    monkeypatch.setenv("BASALTIC_RED_SCRATCH_DIR", "nowhere")
    with pytest.raises(FileNotFoundError, match="scratch directory nowhere"):
        br.filter.validate(pa.table(batch).to_reader(), ["UNIQUE (id)"])


def test_every_call_sees_the_whole_target(capsys):
    text(LAKE / "day=1" / "a.csv", "id\n1\n2\n")
    text(LAKE / "day=2" / "a.csv", "id\n1\n3\n3\n")
    rules = text(Path("rules.toml"), '[[rule]]\nexpression = "UNIQUE (id)"\n')
    preview = br.read.preview_sample(LAKE, 1, rules=br.load_rules(rules))
    assert preview.trash["id"].to_pylist() == [1]
    assert counts(LAKE, "UNIQUE (day, id)") == (3, 2)
    assert counts(LAKE, "UNIQUE (day) KEEP FIRST") == (2, 3)
    assert br.filter.validate(LAKE, ["UNIQUE (id)"], "day=1").ok
    assert main(["check", "lake", "--rules", "rules.toml"]) == 1
    assert "UNIQUE (id)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([7, -3], ["7", "-3"]),
        ([0.1, 1e30], ["0.1", "1000000000000000019884624838656"]),
        (["é", ""], ["é", ""]),
        ([True, False], ["true", "false"]),
        ([dt.date(2025, 3, 1), dt.date(9999, 12, 31)], ["2025-03-01", "9999-12-31"]),
        ([dt.time(1, 2, 3), dt.time(0)], ["01:02:03", "00:00:00"]),
    ],
)
def test_the_commonest_repeats(values, shown):
    table = pa.table({"x": [values[1], *values, values[0], values[0]]})
    offenders = br.filter.validate(table, ["UNIQUE (x) KEEP FIRST"]).offenders
    assert offenders["value"].to_pylist() == shown
    assert offenders["rows"].to_pylist() == [3, 2]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("UNIQUE (idd)", 'no column "idd"'),
        ("UNIQUE (id) KEEP LAST BY when", 'no column "when"'),
        ("UNIQUE (id) KEEP", "expected FIRST or LAST"),
        ("UNIQUE (id) BY id", "expected KEEP FIRST"),
        ("UNIQUE ()", "expected a column"),
        ("UNIQUE (id) AND id > 0", "a whole rule"),
        ("id > 0 OR UNIQUE (id)", "a whole rule"),
        ("UNIQUE (max(id))", "cannot have an aggregate"),
        ('UNIQUE ("id") KEEP FIRST', "reads no column.*backticks"),
        ('UNIQUE (id, lower("drifts"))', "reads no column"),
        ('UNIQUE (id) KEEP LAST BY "drifts"', "reads no column"),
        ("UNIQUE (id) KEEP LAST BY 2", "reads no column"),
        ('count(DISTINCT "id") = 1', "reads no column"),
        ("UNIQUE (tags)", "cannot be compared"),
        ("UNIQUE (drifts)", "a number in .*1.parquet but text in .*2.parquet.*column_types"),
        ("UNIQUE (id) KEEP LAST BY drifts", "column_types"),
    ],
)
def test_a_mistake_writes_nothing(rule, message):
    parquet(LAKE / "1.parquet", {"id": [1], "tags": [[1]], "drifts": [1]})
    parquet(LAKE / "2.parquet", {"id": [2], "tags": [[1]], "drifts": ["1"]})
    with pytest.raises(br.RuleError, match=message):
        br.lake.process_and_write_lake(LAKE, "clean", "trash", rules=[rule])
    assert list(Path().glob("[ct]*/*")) == []


def test_column_types_make_keys_comparable():
    parquet(LAKE / "1.parquet", {"id": [1]})
    parquet(LAKE / "2.parquet", {"id": ["1", "x"]})
    parquet(LAKE / "3.parquet", {"id": pa.array([None], pa.date32())})
    options = br.ReadOptions(column_types={"id": pa.string()})
    assert counts(LAKE, "UNIQUE (id)", read_options=options) == (2, 2)


def test_a_file_without_the_key_is_as_on_missing_says():
    parquet(LAKE / "1.parquet", {"id": [1, 1]})
    parquet(LAKE / "2.parquet", {"other": [1, 1]})
    for on_missing in "null", "skip":
        with pytest.warns(br.BasalticWarning, match="2.parquet"):
            assert counts(LAKE, "UNIQUE (id)", on_missing=on_missing) == (2, 2)
    with pytest.raises(br.RuleError, match='2.parquet, there is no column "id"'):
        counts(LAKE, "UNIQUE (id)", on_missing="error")


def test_a_column_that_is_called_unique():
    assert passing({"unique": [1, 0], "unique (id)": [0, 1]}, "unique > 0") == [0]
    assert passing({"unique": [1, 0], "unique (id)": [0, 1]}, "unique (id) > 0") == [1]


def test_a_file_that_changes_between_the_passes():
    for n in 1, 2, 3, 4:
        parquet(LAKE / f"{n}.parquet", {"id": [n]})
    batches = br.filter.filter_batches(LAKE, ["UNIQUE (id)"], num_threads=1)  # More read ahead.
    next(batches)
    parquet(LAKE / "4.parquet", {"id": [1], "more": [1]})
    with pytest.raises(OSError, match="4.parquet: it changed between the two passes"):
        list(batches)


@pytest.mark.parametrize("family", FAMILIES)
def test_count_distinct(family, rng, tunings):
    rows = random_lake(rng, LAKE, {"a": family}, [700, 0, 900], different=1000)
    want = len({row["a"] for row in rows} - {None})
    for _ in tunings():
        assert br.filter.validate(LAKE, [f"count(DISTINCT a) = {want}"]).ok


def test_count_distinct_takes_nan_for_one_value():
    table = pa.table({"x": [NAN, NAN, None, 1], "y": [1, 2, 3, 3]})
    assert br.filter.validate(table, ["count(DISTINCT x) = 2 AND count(DISTINCT y) = 3"]).ok


@pytest.mark.parametrize("value", ["CAST(x AS int)", "x * x", "1 / (x - 4294967296)"])
def test_a_key_that_fails_does_not_pass_in_silence(value):
    columns = {"id": [1, 1, 1], "x": [2**32, 2**32, 1]}
    with pytest.warns(br.BasalticWarning, match="lets pass.*overflows, divides by zero"):
        assert passing(columns, f"UNIQUE (id, {value})") == [0, 1, 2]
    with pytest.warns(br.BasalticWarning, match="ranks last.*overflows, divides by zero"):
        assert passing(columns, f"UNIQUE (id) KEEP FIRST BY {value}") == [2]
    assert passing({"x": [None, None, 1]}, f"UNIQUE ({value})") == [0, 1, 2]
