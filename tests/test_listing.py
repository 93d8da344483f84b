"""What a listing leaves out, and the ways to have it read: format=, globs and archives."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from basaltic_red._cli import main
from helpers import contents, parquet, query, read, text
from packing import workbook, workbook_bytes, zipped

pytestmark = pytest.mark.usefixtures("in_tmp")

LAKE = Path("lake")
CSV = b"id,fare\n1,3\n2,-4\n"
ROWS = [{"id": 1, "fare": 3}, {"id": 2, "fare": -4}]
XLSX = workbook_bytes(workbook(Rides=[["id", "fare"], [1, 3], [2, -4]]))
UNKNOWN, ARCHIVE = "has no extension that is known", "is a .zip, .bz2 or .xz archive"


def as_parquet(rows):
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), out)
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("20260102_0007_kq2_b-00000", UNKNOWN),
        ("feb.parq", UNKNOWN),
        ("b.csv000", UNKNOWN),
        ("k=1/000000_0.gz", UNKNOWN),
        ("old.xls", UNKNOWN),
        ("b.csv.bz2", ARCHIVE),
        ("b.ZIP", ARCHIVE),
        ("_b.csv", "has a name that starts with . or _"),
    ],
)
def test_what_may_be_data_is_named(name, reason):
    text(LAKE / "a.csv", CSV)
    text(LAKE / name, CSV)
    with pytest.warns(br.BasalticWarning, match=f"That leaves out: {name}$") as caught:
        report = br.filter.validate(LAKE, [])
    assert (len(caught), report.total_rows, report.skipped_files) == (1, 2, [(name, reason)])
    assert json.loads(report.to_json())["skipped_files"] == [{"file": name, "reason": reason}]
    assert name in str(report)
    assert name in report.to_html()
    with pytest.warns(br.BasalticWarning, match=name):
        written = br.lake.process_and_write_lake(LAKE, "clean", "trash", rules=[])
    assert written.report.skipped_files == [(name, reason)]


def test_what_is_plainly_no_data_is_not():
    text(LAKE / "rides.xlsx", XLSX)
    for name in "~$rides.xlsx", ".br_map.ipc", "README", "load.py", "_SUCCESS", ".a.csv.crc":
        text(LAKE / name, b"\x05clerk".ljust(165))
    for name in "k=1_$folder$", "000001_0":
        text(LAKE / name, "")
    report = br.filter.validate(LAKE, [])
    assert (report.total_files, report.total_rows, report.skipped_files) == (1, 2, [])
    assert read(LAKE / "*.xlsx").to_pylist() == ROWS


class TestUnloads:
    @pytest.fixture(autouse=True)
    def _athena(self, in_tmp):
        text(LAKE / "k=1" / "q7_part_a", as_parquet(ROWS[:1]))
        text(LAKE / "k=2" / "q7_part_b", as_parquet(ROWS[1:]))
        text(LAKE / "_SUCCESS", "{}")

    OPTIONS = br.ReadOptions(format="parquet")

    def test_the_error_names_a_file_and_the_option(self):
        with pytest.raises(FileNotFoundError, match=r"k=1/q7_part_a is passed over.*format="):
            read(LAKE)

    def test_format_reads_every_visible_file(self):
        assert read(LAKE, format=".PARQUET").to_pylist() == ROWS
        assert query("SELECT id, k FROM 'lake'", read_options=self.OPTIONS) == [(1, 1), (2, 2)]
        assert main(["check", "lake", "-r", "id > 0", "--format", "parquet"]) == 0

    def test_outputs_get_an_extension(self):
        br.lake.process_and_write_lake(LAKE, "c", "t", rules=[], read_options=self.OPTIONS)
        assert list(contents(Path("c"))) == ["k=1/q7_part_a.parquet", "k=2/q7_part_b.parquet"]

    def test_doctor_keeps_to_the_format_of_the_map(self):
        br.lake.create_map(LAKE, read_options=self.OPTIONS)
        assert br.lake.doctor(LAKE)["healthy_count"] == 2
        text(LAKE / "q8", as_parquet(ROWS))
        assert br.lake.doctor(LAKE, True)["unindexed_files"] == ["q8"]
        assert br.read.slice_rows(LAKE, 2, 9, read_options=self.OPTIONS).to_pylist() == ROWS

    def test_a_glob_of_unknown_names_is_sniffed(self):
        assert read(LAKE / "**").to_pylist() == ROWS
        assert query("SELECT id FROM 'lake/*/q7*'") == [(1,), (2,)]

    def test_a_glob_with_known_names_is_not(self):
        text(LAKE / "k=3" / "q7.csv", CSV)
        with pytest.warns(br.BasalticWarning, match="k=1/q7_part_a, k=2/q7_part_b$"):
            assert read(LAKE / "*" / "q7*").to_pylist() == ROWS


def test_a_firehose_glob():
    text(LAKE / "rides-1-2026-01-02-aa", '{"id":1}{"id":2}')
    text(LAKE / "rides-1-2026-01-02-bb", gzip.compress(b'{"id":3}'))
    text(LAKE / "rides-1-2026-01-02-cc", "")
    assert read(LAKE / "rides-*")["id"].to_pylist() == [1, 2, 3]


def test_format_overrides_a_known_extension():
    text(LAKE / "a.json", CSV)
    assert read(LAKE, format="csv").to_pylist() == ROWS
    assert br.lake.ingest(LAKE, "out", True, read_options=br.ReadOptions(format="csv")) == (1, 2)
    with pytest.raises(ValueError, match='there is no format "cvs"'):
        read(LAKE, format="cvs")


ARCHIVES = {
    "a.csv.bz2": bz2.compress(CSV[:9]) + bz2.compress(CSV[9:]),
    "a.csv.xz": lzma.compress(CSV),
    "a.xz": lzma.compress(CSV),
    "a.jsonl.bz2": bz2.compress("\n".join(map(json.dumps, ROWS)).encode()),
    "pzstd.csv.zst": b"\x50\x2a\x4d\x18\4\0\0\0size" + pa.compress(CSV, "zstd", asbytes=True),
    "a.csv.zip": zipped({"rides": CSV}),
    "stored.zip": zipped({"rides.csv": CSV}, zipfile.ZIP_STORED),
    "mac.zip": zipped({"x/": "", "x/a.csv": CSV, "__MACOSX/x/._a.csv": "?", "README.txt": "Hi"}),
    "notice.zip": zipped({"notice.csv": CSV, "NOTICE.txt": "Hi"}),
    "sniffed.zip": zipped({"000": CSV}),
    "gzip.zip": zipped({"a.csv.gz": gzip.compress(CSV)}),
    "parquet.zip": zipped({"a.parquet": as_parquet(ROWS)}),
    "workbook.zip": zipped({"a.xlsx": XLSX}),
    "misnamed.csv": zipped({"a.csv": CSV}),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_is_read_when_it_is_named(name):
    path = text(LAKE / name, ARCHIVES[name])
    assert read(path).to_pylist() == read(LAKE / "*").to_pylist() == ROWS
    assert br.read.slice_rows(path, 1, 5).to_pylist() == ROWS[1:]
    assert query(f"SELECT sum(fare) FROM '{path}'") == [(-1,)]
    assert br.lake.process_and_write_lake(path, "c", "t", rules=["fare > 0"]) == (1, 2, 1, 1)


def test_format_has_a_walk_read_archives():
    for name in "a.csv.bz2", "a.csv.xz", "a.csv.zip":
        text(LAKE / name, ARCHIVES[name])
    assert read(LAKE, format="csv").to_pylist() == ROWS * 3
    assert "zip" not in br.formats.list_formats()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.csv": CSV, "b.csv": CSV}), 'of 2 files, such as "a.csv" and "b.csv"'),
        (zipped({"a.csv": CSV, "license.csv": CSV}), 'such as "a.csv" and "license.csv"'),
        (zipped({}), "without a data file"),
        (zipped({"a.csv": CSV}, zipfile.ZIP_LZMA), "uses method 14"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"a.csv": CSV})})}), "within a zip archive"),
        (zipped({"a.orc": b"ORC\0"}), "cannot be read within"),
    ],
)
def test_a_sound_archive_is_not_called_damaged(content, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        read(text(Path("a.zip"), content))
    assert "damaged" not in str(raised.value)


@pytest.mark.parametrize("name", ["a.csv.bz2", "a.csv.xz", "a.csv.zip", "parquet.zip"])
def test_a_cut_archive_is_never_a_shorter_table(name):
    with pytest.raises(OSError, match="damaged"):
        read(text(Path(name), ARCHIVES[name][:-12]))


@pytest.mark.parametrize(
    ("marker", "kind"),
    [
        (".hoodie/hoodie.properties", "Hudi"),
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_the_files_of_a_table_are_not_its_rows(marker, kind):
    text(LAKE / marker, "{}")
    parquet(LAKE / "k=1" / "a.parquet", {"x": [1]})
    for target in LAKE, LAKE / "k=1", ".":
        with pytest.raises(ValueError, match=f"lake is an? {kind} table"):
            read(target)
    for target in "lake/*/*.parquet", "lake/k=1/*", "**/*.parquet":
        with pytest.warns(br.BasalticWarning, match=f"{kind} table.*/lake$"):
            assert read(target).to_pylist() == [{"x": 1}]
    text(Path("b.csv"), CSV)
    assert read("**/*.csv").to_pylist() == ROWS


def test_a_hudi_partition_without_a_key_is_refused():
    text(LAKE / "2026" / ".hoodie_partition_metadata", "")
    parquet(LAKE / "2026" / "a.parquet", {"x": [1]})
    with pytest.raises(ValueError, match="Hudi"):
        read(LAKE / "2026")
