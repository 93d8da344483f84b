"""The partitions of Delta tables: their values, filters and outputs."""

import datetime as dt
import json
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import basaltic_red as br
from deltas import CLEAN, TRASH, T, append, rows
from helpers import counts, read
from tables import assert_rows, delta_scan, ids, is_streamed

pytestmark = pytest.mark.usefixtures("in_tmp")


@pytest.mark.parametrize(
    ("values", "rule"),
    [
        (pa.array(["007", "a b%41/é=?#", None]), "p == '007'"),
        (pa.array([-7, 7, None], pa.int8()), "p < 0"),
        (pa.array([0.1, 2.0, None], pa.float32()), "p < 1"),
        (pa.array([True, False, None]), "p"),
        (pa.array([Decimal("1.50"), Decimal("20.00"), None]), "p == 1.5"),
        (pa.array([dt.date(1969, 1, 1), dt.date(2026, 1, 1), None]), "year(p) == 1969"),
        (pa.array([1, 1 << 50, None], pa.timestamp("us", "UTC")), "year(p) == 1970"),
        (pa.array([1, 1 << 50, None], pa.timestamp("us")), "p < '2000-01-01'"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_values_have_their_types(values, rule):
    table = pa.table({"p": values, "id": [0, 1, 2]})
    append(table, "a b", partition_by=["p"])
    assert not is_streamed("a b")
    assert read("a b").sort_by("id") == table
    assert_rows(DeltaTable("a b"), delta_scan("a b"))
    br.lake.process_and_write_lake("a b", CLEAN, TRASH, rules=[rule])
    assert pq.read_table(CLEAN) == table[:1]


def test_empty_text_is_null_as_the_protocol_says():
    append(pa.table({"id": [0], "p": [""]}), partition_by=["p"])
    assert read(T)["p"].to_pylist() == pl.read_delta(str(T))["p"].to_list() == [None]


def test_a_filter(live_ids):
    found = br.filter.filter_files_parallel(T, [], "K=01")
    assert (found["total_rows"], found["pruned_dirs"]) == (4, 1)
    with pytest.warns(br.BasalticWarning, match="every partition is pruned"):
        br.filter.validate(T, [], "k=2")
    with pytest.raises(ValueError, match="not all partitioned by.*are: k"):
        br.filter.validate(T, [], "s=new")


def test_a_filtered_run_leaves_the_other_outputs(live_ids):
    br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
    DeltaTable(T).delete("id in (0, 1)")
    br.lake.process_and_write_lake(T, CLEAN, TRASH, "k=1", rules=[])
    assert ids(read(CLEAN)) == [0, 2, 4, 5, 6, 7, 8, 9]


def test_a_filtered_run_after_another_partitioning():
    append(rows(0, 4))
    br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
    write_deltalake(T, rows(0, 4), mode="overwrite", schema_mode="overwrite", partition_by=["k"])
    with pytest.warns(br.BasalticWarning, match="Run again without a partition filter"):
        br.lake.process_and_write_lake(T, CLEAN, TRASH, "k=1", rules=[])
    assert ids(read(CLEAN)) == [1, 3]


def test_a_key_with_an_underscore_is_not_hidden():
    append(pa.table({"id": [0], "_p": [1]}), partition_by=["_p"])
    br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
    assert read(CLEAN).to_pylist() == [{"id": 0, "_p": 1}]


def test_the_outputs_can_be_read_and_are_up_to_date(live_ids):
    """Their stamps have the table's keys, which must not pass for a contract's partition."""
    for files_read in len(DeltaTable(T).file_uris()), 0:
        written = br.lake.process_and_write_lake(
            T, CLEAN, TRASH, rules=["id < 5"], incremental=True
        )
        assert written.report.total_files == files_read
    assert (ids(read(CLEAN)), ids(read(TRASH))) == (live_ids[:4], live_ids[4:])
    assert counts(CLEAN, "k == id % 2") == (4, 0)
    stamp = json.loads(pq.read_metadata(next(CLEAN.glob("k-1/*"))).metadata[b"basaltic_red.stamp"])
    assert (stamp["table_keys"], "partition" in stamp) == ([{"name": "k", "value": "1"}], False)
