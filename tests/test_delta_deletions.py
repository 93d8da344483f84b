"""Delta tables with deletion vectors."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from deltas import CLEAN, TRASH, VECTORS, T, append, rows
from helpers import contents, counts, findings, query, read
from tables import (
    assert_rows,
    delete_by_vector,
    delta_scan,
    ids,
    is_streamed,
    logged,
)

pytestmark = pytest.mark.usefixtures("in_tmp")


@pytest.fixture
def live(rng):
    """One file of several row groups, of which one is deleted whole, and others in part."""
    table = rows(0, 5000)
    nested = [None if n % 7 == 0 else {"l": [n] * (n % 3)} for n in range(5000)]
    table = table.append_column("n", pa.array(nested))
    append(table, configuration=VECTORS)
    (add,) = logged(T, "add")
    pq.write_table(table, T / add["path"], row_group_size=700)
    add["size"] = (T / add["path"]).stat().st_size
    gone = {0, 4999, *range(700, 1400), *rng.sample(range(3500), 500)}
    delete_by_vector(T, add, gone)
    return table.filter([n not in gone for n in range(5000)])


def test_rows(live, tunings):
    assert not is_streamed(T)
    assert_rows(T, delta_scan(T))
    for tuning in tunings():
        assert read(T).to_pylist() == live.to_pylist(), tuning
        assert counts(T, "s == 's1'")[0] == live["s"].to_pylist().count("s1"), tuning


def test_slices_pass_over_them_whatever_a_map_says(live):
    append(live[:3])
    with pytest.warns(br.BasalticWarning, match="deletion_vector"):
        br.lake.create_map(T)
    whole = live["id"].to_pylist() + live["id"][:3].to_pylist()
    for offset in 0, 1, 550, 600, 2000, len(live) - 1, len(live), len(live) + 2, 5000:
        got = br.read.slice_rows(T, offset, 90)["id"].to_pylist()
        assert got == whole[offset : offset + 90]


def test_they_are_in_no_bound_key_or_report(live):
    low, high = live["id"][0], live["id"][-1]
    rules = [f"min(id) == {low}", f"max(id) == {high}", "id > 0", "UNIQUE (s) KEEP FIRST"]
    report = br.filter.validate(T, rules)
    assert report.aggregates["ok"].to_pylist() == [True, True]
    assert (report.total_rows, report.clean_rows) == (len(live), 3)
    with ThreadPoolExecutor(2) as pool:
        assert findings(br.filter.validate(T, rules, executor=pool)) == findings(report)
    assert query("SELECT count(*), max(id) FROM 't'") == [(len(live), high.as_py())]


def test_a_new_vector_puts_the_outputs_out_of_date(live):
    def write():
        with ThreadPoolExecutor(2) as pool:
            options = {"rules": [], "incremental": True, "executor": pool}
            written = br.lake.process_and_write_lake(T, CLEAN, TRASH, **options)
        return written.report.total_files, written[1]

    assert [write(), write()] == [(1, len(live)), (0, len(live))]
    assert pq.read_table(CLEAN).to_pylist() == live.to_pylist()
    delete_by_vector(T, logged(T, "add")[-1], range(1, 5000))
    assert (write(), ids(read(CLEAN))) == ((1, 1), [0])
    delete_by_vector(T, logged(T, "add")[-1], range(5000))
    assert (write(), contents(CLEAN)) == ((1, 0), {})


def test_in_a_partition_with_an_odd_name():
    table = pa.table({"id": [0, 1, 2], "p": ["a b%41/é"] * 3})
    append(table, "a b", partition_by=["p"], configuration=VECTORS)
    delete_by_vector("a b", logged("a b", "add")[0], [1])
    assert (ids(read("a b")), is_streamed("a b")) == ([0, 2], False)


def test_a_lost_vector_is_an_error(live):
    next(T.glob("*.bin")).unlink()
    with pytest.raises(OSError, match="Delta table that deltalake cannot read"):
        br.filter.validate(T, [], on_error="skip")


def test_a_file_that_is_too_short_for_its_vector(live):
    pq.write_table(live[:9], next(T.glob("*.parquet")))
    with pytest.raises(OSError, match="has 9 rows, where its table has noted 5000"):
        read(T)
