"""Valid Arrow, Avro and MessagePack files of unusual shapes. None of them is called damaged."""

import datetime as dt
import json

import fastavro
import msgpack
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pytest

import basaltic_red as br
from helpers import assert_same, read, text

pytestmark = pytest.mark.usefixtures("in_tmp")


def coded(values):
    return pa.DictionaryArray.from_arrays(pa.array([0, None, 1], pa.int8()), values)


def listed(values):
    return pa.ListArray.from_arrays([0, 0, 0, len(values)], values)


def with_bytes_under_a_null(binary, string):
    """The bytes under the null end within a character."""
    raw = pa.array([b"ok", b"\xff\xfe" * 9 + b"\xc3", "é".encode()], binary)
    return pa.Array.from_buffers(string, 3, [pa.py_buffer(b"\x05"), *raw.buffers()[1:]])


CATEGORIES = coded(pa.array(["a", "b"], pa.large_string()))
GARBAGE = with_bytes_under_a_null(pa.binary(), pa.string())
ARRAYS = {
    "categories": CATEGORIES,
    "coded views": coded(pa.array(["a", "b"], pa.string_view())),
    "coded booleans": coded(pa.array([True, False])),
    "coded nulls": coded(pa.nulls(2)),
    "coded structs": coded(pa.array([{"a": [None]}, {"a": []}])),
    "coded lists of categories": coded(listed(CATEGORIES)),
    "map of categories": pa.MapArray.from_arrays([0, 0, 0, 3], pa.array([1, 2, 3]), CATEGORIES),
    "list view of categories": pa.ListViewArray.from_arrays([0, 0, 1], [0, 1, 2], CATEGORIES),
    "fixed list of categories": pa.FixedSizeListArray.from_arrays(CATEGORIES, 1),
    "runs of categories": pa.RunEndEncodedArray.from_arrays([1, 2, 3], CATEGORIES),
    "sparse union": pa.UnionArray.from_sparse(pa.array([0] * 3, pa.int8()), [CATEGORIES]),
    "dense union": pa.UnionArray.from_dense(
        pa.array([0] * 3, pa.int8()), pa.array([0, 1, 2], pa.int32()), [CATEGORIES]
    ),
    "bytes under a null": GARBAGE,
    "large bytes under a null": with_bytes_under_a_null(pa.large_binary(), pa.large_string()),
    "viewed bytes under a null": with_bytes_under_a_null(pa.binary_view(), pa.string_view()),
    "listed bytes under a null": listed(GARBAGE),
    "coded bytes under a null": coded(GARBAGE),
}


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("compression", ["uncompressed", "lz4"])
def test_arrow_arrays_with_and_without_rows(name, compression):
    table = pa.table({"k": [1, 2, 3], "v": ARRAYS[name]})
    pa.feather.write_feather(table, "a.arrow", compression)
    pa.feather.write_feather(table[:0], "empty.arrow", compression)
    assert read("a.arrow").to_pylist() == table.to_pylist()
    read("a.arrow").validate(full=True)
    assert_same(br.read.slice_rows("a.arrow", 0, 0), table[:0])
    assert_same(read("empty.arrow"), table[:0])
    assert_same(br.filter.filter_table(table[:0], ["k > 0"]).clean, table[:0])


@pytest.mark.parametrize("name", ["parquet.variant", "arrow.parquet.variant"])
def test_an_extension_keeps_its_name(name):
    parts = pa.struct([pa.field(part, pa.binary(), False) for part in ("metadata", "value")])
    extension = {"ARROW:extension:name": name, "ARROW:extension:metadata": ""}
    schema = pa.schema([pa.field("v", parts, metadata=extension)])
    table = pa.table({"v": [{"metadata": b"\1\0\0", "value": b"\0"}]}, schema)
    pa.feather.write_feather(table, "a.arrow")
    assert read("a.arrow").equals(pa.feather.read_table("a.arrow"), check_metadata=True)


def test_categoricals_without_rows():
    frame = pd.DataFrame({"x": [1, -1], "c": pd.Categorical(["a", "b"])})
    frame.to_feather("a.feather")
    assert br.read.slice_rows("a.feather", 0, 0).to_pydict() == {"x": [], "c": []}
    assert br.sql.execute_sql("FROM 'a.feather'").to_pydict() == {"x": [1, -1], "c": ["a", "b"]}
    assert br.filter.filter_table(frame[:0], ["x > 0"]).clean.to_pydict() == {"x": [], "c": []}


@pytest.mark.parametrize("compression", ["uncompressed", "lz4"])
@pytest.mark.parametrize("values", [[b"\xff", b"", b"a"], [b"\xc3", b"\xa9", b"a"]])
def test_bad_bytes_beside_a_null_are_still_damage(compression, values):
    buffers = [pa.py_buffer(b"\x05"), *pa.array(values).buffers()[1:]]
    table = pa.table({"s": pa.Array.from_buffers(pa.string(), 3, buffers)})
    pa.feather.write_feather(table, "a.arrow", compression)
    with pytest.raises(OSError, match="damaged"):
        read("a.arrow")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ({"type": "double", "default": float("nan")}, 1.0),
        ({"type": "double", "default": float("-inf")}, 1.0),
        ({"type": {"type": "enum", "name": "e", "symbols": ["NaN"], "doc": '\\" NaN'}}, "NaN"),
        ({"type": {"type": "array", "items": "int", "logicalType": "bag"}}, [1]),
    ],
)
def test_avro_schemas(field, value):
    with open("a.avro", "wb") as file:
        schema = {"type": "record", "name": "r", "fields": [{"name": "x", **field}]}
        fastavro.writer(file, schema, [{"x": value}])
    assert read("a.avro").to_pylist() == [{"x": value}]


def test_avro_fixed_of_no_bytes():
    """fastavro refuses to write this schema, so the file is put together here."""
    field = {"name": "x", "type": {"type": "fixed", "name": "f", "size": 0}}
    header = {"avro.schema": json.dumps({"type": "record", "name": "r", "fields": [field]})}
    sync, one_empty_record = bytes(range(16)), b"\x02\x00"
    with open("a.avro", "wb") as file:
        file.write(b"Obj\x01")
        fastavro.schemaless_writer(file, {"type": "map", "values": "string"}, header)
        file.write(sync + one_empty_record + sync)
    assert read("a.avro").to_pylist() == [{"x": b""}]


@pytest.mark.parametrize("code", [0, 1, 3, 4, 5, 127])
def test_messagepack_extensions_belong_to_the_application(code, tmp_path):
    payloads = [bytes(range(n % 256)).ljust(n) for n in (1, 2, 4, 8, 12, 16, 300, 70_000, 0)]
    packed = b"".join(msgpack.packb({"v": msgpack.ExtType(code, each)}) for each in payloads)
    assert read(text(tmp_path / "a.msgpack", packed))["v"].to_pylist() == payloads


def test_messagepack_timestamps_of_each_length(tmp_path):
    moments = [(1, 0), (1, 5000), (-1, 0)]
    packed = msgpack.packb([{"v": msgpack.Timestamp(*moment)} for moment in moments])
    epoch = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    want = [epoch + dt.timedelta(0, seconds, nanos // 1000) for seconds, nanos in moments]
    assert read(text(tmp_path / "a.msgpack", packed))["v"].to_pylist() == want


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([[[1, 2]]], "not a map"),
        ([[{"a": 1}], {"a": 2}], "more follows"),
        ([{None: 1}], "a key is neither"),
    ],
)
def test_messagepack_that_is_no_table(values, reason, tmp_path):
    with pytest.raises(OSError, match=reason) as raised:
        read(text(tmp_path / "a.msgpack", b"".join(map(msgpack.packb, values))))
    assert "damaged" not in str(raised.value)
