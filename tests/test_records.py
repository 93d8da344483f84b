"""JSON, MessagePack, Avro and Arrow streams."""

import datetime as dt
import json
import struct

import fastavro
import msgpack
import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import counts, read, text

NESTED = [
    {"a": 1, "s": {"x": [1, None], "y": 'é\n"\\😀'}, "l": [{"k": True}], "e": ""},
    {"a": None, "s": None, "l": [], "e": "NA"},
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(NESTED)),
        ("a.json", json.dumps(NESTED, indent=2, ensure_ascii=False).encode("utf-16")),
        ("a.json", "".join(json.dumps(row, indent=2) for row in NESTED)),
        ("a.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, NESTED))),
        ("a.msgpack", msgpack.packb(NESTED)),
        ("a.msgpack", b"".join(map(msgpack.packb, NESTED))),
    ],
    ids=range(6),
)
def test_nesting_is_kept(name, content, tmp_path):
    assert read(text(tmp_path / name, content)).to_pylist() == NESTED


@pytest.mark.filterwarnings("ignore:column .x. is read as text")
@pytest.mark.parametrize("before", [1, 20_000])
@pytest.mark.parametrize(
    ("usual", "odd", "want"),
    [
        ("1", "2.4", [1.0, 2.4]),
        ("1", '"N/A"', [1, None]),
        ("1", '"2"', ["1", "2"]),
        ("1", "true", ["1", "true"]),
        ("1.5", "9007199254740993", ["1.5", "9007199254740993"]),
        ("null", '""', [None, ""]),
        ('"NA"', "1", [None, 1]),
        ("null", "[1]", [None, [1]]),
        ("[1]", "[2.5]", [[1.0], [2.5]]),
        ("[1]", '{"a": "b"}', ["[1]", '{"a":"b"}']),
        ('{"a":1}', '{"b":2}', [{"a": 1, "b": None}, {"a": None, "b": 2}]),
        ("{}", '{"b":2}', [{"b": None}, {"b": 2}]),
        ('"2025-01-01"', '"soon"', ["2025-01-01", "soon"]),
        ('"2025-01-01"', '"3 Feb 2025"', [dt.date(2025, 1, 1), dt.date(2025, 2, 3)]),
    ],
)
def test_json_types_hold_for_the_whole_file(usual, odd, want, before, tmp_path):
    path = text(tmp_path / "a.jsonl", f'{{"x":{usual}}}\n' * before + f'{{"x":{odd}}}\n')
    assert repr(read(path)["x"][-2:].to_pylist()) == repr(want)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a":1},\n{"a":2}', "line 2 .*cut off"),
        ('[{"a":1},', "cut off"),
        ('[{"a":1}] x', "after the ]"),
        ('{"a":1}\n{"a":', "line 2 .*cut off"),
        ('{"a":1}\n[1]\n', "line 2 .*an object"),
        ('{"a":"\\ud800"}', "surrogate"),
        ('{"a":1,"a":2}', "twice"),
        ('{"a":' * 5000, "limit of 100"),
    ],
    ids=range(8),
)
def test_malformed_json(content, message, tmp_path):
    with pytest.raises(OSError, match=f"a.json.*{message}"):
        read(text(tmp_path / "a.json", content))


def test_a_large_array_is_cut_between_records(tmp_path):
    rows = [{"n": i, "s": '},\n{"[', "o": [{"k": i}]} for i in range(60_000)]
    assert read(text(tmp_path / "a.json", json.dumps(rows))).to_pylist() == rows
    long = [{"s": "x" * 200_000}] * 2
    assert read(text(tmp_path / "a.json", json.dumps(long, indent=1))).to_pylist() == long
    assert counts(text(tmp_path / "a.json", " [ ] "), "n > 0") == (0, 0)


def test_rules_read_numbers_in_strings_as_they_are_spelled(tmp_path):
    for low, high in ("2,5", "1.234,5"), ("2.5", "1,234.5"):
        path = text(tmp_path / "a.json", json.dumps([{"x": low}, {"x": high}]))
        assert br.filter.filter_matrix(path, ["x > 1000"]).clean["x"].to_pylist() == [high]


def test_objects_without_keys_are_still_rows(tmp_path):
    assert len(read(text(tmp_path / "a.json", "{}\n{}\n"))) == 2
    with pytest.raises(br.RuleError, match="no column"):
        counts(tmp_path, "x > 0")


def test_bad_json_lines_go_to_trash(tmp_path):
    path = text(tmp_path / "a.jsonl", '{"a":1}\n{"a":\n{"a":3}\noops\n')
    options = br.ReadOptions(on_bad_line="trash")
    clean, trash = br.filter.filter_matrix(path, [], read_options=options)
    assert clean["a"].to_pylist() == [1, 3]
    assert trash["audit_raw"].to_pylist() == ['{"a":', "oops"]


@pytest.mark.parametrize("on_bad_line", ["error", "trash"])
def test_the_parts_of_a_bad_indented_record_are_no_rows(on_bad_line, tmp_path):
    order = json.dumps({"id": 1, "items": [{"id": 7}], "paid": True}, indent=2) + "\n"
    path = text(tmp_path / "a.json", order + order.replace("true", "yes") + order)
    with pytest.raises(OSError, match=r"a.json: line 17 \(byte \d+\) has 'y' where a value"):
        read(path, on_bad_line=on_bad_line)


@pytest.mark.parametrize(
    "record",
    [
        '{"id": yes,\n  "items": [\n    {"id": 7}\n  ]\n}',
        '{"items": [\n  {"id": 7}\n], "id": yes}',
        '  "id": 2,\r\n  "buyer":\r\n    {"id": 7}\r\n}',
    ],
)
def test_nor_are_they_if_the_record_starts_badly(record, tmp_path):
    path = text(tmp_path / "a.json", f'{{"id": 1}}\n{record}\n{{"id": 3}}\n')
    with pytest.raises(OSError, match=r"a.json: line [234] \(byte \d+\)"):
        read(path, on_bad_line="trash")


def test_msgpack_types_and_a_cut_between_records(tmp_path):
    rows = [{"b": b"\xff", "t": dt.datetime(2025, 1, 2, 3, tzinfo=dt.UTC), "f": 2.0}] * 2
    whole = msgpack.packb(rows, datetime=True)
    assert repr(read(text(tmp_path / "a.msgpack", whole))["f"].to_pylist()) == "[2.0, 2.0]"
    assert read(tmp_path).to_pylist() == rows
    with pytest.raises(OSError, match="offset"):
        read(text(tmp_path / "a.msgpack", whole[: len(whole) // 2 + 1]))


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"])
def test_avro_codecs_and_unions(codec, tmp_path):
    point = {"type": "record", "name": "point", "fields": [{"name": "x", "type": "float"}]}
    fields = {"p": point, "q": ["null", "point"], "u": ["null", "long", "string"]}
    schema = {
        "type": "record",
        "name": "r",
        "fields": [{"name": n, "type": t} for n, t in fields.items()],
    }
    rows = [{"p": {"x": 0.5}, "q": None, "u": u} for u in (1, "a", None)]
    with (tmp_path / "a.avro").open("wb") as out:
        fastavro.writer(out, schema, rows, codec=codec)
    table = read(tmp_path)
    assert table.to_pylist() == rows
    assert table["p"].type.field("x").type == pa.float32()


def test_the_xz_window_of_an_avro_block_must_fit_the_budget(tmp_path, monkeypatch):
    with (tmp_path / "a.avro").open("wb") as out:
        fastavro.writer(out, "long", [1], codec="xz")  # Its window is 8 MB.
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.01")
    with pytest.raises(MemoryError, match="a.avro.*xz window"):
        read(tmp_path)


def ipc_stream(table):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as out:
        out.write_table(table, max_chunksize=1)
    return sink.getvalue().to_pybytes()


def test_an_ipc_stream_that_ends_before_its_file_is_not_a_shorter_table(tmp_path):
    table = pa.table({"x": [1, 2]})
    whole, second = ipc_stream(table), len(ipc_stream(table[:1])) - 8
    assert read(text(tmp_path / "a.ipc", whole + bytes(56))) == table
    for raw in whole + whole, whole[:second] + bytes(4) + whole[second + 4 :]:
        with pytest.raises(OSError, match="a.ipc.*more follows"):
            read(text(tmp_path / "a.ipc", raw))


def test_ipc_views_are_read_within_dictionaries_and_lists(tmp_path):
    words = pa.array(["a" * 20, None], pa.string_view())
    coded = pa.DictionaryArray.from_arrays([0, 0], words)
    table = pa.table({"a": coded, "b": words, "c": pa.ListArray.from_arrays([0, 1, 2], words)})
    assert read(text(tmp_path / "a.ipc", ipc_stream(table))).to_pylist() == table.to_pylist()


def test_an_ipc_list_of_endless_nulls_is_refused(tmp_path):
    lists = pa.LargeListArray.from_arrays([0, 777], pa.nulls(777))
    raw = ipc_stream(pa.table({"x": lists})).replace(
        struct.pack("<q", 777), struct.pack("<q", 2**44)
    )
    with pytest.raises(MemoryError, match="a.ipc"):
        read(text(tmp_path / "a.ipc", raw))
