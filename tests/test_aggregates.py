"""Rules about all rows together."""

import datetime as dt
import math
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from fractions import Fraction

import duckdb
import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import FLAT_TYPES, findings, parquet, text
from writers import WRITERS, trips, write

FUNCTIONS = ["count", "sum", "avg", "min", "max", "stddev"]
NAN, INF = math.nan, math.inf


def as_target(source):
    return pa.table(source) if isinstance(source, dict) else source


def observe(source, *aggregates, **options):
    rules = [f"{aggregate} IS NOT NULL" for aggregate in aggregates]
    report = br.filter.validate(as_target(source), rules, **options)
    return [value for ((_, value),) in report.aggregates["observed"].to_pylist()]


def holds(source, rule, **options):
    return br.filter.validate(as_target(source), [rule], **options).rules["ok"][0].as_py()


def exactly(values):
    """Return what FUNCTIONS give, by fractions."""
    exact = [Fraction(value) for value in values if value is not None]
    total = sum(exact)
    return [len(exact), total, total / len(exact), min(exact), max(exact), statistics.stdev(exact)]


MAKERS = {
    pa.float64(): lambda rng: rng.uniform(-1, 1) * 10.0 ** rng.choice([-320, -9, 0, 0, 16, 150]),
    pa.int64(): lambda rng: rng.choice([2**63 - 1, 2**63 - 1, -(2**63), rng.getrandbits(40)]),
    pa.uint64(): lambda rng: rng.getrandbits(64),
    pa.int8(): lambda rng: rng.randrange(-128, 128),
    pa.decimal128(9, 2): lambda rng: Decimal(f"{rng.randrange(-(10**8), 10**8)}e-2"),
    pa.decimal128(38, 10): lambda rng: Decimal(f"{rng.randrange(10**38)}e-10"),
}


@pytest.mark.parametrize("kind", MAKERS, ids=str)
@pytest.mark.parametrize("different", [7, 5000])
def test_results_are_exact_whatever_the_tuning(kind, different, rng, tmp_path, tunings):
    pool = [MAKERS[kind](rng) for _ in range(different)]
    values = [None if rng.random() < 0.1 else rng.choice(pool) for _ in range(6000)]
    for i in range(3):
        part = {"x": pa.array(values[i::3], kind)}
        parquet(tmp_path / f"{i}.parquet", part, row_group_size=700, use_dictionary=i > 0)

    wanted = exactly(values)
    is_float = [False, *(kind == pa.float64() or f in ("avg", "stddev") for f in FUNCTIONS[1:])]
    for tuning in tunings():
        found = observe(tmp_path, *(f"{function}(x)" for function in FUNCTIONS))
        for got, want, rounded in zip(found, wanted, is_float, strict=True):
            assert float(got) == float(want) if rounded else Fraction(got) == want, tuning


@pytest.mark.parametrize("extension", WRITERS)
def test_every_format_agrees_with_duckdb(extension, tmp_path):
    table = trips(1000)
    aggregates = [
        "count(*)",
        "count(passenger_count)",
        "count(passenger_count + 1)",
        "count_if(paid)",
        "count_if(passenger_count > 2 AND fare_amount < 9)",
        "sum(id * passenger_count)",
        "avg(fare_amount / trip_distance)",
        "stddev(passenger_count)",
        "min(abs(fare_amount))",
        "max(length(note))",
    ]
    wanted = duckdb.from_arrow(table).aggregate(", ".join(aggregates)).fetchall()[0]
    path = write(table, tmp_path / f"t.{extension}")
    assert list(map(float, observe(path, *aggregates))) == pytest.approx(wanted, rel=1e-12)
    assert holds(path, "max(day) == 2025-11-07 AND min(note) == 'plain'")


@pytest.mark.parametrize("statistics", [True, False])
def test_extremes_are_the_same_from_statistics(statistics, rng, tmp_path, tunings):
    kinds = [kind for kind in FLAT_TYPES if kind != pa.bool_() and not pa.types.is_dictionary(kind)]
    table = pa.table(
        {
            f"c{i}": pa.array([FLAT_TYPES[k](rng) for _ in range(900)], k)
            for i, k in enumerate(kinds)
        }
    )
    extremes = [f"{f}({name})" for name in table.column_names for f in ("min", "max")]
    options = {"write_statistics": statistics, "store_decimal_as_integer": True}
    path = parquet(tmp_path / "t.parquet", table, row_group_size=200, **options)
    wanted = observe(table, *extremes)
    for tuning in tunings():
        assert observe(path, *extremes) == wanted, tuning


def test_cancelling_loses_nothing():
    assert observe({"x": [1e308, 1e308, 1.0, -1e308, -1e308]}, "sum(x)") == ["1.0"]
    assert observe({"x": [1e15 + 1, 1e15 + 2, 1e15 + 3]}, "stddev(x)") == ["1.0"]
    assert observe({"x": [1e308, 1e308]}, "sum(x)", "avg(x)") == ["+Inf", "1e+308"]
    assert holds({"x": [2**62] * 8}, f"sum(x) * count(*) == {2**68}")


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        ([1.0, NAN], ["2", "NaN", "NaN", "1.0", "NaN", "NaN"]),
        ([NAN], ["1", "NaN", "NaN", "NaN", "NaN", None]),
        ([1.0, INF], ["2", "+Inf", "+Inf", "1.0", "+Inf", "NaN"]),
        ([1.0, -INF], ["2", "-Inf", "-Inf", "-Inf", "1.0", "NaN"]),
        ([-INF, -INF], ["2", "-Inf", "-Inf", "-Inf", "-Inf", "NaN"]),
        ([INF, NAN], ["2", "NaN", "NaN", "+Inf", "NaN", "NaN"]),
        ([INF, -INF], ["2", "NaN", "NaN", "-Inf", "+Inf", "NaN"]),
        ([None], ["0", None, None, None, None, None]),
        ([], ["0", None, None, None, None, None]),
    ],
)
def test_values_that_are_not_finite(values, wanted):
    column = {"x": pa.array(values, pa.float64())}
    assert observe(column, *(f"{function}(x)" for function in FUNCTIONS)) == wanted


@pytest.mark.parametrize("argument", ["x * y * y", "x / (y - 4294967296)", "CAST(y AS int)"])
def test_an_argument_that_fails_is_not_left_out_in_silence(argument):
    with pytest.warns(br.BasalticWarning, match="overflows, divides by zero"):
        assert holds({"x": [1, 1], "y": [1, 2**32]}, f"sum({argument}) <= 1")
    assert holds({"x": [1, 1], "y": [1, None]}, f"sum({argument}) <= 1")


@pytest.mark.parametrize("call", ["count({})", "count(DISTINCT {})", "count_if({} != 0)"])
@pytest.mark.parametrize("argument", ["y * y", "1 / (y - 4294967296)", "CAST(y AS int)"])
def test_nor_is_it_in_a_count(call, argument):
    rule = call.format(argument) + " = 1"
    with pytest.warns(br.BasalticWarning, match="overflows, divides by zero"):
        assert holds({"y": [1, 2**32]}, rule)
    assert holds({"y": [1, None]}, rule)


def test_functions_within_and_around_aggregates():
    table = {"x": [1, None, 4], "s": ["9", "12", None], "at": ["2024-12-31", "2025-01-02", None]}
    for rule in [
        "sum(coalesce(x, 10)) == 15 AND sum(CASE WHEN x > 1 THEN x END) == 4",
        "sum(x) % 2 == 1 AND round(avg(x) + 0.1) == 3 AND count(*) IN (3, 4)",
        "max(CAST(s AS int)) == 12 AND max(s) == '9' AND length(min(s)) == 2",
        "year(max(at)) == 2025 AND coalesce(max(x + NULL), 7) == 7",
        "CASE WHEN count(*) > 100 THEN avg(x) > 9 ELSE max(x) < 9 END",
    ]:
        assert holds(table, rule), rule


def test_how_other_types_are_shown():
    at = dt.datetime(1969, 12, 31, 22, 30, 0, 500_000)
    table = {
        "at": [at],
        "zoned": pa.array([at], pa.timestamp("ms", "Europe/Paris")),
        "day": [at.date()],
        "clock": [at.time()],
        "wait": pa.array([-90], pa.duration("s")),
        "single": pa.array([0.1], pa.float32()),
        "word": [""],
    }
    assert observe(table, *(f"max({name})" for name in table)) == [
        "1969-12-31T22:30:00.5",
        "1969-12-31T22:30:00.5Z",
        "1969-12-31",
        "22:30:00.5",
        "-PT90S",
        "0.1",
        "",
    ]
    assert holds(table, "max(single) <= 0.1 AND max(zoned) == 1969-12-31T23:30:00.5")
    assert holds(table, "avg(wait) < INTERVAL '1 minute' AND max(at) - min(day) > PT22H")
    long = {"wait": pa.array([2**62] * 4, pa.duration("ns"))}
    assert holds(long, "sum(wait) > INTERVAL '200000 days'")


def test_a_broken_aggregate_fails_the_report_and_rejects_no_row():
    table = pa.table({"x": [1, -2, None]})
    clean, trash = split = br.filter.filter_table(table, ["sum(x) > 0", "x > 0"], report=True)
    assert (len(clean), trash["audit_error_code"].to_pylist()) == (1, [2, 2])
    assert split.report.aggregates.to_pylist() == [
        {"rule": "sum(x) > 0", "observed": [("sum(x)", "-1")], "ok": False}
    ]
    assert not br.filter.validate(table, [br.Rule("sum(x) > 0", tolerance=1)])
    assert br.filter.validate(table, [br.Rule("sum(x) > 0", severity="warn")])


def test_allow_null_lets_an_unknown_pass():
    one = {"x": [1]}
    assert not holds(one, "stddev(x) < 1")
    assert holds(one, br.Rule("stddev(x) < 1", allow_null=True))
    assert not holds(one, br.Rule("stddev(x) < 1 AND count(*) > 1", allow_null=True))


@pytest.mark.parametrize("make", [dt.datetime, lambda *parts: str(dt.datetime(*parts))])
def test_freshness(make):
    table, rule = {"at": [make(2025, 3, 1), make(2025, 3, 9)]}, "max(at) > now() - INTERVAL '1 day'"
    assert holds(table, rule, now="2025-03-09T23:00")
    assert not holds(table, rule, now="2025-03-10T01:00")


def test_types_may_drift(tmp_path):
    for name, x, at in [
        ("a", [2**53 + 1], pa.array([1], pa.timestamp("ms"))),
        ("b", [0.5], pa.array([1], pa.timestamp("ns"))),
        ("c", [Decimal("-0.1")], [dt.date(1970, 1, 1)]),
        ("d", pa.array([None], pa.string()), [None]),
    ]:
        parquet(tmp_path / f"{name}.parquet", {"x": x, "at": at})
    assert observe(tmp_path, "max(x)", "min(x)", "max(at)") == [
        "9007199254740993.0",
        "-0.1",
        "1970-01-01T00:00:00.001",
    ]
    assert float(*observe(tmp_path, "sum(x)")) == 2**53 + 2


@pytest.mark.parametrize("rule", ["sum(x) > 0", "max(x) > 0", "min(x) IS NULL"])
def test_text_does_not_go_with_numbers(rule, tmp_path):
    parquet(tmp_path / "a.parquet", {"x": [1]})
    parquet(tmp_path / "b.parquet", {"x": ["2"]})
    with pytest.raises(br.RuleError, match=r"a number in .*a.parquet, but text in .*column_types"):
        holds(tmp_path, rule)


def test_partition_keys_go_by_what_they_meet(tmp_path):
    for month in 9, 12:
        parquet(tmp_path / f"month={month}" / "t.parquet", {"x": [1, 2, 3]})
    assert holds(tmp_path, "max(month) == 12 AND max(month) - min(month) == 3")
    assert holds(tmp_path, "sum(month) == 63 AND count_if(month > 10) == 3")
    with pytest.raises(br.RuleError, match="goes by bytes"):
        holds(tmp_path, "max(month) > max(x)")


def test_text_that_meets_a_duration_is_read_as_one():
    table = {"took": ["PT90M", "2 hours", "0:30:00"], "at": ["2025-01-03", "1 Jan 2025", None]}
    assert holds(table, "max(took) == INTERVAL '2 hours' AND PT30M == min(took)")
    assert holds(table, "sum(took) == PT4H AND avg(took) BETWEEN PT1H AND PT2H")
    assert holds(table, "max(at) - min(at) == INTERVAL '2 days'")


def test_cells_that_are_no_number(tmp_path):
    path = parquet(tmp_path / "t.parquet", {"x": ["1", "2", "3", "many"]})
    with pytest.raises(br.RuleError, match=r'"many".*column_types'):
        holds(path, "sum(x) == 6")
    with pytest.warns(br.BasalticWarning, match="for null.*many"):
        assert holds(path, "count_if(x > 1) == 2")
    typed = br.ReadOptions(column_types={"x": pa.int64()}, bad_row_tolerance=1)
    assert holds(path, "sum(x) == 6 AND count(*) == 4", read_options=typed)


def test_a_file_that_is_read_twice_counts_once(tmp_path, tunings):
    path = text(tmp_path / "t.csv", "x\n" + "1\n" * 400_000 + "0.5\n")
    rule = "sum(x) == 400000.5 AND count(*) == 400001"
    for tuning in tunings():
        assert holds(path, rule), tuning
        assert br.filter.filter_matrix(path, [rule], report=True).report, tuning


def test_a_skipped_file_adds_nothing(tmp_path):
    text(tmp_path / "a.jsonl", '{"x": 1}\n')
    text(tmp_path / "b.jsonl", '{"x": 1}\n' * 300_000 + "{]\n")
    with pytest.warns(br.BasalticWarning, match="skipped"):
        assert observe(tmp_path, "count(*)", "sum(x)", on_error="skip") == ["1", "1"]


def test_missing_columns(tmp_path):
    parquet(tmp_path / "a.parquet", {"x": [4]})
    parquet(tmp_path / "b.parquet", {"y": [1, 2]})
    with pytest.warns(br.BasalticWarning, match="counts as null"):
        assert holds(tmp_path, "sum(x) == 4 AND count(x) == 1 AND count(*) == 3")
    with pytest.warns(br.BasalticWarning, match="left out"):
        assert holds(tmp_path, "sum(x) == 4 AND count(*) == 1", on_missing="skip")
    with pytest.warns(br.BasalticWarning, match="left out"):
        assert holds(tmp_path, "sum(z) == 4", on_missing="skip")
    with pytest.raises(br.RuleError, match='no column "x"'):
        holds(tmp_path, "sum(x) == 4", on_missing="error")


def test_a_stream_is_read_once():
    table = trips(30_000)
    stream = pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(999)))
    assert observe(stream, "sum(id)", "max(note)") == [str(sum(range(30_000))), "é;|\tü"]


def test_workers_give_what_a_local_run_does(rng, tmp_path):
    for i in range(5):
        values = [MAKERS[pa.float64()](rng) for _ in range(200)]
        columns = {"x": values, "s": [str(i) * i] * 200, "odd": [NAN, INF] * 100}
        parquet(tmp_path / "in" / f"{i}.parquet", columns)
    rules = [
        *(f"{f}(x) > 0" for f in FUNCTIONS),
        "min(s) == ''",
        "min(odd) > 0",
        "x > 0",
        "s == ''",
    ]
    wanted = findings(br.filter.validate(tmp_path / "in", rules))
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert findings(br.filter.validate(tmp_path / "in", rules, executor=pool)) == wanted
        places = (tmp_path / name for name in ("in", "clean", "trash"))
        written = br.lake.process_and_write_lake(*places, rules=rules, executor=pool)
    assert findings(written.report) == wanted


def test_an_incremental_run_judges_what_it_reads(tmp_path):
    def run():
        places = (tmp_path / name for name in ("in", "clean", "trash"))
        return br.lake.process_and_write_lake(*places, rules=["count(*) > 1"], incremental=True)

    parquet(tmp_path / "in" / "a.parquet", {"x": [1, 2]})
    assert run().report
    parquet(tmp_path / "in" / "b.parquet", {"x": [3]})
    assert run().report.aggregates["observed"].to_pylist() == [[("count(*)", "1")]]
    idle = run().report
    assert (idle.ok, len(idle.aggregates)) == (True, 0)


@pytest.mark.parametrize(
    "clean_rows",
    [
        lambda path, rules: len(br.filter.filter_matrix(path, rules).clean),
        lambda path, rules: len(br.filter.filter_table(pa.table({"k": [1], "x": [1]}), rules)[0]),
        lambda path, rules: sum(len(clean) for clean, _ in br.filter.filter_batches(path, rules)),
        lambda path, rules: br.filter.filter_files_parallel(path, rules)["clean_rows"],
        lambda path, rules: len(br.read.preview_sample(path, 5, rules=rules)[0]),
    ],
)
def test_calls_without_a_report_warn(clean_rows, tmp_path):
    parquet(tmp_path / "k=1" / "t.parquet", {"x": ["no number"]})
    with pytest.warns(br.BasalticWarning, match=r'not checked: rule 0 "max\(k\) > 5", rule 1'):
        assert clean_rows(tmp_path, ["max(k) > 5", "sum(x) > 0"]) == 1


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("x > avg(x)", 'the column "x" has a value in each'),
        ("count(*) > 0 AND paid", 'the column "paid" has a value in each'),
        ("max(sum(x)) > 0", "cannot be nested"),
        ("sum(y) > 0", 'no column "y"'),
        ("sum(x)", "not a condition"),
        ("sum(paid) > 0", "count_if"),
        ("count_if(x) > 0", "not a condition"),
        ("avg(day) > 0", "takes numbers or durations"),
        ("max(tags) > 0", "takes numbers, times or text"),
        ("max(day) > 5", "cannot be compared"),
        ("max(size) == 'L'", "ordered categories"),
    ],
)
def test_mistakes_show_before_anything_is_written(rule, message, tmp_path):
    size = pa.DictionaryArray.from_arrays([0], ["S", "L"], ordered=True)
    columns = {"x": [1], "paid": [True], "day": [dt.date(2025, 1, 1)], "tags": [[1]], "size": size}
    path = parquet(tmp_path / "in" / "t.parquet", columns)
    with pytest.raises(br.RuleError, match=message):
        br.lake.process_and_write_lake(path.parent, tmp_path / "c", tmp_path / "t", rules=[rule])
    assert list(tmp_path.rglob("*.parquet")) == [path]


@pytest.mark.parametrize(
    ("rule", "warning"),
    [
        ('count("tip") = count(*)', "not the column of that name"),
        ("max(\"tip\") > 'a'", "not the column of that name"),
        ('count_if(fare > 0 AND "tip" IS NULL) = 0', "not the column of that name"),
        ("count_if(tip = NULL) = 0", "compares with NULL"),
    ],
)
def test_an_argument_that_does_not_say_what_was_meant_warns(rule, warning):
    columns = {"fare": [1, 2], "tip": [1, None]}
    with pytest.warns(br.BasalticWarning, match=warning):
        assert holds(columns, rule)
    assert holds(columns, "count(1) = 2")
