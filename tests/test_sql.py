"""Queries, their streams and errors, and the cell magic."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

import basaltic_red as br
from helpers import query, run_python, text

pytestmark = pytest.mark.usefixtures("in_tmp")


def test_joins_across_paths_and_formats(tmp_path):
    text(tmp_path / "A.csv", "id\n1\n2\n")
    text(tmp_path / "a.csv", "id\n2\n3\n")
    text(tmp_path / "users.jsonl", '{"id":2,"name":"bo"}')
    assert query(
        "SELECT users.name FROM 'A.csv' p JOIN 'a.csv' q USING (id) JOIN 'users.jsonl' USING (id)"
    ) == [("bo",)]
    assert query("WITH t AS (FROM 'a.csv') SELECT count(*), 't' FROM t, 'a.csv' x, 'a.csv' y") == [
        (8, "t")
    ]
    assert query("DESCRIBE 'a.csv'")[0][:2] == ("id", "BIGINT")


@pytest.mark.parametrize(
    ("sql", "error", "message"),
    [
        ("SELEC 1", RuntimeError, "parsed"),
        ("SELECT nothing FROM 'a.csv'", RuntimeError, "nothing"),
        ("SELECT error('late') FROM range(3)", RuntimeError, "late"),
        ("COPY (SELECT 1) TO 'out.csv'", RuntimeError, "one SELECT"),
        ("FROM 'absent.csv'", FileNotFoundError, "absent.csv"),
        ("FROM 'bad.parquet'", OSError, "bad.parquet"),
        ("FROM 'bad.csv'", OSError, "line 3"),
    ],
)
def test_errors(sql, error, message, tmp_path):
    for name, content in {
        "a.csv": "x\n1\n",
        "bad.parquet": "junk",
        "bad.csv": "x\n1\n1,2\n",
    }.items():
        text(tmp_path / name, content)
    with pytest.raises(error, match=message) as raised:
        query(sql)
    assert isinstance(raised.value, br.BasalticError)


def test_duckdb_is_held_to_the_budget_and_downloads_nothing(monkeypatch):
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.5")
    settings = "current_setting('memory_limit'), current_setting('autoinstall_known_extensions')"
    assert query(f"SELECT {settings}") == [("256.0 MiB", False)]


def test_streams(tmp_path):
    text(tmp_path / "a.csv", "x\n" + "1\n" * 2_000_000)
    stream = br.sql.execute_sql_stream("FROM 'a.csv'")
    assert repr(stream) == "PyBatchIterator(batches=0, rows=0)"
    first = next(stream)
    assert repr(stream) == f"PyBatchIterator(batches=1, rows={len(first)})"
    assert 0 < len(stream.to_pyarrow()) == 2_000_000 - len(first)
    assert list(stream) == []
    next(br.sql.execute_sql_stream("FROM 'a.csv'"))  # An abandoned one must not hang.
    assert pl.DataFrame(br.sql.execute_sql_stream("FROM 'a.csv' LIMIT 3")).height == 3
    assert br.filter.validate(br.sql.execute_sql_stream("FROM 'a.csv'"), ["x = 1"]).ok


def test_the_cell_magic(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    text(tmp_path / "my trips.csv", "x,s\n1,it's\n2,it's\n")
    shell = InteractiveShell()
    shell.run_line_magic("load_ext", "basaltic_sql")
    shell.user_ns.update(least=1, word="it's")
    cell = "SELECT {'a': x} AS v /* it's */ FROM '{path}' WHERE x > {least} AND s = '{word}'"
    result = shell.run_cell_magic("basaltic_sql", "found --path 'my trips.csv'", cell)
    assert result is shell.user_ns["found"]
    assert result.to_pylist() == [{"v": {"a": 2}}]
    with pytest.raises(UsageError, match="unknown"):
        shell.run_cell_magic("basaltic_sql", "", "SELECT {unknown}")


def test_a_stream_that_has_failed_never_looks_finished():
    query = "SELECT if(range < 9000000, range, error('late')) FROM range(9000001)"
    rows = br.sql.execute_sql_stream(query, num_threads=1)
    for message in "late", "cut short":
        with pytest.raises(RuntimeError, match=message):
            rows.to_pyarrow()


def test_threads_share_a_stream_without_ending_it():
    rows = br.sql.execute_sql_stream("FROM range(2000000)")

    def drain(_):
        return sum(map(len, rows)), repr(rows)

    taken, at_the_end = zip(*ThreadPoolExecutor(4).map(drain, range(4)), strict=True)
    assert sum(taken) == 2_000_000
    assert all(state.endswith("rows=2000000)") for state in at_the_end)


def test_a_path_without_quotes_gets_a_hint():
    with pytest.raises(RuntimeError, match="A path goes in quotes"):
        br.sql.execute_sql("FROM lake")


def test_a_rules_subquery_is_in_utc_whatever_the_machines_zone():
    code = """
        rule = "d IN (SELECT day(TIMESTAMPTZ '2026-01-01 23:00:00+00'))"
        print(br.filter.filter_table(pa.table({"d": [1, 2]}), [rule]).clean["d"].to_pylist())
    """
    assert run_python(code, TZ="Asia/Tokyo") == "[1]"
