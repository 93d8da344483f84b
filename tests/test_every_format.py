"""One suite for every format and every call that reads."""

import json

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from helpers import TWO_RULES, assert_same, counts, read, text
from writers import WRITERS, trips, write

TABLE = trips(2500)
GOOD = (
    pc.field("passenger_count").is_valid()
    & (pc.field("passenger_count") > 0)
    & (pc.field("fare_amount") >= 2.5)
)
CLEAN, TRASH = TABLE.filter(GOOD), TABLE.filter(~GOOD)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("formats")
    return {ext: write(TABLE, root / f"trips.{ext}").read_bytes() for ext in WRITERS}


@pytest.fixture(params=[*WRITERS, "mine"])
def path(request, written, tmp_path):
    if request.param == "mine":
        br.formats.register_reader("mine", pa.ipc.open_stream)
    content = written[request.param.replace("mine", "ipc")]
    return text(tmp_path / "lake" / f"trips.{request.param}", content)


def test_the_built_in_formats():
    assert br.formats.list_formats() == [ext for ext in WRITERS if "." not in ext]


def test_split_and_count(path, tunings):
    for _ in tunings():
        clean, trash = br.filter.filter_matrix(path, TWO_RULES, with_source=True)
        assert_same(clean, CLEAN)
        assert trash["audit_source_row"].to_pylist() == TRASH["id"].to_pylist()
        assert counts(path.parent, *TWO_RULES, "day > 2020-01-01") == (len(CLEAN), len(TRASH))


def test_other_calls(path):
    batches = [clean for clean, _ in br.filter.filter_batches(path, TWO_RULES)]
    assert_same(pa.Table.from_batches(batches), CLEAN)
    assert br.filter.validate(path, TWO_RULES).trash_rows == len(TRASH)
    assert br.filter.process_file(path)[0] == len(TABLE)
    assert_same(br.read.preview_sample(path, 20, rules=TWO_RULES).clean, TABLE[:20].filter(GOOD))
    assert br.sql.execute_sql(f"FROM '{path}'").to_pylist() == TABLE.to_pylist()


def test_writing(path, tmp_path):
    clean, trash, parts = tmp_path / "clean", tmp_path / "trash", tmp_path / "parts"
    br.lake.process_and_write_lake(path.parent, clean, trash, rules=TWO_RULES, with_source=True)
    assert_same(pq.read_table(clean), CLEAN)
    assert pq.read_table(trash)["audit_source_row"].to_pylist() == TRASH["id"].to_pylist()
    br.lake.ingest(path.parent, tmp_path / "copy", auto_normalize=True)
    assert_same(read(tmp_path / "copy"), TABLE)
    for kind in "csv", "parquet":
        assert br.lake.split_file(path, 1000, parts / kind, kind) == 3
        assert_same(read(parts / kind), TABLE)


def test_a_slice_is_the_same_with_and_without_a_map(path, rng):
    for stride in None, 1, 7, 1000, 65536:
        if stride:
            br.lake.create_map(path.parent, checkpoint_stride_rows=stride)
        for offset in 0, 999, 1000, 2499, 2500, 9999, rng.randrange(2500):
            limit = rng.choice([0, 1, 2, 700, 10**18])
            assert_same(
                br.read.slice_rows(path, offset, limit),
                TABLE.slice(min(offset, 2500), min(limit, 2500)),
            )
    assert_same(br.read.slice_cols(path, ["note", "id"], 5, 3), TABLE.select(["note", "id"])[5:8])


def test_the_map_describes_the_file(path):
    br.lake.create_map(path.parent, checkpoint_stride_rows=1000)
    (entry,) = br.lake.load_map(path.parent).to_pylist()
    stats = {
        name: list(s.values()) for name, s in json.loads(entry["stats_json"])["columns"].items()
    }
    assert stats["passenger_count"] == [0, 6, None, None, TABLE["passenger_count"].null_count]
    assert stats["fare_amount"][:2] == [-3.25, 35.75]
    assert stats["day"][2:4] == ["2024-10-04", "2025-11-07"]
    assert stats["note"][2:4] == ["plain", "é;|\tü"]
    locators = json.loads(entry["row_groups_json"])
    if path.suffix in (".gz", ".zst", ".mine"):
        assert locators == []
    else:
        ends = [0, *(block["first_row"] + block["row_count"] for block in locators)]
        assert [block["first_row"] for block in locators] + [2500] == ends


@pytest.mark.parametrize("ext", WRITERS)
def test_sniffing(ext, written, tmp_path):
    assert_same(read(text(tmp_path / "download", written[ext])), TABLE)


def test_a_cut_off_file_is_an_error(path):
    whole = path.read_bytes()
    end = whole.rindex(b"x" * 70) if path.suffix[1:] in ("csv", "tsv", "psv", "txt") else -30
    path.write_bytes(whole[:end])
    with pytest.raises(OSError, match="trips") as raised:
        read(path)
    assert isinstance(raised.value, br.BasalticError)
