"""How SQL makes one table of a target's files."""

import datetime as dt
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import basaltic_red as br
from basaltic_red._host.tables import LentTable
from basaltic_red._sql import views as _sql_views
from helpers import parquet, query, text

pytestmark = pytest.mark.usefixtures("in_tmp")
NOT_IN_DUCKDB_1 = pytest.mark.skipif(duckdb.__version__.startswith("1."), reason="DuckDB 2 has it")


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


def test_a_struct_unites_with_a_map(tmp_path):
    parquet(tmp_path / "lake/a.parquet", {"x": [{"a": 1}]})
    parquet(
        tmp_path / "lake/b.parquet", {"x": pa.array([{"b": 2}], pa.map_(pa.utf8(), pa.int64()))}
    )
    assert query("FROM 'lake'") == [([("a", 1)],), ([("b", 2)],)]


def test_numbers_united_with_text_keep_their_digits(tmp_path):
    for number, values in enumerate([[2**53 + 1], pa.array([0.5], pa.float32()), ["a"]]):
        parquet(tmp_path / f"lake/{number}.parquet", {"x": values})
    assert query("FROM 'lake'") == [("9007199254740993",), ("0.5",), ("a",)]


def test_partitions_that_share_a_scan_keep_their_own_keys(rng, tmp_path, monkeypatch):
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


def test_odd_paths_stay_paths(tmp_path):
    parquet(tmp_path / 'it\'s "x"); --' / "k=a'b" / "[a]*.parquet", {"x": [1]})
    parquet(tmp_path / 'it\'s "x"); --' / "k=a'b" / "a.parquet", {"x": [2]})
    assert query("FROM 'it''s \"x\"); --'") == [(1, "a'b"), (2, "a'b")]


ROW = pa.table({"id": [1], "k": [1], "s": ["s1"]})


class Lent(LentTable):
    """As a contract's table is to its subqueries."""

    schema = ROW.schema

    def batches(self, columns):
        return iter(ROW.select(columns).to_batches())


@pytest.mark.parametrize("is_lent", [False, True])
@pytest.mark.parametrize(
    ("sql", "want"),
    [
        ("SELECT count(*) FROM t", 1),
        ("SELECT s.upper() FROM t", "S1"),
        ("SELECT t FROM t", {"id": 1, "k": 1, "s": "s1"}),
        ("SELECT to_json(t)->>'s' FROM t", "s1"),
        pytest.param("SELECT t.to_json()->>'s' FROM t", "s1", marks=NOT_IN_DUCKDB_1),
        ("SELECT #3 FROM t", "s1"),
        ("SELECT c FROM t AS u(a, b, c)", "s1"),
        ("SELECT max(a.s) FROM t a JOIN t b USING (k)", "s1"),
        ("SELECT x FROM t, query('SELECT s AS x FROM t')", "s1"),
    ],
)
def test_each_column_that_a_query_needs_is_read(sql, want, is_lent, tmp_path):
    table = Lent() if is_lent else ds.dataset(parquet(tmp_path / "a.parquet", ROW))
    assert query(sql, tables={"t": table}) == [(want,)]
