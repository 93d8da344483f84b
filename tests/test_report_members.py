"""Offenders, failures by file, descriptions, the start, and the report of a split."""

import datetime as dt
import pickle
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import FLAT_TYPES, NESTED_TYPES, findings, parquet, random_table, text
from writers import WRITERS, trips, write


def offenders(target, rule, **options):
    report = br.filter.validate(target, [rule], **options)
    return [(row["value"], row["rows"]) for row in report.offenders.to_pylist()]


def commonest(values):
    counts = Counter(None if value is None else str(value) for value in values)
    return sorted(counts.items(), key=lambda item: (-item[1], item[0] or ""))[:10]


@pytest.mark.parametrize("extension", WRITERS)
def test_offenders_in_every_format(extension, tmp_path):
    table = trips(1000)
    path = write(table, tmp_path / f"t.{extension}")
    bad = [n for n in table["passenger_count"].to_pylist() if n is None or n < 3]
    assert offenders(path, "passenger_count >= 3") == commonest(bad)


def test_offenders_are_exact_whatever_the_tuning(rng, tmp_path, tunings):
    values = [rng.choice([None, 1, -int(rng.expovariate(0.02))]) for _ in range(90_000)]
    parquet(tmp_path / "a.parquet", {"x": values[::3]}, row_group_size=7000)
    parquet(tmp_path / "b.parquet", {"x": values[1::3]}, use_dictionary=False)
    write(pa.table({"x": values[2::3], "pad": ["-" * 30] * 30_000}), tmp_path / "c.csv")
    for tuning in tunings():
        assert offenders(tmp_path, "x > 0") == commonest(x for x in values if x != 1), tuning


@pytest.mark.parametrize(("different", "exact"), [(1000, True), (1001, False), (40_000, False)])
def test_a_file_with_many_bad_values_is_sampled(different, exact, tmp_path, tunings):
    values = [-(i // 2 % different) if i % 2 else 0 for i in range(100_000)]
    table = pa.table({"x": values, "pad": ["-" * 30] * len(values)})
    paths = [
        write(table, tmp_path / "t.csv"),
        parquet(tmp_path / "t.parquet", table, row_group_size=700),
    ]
    for tuning in tunings():
        for path in paths:
            assert offenders(path, "x > 0") == commonest(values if exact else values[:1000]), tuning
    report = br.filter.validate(table, ["x > 0"])
    assert ("at least" not in str(report)) == exact
    assert findings(report)["offenders"][0]["at_least"] != exact


def test_a_lake_with_too_many_bad_values_keeps_the_shortest(tmp_path):
    for i in range(110):
        parquet(tmp_path / f"{i}.parquet", {"x": [-1, *range(-(i + 1) * 999, -i * 999)]})
    for threads in 1, 4:
        found = offenders(tmp_path, "x > 0", num_threads=threads)
        assert found[:3] == [("-1", 111), ("-10", 1), ("-100", 1)]


def test_offenders_of_every_type_add_up(rng, tmp_path):
    table = random_table(rng, 9, FLAT_TYPES | NESTED_TYPES)
    rules = [f"{name} IS NULL AND {name} IS NOT NULL" for name in table.column_names]
    for target in table, parquet(tmp_path / "t.parquet", table):
        report = br.filter.validate(target, rules)
        found = report.offenders.group_by("rule").aggregate([("rows", "sum")])
        assert found["rows_sum"].to_pylist() == [9] * len(rules)


def test_offenders_of_several_columns_and_of_unreadable_cells(tmp_path):
    table = pa.table({"low": [3, 3, 5, 0], "high": [None, None, 4, 1]})
    assert offenders(table, "low < high") == [("low = 3, high = null", 2), ("low = 5, high = 4", 1)]
    path = text(tmp_path / "t.csv", "x,y\nmany,1\n,1\nmany,1\nfew,1\n1,1\n")
    typed = br.ReadOptions(column_types={"x": pa.int64()}, bad_row_tolerance=1)
    assert offenders(path, "x > 0", read_options=typed) == [("many", 2), (None, 1), ("few", 1)]


def test_a_number_is_one_offender_in_all_its_types(tmp_path):
    files = {
        "int8": pa.array([0, -10], pa.int8()),
        "double": pa.array([0.0, -0.0, -10.0, -1.5, -1.5e20]),
        "decimal": pa.array(map(Decimal, ["0.00", "-10.00", "-1.50"])),
    }
    for name, values in files.items():
        parquet(tmp_path / f"{name}.parquet", {"x": values, "s": ["1.0"] * len(values)})
    assert offenders(tmp_path, "x > 0") == [("0", 4), ("-10", 3), ("-1.5", 2), ("-1.5e+20", 1)]
    assert offenders(tmp_path, "x > 0 OR s == 'a'")[0] == ("x = 0, s = 1.0", 4)


def test_file_rules(tmp_path):
    for name, values in {"a": [1, 11], "b": [20], "c": [10]}.items():
        parquet(tmp_path / f"{name}.parquet", {"x": values})
    report = br.filter.validate(tmp_path, {f"r{n}": f"x > {n}" for n in range(12)})
    assert [tuple(row.values()) for row in report.file_rules.to_pylist()] == [
        *(("a.parquet", f"r{n}", 1 + (n == 11)) for n in range(1, 12)),
        ("c.parquet", "r10", 1),
        ("c.parquet", "r11", 1),
    ]


def test_started_at_goes_by_the_clock():
    before = dt.datetime.now(dt.UTC) - dt.timedelta(milliseconds=1)
    report = br.filter.validate(pa.table({"x": [1]}), ["x > 0"], now="2001-01-01")
    assert before <= report.started_at <= dt.datetime.now(dt.UTC) + dt.timedelta(milliseconds=1)


def test_equal_findings_are_equal_json():
    first, second = (br.filter.validate(pa.table({"x": [1]}), ["x > 0"]) for _ in range(2))
    assert first.started_at != second.started_at
    assert first.to_json() == second.to_json()


def test_everything_is_shown_and_escaped():
    rules = [br.Rule("s == 'ok'", description="<i>why\x1b"), "max(s) == 'ok'"]
    report = br.filter.validate(pa.table({"s": ["<b>", "<b>"]}), rules)

    found = findings(report)
    assert found["rules"][0]["description"] == "<i>why\x1b"
    assert found["aggregates"] == [{"rule": rules[1], "observed": {"max(s)": "<b>"}, "ok": False}]
    assert found["offenders"] == [
        {"rule": "s == 'ok'", "value": "<b>", "rows": 2, "at_least": False}
    ]
    for shown in "<i>why\\x1b", "max(s) = <b>", "Commonest bad values":
        assert shown in str(report)
        assert shown.replace("<", "&lt;").replace(">", "&gt;") in report.to_html()
    assert "<b>" not in report.to_html()


def test_a_split_has_the_report_of_validate(tmp_path, tunings):
    for extension in "parquet", "ipc":
        write(trips(3000), tmp_path / f"t.{extension}")
    rules = ["passenger_count > 0", "fare_amount >= 2.5", "avg(fare_amount) > 5"]
    wanted = findings(br.filter.validate(tmp_path, rules))
    for tuning in tunings():
        assert findings(br.filter.filter_matrix(tmp_path, rules, report=True).report) == wanted, (
            tuning
        )


@pytest.mark.parametrize("rows", [0, 10, 20_000])
def test_a_split_with_a_report_is_still_a_pair(rows):
    table, rules = trips(rows), ["fare_amount > 0"]
    plain = br.filter.filter_table(table, rules)
    split = pickle.loads(pickle.dumps(br.filter.filter_table(table, rules, report=True)))
    clean, trash = split
    assert isinstance(split, type(plain))
    assert (clean, trash) == (split.clean, split.trash) == plain
    assert findings(split.report) == findings(br.filter.validate(table, rules))
    with pytest.raises(AttributeError, match="report=True"):
        _ = plain.report
