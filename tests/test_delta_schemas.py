"""Delta tables whose columns have changed, or differ from those of their files."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from deltas import CLEAN, TRASH, T, append
from helpers import counts, read
from tables import assert_rows, change_schema, delta_scan, is_streamed, require

pytestmark = pytest.mark.usefixtures("in_tmp")


@pytest.mark.parametrize("mode", ["name", "id"])
def test_renamed_swapped_and_dropped(mode):
    pair = {"x": 1, "y": 2}
    table = pa.table(
        {"id": [0, 1], "a": [1, 2], "b": [3, 4], "gone": [5, 6], "p": ["u", "v"]}
        | {"s": [pair, None], "l": [[pair, None], None]}
        | {"m": pa.array([[("k", pair)], None], pa.map_(pa.string(), pa.array([pair]).type))}
    )
    append(table, partition_by=["p"], configuration={"delta.columnMapping.mode": mode})
    assert read(T).sort_by("id").to_pylist() == table.to_pylist()
    br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])

    def change(fields):
        _, a, b, gone, _, s, listed, mapped = fields
        for struct in s["type"], listed["type"]["elementType"], mapped["type"]["valueType"]:
            struct["fields"][0]["name"], struct["fields"][1]["name"] = "y", "x"
            struct["fields"].reverse()
        a["name"], b["name"] = "b", "a"
        gone["metadata"] = {
            "delta.columnMapping.id": 99,
            "delta.columnMapping.physicalName": "c",
        }

    change_schema(T, change, **{"delta.columnMapping.maxColumnId": "99"})
    swapped = {"x": 2, "y": 1}
    first = {"id": 0, "b": 1, "a": 3, "gone": None, "p": "u"}
    first |= {"s": swapped, "l": [swapped, None], "m": [("k", swapped)]}
    assert not is_streamed(T)
    assert read(T).sort_by("id").to_pylist()[0] == first
    assert_rows(T, delta_scan(T))
    assert counts(T, "a > b", "s.x == 2") == (1, 1)
    br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[], incremental=True)
    assert pq.read_table(CLEAN).sort_by("id").to_pylist()[0] == first


def test_added_columns_and_fields():
    append(pa.table({"id": [0], "s": [{"x": 1}]}))
    append(pa.table({"id": [1], "s": [{"x": 2, "y": "b"}], "new": [[1.5]]}), schema_mode="merge")
    assert_rows(T, delta_scan(T))
    assert counts(T, "new IS NULL") == (1, 1)


def test_widened_types():
    columns = {"id": pa.array([1], "i4"), "f": pa.array([0.1], "f4"), "d": [Decimal("1.5")]}
    append(pa.table(columns))
    require(T, "typeWidening")

    def change(fields):
        for field, kind in zip(fields, ["long", "double", "decimal(20,3)"], strict=True):
            field["type"] = kind

    change_schema(T, change)
    assert not is_streamed(T)
    assert read(T).to_pylist() == [{"id": 1, "f": 0.10000000149011612, "d": Decimal("1.500")}]


def rewritten(table, stored, **options):
    append(table)
    pq.write_table(stored, next(T.glob("*.parquet")), **options)
    return T


def test_files_of_other_writers():
    at = pa.array([1_000_000, None], pa.timestamp("us", "UTC"))
    table = pa.table({"id": [0, 1], "at": at, "s": ["a", None], "l": [["a"], None]})
    large = table["l"].cast(pa.large_list(pa.large_string()))
    stored = pa.table({"l": large, "S": table["s"].dictionary_encode(), "at": at, "id": [0, 1]})
    rewritten(table, stored, use_deprecated_int96_timestamps=True)
    assert read(T, format="csv").to_pylist() == table.to_pylist()
    br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
    assert pq.read_table(CLEAN)["at"] == table["at"]


@pytest.mark.parametrize(
    ("stored", "problem"),
    [
        ({"id": ["1"]}, "type utf8, where its table has int32"),
        ({"id": [1 << 40]}, "do not fit"),
        ({"id": pa.array([None], "i4")}, "has nulls"),
        ({"other": [1]}, "lacks the column"),
    ],
)
def test_a_file_that_does_not_fit(stored, problem):
    schema = pa.schema([pa.field("id", pa.int32(), nullable=False)])
    with pytest.raises(OSError, match=f"parquet: .*{problem}"):
        read(rewritten(pa.table([[1]], schema), pa.table(stored)))


def test_column_types_apply_to_its_columns(live_ids):
    assert set(read(T, column_types={"k": pa.string()})["k"].to_pylist()) == {"0", "1"}
