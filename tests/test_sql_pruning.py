"""SQL reads no rows of the partitions that WHERE rules out, and gives the same result."""

import datetime as dt
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from deltalake import write_deltalake

from basaltic_red._sql import scans
from helpers import parquet, query, text

pytestmark = pytest.mark.usefixtures("in_tmp")
KEYS = [*range(39), None]  # More than get a scan each.
ROWS = pa.table(
    {
        "x": range(len(KEYS)),
        "k": KEYS,
        "d": [dt.date(2026, 1 + (k or 0) % 2, 1) for k in KEYS],
        "s": [f"a'{(k or 0) % 4}" for k in KEYS],
    }
)
ALL = len(KEYS)
OTHER = pa.table({"x": [1, 2, 77], "k": [1, 5, 77], "y": [1, 2, 3]})


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    root = tmp_path_factory.mktemp("pruning")
    keys = {"partitioning": ["k", "d", "s"], "partitioning_flavor": "hive"}
    ds.write_dataset(ROWS, root / "files", format="ipc", **keys)
    write_deltalake(root / "delta", ROWS, partition_by=["k", "d", "s"])
    return root


@pytest.fixture
def files_read(monkeypatch):
    """The values of x that our readers give to DuckDB, of which each file has one."""
    seen, conform = set(), scans._Rescannable._conform

    def noting(self, batch, *others):
        seen.update(batch["x"].to_pylist())
        return conform(self, batch, *others)

    monkeypatch.setattr(scans._Rescannable, "_conform", noting)
    return seen


@pytest.mark.parametrize("target", ["files", "delta"])
@pytest.mark.parametrize(
    ("sql", "read"),
    [
        ("FROM t WHERE k = 3", 1),
        ("FROM t WHERE T.K IN (1, 2) AND x > 1", 2),
        ("FROM t WHERE k IS NULL OR k BETWEEN 37 AND 99", 3),
        ("FROM t WHERE NOT k < 38", 1),
        ("FROM t WHERE k = 99", 0),
        ("FROM t WHERE month(d) = 2 AND s LIKE 'a''3' AND d > DATE '2026-01-15'", 9),
        ("FROM t WHERE k = 3 OR x = 4", ALL),
        ("FROM t WHERE k < 3 + random() * 0", ALL),
        ("FROM t WHERE k = (SELECT max(y) FROM o)", ALL),
        ("SELECT x, x + 1 AS k FROM t WHERE k = 3", 1),
        ("FROM t a JOIN t b ON a.k + 1 = b.k WHERE a.k = 1 AND b.k < 3", 3),
        ("FROM t WHERE k = 1 UNION ALL FROM t", ALL),
        ("FROM t LEFT JOIN o USING (x) WHERE t.k < 4", 4),
        ("FROM o LEFT JOIN t USING (x) WHERE t.k IS NULL", ALL),
        ("FROM t FULL JOIN o USING (x) WHERE t.k IS NULL", ALL),
        ("FROM t JOIN o USING (x) WHERE o.k = 5", ALL),
        ("FROM o ASOF JOIN t ON o.x >= t.x WHERE t.k = 0", ALL),
        ("FROM t WHERE k = 1 UNION ALL FROM query('FROM t')", ALL),
    ],
)
def test_results_are_those_of_the_same_rows_in_memory(sql, read, target, targets, files_read):
    got = query(sql, tables={"t": targets / target, "o": OTHER})
    assert sorted(got, key=str) == sorted(query(sql, tables={"t": ROWS, "o": OTHER}), key=str)
    # DuckDB may stop a scan that a join has no more use for.
    assert len(files_read) == read or (read == ALL and "JOIN" in sql)


def test_a_column_of_a_file_comes_before_its_key():
    text(Path("lake/k=1/a.csv"), "x,k\n1,2\n")
    text(Path("lake/k=2/a.csv"), "x\n2\n")
    assert query("SELECT x FROM 'lake' WHERE k = 2 ORDER BY x") == [(1,), (2,)]


def test_a_pruned_file_still_has_its_say_on_columns():
    text(Path("lake/k=1/a.csv"), "x\n1\n")
    text(Path("lake/k=a/a.csv"), "x,y\nb,2\n")
    assert query("SELECT x, y FROM 'lake' WHERE lake.k = '1'") == [("1", None)]
    with pytest.raises(RuntimeError, match="Conversion Error"):
        query("SELECT x FROM 'lake' WHERE k::INT = 1")


def test_only_footers_are_fetched_of_other_partitions(s3, tmp_path, rng):
    noise = pa.Array.from_buffers(pa.int64(), 50_000, [None, pa.py_buffer(rng.randbytes(400_000))])
    content = parquet(tmp_path / "a.parquet", {"x": noise}).read_bytes()
    for k in range(40):
        s3.put(f"lake/k={k}/a.parquet", content)
    s3.plan()
    sql = f"SELECT k, count(x) FROM '{s3 / 'lake'}' WHERE k IN (7, 30) GROUP BY k ORDER BY k"
    assert query(sql) == [(7, 50_000), (30, 50_000)]
    tally = s3.plan()
    assert sum("k=8/a.parquet" in line for line in tally["requests"]) == 1
    assert tally["bytes_sent"] < 42 * 70_000 + 2 * len(content)
