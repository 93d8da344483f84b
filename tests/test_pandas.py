"""The index and the object columns of pandas, in frames and in the files that it writes."""

import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import basaltic_red as br
from helpers import counts, query, read, run_python

pytestmark = pytest.mark.usefixtures("in_tmp")


def orders(rows, start=500, step=3, name="order"):
    """Return a frame whose ids are evenly spaced, which Arrow keeps in metadata only."""
    index = pd.RangeIndex(start, start + rows * step, step, name=name)
    return pd.DataFrame({"fare": np.arange(rows) % 5 - 1}, index)


def assert_holds(table, frame):
    assert_frame_equal(table.to_pandas(), frame, check_index_type=False)


def _stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as out:
        out.write_table(table, max_chunksize=700)


def _large_list(table, path):
    """Write a file that is left to pyarrow."""
    lists = pa.array([[1]] * len(table), pa.large_list(pa.int8()))
    pq.write_table(table.append_column("lists", lists), path, row_group_size=700)


WRITERS = {
    "a.parquet": lambda t, p: pq.write_table(t, p, row_group_size=700),
    "hosted.parquet": _large_list,
    "a.arrow": lambda t, p: pa.feather.write_feather(t, p, "uncompressed", chunksize=700),
    "a.feather": lambda t, p: pa.feather.write_feather(t, p, "lz4", chunksize=700),
    "a.ipc": _stream,
}
ORDERS = orders(2500)
IDS = list(ORDERS.index)


@pytest.fixture(params=WRITERS)
def path(request, tmp_path):
    (tmp_path / "lake").mkdir()
    WRITERS[request.param](pa.table(ORDERS), tmp_path / "lake" / request.param)
    return tmp_path / "lake" / request.param


class TestIndex:
    def test_a_frame(self):
        frame = pd.DataFrame({"order": [501, 502, 503], "fare": [-1, 4, 5]}).set_index("order")
        clean, trash = br.filter.filter_table(frame, ["fare > 0"])
        assert clean.to_pydict() == {"fare": [4, 5], "order": [502, 503]}
        assert trash["order"].to_pylist() == [501]
        assert_holds(clean, frame[1:])

    def test_parquet_written_by_pandas(self):
        frame = pd.DataFrame({"order": [10, 20, 30], "fare": [3, -1, 5]}).set_index("order")
        frame.to_parquet("a.parquet")
        trash = br.filter.filter_matrix("a.parquet", ["fare > 0"]).trash
        assert trash.to_pandas().index.to_list() == [20]

    @pytest.mark.parametrize("rows", [0, 1, 50, 300_000])
    @pytest.mark.parametrize("step", [1, -7])
    @pytest.mark.parametrize("wrap", [lambda f: f, pa.table, pa.RecordBatch.from_pandas])
    def test_rules_name_it_in_memory(self, rows, step, wrap):
        frame, rules = orders(rows, step=step), ["order != 500", "fare > 0"]
        clean = br.filter.filter_table(wrap(frame), rules).clean
        assert_holds(clean, frame[frame.fare > 0])
        assert list(clean.schema.metadata) == [b"pandas"]
        assert br.filter.validate(wrap(frame), ["order != 500"]).trash_rows == min(rows, 1)

    def test_reading_a_file(self, path, tunings):
        for _ in tunings():
            clean = br.filter.filter_matrix(path, ["fare > 0"]).clean
            assert_frame_equal(clean.to_pandas()[["fare"]], ORDERS[ORDERS.fare > 0])
            assert counts(path, "order < 5000") == (1500, 1000)
        batches = br.filter.filter_batches(path, [])
        assert [n for clean, _ in batches for n in clean["order"].to_pylist()] == IDS
        preview = br.read.preview_sample(path, 9, rules=["order > 510"])
        assert preview.clean["order"].to_pylist() == IDS[4:9]
        assert query(f"""SELECT "order" FROM '{path}'""") == [(n,) for n in IDS]

    def test_slices_with_and_without_a_map(self, path):
        for _ in range(2):
            for offset, limit in (0, 0), (1, 2), (699, 3), (1400, 1), (1500, 5000), (2500, 1):
                want = IDS[offset : offset + limit]
                assert br.read.slice_rows(path, offset, limit).to_pandas().index.to_list() == want
                assert br.read.slice_cols(path, ["order"], offset, limit)[0].to_pylist() == want
            br.lake.create_map(path.parent)
        stats = json.loads(br.lake.load_map(path.parent)["stats_json"][0].as_py())
        assert list(stats["columns"]["order"].values()) == [500, IDS[-1], None, None, 0]

    def test_writing(self, path):
        br.lake.process_and_write_lake(path.parent, "clean", "trash", rules=["fare > 0"])
        assert_frame_equal(pd.read_parquet("clean")[["fare"]], ORDERS[ORDERS.fare > 0])
        assert_frame_equal(pd.read_parquet("trash")[["fare"]], ORDERS[ORDERS.fare <= 0])
        br.lake.split_file(path, 1000, "parts", "parquet")
        assert pd.read_parquet("parts").index.to_list() == IDS

    def test_each_file_has_its_own(self, tmp_path):
        stored = pd.DataFrame({"fare": [1, 2, 3]}, pd.Index([7, 1, 2], name="order"))
        frames = [orders(3), stored, orders(2, start=0, step=1)]
        for i, frame in enumerate(frames):
            frame.to_parquet(f"{i}.parquet")
        assert_holds(read(tmp_path), pd.concat(frames))
        ids = query(f"""SELECT "order" FROM '{tmp_path}'""")
        assert ids == [(n,) for n in pd.concat(frames).index]

    def test_a_registered_reader(self):
        br.formats.register_reader("pickle", pd.read_pickle)
        ORDERS.to_pickle("a.pickle")
        assert br.read.slice_rows("a.pickle", 7, 2)["order"].to_pylist() == IDS[7:9]

    @pytest.mark.parametrize(
        "change", [lambda t: t[1:], lambda t: t[:0], lambda t: pa.concat_tables([t, t])]
    )
    def test_a_range_for_other_rows_gives_no_ids(self, change):
        table = change(pa.table(orders(5)))
        pq.write_table(table, "a.parquet")
        for clean in br.filter.filter_table(table, []).clean, read("a.parquet"):
            assert clean.column_names == ["fare"]
            assert clean.schema.pandas_metadata["index_columns"] == []

    def test_a_stream_cannot_vouch_for_its_range(self):
        with pytest.warns(br.BasalticWarning, match='index "order" is left out'):
            clean = br.filter.filter_table(pa.table(orders(5)).to_reader(), []).clean
        assert clean.to_pandas().reset_index().columns.to_list() == ["index", "fare"]

    @pytest.mark.parametrize("start", [0, 10])
    def test_a_range_without_a_name_adds_nothing(self, start):
        for side in br.filter.filter_table(orders(5, start, 1, None), ["fare > 0"]):
            assert [name for name in side.column_names if "audit" not in name] == ["fare"]
            assert side.schema.pandas_metadata["index_columns"] == []

    @pytest.mark.parametrize(
        "index",
        [
            lambda f: f.set_index("zone"),
            lambda f: f.set_index(["id", "zone"]),
            lambda f: f.set_index(["zone", "id"]),
            lambda f: f.set_index("id", append=True),
            lambda f: f.set_index("id", drop=False),
        ],
    )
    def test_other_indexes(self, index):
        frame = index(pd.DataFrame({"id": [2, 4, 6], "zone": list("bab"), "fare": [1, -1, 3]}))
        frame.to_parquet("a.parquet")
        rules = ["fare > 0", "id < 5", "zone = 'b'"]
        assert_holds(br.filter.filter_table(frame, rules).clean, frame[:1])
        assert_holds(br.filter.filter_matrix("a.parquet", rules).clean, frame[:1])

    def test_the_rest_of_the_metadata_is_kept(self):
        frame = orders(3, name='é"')
        frame.attrs = {"limit": float("inf"), "note": '"index_columns": [NaN'}
        back = br.filter.filter_table(frame, ["fare >= 0"]).clean.to_pandas()
        assert (back.attrs, back.index.name, list(back.index)) == (frame.attrs, 'é"', [503, 506])

    @pytest.mark.parametrize("note", ['"range"', '{"index_columns": [{"kind": "range"', "[1]"])
    def test_metadata_that_pandas_did_not_write(self, note):
        table = pa.table({"x": [1]}, metadata={"pandas": note})
        assert br.filter.filter_table(table, []).clean.equals(table, check_metadata=True)

    def test_a_schema_says_whether_it_is_written(self):
        orders(3).to_parquet("a.parquet")
        schema = pa.Schema.from_pandas(orders(3))
        with pytest.warns(br.BasalticWarning, match='index "order" has no place in the schema'):
            br.lake.process_and_write_lake("a.parquet", "c", "t", rules=[], schema=schema)
        assert pq.read_schema("c/a.parquet").pandas_metadata["index_columns"] == []
        schema = pa.Schema.from_pandas(orders(3), preserve_index=True)
        br.lake.process_and_write_lake("a.parquet", "c", "t", rules=[], schema=schema)
        assert pd.read_parquet("c").index.to_list() == [500, 503, 506]


def converted(values):
    frame = pd.DataFrame({"v": pd.Series(values, dtype=object)})
    return br.filter.filter_table(frame, []).clean["v"]


class TestObjects:
    def test_a_mixed_column_is_judged_as_text(self):
        frame = pd.DataFrame({"id": [1, 2, 3], "fare": [4, "free", 3.5]})
        clean, trash = br.filter.filter_table(frame, ["fare > 0"])
        assert clean.to_pydict() == {"id": [1, 3], "fare": ["4", "3.5"]}
        assert trash["fare"].to_pylist() == ["free"]
        assert frame["fare"].to_list() == [4, "free", 3.5]

    def test_it_is_spelled_as_in_json(self, tmp_path):
        values = ["a", 1, 4.0, 1e20, True, None, [1, "é", None], {"k": {"n": [False]}}, 2**70]
        rows = (json.dumps({"v": value}) for value in values)
        (tmp_path / "a.jsonl").write_text("\n".join(rows))
        assert converted(values) == read("a.jsonl")["v"]

    def test_values_that_json_lacks(self):
        spellings = [
            *((null, None) for null in (float("nan"), pd.NaT, pd.NA, np.datetime64("NaT", "s"))),
            ("null", "null"),
            (np.int8(3), "3"),
            (np.float32(1.1), "1.1"),
            (np.True_, "true"),
            (Decimal("1.50"), "1.50"),
            (b"\xff", "0xff"),
            (dt.date(2025, 1, 2), "2025-01-02"),
            (pd.Timestamp("2025-01-02 03:04Z"), "2025-01-02T03:04:00+00:00"),
            (-dt.timedelta(hours=1), "-P0DT1H0M0S"),
            (np.array([1.5, np.nan]), "[1.5,null]"),
            ({1: (dt.time(3),)}, '{"1":["03:00:00"]}'),
        ]
        values, texts = zip(*spellings, strict=True)
        assert converted(list(values)).to_pylist() == list(texts)

    @pytest.mark.parametrize(
        ("values", "texts"),
        [
            ([1.5, True], ["1.5", "true"]),
            ([dt.date(2025, 1, 2), 5], ["2025-01-02", "5"]),
            (
                [dt.date(2025, 1, 2), dt.datetime(2025, 1, 2, 3)],
                ["2025-01-02", "2025-01-02T03:00:00"],
            ),
            ([[1], ["a"]], ["[1]", '["a"]']),
            ([2**70], [str(2**70)]),
        ],
    )
    def test_no_value_is_bent_to_fit_the_first(self, values, texts):
        assert converted(values).to_pylist() == texts

    @pytest.mark.parametrize(
        "values",
        [
            [1, 2.5, None],
            [1, Decimal("1.5")],
            [True, None, float("nan")],
            ["a", b"b"],
            [[1], (2,), np.array([3]), None],
            [{"a": 1}, None],
            [dt.datetime(2025, 1, 2), pd.Timestamp("2025-01-03"), pd.NaT],
        ],
    )
    def test_values_of_one_kind_keep_their_type(self, values):
        assert converted(values).chunk(0) == pa.array(values, from_pandas=True)

    def test_a_mixed_index_and_mixed_categories(self):
        frame = pd.DataFrame({"c": pd.Categorical([1, "a"])}, pd.Index([2, "b"], name="key"))
        assert br.filter.filter_table(frame, []).clean.to_pydict() == {
            "c": ["1", "a"],
            "key": ["2", "b"],
        }

    @pytest.mark.parametrize(
        "values", [[object()], [1, object()], [1j], [1, "\ud800"], pd.arrays.SparseArray([0, 1])]
    )
    def test_what_cannot_be_converted_is_named(self, values):
        with pytest.raises(br.BasalticError, match="column 'odd'"):
            br.filter.filter_table(pd.DataFrame({"odd": values, "x": 1}), [])

    def test_two_columns_of_one_name(self):
        with pytest.raises(br.BasalticError, match="two columns named 'a'"):
            br.filter.filter_table(pd.DataFrame([[1, 2]], columns=["a", "a"]), [])


def test_pandas_is_not_imported_for_other_data():
    pq.write_table(pa.table(ORDERS), "a.parquet")
    code = """
        clean = br.filter.filter_matrix("a.parquet", ["order > 0"]).clean
        print(len(br.filter.filter_table(clean, []).clean), "pandas" in sys.modules)
    """
    assert run_python(code) == "2500 False"
