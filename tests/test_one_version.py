"""No read mixes two versions of a file."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

import basaltic_red as br
from helpers import text

pytestmark = pytest.mark.usefixtures("in_tmp")


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.02")


def write(path, value):
    table = pa.table({"x": pa.repeat(value, 2_000_000)})
    if path.suffix == ".csv":
        text(path, "x\n" + f"{value}\n" * len(table))
    elif path.suffix == ".orc":
        orc.write_table(table, path, stripe_size=1 << 14)
    else:
        options = {"use_dictionary": False, "compression": "none", "row_group_size": 50_000}
        pq.write_table(table, path, **options)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.orc"])
def test_a_file_that_is_overwritten_gives_no_row_of_the_new_one(name):
    write(Path(name), 1)
    batches = br.filter.filter_batches(name, ["x = 1"])
    next(batches)
    write(Path(name), 2)
    trash = []
    with pytest.raises(OSError, match=f"{name}: it changed while it was being read"):
        trash.extend(len(bad) for _, bad in batches)
    assert sum(trash) == 0


def test_a_file_that_is_replaced_is_read_to_its_end():
    write(Path("a.csv"), 1)
    write(Path("b.csv"), 2)
    batches = br.filter.filter_batches("a.csv", ["x = 1"])
    first, _ = next(batches)
    Path("b.csv").rename("a.csv")
    assert len(first) + sum(len(clean) for clean, _ in batches) == 2_000_000


def test_a_query_fails_if_a_file_has_changed(monkeypatch):
    monkeypatch.delenv("BASALTIC_RED_MAX_RAM_GB")
    write(Path("a.parquet"), 1)
    rows = br.sql.execute_sql_stream("FROM 'a.parquet'", num_threads=1)
    next(rows)
    with open("a.parquet", "r+b") as file:
        file.seek(12_000_000)
        file.write(b"\7")
    with pytest.raises(OSError, match="a.parquet: it changed"):
        rows.to_pyarrow()
