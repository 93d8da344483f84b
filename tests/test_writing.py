"""The lake writers, ingest and split_file. native/internal/publish injects the faults."""

import csv
import datetime as dt
import fcntl
import json
import os
import subprocess
import time
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from helpers import contents, parquet, python, read, text

RULES = ["x > 0"]


@pytest.fixture
def root(tmp_path):
    parquet(tmp_path / "in" / "y=1" / "a.parquet", pa.table({"x": [1, -1, 2]}, metadata={"k": "v"}))
    text(tmp_path / "in" / "y=2" / "b.csv", "x\n3\n")
    return tmp_path


def write(root, source="in", clean="clean", trash="trash", **options):
    options.setdefault("rules", RULES)
    return br.lake.process_and_write_lake(root / source, root / clean, root / trash, **options)


def test_other_tools_read_the_outputs_as_they_are(root):
    written = write(root)
    assert (written, written.report.trash_rows) == ((2, 4, 3, 1), 1)
    assert list(contents(root / "clean")) == ["y=1/a.parquet", "y=2/b.csv.parquet"]
    assert list(contents(root / "trash")) == ["y=1/a.parquet"]
    want = {"x": [1, 2, 3], "y": [1, 1, 2]}
    assert pq.read_table(root / "clean").to_pydict() == want
    assert pl.read_parquet(root / "clean").to_dict(as_series=False) == want
    assert (
        duckdb.read_parquet(f"{root}/clean/**", hive_partitioning=True).to_arrow_table().to_pydict()
        == want
    )
    assert pq.read_schema(root / "clean" / "y=1" / "a.parquet").metadata == {b"k": b"v"}


def test_an_empty_side_loses_its_file_but_a_gone_input_does_not(root):
    write(root)
    (root / "in" / "y=2" / "b.csv").unlink()
    with pytest.warns(br.BasalticWarning, match="other rules.*b.csv.parquet"):
        write(root, rules=[])
    assert contents(root / "trash") == {}
    assert read(root / "clean")["x"].to_pylist() == [1, -1, 2, 3]


@pytest.mark.parametrize(
    ("clean", "trash"), [("in", "t"), (".", "../t"), ("c", "c"), ("c", "c/t"), ("link", "t")]
)
def test_overlapping_directories_are_refused(clean, trash, root):
    (root / "link").symlink_to("in")
    with pytest.raises(ValueError, match="is or contains"):
        write(root, "in", clean, trash)


def test_outputs_inside_the_input_are_not_input(root):
    assert [write(root, "in", "in/c", "in/t") for _ in range(2)] == [(2, 4, 3, 1)] * 2


def test_a_link_in_an_output_cannot_lead_over_an_input(root):
    (root / "clean").mkdir()
    (root / "clean" / "y=1").symlink_to(root / "in" / "y=1")
    with pytest.raises(ValueError, match="symbolic link"):
        write(root, overwrite=True)


@pytest.mark.parametrize(
    "dirs",
    [
        ("other", "clean", "trash"),
        ("in", "trash", "clean"),
        ("in", "other", "t"),
    ],
)
@pytest.mark.filterwarnings("ignore:outputs were replaced by fewer rows")
def test_files_of_another_origin_are_not_replaced(dirs, root):
    write(root)
    parquet(root / "other" / "y=1" / "a.parquet", {"x": [9]})
    before = contents(root)
    with pytest.raises(FileExistsError, match="a.parquet.* is not replaced"):
        write(root, *dirs)
    assert contents(root) == before
    assert write(root, *dirs, overwrite=True)[0] >= 1


def test_two_inputs_with_one_output_are_refused(root):
    parquet(root / "in" / "y=2" / "b.csv.parquet", {"x": [1]})
    with pytest.raises(FileExistsError, match="both"):
        write(root, overwrite=True)


@pytest.mark.parametrize("rule", ["z > 0", "x == 'a'"])
def test_a_bad_rule_writes_nothing(rule, root):
    text(root / "in" / "a.csv", "x\na\n")
    with pytest.raises(br.RuleError):
        write(root, rules=[rule])
    assert [path.name for path in root.iterdir()] == ["in"]


def test_a_second_writer_is_refused(root):
    (root / "trash").mkdir()
    held = os.open(root / "trash", os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    with pytest.raises(OSError, match="another writer"):
        write(root)
    os.close(held)
    assert write(root) == (2, 4, 3, 1)


def test_unreadable_files_raise_or_are_skipped(root):
    text(root / "in" / "bad.parquet", "junk")
    with pytest.raises(OSError, match="bad.parquet"):
        write(root)
    with pytest.warns(br.BasalticWarning, match="bad.parquet"):
        written = write(root, on_error="skip")
    assert (written, [error.file for error in written.report.errors]) == (
        (2, 4, 3, 1),
        ["bad.parquet"],
    )


def test_an_input_that_changes_while_it_is_read_gets_no_output(tmp_path):
    path = text(tmp_path / "in" / "a.mine", "1")

    def batches():
        yield pa.record_batch({"x": [1]})
        path.write_text("22")

    br.formats.register_reader(
        "mine", lambda _: pa.RecordBatchReader.from_batches(pa.schema({"x": "int64"}), batches())
    )
    with pytest.raises(OSError, match="a.mine: it changed"):
        write(tmp_path)
    assert list(contents(tmp_path)) == ["in/a.mine"]


class TestIncremental:
    def redone(self, root, **options):
        written = write(root, incremental=True, **options)
        assert written[:2] == (2, 4)
        return written.report.files["file"].to_pylist()

    def test_only_what_changed_is_redone(self, root):
        assert len(self.redone(root)) == 2
        assert self.redone(root) == self.redone(root, batch_size=5, num_threads=1) == []
        text(root / "in" / "y=2" / "b.csv", "x\n-33\n")
        assert self.redone(root) == ["y=2/b.csv"]
        (root / "trash" / "y=1" / "a.parquet").unlink()
        assert self.redone(root) == ["y=1/a.parquet"]

    @pytest.mark.parametrize(
        "options",
        [
            {"rules": ["x > 1"]},
            {"with_source": True},
            {"compression": "snappy"},
            {"schema": pa.schema({"x": "int8"})},
            {"read_options": br.ReadOptions(decimal=",")},
        ],
    )
    def test_other_options_redo_everything(self, options, root):
        self.redone(root)
        assert len(self.redone(root, **options)) == 2

    def test_a_hash_in_the_map_reveals_a_hidden_change(self, root):
        br.lake.create_map(root / "in", fingerprint="blake3")
        self.redone(root)
        path = root / "in" / "y=2" / "b.csv"
        before = path.stat()
        path.write_text("x\n4\n")
        os.utime(path, ns=(0, before.st_mtime_ns))
        br.lake.doctor(root / "in", True)
        assert self.redone(root) == ["y=2/b.csv"]


def test_after_a_kill_the_next_run_converges(tmp_path, rng):
    for i in range(12):
        parquet(tmp_path / "in" / f"p={i}" / "a.parquet", {"x": range(-1000, 60_000)})
    inputs, started = contents(tmp_path / "in"), time.monotonic()
    write(tmp_path, "in", "want/clean", "want/trash")
    want, duration = contents(tmp_path / "want"), time.monotonic() - started
    code = """
        br.build_info(); print(flush=True)
        while True: br.lake.process_and_write_lake(*sys.argv[1:], rules=["x > 0"])
    """
    for attempt in range(5):
        out = tmp_path / str(attempt)
        child = subprocess.Popen(
            **python(code, tmp_path / "in", out / "clean", out / "trash"), stdout=subprocess.PIPE
        )
        child.stdout.readline()
        time.sleep(rng.random() * duration)
        child.kill()
        child.communicate()
        assert all(want[rel] == raw for rel, raw in contents(out).items() if "/." not in rel)
        write(tmp_path, "in", out / "clean", out / "trash", incremental=attempt % 2 == 0)
        assert contents(out) == want
    assert contents(tmp_path / "in") == inputs


class TestSchema:
    def test_drift_warns_without_one(self, root):
        parquet(root / "in" / "c.parquet", {"x": [1.5]})
        with pytest.warns(br.BasalticWarning, match="schema="):
            write(root)

    def test_columns_are_matched_filled_and_never_dropped(self, root):
        schema = pa.schema(
            [pa.field("note", pa.string()), pa.field("X", pa.int8(), False)], {"m": "1"}
        )
        parquet(root / "in" / "c.parquet", {"x": [1.0, 1.5, None, 999.0]})
        with pytest.warns(br.BasalticWarning, match="3 of 8 rows could not be read"):
            assert write(root, schema=schema) == (3, 8, 4, 4)
        assert all(
            pq.read_schema(f).equals(schema, True) for f in (root / "clean").rglob("*.parquet")
        )
        assert pq.read_table(root / "trash" / "c.parquet")["audit_raw"].to_pylist() == [
            "1.5",
            "",
            "999.0",
        ]
        with pytest.raises(ValueError, match='"x" has no place'):
            write(root, schema=pa.schema({"z": "int8"}), rules=[])

    @pytest.mark.parametrize(
        ("values", "kind", "kept"),
        [
            ([2**53, 2**53 + 1], pa.float64(), 2.0**53),
            ([0.5, 0.1], pa.float32(), 0.5),
            ([1.0, float("nan")], pa.int64(), 1),
            ([0, -1], pa.uint64(), 0),
            ([2.4, 2.456], pa.decimal128(4, 2), Decimal("2.40")),
            ([Decimal("-0.1"), Decimal("0.1234567890123456789")], pa.float64(), -0.1),
            ([-(10**17), 10**18], pa.decimal128(30, 12), Decimal(-(10**17))),
            (
                pa.array([1000, 1], pa.timestamp("us")),
                pa.timestamp("ms"),
                dt.datetime(1970, 1, 1, 0, 0, 0, 1000),
            ),
            (pa.array([0, 1], pa.timestamp("ms")), pa.date32(), dt.date(1970, 1, 1)),
            ([b"a", b"\xff"], pa.large_string(), "a"),
            (["true", "maybe"], pa.bool_(), True),
            ([[1], [300]], pa.list_(pa.int8()), [1]),
            ([{"a": 1}, {"a": 300}], pa.struct({"a": "int8", "b": "string"}), {"a": 1, "b": None}),
        ],
    )
    def test_the_second_value_does_not_fit(self, values, kind, kept, tmp_path):
        parquet(tmp_path / "in" / "a.parquet", {"x": values})
        with pytest.warns(br.BasalticWarning, match="1 of 2 rows could not be read"):
            assert write(tmp_path, rules=[], schema=pa.schema({"x": kind})) == (1, 2, 1, 1)
        assert pq.read_table(tmp_path / "clean")["x"].to_pylist() == [kept]


def test_a_gold_table_follows_its_input(root):
    gold = root / "gold"
    foreign = parquet(gold / "mine.parquet", {"x": [0]})
    manifest = str(gold / "_gold_metadata.json")
    assert br.lake.generate_gold_table(root / "in", gold, "v1", rules=RULES) == (2, 3, manifest)
    (root / "in" / "y=2" / "b.csv").unlink()
    written = br.lake.generate_gold_table(root / "in", gold, "v2", rules=RULES, incremental=True)
    assert written[:2] == (1, 2)
    assert list(contents(gold)) == ["_gold_metadata.json", foreign.name, "y=1/a.parquet"]
    stored = json.loads((gold / "_gold_metadata.json").read_text())
    assert abs(stored.pop("created_at_epoch") - time.time()) < 600
    assert list(stored.values()) == [
        "clean_gold_table",
        "v2",
        1,
        2,
        f"basaltic-red {br.__version__}",
    ]


def test_what_another_release_judged_is_written_again(tmp_path):
    path = parquet(tmp_path / "a.parquet", {"day": ["pending", "2025-03-01"]})
    output = tmp_path / "clean" / path.name

    def files_read():
        return br.lake.process_and_write_lake(
            path, output.parent, tmp_path / "trash", rules=["day IS NOT NULL"], incremental=True
        ).report.total_files

    assert [files_read(), files_read()] == [1, 0]
    table = pq.read_table(output)
    stamp = json.loads(pq.read_metadata(output).metadata[b"basaltic_red.stamp"])
    for dropped, read_again in (None, 0), ("semantics", 1):
        stamp.pop(dropped, None)
        pq.write_table(
            table.replace_schema_metadata({"basaltic_red.stamp": json.dumps(stamp)}), output
        )
        assert files_read() == read_again


def test_ingest(root, monkeypatch):
    assert br.lake.ingest(root / "in", root / "copy") == (2, 0)
    assert contents(root / "copy") == contents(root / "in")
    monkeypatch.setenv("BR_INGEST_NORMALIZE", "true")
    assert br.lake.ingest(root / "in", root / "out") == (2, 1)
    assert list(contents(root / "out")) == ["y=1/a.parquet", "y=2/b.parquet"]
    text(root / "in" / "y=2" / "b.json", '{"x": 4}')
    assert br.lake.ingest(root / "in", root / "out") == (3, 2)
    assert list(contents(root / "out" / "y=2")) == ["b.csv.parquet", "b.json.parquet"]


def test_split_file_removes_only_its_own_later_parts(tmp_path):
    path, out = parquet(tmp_path / "a.parquet", {"x": [None, 1, 2]}), tmp_path / "out"
    text(out / "a_part_9.csv", "x\n")
    assert [br.lake.split_file(path, rows, out, "csv") for rows in (1, 2)] == [3, 2]
    assert list(contents(out)) == ["a_part_001.csv", "a_part_002.csv", "a_part_9.csv"]
    assert read(out)["x"].to_pylist() == [None, 1, 2]


def test_csv_cells_cannot_run_in_a_spreadsheet(tmp_path):
    cells = ["=1+1", " \t+a", "@b", "-c", "-2+3", "-1.5", "a=b"]
    path = parquet(tmp_path / "a.parquet", {"=h": cells, "n": [-1] * 7})
    br.lake.split_file(path, 99, tmp_path / "out", "csv")
    with (tmp_path / "out" / "a_part_001.csv").open(newline="") as file:
        texts, numbers = zip(*csv.reader(file), strict=True)
    assert list(texts) == ["'=h", *("'" + cell for cell in cells[:5]), *cells[5:]]
    assert set(numbers[1:]) == {"-1"}
