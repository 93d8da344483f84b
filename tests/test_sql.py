"""SQL, the cell magic, the data dictionary and the graph."""

import datetime as dt
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

import basaltic_red as br
from basaltic_red import _sql_views
from helpers import parquet, text


@pytest.fixture(autouse=True)
def _in_tmp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def query(sql, **options):
    return [tuple(row.values()) for row in br.sql.execute_sql(sql, **options).to_pylist()]


def test_a_lake_is_united_by_name_with_its_keys(tmp_path):
    parquet(tmp_path / "lake/m=08/d=2025-01-02/a.parquet", {"x": [1]})
    text(tmp_path / "lake/m=9/d=__HIVE_DEFAULT_PARTITION__/b.csv", "zip,x\n08028,2.5\n")
    parquet(tmp_path / "lake/_temporary/c.parquet", {"x": [7]})
    assert query("SELECT x, zip, m, d FROM 'lake'") == [
        (1, None, 8, dt.date(2025, 1, 2)),
        (2.5, "08028", 9, None),
    ]
    assert br.sql.execute_sql("SELECT x FROM 'lake/**/*.csv' WHERE m = 1").shape == (0, 1)


@pytest.mark.parametrize("other", ["k=1/b.parquet", "k=2/b.parquet"])
@pytest.mark.parametrize(
    ("exact", "wide"),
    [
        (pa.array([2**53 + 1]), pa.array([0.5])),
        (pa.array([2**63 - 1]), pa.array([0.5])),
        (pa.array([2**24 + 1]), pa.array([0.5], pa.float32())),
        (pa.array([Decimal("0.12345678901234567890")]), pa.array([0.5])),
        (pa.array([Decimal("0.125")]), pa.array([Decimal(10**37)])),
        (pa.array([[2**53 + 1]]), pa.array([[0.5]])),
        (pa.array([{"a\"'": 2**53 + 1}]), pa.array([{"a\"'": 0.5}])),
    ],
    ids=lambda values: str(values.type),
)
def test_uniting_files_never_changes_a_value(exact, wide, other, tmp_path):
    parquet(tmp_path / "lake/k=1/a.parquet", {"It's": exact, "y": [1]})
    parquet(tmp_path / "lake" / other, {"It's": wide, "y": [2]})
    with pytest.raises(RuntimeError, match=r"a\.parquet, and a value would change .*column_types"):
        query("FROM 'lake'")
    assert query("SELECT sum(y) FROM 'lake'") == [(3,)]


@pytest.mark.parametrize(
    "values",
    [
        [None, 2**24 + 1, 0.5],
        [None, dt.date(2025, 1, 2)],
        [Decimal("0.1"), 0.5, 7],
        [[1, None], [0.5], None],
        [{"a": None, "b": 1}, {"a": dt.date(2025, 1, 2), "b": 0.5}],
    ],
    ids=str,
)
def test_types_that_drift_without_loss_are_united(values, tmp_path):
    for number, value in enumerate(values):
        parquet(tmp_path / f"lake/{number}.parquet", {'Ä "X"': [value]})
    got = br.sql.execute_sql("FROM 'lake'").to_pydict()
    assert got == {'Ä "X"': [float(v) if isinstance(v, Decimal) else v for v in values]}


def test_numbers_united_with_text_keep_their_digits(tmp_path):
    for number, values in enumerate([[2**53 + 1], pa.array([0.5], pa.float32()), ["a"]]):
        parquet(tmp_path / f"lake/{number}.parquet", {"x": values})
    assert query("FROM 'lake'") == [("9007199254740993",), ("0.5",), ("a",)]


def test_partitions_that_share_a_scan_keep_their_own_keys(tmp_path, monkeypatch):
    rng = random.Random(0)
    extras = [{}, {"x": [1]}, {"x": [0.5]}, {"x": [None]}, {"K": [-1]}, {"file_index": [7]}]
    for n in range(60):
        city = rng.choice(["a%20b", "it's", "[x]*", "__HIVE_DEFAULT_PARTITION__"])
        stem = tmp_path / f"lake/k={rng.randrange(12)}/city={city}/{n}"
        if n % 4:
            parquet(stem.with_suffix(".parquet"), {"n": [n]} | rng.choice(extras))
        else:
            text(stem.with_suffix(".csv"), rng.choice([f"n\n{n}\n", f"n,file_index\n{n},8\n"]))
    conditions = ["true", "k = 3", "k > 7 AND city = 'a b'", "city IS NULL", "n > 30", "x < 1"]
    answers = []
    for most in 1000, 0:
        monkeypatch.setattr(_sql_views, "_MOST_SCANS", most)
        columns = "n, x, k, city, file_index"
        answers.append(
            [query(f"SELECT {columns} FROM 'lake' WHERE {c} ORDER BY n") for c in conditions]
        )
    assert answers[0] == answers[1]
    assert all(answers[0])
    assert [row[0] for row in answers[0][0]] == list(range(60))


@pytest.mark.parametrize("partitions", [3, 50])
@pytest.mark.parametrize("key", ["k", "file_index"])
def test_a_filter_on_keys_reads_no_other_partition(key, partitions, tmp_path):
    for k in range(partitions):
        path = parquet(tmp_path / f"lake/{key}={k}/twice={2 * k}/a.parquet", {"x": [k, 100]})
        if k != 2:
            path.write_bytes(b"PAR1" + bytes(40) + path.read_bytes()[44:])
    assert query(f"SELECT sum(x), max(twice) FROM 'lake' WHERE {key} = 2") == [(102, 4)]
    with pytest.raises(br.BasalticError):
        query("SELECT sum(x) FROM 'lake'")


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


def test_odd_paths_stay_paths(tmp_path):
    parquet(tmp_path / 'it\'s "x"); --' / "k=a'b" / "[a]*.parquet", {"x": [1]})
    parquet(tmp_path / 'it\'s "x"); --' / "k=a'b" / "a.parquet", {"x": [2]})
    assert query("FROM 'it''s \"x\"); --'") == [(1, "a'b"), (2, "a'b")]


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
    cell = "SELECT {'a': x} AS v FROM '{path}' WHERE x > {least} AND s = '{word}'"
    result = shell.run_cell_magic("basaltic_sql", "found --path 'my trips.csv'", cell)
    assert result is shell.user_ns["found"]
    assert result.to_pylist() == [{"v": {"a": 2}}]
    with pytest.raises(UsageError, match="unknown"):
        shell.run_cell_magic("basaltic_sql", "", "SELECT {unknown}")


def test_the_data_dictionary(tmp_path):
    fields = [
        pa.field("fare_amount", pa.int8(), False, {"description": "In $"}),
        ("a|<b>\n*c*", pa.string()),
    ]
    parquet(tmp_path / "a.parquet", pa.schema(fields).empty_table())
    markdown = br.dictionary.export_data_dictionary_md("a.parquet", "docs/d.md")
    assert markdown.splitlines() == [
        "| STT | Column Name | Data Type | Nullable | Description |",
        "| --- | --- | --- | --- | --- |",
        r"| 1 | fare_amount | int8 | No | In \$ |",
        r"| 2 | a\|&lt;b&gt;&#10;\*c\* | string | Yes |  |",
    ]
    assert br.MatrixEngine().export_data_dictionary_md("a.parquet", "e.md") == "e.md"
    assert (tmp_path / "e.md").read_text() == (tmp_path / "docs" / "d.md").read_text() == markdown


def test_the_graph(tmp_path):
    text(tmp_path / "users.csv", "id\n1\n")
    parquet(tmp_path / "orders.parquet", {"order_id": [1], "user_id": [1], 'a "}\n```': [1.5]})
    assert br.graph.generate_er_graph(tmp_path, "er.md").splitlines() == [
        "```mermaid",
        "erDiagram",
        "    orders {",
        "        int64 order_id PK",
        "        int64 user_id FK",
        '        double a "a #34;#125;#10;#96;#96;#96;"',
        "    }",
        "    users {",
        "        int64 id PK",
        "    }",
        '    users ||--o{ orders : "user_id"',
        "```",
    ]
    assert (tmp_path / "er.md").read_text() == br.MatrixEngine().generate_er_graph_py(tmp_path)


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
