"""Iceberg tables as targets, against pyiceberg's own scans."""

import datetime as dt
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFileContent
from pyiceberg.table import StaticTable
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import DoubleType, LongType, StringType

import basaltic_red as br
from basaltic_red._targets import iceberg
from helpers import counts, parquet, query, read
from tables import assert_rows, delete_by_position, iceberg_table, ids, is_streamed

pytestmark = pytest.mark.usefixtures("in_tmp")


def rows(first, last):
    return pa.table({"id": range(first, last), "k": [n % 2 for n in range(first, last)]})


def created(data, *keys):
    table = iceberg_table(Path.cwd(), data.schema)
    with table.update_spec() as spec:
        for key in keys:
            spec.add_identity(key)
    table.append(data)
    return table


def assert_as_scanned(target):
    assert not is_streamed(target)
    assert_rows(target, (target.scan() if hasattr(target, "scan") else target).to_arrow())


def written(target):
    br.lake.process_and_write_lake(target, "clean", "trash", rules=[], incremental=True)
    return pq.read_table("clean")


def test_each_snapshot():
    table = created(rows(0, 4), "k")
    table.append(rows(4, 8))
    assert ids(written(table)) == list(range(8))
    table.delete("id = 3")
    table.overwrite(rows(10, 11), "k = 0")
    assert ids(written(table)) == [1, 5, 7, 10]
    assert_as_scanned(StaticTable.from_metadata(table.metadata_location))
    for snapshot in table.snapshots():
        assert_as_scanned(table.scan(snapshot_id=snapshot.snapshot_id))
    assert query("SELECT sum(id) FROM t WHERE k = 1", tables={"t": table}) == [(13,)]


def test_files_come_in_the_order_of_their_commits():
    table = created(rows(0, 2))
    for first in range(2, 10, 2):
        table.append(rows(first, first + 2))
    assert read(table)["id"].to_pylist() == list(range(10))


def test_a_file_that_was_replaced_behind_its_manifest():
    table = created(rows(0, 4))
    (task,) = table.scan().plan_files()
    path = task.file.file_path.removeprefix("file://")
    pq.write_table(pq.ParquetFile(path).read()[:3], path)
    for call in read, counts:
        with pytest.raises(OSError, match="has 3 rows, where its table has noted 4"):
            call(table)


def test_the_outputs_of_a_partitioned_table_can_be_read():
    written(created(rows(0, 4), "k"))
    assert read("clean").sort_by("id") == rows(0, 4)


def test_an_empty_table():
    assert read(iceberg_table(Path.cwd(), rows(0, 1).schema)) == rows(0, 1)[:0]


@pytest.mark.parametrize("streamed", [False, True])
def test_position_deletes(streamed, monkeypatch, rng):
    table = created(rows(0, 300))
    table.append(rows(300, 600))
    newer, older = sorted(table.scan().plan_files(), key=lambda t: t.file.lower_bounds[1])[::-1]
    delete_by_position(table, [(older, rng.sample(range(300), 99)), (newer, [0, 7])], monkeypatch)
    delete_by_position(table, [(newer, [7, 299])], monkeypatch)
    table.append(rows(600, 610))
    if streamed:
        monkeypatch.setattr(iceberg, "_LATEST_FORMAT", 0)

    want = table.scan().to_arrow()
    assert (len(want), is_streamed(table)) == (610 - 99 - 3, streamed)
    assert_rows(table, want)
    assert ids(written(table)) == ids(want)
    with ThreadPoolExecutor(2) as pool:
        assert counts(table, "UNIQUE (k) KEEP LAST", executor=pool) == (2, len(want) - 2)


def test_equality_deletes_are_refused(monkeypatch):
    table = created(rows(0, 3))
    (task,) = table.scan().plan_files()
    delete_by_position(table, [(task, [0])], monkeypatch, DataFileContent.EQUALITY_DELETES)
    with pytest.raises(ValueError, match="Iceberg table that pyiceberg cannot read.*equality"):
        read(table)


def test_columns_go_by_their_ids():
    pair = {"x": 1, "y": 2}
    table = created(
        pa.table(
            {"id": pa.array([0], "i4"), "a": [1], "b": [2], "c": [3], "f": pa.array([0.1], "f4")}
            | {"s": [pair], "l": [[pair]]}
        )
    )
    before = table.current_snapshot().snapshot_id
    for old, new in ("a", "z"), ("b", "a"), ("z", "b"), ("s.x", "z"), ("s.y", "x"):
        table.update_schema().rename_column(old, new).commit()
    table.update_schema().delete_column("c").delete_column("l.element.x").commit()
    with table.update_schema() as update:
        update.add_column("c", LongType()).add_column(("s", "new"), StringType())
        update.update_column("id", LongType()).update_column("f", DoubleType()).move_first("s")

    assert_as_scanned(table)
    assert written(table).to_pylist() == [
        {"s": {"z": 1, "x": 2, "new": None}, "id": 0, "b": 1, "a": 2}
        | {"f": 0.10000000149011612, "l": [{"y": 2}], "c": None}
    ]
    assert_as_scanned(table.scan(snapshot_id=before))
    assert_as_scanned(table.scan(selected_fields=("id", "a", "s.x")))


def test_added_files_go_by_the_name_mapping():
    table = iceberg_table(Path.cwd(), rows(0, 1).schema)
    table.add_files([str(parquet(Path("raw/a.parquet"), rows(0, 3)).absolute())])
    table.update_schema().rename_column("k", "key").commit()
    assert_as_scanned(table)
    assert written(table)["key"].to_pylist() == [0, 1, 0]
    with table.transaction() as transaction:
        transaction.remove_properties("schema.name-mapping.default")
    with pytest.raises(OSError, match="a.parquet: its columns have no field ids"):
        read(table)


def test_partition_values_stand_in_for_columns_that_a_file_lacks():
    keys = {
        "s": ["a b/%é", None],
        "d": [dt.date(1969, 1, 1), None],
        "b": [True, False],
        "at": pa.array([1, None], pa.timestamp("us", "UTC")),
        "dec": [Decimal("-1.50"), None],
        "raw": [b"\xff", None],
    }
    data = pa.table({"id": [0, 1], **keys})
    table = created(data, *keys)
    assert_as_scanned(table)
    for task in table.scan().plan_files():  # As in a table that was Hive's.
        path = task.file.file_path.removeprefix("file://")
        pq.write_table(pq.ParquetFile(path).read(["id"]), path)
    assert written(table).sort_by("id").to_pylist() == data.to_pylist()
    assert br.filter.validate(table, [], "d=1969-01-01/b=true").total_rows == 1


def test_uuids():
    values = pa.array([uuid.UUID(int=1).bytes, None], pa.uuid())
    table = created(pa.table({"id": [0, 1], "u": values}))
    assert read(table)["u"].chunk(0) == values
    assert counts(table, f"u == '{uuid.UUID(int=1)}'") == (1, 1)


def test_a_default_is_for_the_files_before_it():
    table = created(rows(0, 1))
    table.update_schema().add_column("new", StringType(), default_value="x").commit()
    table.append(rows(1, 2).append_column("new", pa.array([None], pa.string())))
    assert_as_scanned(table)
    assert read(table)["new"].to_pylist() == ["x", None]


def test_a_changed_partitioning():
    table = created(rows(0, 4))
    table.update_spec().add_identity("k").add_field("id", BucketTransform(2)).commit()
    table.append(rows(4, 8))
    assert_as_scanned(table)
    assert written(table).column_names == ["id", "k"]
    with pytest.raises(ValueError, match="not all partitioned"):
        br.filter.validate(table, [], "k=1")


def test_a_scan_of_some_rows():
    table = created(rows(0, 6))
    assert ids(read(table.scan(row_filter="id > 3"))) == [4, 5]
    assert len(read(table.scan(limit=2))) == 2
    first = table.current_snapshot().snapshot_id
    table.append(rows(6, 7))
    assert ids(read(table.incremental_append_scan(from_snapshot_id_exclusive=first))) == [6]


def test_its_directory():
    table = created(rows(0, 2))
    with pytest.raises(ValueError, match="load it with pyiceberg"):
        read("n/t")
    for output in "n/t", "n/t/data", "n/t/clean":
        with pytest.raises(ValueError, match="Use another directory"):
            br.lake.generate_gold_table(table, output, "v1", rules=[])
