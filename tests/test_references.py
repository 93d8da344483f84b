"""IN (SELECT ...), and the tables that SQL can name."""

import random
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import basaltic_red as br
from basaltic_red._cli import main
from helpers import counts, parquet, query, text
from oracle import FAMILIES, codes_in, random_lake
from writers import WRITERS, write

pytestmark = pytest.mark.usefixtures("in_tmp")

LAKE = Path("lake")
NAN = float("nan")


def clean(columns, rule, **tables):
    split = br.filter.filter_table(pa.table(columns), [rule], tables=tables)
    return split.clean.column(0).to_pylist()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("key", [["a"], ["a", "b"]], ids=",".join)
def test_against_plain_python(family, key, tunings):
    rng = random.Random(f"{family}{key}")
    families = {"a": family, "b": rng.choice(sorted(FAMILIES))}
    different = 400 if len(key) == 1 else 20
    rows = random_lake(rng, LAKE, families, [600, 0, 700], different)
    parents = random_lake(rng, Path("parents"), families, [300], different)

    def key_of(row):
        return tuple(row[name] for name in key)

    known = {key_of(row) for row in parents if row["good"]}
    want = {r["n"]: 3 if None in key_of(r) else 2 if key_of(r) in known else 1 for r in rows}
    subquery = f"(SELECT {', '.join(key)} FROM 'parents' WHERE good)"
    rules = [f"({', '.join(key)}) {op} {subquery}" for op in ("IN", "NOT IN")]
    for tuning in tunings():
        assert codes_in(br.filter.filter_batches(LAKE, rules)) == want, tuning


def test_more_parents_than_the_budget_holds(monkeypatch):
    parquet(LAKE / "a.parquet", {"id": [f"k{n}" for n in range(0, 300_000, 3)]})
    rule = "id IN (SELECT 'k' || i FROM range(0, 300000, 2) AS t(i))"
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.016")
    assert counts(LAKE, rule) == (50_000, 50_000)
    monkeypatch.setenv("BASALTIC_RED_SCRATCH_DIR", "nowhere")
    with pytest.raises(FileNotFoundError, match="scratch directory nowhere"):
        counts(LAKE, rule)


def test_nulls_and_nan(tunings):
    columns, parents = {"x": [1.0, 2.0, None, NAN]}, pa.table({"id": [1.0, None, NAN]})
    lenient = br.Rule("x IN (SELECT id FROM p)", allow_null=True)
    for _ in tunings():
        assert clean(columns, "x IN (SELECT id FROM p)", p=parents) == [1]
        assert repr(clean(columns, "x NOT IN (SELECT id FROM p)", p=parents)) == "[2.0, nan]"
        assert clean(columns, "x IS NULL OR x + 0 IN (FROM p)", p=parents) == [1, None]
        assert clean(columns, lenient, p=parents) == [1, None]


@pytest.mark.parametrize("content", ["", "id\n", "id,other\n,1\n"])
def test_a_subquery_without_values_is_told(content):
    text(Path("blocked.csv"), content)
    with pytest.warns(br.BasalticWarning, match="gives no value.*blocked.csv"):
        assert clean({"x": ["a"]}, "x NOT IN (SELECT #1 FROM 'blocked.csv')") == ["a"]


def test_a_row_without_a_parent_does_not_take_its_twin_along(tunings):
    table = pa.table({"id": [1, 1, 2, 2], "customer": [5, 404, 5, 5]})
    rules = ["UNIQUE (id)", "customer IN (SELECT 5)", "count_if(customer NOT IN (SELECT 5)) = 1"]
    for _ in tunings():
        split = br.filter.filter_table(table.to_reader(1), rules, report=True)
        assert split.trash["audit_error_code"].to_pylist() == [2, 1, 1]
        assert split.report.aggregates["ok"].to_pylist() == [True]


@pytest.mark.parametrize("ext", WRITERS)
def test_every_format_on_both_sides(ext):
    write(pa.table({"customer": range(1000)}), Path(f"orders.{ext}"))
    write(pa.table({"id": range(300, 2000)}), Path(f"customers.{ext}"))
    assert counts(f"orders.{ext}", f"customer IN (SELECT id FROM 'customers.{ext}')") == (700, 300)


def test_a_subquery_runs_once():
    rule = "x IN (SELECT i FROM range(1000) AS t(i) WHERE random() < 0.5)"
    for name in "ab":
        parquet(LAKE / f"{name}.parquet", {"x": range(1000)})
    report = br.filter.validate(LAKE, [rule, f"NOT {rule}"])
    assert sum(report.rules["failed"].to_pylist()) == report.trash_rows == 2000
    assert set(report.file_rules.to_pandas().groupby("rule")["failed"].nunique()) == {1}


@pytest.mark.parametrize(
    "make",
    [
        pa.table,
        pl.DataFrame,
        pd.DataFrame,
        lambda columns: pa.table(columns).to_reader(),
        lambda columns: parquet(Path("it's here/a.parquet"), columns).parent,
    ],
    ids=["pyarrow", "polars", "pandas", "one-shot", "target"],
)
def test_tables(make):
    columns = {"id": [1, 2]}
    rule = 'x IN (SELECT id FROM "My Table") OR x IN (SELECT -id FROM "my table")'
    assert clean({"x": [1, -2, 3]}, rule, **{"My Table": make(columns)}) == [1, -2]
    sql = "WITH t AS (FROM t WHERE id > 1) SELECT count(*), min(a.id) FROM t AS a, t AS b"
    assert query(sql, tables={"t": make(columns)}) == [(1, 2)]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (["a"], "a dict"),
        ({"a": 5}, "a path, or a table"),
        ({"a": "x", "A": "y"}, "twice"),
        ({"a": pa.table({"d": pa.array([1], pa.duration("ns"))})}, "would change"),
    ],
)
def test_bad_tables(tables, message):
    with pytest.raises(br.BasalticError, match=message):
        query("FROM a", tables=tables)


def test_the_command_line(capsys):
    text(Path("orders.csv"), "customer\n1\n9\n")
    text(Path("customers.csv"), "id\n1\n")
    named = ["--table", "c=customers.csv"]
    assert main(["check", "orders.csv", "-r", "customer IN (SELECT id FROM c)", *named]) == 1
    assert main(["check", "orders.csv", "-r", "customer NOT IN (SELECT -id FROM c)", *named]) == 0
    assert main(["sql", "SELECT id * 4321 FROM c", *named]) == 0
    assert "4321" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        ("x IN (SELECT 1, 2)", br.RuleError, "which is 1, but it has 2"),
        ("x IN (SELECT 1) AND (x, x) IN (SELECT 1)", br.RuleError, "which is 2, but it has 1"),
        ("x IN (SELECT 1; SELECT 2)", br.RuleError, "one SELECT"),
        ("x IN (WITH a AS (SELECT 1) DELETE FROM b)", br.RuleError, "one SELECT"),
        ("x IN (SELECT id FROM nobody)", br.RuleError, "nobody.*tables="),
        ("x IN (SELECT 1 WHERE x > 0)", br.RuleError, "subquery"),
        ("x IN (SELECT error('no'))", br.RuleError, "subquery"),
        ("x IN (SELECT '1')", br.RuleError, "which is text.*column_types"),
        ("x IN (SELECT [1])", br.RuleError, "cannot be compared"),
        ("max(x) IN (SELECT 1)", br.RuleError, "aggregate"),
        ("x IN (SELECT id FROM 'absent.csv')", FileNotFoundError, "absent.csv"),
    ],
)
def test_a_mistake_writes_nothing(rule, error, message):
    parquet(LAKE / "a.parquet", {"x": [1]})
    with pytest.raises(error, match=message):
        br.lake.process_and_write_lake(LAKE, "clean", "trash", rules=[rule], on_error="skip")
    assert list(Path().glob("[ct]*/*")) == []


@pytest.mark.parametrize("source", ["'secret.csv'", "read_csv('secret.csv')", "named"])
def test_the_data_root_confines_subqueries(source, monkeypatch):
    parquet(LAKE / "a.parquet", {"x": [1]})
    text(Path("secret.csv"), "id\n1\n")
    rule, tables = f"x IN (SELECT id FROM {source})", {"named": "secret.csv"}
    assert counts(LAKE, rule, tables=tables) == (1, 0)
    monkeypatch.setenv("BASALTIC_RED_DATA_ROOT", str(LAKE.resolve()))
    with pytest.raises(PermissionError):
        counts(LAKE, rule, tables=tables)


def test_a_partition_key_is_looked_up_and_not_pruned():
    for region in "east", "west":
        parquet(LAKE / f"region={region}" / "a.parquet", {"x": [1]})
    assert counts(LAKE, "region IN (SELECT 'west')") == (1, 1)


def test_a_name_in_quotes_within_a_key_warns():
    columns = {"x": [1, 2], "zone": ["a", "a"]}
    with pytest.warns(br.BasalticWarning, match="not the column of that name"):
        assert clean(columns, "(x, \"zone\") NOT IN (SELECT 1, 'a')") == [1, 2]
    assert clean(columns, "(x, 'a') NOT IN (SELECT 1, 'a')") == [2]


def test_one_stream_under_several_names():
    def stream():
        return pa.table({"id": [1, 2], "boss": [1, 9]}).to_reader()

    staff = stream()
    split = br.filter.filter_table(staff, ["boss IN (SELECT id FROM t)"], tables={"t": staff})
    assert (split.clean["id"].to_pylist(), split.trash["id"].to_pylist()) == ([1], [2])
    staff = stream()
    rule = "x IN (SELECT id FROM a) AND x NOT IN (SELECT boss FROM b)"
    assert clean({"x": [1, 2]}, rule, a=staff, b=staff) == [2]


def test_relations_of_one_connection():
    with duckdb.connect() as connection:
        orders, known = connection.sql("FROM range(200000) t(x)"), connection.sql("FROM range(7)")
        report = br.filter.validate(orders, ["x IN (FROM known)"], tables={"known": known})
    assert (report.total_rows, report.clean_rows) == (200_000, 7)


@pytest.mark.parametrize("today", ["now()", "current_timestamp", "current_date", "localtimestamp"])
def test_a_subquery_has_the_now_of_its_call(today):
    rules = [f"day IN (SELECT {today}::DATE)"]
    path = text(LAKE / "a.csv", "day\n2020-03-01\n")
    now = "2020-03-01T23:59:00Z"
    assert br.filter.validate(LAKE, rules, now=now).ok
    assert br.read.preview_sample(path, 1, rules=rules, now=now).clean.num_rows == 1
    assert br.lake.process_and_write_lake(LAKE, "clean", "trash", rules=rules, now=now).report.ok
