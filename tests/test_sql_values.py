"""SQL gives a value as the file has it, or an error."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import feather

import basaltic_red as br
from basaltic_red._sql import fitting, views
from helpers import parquet, query, text

pytestmark = pytest.mark.usefixtures("in_tmp")

NOON = dt.datetime(2026, 1, 2, 12)
CHANGES = "a value would change .*column_types"


def columns(sql, **options):
    return br.sql.execute_sql(sql, **options).to_pydict()


def lake(tmp_path, *values):
    for number, column in enumerate(values):
        parquet(tmp_path / f"in/{number}.parquet", {"v": column, "n": [number] * len(column)})


@pytest.fixture(params=["parquet", "feather"])
def one_file(request, tmp_path):
    def write(values):
        table, name = pa.table({"v": values, "n": [1] * len(values)}), f"a.{request.param}"
        if request.param == "parquet":
            parquet(tmp_path / name, table)
        else:
            feather.write_feather(table, name)
        return f"'{name}'"

    return write


@pytest.mark.parametrize("other", ["b.csv", "b.parquet"])
@pytest.mark.parametrize(
    "cells",
    [
        ["1.10", "1e3"],
        ["+5", "7"],
        ["TRUE", "False"],
        ["31/12/2025", "01/02/2026"],
        ["2026-01-02T03:04:05+01:00", "2026-01-02T03:04:05.50Z"],
        ["1.50", "NA"],
    ],
    ids=" ".join,
)
def test_cells_beside_text_stay_as_written(cells, other, tmp_path):
    text(tmp_path / "in/a.csv", "v,n\n" + "".join(f"{cell},1.50\n" for cell in cells))
    text(tmp_path / "in/c.csv", "v\n2026-01-02\n")
    if other == "b.csv":
        text(tmp_path / "in" / other, "v\nabc\n")
    else:
        parquet(tmp_path / "in" / other, {"v": ["abc"]})
    assert columns("FROM 'in'") == {"v": [*cells, "abc", "2026-01-02"], "n": [1.5, 1.5, None, None]}


def test_text_stays_text_beside_declared_types_and_twins(tmp_path):
    text(tmp_path / "in/a.jsonl", '{"v": 1.10, "V": 2.50, "n": 3}')
    text(tmp_path / "in/b.jsonl", '{"v": "abc", "n": 4}')
    options = br.ReadOptions(column_types={"n": pa.string()})
    assert query("FROM 'in'", read_options=options) == [("1.10", 2.5, "3"), ("abc", None, "4")]


@pytest.mark.parametrize(
    ("number", "word"), [('{"a": 1.10}', '{"a": "x"}'), ("[1e3]", '["x"]')], ids=str
)
def test_a_nested_number_beside_text_is_refused(number, word, tmp_path):
    text(tmp_path / "in/a.jsonl", f'{{"v": {number}}}')
    text(tmp_path / "in/b.jsonl", f'{{"v": {word}}}')
    with pytest.raises(RuntimeError, match=CHANGES):
        query("FROM 'in'")


@pytest.mark.parametrize(
    ("keys", "values"),
    [
        (["08028", "8028"], ["08028", "8028"]),
        (["08028", "10001"], ["08028", "10001"]),
        (["08", "8"], ["08", "8"]),
        (["-0", "0"], ["-0", "0"]),
        (["-1", "00", "08", "12"], [-1, 0, 8, 12]),
    ],
    ids=str,
)
def test_zeros_in_keys(keys, values, tmp_path):
    for key in keys:
        text(tmp_path / f"in/k={key}/a.csv", "x\n1\n")
    assert columns("SELECT k FROM 'in' ORDER BY k") == {"k": values}


def test_a_padded_month_meets_its_number(tmp_path):
    for month in "08", "8", "09":
        parquet(tmp_path / f"in/month={month}/a.parquet", {"x": [1]})
    assert query("SELECT month FROM 'in' WHERE month = 8") == [("08",), ("8",)]


def test_a_key_beside_a_column_of_its_name(tmp_path):
    text(tmp_path / "in/a.csv", "k\nabc\n")
    text(tmp_path / "in/k=08/a.csv", "x\n1\n")
    assert query("SELECT k FROM 'in'") == [("abc",), ("08",)]
    text(tmp_path / "in/a.csv", "k\n1.10\n")
    text(tmp_path / "in/k=abc/a.csv", "x\n1\n")
    assert query("SELECT k FROM 'in'") == [("1.10",), ("08",), ("abc",)]


def test_keys_that_differ_in_case(tmp_path):
    for key in "Year=2025", "year=2026":
        text(tmp_path / f"in/{key}/a.csv", "x\n1\n")
    assert columns("FROM 'in'") == {"x": [1, 1], "Year": [2025, 2026]}


def test_twins_keep_their_own_values(tmp_path):
    parquet(tmp_path / "in/1.parquet", {"a": [1], "A": [2]})
    parquet(tmp_path / "in/2.parquet", {"A": [20], "a": [10]})
    assert columns("SELECT a FROM 'in'") == {"a": [1, 10]}
    text(tmp_path / "in/3.csv", "A,a_1\n200,7\n")
    assert columns("FROM 'in'") == {"a": [1, 10, None], "A_2": [2, 20, 200], "a_1": [None, None, 7]}
    with pytest.raises(RuntimeError, match="cannot tell 'A' .* 'A_2'"):
        query("""SELECT "A" FROM 'in'""")


def test_names_of_different_files_that_differ_in_case(tmp_path):
    parquet(tmp_path / "in/1.parquet", {"id": [1]})
    parquet(tmp_path / "in/2.parquet", {"ID": [2]})
    text(tmp_path / "in/3.csv", "Id\n3\n")
    with pytest.warns(br.BasalticWarning, match="reads 'ID' as 'id', 'Id' as 'id'"):
        assert columns("FROM 'in'") == {"id": [1, 2, 3]}
    assert query("SELECT count(*) FROM 'in'") == [(3,)]


def test_twins_within_a_struct(tmp_path):
    lake(tmp_path, pa.array([(1, 2)], pa.struct({"a": pa.int8(), "A": pa.int8()})))
    assert query("SELECT v.a, v['a'] FROM 'in'") == [(1, 1)]
    for field in "v.A", "v['A']", "struct_extract(v, 'A')", "(v).A":
        with pytest.raises(RuntimeError, match="cannot tell 'A'"):
            query(f"SELECT {field} FROM 'in'")
    swapped = pa.array([(20, 10)], pa.struct({"A": pa.int8(), "a": pa.int8()}))
    parquet(tmp_path / "in/1.parquet", {"v": swapped})
    with pytest.raises(RuntimeError, match="differ only in case"):
        query("FROM 'in'")
    assert query("SELECT count(n) FROM 'in'") == [(1,)]


WIDE = Decimal("12345678901234567890.55")


@pytest.mark.parametrize(
    "values",
    [
        pa.array([WIDE, None], pa.decimal256(50, 2)),
        pa.array([WIDE], pa.decimal256(76, 38)),
        pa.array([WIDE], pa.decimal256(30, 2)),
        pa.array([[WIDE]], pa.list_(pa.decimal256(50, 2))),
        pa.array([{"a": WIDE}], pa.struct({"a": pa.decimal256(50, 2)})),
        pa.array([[("a", WIDE)]], pa.map_(pa.string(), pa.decimal256(50, 2))),
        pa.array([NOON.replace(tzinfo=dt.UTC)], pa.timestamp("ns", "UTC")),
    ],
    ids=lambda values: str(values.type),
)
def test_values_that_fit_a_narrower_type(values, one_file):
    assert columns(f"SELECT v FROM {one_file(values)}") == {"v": values.to_pylist()}


@pytest.mark.parametrize("select", ["v", "*", "t", "#1", "max(COLUMNS('v'))"])
@pytest.mark.parametrize("value", ["1e40", "1e-30"])
def test_a_decimal_that_does_not_fit_fails_only_where_it_is_read(value, select, one_file):
    path = one_file(pa.array([Decimal(value)], pa.decimal256(76, 30)))
    with pytest.raises(RuntimeError, match=rf"'v' is decimal256\(76, 30\) .*{CHANGES}"):
        query(f"SELECT {select} FROM {path} t")
    with pytest.raises(RuntimeError, match=CHANGES):
        query(f"SELECT {select} FROM t", tables={"t": path.strip("'")})
    assert query(f"SELECT n FROM {path}") == query(f"SELECT n FROM (FROM {path})") == [(1,)]
    options = br.ReadOptions(column_types={"v": pa.string()})
    assert Decimal(query(f"FROM {path}", read_options=options)[0][0]) == Decimal(value)


def test_half_floats(one_file):
    values = np.array([0.1, 6e-8, np.inf], "f2")
    assert columns(f"SELECT v FROM {one_file(pa.array(values))}") == {"v": values.tolist()}


@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.timestamp("ns", "UTC"), pa.time64("ns")])
def test_nanoseconds_are_kept_or_refused(kind, one_file):
    path = one_file(pa.array([123_456_789], kind))
    if fitting.may_change(kind):
        with pytest.raises(RuntimeError, match=CHANGES):
            query(f"FROM {path}")
    else:
        assert br.sql.execute_sql(f"FROM {path}")["v"][0].value == 123_456_789


@pytest.mark.parametrize(
    ("kind", "whole", "finer"),
    [(pa.duration("ns"), 2000, 2001), (pa.month_day_nano_interval(), (0, 0, 2000), (0, 0, 2001))],
)
def test_intervals_have_microseconds(kind, whole, finer):
    feather.write_feather(pa.table({"v": pa.array([whole], kind)}), "a.feather")
    assert query("FROM 'a.feather'") == [((0, 0, 2000),)]
    feather.write_feather(pa.table({"v": pa.array([finer], kind)}), "a.feather")
    with pytest.raises(RuntimeError, match=CHANGES):
        query("FROM 'a.feather'")


def test_durations_in_different_units(tmp_path):
    lake(tmp_path, pa.array([1], pa.duration("s")), pa.array([1000], pa.duration("ms")))
    assert query("SELECT epoch(v) FROM 'in'") == [(1,), (1,)]


def test_int96_warns_of_the_digits_that_it_drops(tmp_path):
    values = {"v": pa.array([1_001], pa.timestamp("ns")), "n": [1]}
    parquet(tmp_path / "a.parquet", values, use_deprecated_int96_timestamps=True)
    with pytest.warns(br.BasalticWarning, match="INT96"):
        assert query("SELECT epoch_ns(v) FROM 'a.parquet'") == [(1_000,)]
    assert query("SELECT n FROM 'a.parquet'") == [(1,)]


def entries(values, kind):
    return pa.array([values], pa.map_(pa.string(), kind))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([NOON], [NOON.replace(tzinfo=dt.UTC)]),
        ([NOON.date()], [NOON.replace(tzinfo=dt.UTC)]),
        ([[{"a": NOON}]], [[{"a": NOON.replace(tzinfo=dt.UTC)}]]),
        (pa.array([1], pa.timestamp("ns")), pa.array([0], pa.timestamp("us", "UTC"))),
        ([True], [5]),
        ([1], [NOON.date()]),
        (["[2]"], [[1]]),
        (["x"], [{"a": 1}]),
        ([[[True]]], [[[0.5]]]),
        ([{"a": 2**53 + 1}], entries({"b": 0.5}, pa.float64())),
        (entries({"a": 2**53 + 1}, pa.int64()), [{"b": 0.5}]),
        ([{"a": 2**53 + 1, "b": 1}], [{"c": 1, "a": 0.5}]),
    ],
)
def test_types_that_do_not_unite(first, second, tmp_path):
    lake(tmp_path, first, second)
    with pytest.raises(RuntimeError, match=CHANGES):
        query("FROM 'in'")
    assert query("SELECT n FROM 'in'") == [(0,), (1,)]


def test_files_that_each_add_a_column_share_a_scan(tmp_path, monkeypatch):
    for n in range(40):
        text(tmp_path / f"in/{n:02}.csv", f"n,c{n}\n{n},{n}\n")
    runs = []
    select = views._Union._select
    monkeypatch.setattr(views._Union, "_select", lambda *a: runs.append(a) or select(*a))
    added = {f"c{n}": [n if row == n else None for row in range(40)] for n in range(40)}
    assert columns("FROM 'in'") == {"n": list(range(40))} | added
    assert len(runs) == 1


@pytest.mark.parametrize("extra", ["nested", "dictionary"])
def test_joining_files_with_few_of_the_columns_moves_no_value(extra, tmp_path, rng):
    odd = {"nested": lambda v: pa.array([[str(x)] for x in v], pa.list_(pa.string()))}.get(
        extra, lambda v: pa.array(map(str, v), pa.string()).dictionary_encode()
    )
    want = []
    for i in range(40):
        values = list(range(rng.choice([0, 1, 3, 9000] if i % 8 == 0 else [0, 1, 3])))
        names = rng.sample(range(20), rng.choice([1, 2, 15]))
        table = pa.table({"file": pa.array([i] * len(values), pa.int64())})
        for n in names:
            table = table.append_column(
                f"c{n}", odd(values) if n < 3 else pa.array(values, "int64")
            )
        feather.write_feather(table, tmp_path / f"{i:02}.arrow")
        want += table.to_pylist()
    got = br.sql.execute_sql(f"FROM '{tmp_path}'").to_pylist()
    assert [{n: v for n, v in row.items() if v is not None} for row in got] == want
