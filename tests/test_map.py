"""The lake map, Doctor, and slices of a whole lake."""

import json
import os
import shutil
import subprocess
import threading
import time

import blake3
import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import ROOT, contents, parquet, python, run_python, text

MAP = ".br_map.bazan"


@pytest.fixture
def lake(tmp_path):
    parquet(tmp_path / "a.parquet", {"x": range(5)}, row_group_size=2, write_page_index=True)
    text(tmp_path / "sub" / "b.csv", "x,s\n5,p\n6,q\n7,r\n")
    return tmp_path


def status(lake, heal=False):
    return br.lake.doctor(lake, heal)["status"]


def rewrite_keeping_stat(path, content):
    before = path.stat()
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def edit_map(lake, edit):
    table = edit(pa.ipc.open_file((lake / MAP).read_bytes()).read_all())
    with pa.ipc.new_file(lake / MAP, table.schema) as out:
        out.write_table(table)


def test_layout(lake):
    assert br.lake.create_map(lake, stats_columns=["x"], checkpoint_stride_rows=2) == str(
        lake / MAP
    )
    table = br.lake.load_map(lake)
    assert table.schema.metadata == {
        b"bazan.kind": b"lake_map",
        b"bazan.version": b"1",
        b"bazan.payload": b"arrow_ipc",
        b"bazan.map_schema": b"3",
        b"bazan.checkpoint_stride_rows": b"2",
        b"bazan.fingerprint": b"metadata",
        b"bazan.stats_columns": b'["x"]',
    }
    rel, size, mtime, rows, stats, first, locators, digest = list(table.to_pylist()[1].values())[:8]
    assert (rel, size, rows, first, digest) == ("sub/b.csv", 16, 3, 5, None)
    assert mtime == (lake / rel).stat().st_mtime_ns // 10**6
    assert list(json.loads(stats)["columns"]) == ["x"]
    blocks = [(b["first_byte"], b["total_byte_size"], b["columns"]) for b in json.loads(locators)]
    assert blocks == [(4, 8, []), (12, 4, [])]


@pytest.mark.parametrize("written", [True, False])
def test_statistics_leave_out_null_and_nan(written, tmp_path):
    columns = {
        "f": [float("nan"), -1.5, None, 2.0],
        "s": ["b", "a" * 99, None, "c"],
        "n": pa.nulls(4, "int8"),
    }
    parquet(tmp_path / "a.parquet", columns, write_statistics=written, row_group_size=2)
    br.lake.create_map(tmp_path)
    stats = json.loads(br.lake.load_map(tmp_path)["stats_json"][0].as_py())["columns"]
    assert {name: list(s.values()) for name, s in stats.items()} == {
        "f": [-1.5, 2.0, None, None, 1],
        "s": [None, None, "a" * 99, "c", 1],
        "n": [None, None, None, None, 4],
    }


def test_locate_row(lake):
    with pytest.raises(FileNotFoundError, match="create_map"):
        br.lake.locate_row(lake, 0)
    br.lake.create_map(lake)
    (lake / "a.parquet").unlink()
    found = [br.lake.locate_row(lake, row) for row in (3, 5, 8)]
    assert list(found[0].values()) == ["a.parquet", 3, 1, 1, True]
    assert list(found[1].values()) == ["sub/b.csv", 0, 0, 0, False]
    assert found[2] is None


def test_drift_and_healing(lake):
    assert status(lake) == "DRIFT_DETECTED"
    assert status(lake, True) == "HEALED"
    before = (lake / MAP).stat()
    assert status(lake, True) == "HEALTHY"
    assert (lake / MAP).stat().st_ino == before.st_ino
    (lake / "a.parquet").rename(lake / "c.parquet")
    text(lake / "sub" / "b.csv", "x\n1\n")
    assert br.lake.doctor(lake, auto_heal=True) == {
        "status": "HEALED",
        "total_files": 2,
        "healthy_count": 0,
        "modified_files": ["sub/b.csv"],
        "unindexed_files": ["c.parquet"],
        "missing_files": ["a.parquet"],
        "healed": True,
    }
    assert status(lake) == "HEALTHY"
    assert br.lake.load_map(lake)["first_global_row"].to_pylist() == [0, 5]


def test_an_empty_lake_and_a_missing_one(tmp_path):
    assert [status(tmp_path), status(tmp_path, True), status(tmp_path)] == [
        "DRIFT_DETECTED",
        "HEALED",
        "HEALTHY",
    ]
    assert pa.ipc.open_file(tmp_path / MAP).num_record_batches == 1
    with pytest.raises(FileNotFoundError):
        status(tmp_path / "nowhere", True)


def test_a_metadata_map_reads_no_unchanged_file(lake):
    br.lake.create_map(lake)
    rewrite_keeping_stat(lake / "a.parquet", bytes((lake / "a.parquet").stat().st_size))
    assert status(lake) == "HEALTHY"
    text(lake / "new.csv", "x\n1\n")
    assert status(lake, True) == "HEALED"


def test_blake3_catches_one_byte_and_healing_keeps_the_options(lake):
    options = br.ReadOptions(null_values=["5"])
    br.lake.create_map(lake, fingerprint="blake3", stats_columns=[], read_options=options)
    metadata, path = br.lake.load_map(lake).schema.metadata, lake / "sub" / "b.csv"
    rewrite_keeping_stat(path, path.read_bytes().replace(b"q", b"z"))
    assert br.lake.doctor(lake, True)["modified_files"] == ["sub/b.csv"]
    healed = br.lake.load_map(lake)
    assert healed.schema.metadata == metadata
    assert healed["content_hash"][1].as_py() == blake3.blake3(path.read_bytes()).hexdigest()


def test_an_unreadable_file(lake):
    br.lake.create_map(lake)
    before = (lake / MAP).read_bytes()
    text(lake / "a.parquet", "junk")
    text(lake / "new.csv", "x\n1\n")
    with pytest.raises(OSError, match="a.parquet"):
        br.lake.create_map(lake)
    assert (lake / MAP).read_bytes() == before
    with pytest.warns(br.BasalticWarning, match="a.parquet"):
        assert br.lake.doctor(lake, True)["healed"] is False
    after = br.lake.doctor(lake)
    assert (after["modified_files"], after["unindexed_files"]) == (["a.parquet"], [])


@pytest.mark.parametrize(
    ("damage", "source", "fingerprint"),
    [
        (lambda raw: raw[:-40], "at its start", b"blake3"),
        (lambda raw: bytes(200) + raw[200:], "in its footer", b"blake3"),
        (lambda raw: b"", "default", b"metadata"),
    ],
)
def test_a_damaged_map_is_drift(damage, source, fingerprint, lake):
    br.lake.create_map(lake, fingerprint="blake3")
    text(lake / MAP, damage((lake / MAP).read_bytes()))
    assert status(lake) == "DRIFT_DETECTED"
    assert br.read.slice_rows(lake, 4, 2)["x"].to_pylist() == [4, 5]
    with pytest.raises(OSError, match="damaged"):
        br.lake.locate_row(lake, 0)
    with pytest.warns(br.BasalticWarning, match=source):
        assert status(lake, True) == "HEALED"
    assert br.lake.load_map(lake).schema.metadata[b"bazan.fingerprint"] == fingerprint


def test_a_changed_offset_in_the_map_misleads_no_slice(lake):
    br.lake.create_map(lake, checkpoint_stride_rows=2)
    text(lake / MAP, (lake / MAP).read_bytes().replace(b'"first_byte":12,', b'"first_byte": 8,'))
    assert br.read.slice_rows(lake / "sub" / "b.csv", 2, 1)["x"].to_pylist() == [7]
    assert br.lake.doctor(lake)["modified_files"] == ["sub/b.csv"]


def test_a_newer_map_is_never_overwritten(lake):
    br.lake.create_map(lake)
    edit_map(
        lake, lambda t: t.replace_schema_metadata(t.schema.metadata | {b"bazan.map_schema": b"4"})
    )
    before = contents(lake)
    for call in lambda: status(lake, True), lambda: br.lake.load_map(lake):
        with pytest.raises(OSError, match="newer"):
            call()
    assert contents(lake) == before


@pytest.mark.parametrize(
    ("columns", "metadata"), [(5, None), (7, {"bazan.map_schema": "2"}), (8, "same")]
)
def test_older_layouts_open(columns, metadata, lake):
    br.lake.create_map(lake)
    edit_map(
        lake,
        lambda t: t.select(range(columns)).replace_schema_metadata(
            t.schema.metadata if metadata == "same" else metadata
        ),
    )
    assert status(lake) == "HEALTHY"
    assert br.lake.load_map(lake).num_columns == columns
    assert br.lake.locate_row(lake, 6)["file_offset"] == 1
    assert br.read.slice_rows(lake, 6, 1)["x"].to_pylist() == [6]
    text(lake / "c.csv", "x\n9\n")
    assert [status(lake, True), status(lake)] == ["HEALED", "HEALTHY"]


def test_what_version_0_1_stored_still_opens(tmp_path):
    stored = shutil.copytree(ROOT / "tests" / "stored" / "v0.1", tmp_path / "copy")
    lake = stored / "lake"
    for entry in br.lake.load_map(lake).to_pylist():
        os.utime(lake / entry["rel_path"], ns=(0, entry["mtime_ms"] * 10**6))
    assert status(lake) == "HEALTHY"
    assert br.lake.locate_row(lake, 5)["rel_path"] == "k=1/b.csv"
    assert br.read.slice_rows(lake, 2, 4)["x"].to_pylist() == [3, 4, -5, 6]
    assert br.filter.explain(stored / "trash")["audit_reasons"].to_pylist() == [["positive"]]
    assert br.load_rules(stored / "rules.toml") == [br.Rule("x > 0", name="positive")]


def test_a_map_spares_a_slice_the_other_blocks(tmp_path):
    path = text(tmp_path / "deep" / "a.csv", "x,y\n" + "1,1\n" * 1000 + "2,2\n")
    br.lake.create_map(tmp_path, checkpoint_stride_rows=100)
    rewrite_keeping_stat(path, path.read_bytes().replace(b"1,1", b'1,"', 1))
    assert br.read.slice_rows(path, 1000, 5).to_pylist() == [{"x": 2, "y": 2}]
    with pytest.raises(OSError, match="line 2"):
        br.read.slice_rows(path, 1000, 5, read_options=br.ReadOptions(decimal=","))


@pytest.mark.parametrize("mapped", [False, True])
def test_a_directory_is_sliced_as_one_table(mapped, lake):
    parquet(lake / "b.parquet", {"x": pa.array([], pa.int64())})
    if mapped:
        br.lake.create_map(lake)
    whole = [{"x": x, "s": None if x < 5 else "pqr"[x - 5]} for x in range(8)]
    for offset in range(10):
        assert br.read.slice_rows(lake, offset, 3).to_pylist() == whole[offset : offset + 3]
    with pytest.raises(OSError, match='no column "y"') as raised:
        br.read.slice_cols(lake, ["y"], 0, 1)
    assert isinstance(raised.value, ValueError)


def test_healers_that_race_or_are_killed_leave_a_whole_map(lake, rng):
    for i in range(150):
        text(lake / f"{i}.csv", "x\n1\n")
    br.lake.create_map(lake)
    code = "print(flush=True)\nwhile True: os.utime(sys.argv[1] + '/0.csv'); br.lake.doctor(sys.argv[1], True)"
    for _ in range(3):
        healers = [subprocess.Popen(**python(code, lake), stdout=subprocess.PIPE) for _ in range(2)]
        for healer in healers:
            healer.stdout.readline()
        time.sleep(0.1 + rng.random() / 5)
        for healer in healers:
            assert healer.poll() is None
            healer.kill()
            healer.communicate()
        assert br.lake.load_map(lake).num_rows == 152
    status(lake, True)
    assert [path.name for path in lake.glob(".*")] == [MAP]


def test_a_full_disk_leaves_the_old_map(lake):
    br.lake.create_map(lake)
    before = contents(lake)
    code = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try: br.lake.create_map(sys.argv[1])
        except OSError as error: print(error)
    """
    assert MAP in run_python(code, lake)
    assert contents(lake) == before


@pytest.mark.filterwarnings("ignore::basaltic_red.BasalticWarning")
def test_files_that_come_and_go(lake):
    stop = threading.Event()

    def churn():
        while not stop.is_set():
            text(lake / "busy" / "c.csv", "x\n" + "1\n" * 500)
            shutil.rmtree(lake / "busy")

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        for _ in range(25):
            br.lake.create_map(lake, fingerprint="blake3")
            status(lake, True)
    finally:
        stop.set()
        thread.join()
    status(lake, True)
    assert br.lake.load_map(lake)["rel_path"].to_pylist() == ["a.parquet", "sub/b.csv"]
