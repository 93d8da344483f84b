"""Running a lake writer again loses no row and doubles none, or says so."""

import gzip
import json
import os
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import contents, parquet, read, text

pytestmark = pytest.mark.usefixtures("in_tmp")

IN, CLEAN, TRASH = Path("in"), Path("clean"), Path("trash")


def lake(source="in", rules=("x > 0",), **options):
    return br.lake.process_and_write_lake(source, CLEAN, TRASH, rules=list(rules), **options)


def gold(source="in", rules=("x > 0",), **options):
    return br.lake.generate_gold_table(source, CLEAN, "1", rules=list(rules), **options)


def converted():
    return br.lake.ingest("in", CLEAN, True)


def copied():
    return br.lake.ingest("in", CLEAN, False)


def parts():
    return br.lake.split_file("in/a.csv", 10, CLEAN, "parquet")


def xs(directory=CLEAN):
    return sorted(read(directory)["x"].to_pylist())


@pytest.mark.parametrize("write", [lake, gold, converted, copied, parts])
def test_a_zero_byte_input_removes_nothing(write):
    text(IN / "a.csv", "x\n1\n2\n")
    write()
    text(IN / "a.csv", "")
    with pytest.warns(br.BasalticWarning, match="empty.*a.csv"):
        write()
    assert xs() == [1, 2]


@pytest.mark.parametrize("write", [lake, gold])
@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", b"x\n1\n"), ("a.csv.gz", gzip.compress(b"x\n1\n")), ("a.json", b'[{"x": 1}]')],
    ids=["csv", "gzip", "json"],
)
def test_a_schema_is_no_header_for_an_empty_input(write, name, content):
    schema = pa.schema([("x", pa.int64())])
    text(IN / name, content)
    write(schema=schema)
    text(IN / name, "")
    with pytest.warns(br.BasalticWarning, match=f"empty.*{name}"):
        written = write(schema=schema)
    assert (xs(), written[1], written.report.ok) == ([1], 1, False)


@pytest.mark.parametrize("write", [lake, gold, converted, copied, parts])
def test_fewer_rows_are_told(write):
    for content in "x\n1\n", "x\n1\n2\n", "x\n1\n2\n", "x\n3\n4\n":
        text(IN / "a.csv", content)
        write()
    text(IN / "a.csv", "x\n777\n")  # It is no shorter.
    with pytest.warns(br.BasalticWarning, match=r"a.csv \(2 rows before, 1 now\)"):
        write()
    assert xs() == [777]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_header_alone_does_not_remove_parts_in_silence(kind):
    text(IN / "a.csv", 'a,b\n"x;\ny",z\nu,v\nw,\n')
    options = br.ReadOptions(has_header=True)
    assert br.lake.split_file("in/a.csv", 2, CLEAN, kind, read_options=options) == 2
    text(IN / "a.csv", "a,b\n")
    with pytest.warns(br.BasalticWarning, match=r"a.csv \(3 rows before, 0 now\)"):
        assert br.lake.split_file("in/a.csv", 2, CLEAN, kind, read_options=options) == 0


def test_a_copy_that_is_replaced_by_a_damaged_one_is_told():
    source = parquet(IN / "a.parquet", {"x": [1, 2]})
    whole = source.read_bytes()
    copied()
    source.write_bytes(whole[:-9])
    with pytest.warns(br.BasalticWarning, match=r"cannot: .*a.parquet \(2 rows before\)"):
        copied()
    source.write_bytes(whole)
    copied()
    assert xs() == [1, 2]


def test_a_writer_that_replaces_the_trash_of_another_is_told():
    text(IN / "a.csv", "x\n1\n5\n9\n")
    lake(rules=["x > 2"])
    lake(rules=["x > 3"])
    with pytest.warns(br.BasalticWarning, match="another writer.*trash/a.csv.parquet"):
        br.lake.process_and_write_lake("in", "low", TRASH, rules=["x < 7"])
    with pytest.warns(br.BasalticWarning, match="another writer.*trash/a.csv.parquet"):
        lake(rules=["x > 3"], incremental=True)
    assert (xs(), xs(TRASH)) == ([5, 9], [1])


def test_a_manifest_counts_all_that_the_table_holds():
    def counted():
        manifest = json.loads((CLEAN / "_gold_metadata.json").read_text())
        return manifest["total_files"], manifest["total_gold_rows"], len(xs())

    for k in 1, 2, 3:
        parquet(IN / f"k={k}/a.parquet", {"x": range(k + 1)})
    gold()
    gold(partition_filter="k=1")
    assert counted() == (3, 6, 6)
    text(IN / "k=2/a.parquet", "cut off")
    (IN / "k=3/a.parquet").unlink()
    with pytest.warns(br.BasalticWarning, match="k=2/a.parquet"):
        gold(on_error="skip")
    assert counted() == (2, 3, 3)


@pytest.mark.parametrize("write", [lake, gold])
@pytest.mark.parametrize("incremental", [False, True])
@pytest.mark.parametrize(
    "targets",
    [
        ["in/*/*.csv", "in/2025/*.csv"],
        ["in/2025", "in"],
        ["in", "in/2025/a.csv", "./in/../in/2025", "in"],
        ["in", "link.csv"],
    ],
)
def test_a_source_is_in_an_output_once(write, targets, incremental):
    for year in 2024, 2025:
        text(IN / f"{year}/a.csv", f"x\n{year}\n")
    Path("link.csv").symlink_to("in/2025/a.csv")
    for target in targets:
        write(target, incremental=incremental)
    assert xs() == [2024, 2025]


def test_an_input_that_was_renamed_is_told():
    first = text(IN / "a.csv", "x\n1\n")
    lake(incremental=True)
    first.rename(IN / "done.csv")
    with pytest.warns(br.BasalticWarning, match="twice.*clean/a.csv.parquet"):
        lake(incremental=True)
    (CLEAN / "a.csv.parquet").unlink()
    lake(incremental=True)
    assert xs() == [1]


def test_a_double_from_before_goes():
    text(IN / "2025/a.csv", "x\n1\n")
    lake()
    shutil.copy(CLEAN / "2025/a.csv.parquet", CLEAN)
    with pytest.warns(br.BasalticWarning, match="twice"):
        lake(incremental=True)
    assert xs() == [1]


def test_outputs_of_other_rules_whose_inputs_have_gone_are_named():
    first = text(IN / "a.csv", "x\n1\n9\n")
    lake(incremental=True)
    text(IN / "a.csv.gz", gzip.compress(first.read_bytes()))
    first.unlink()
    lake(rules=[br.Rule("x > 0", name="renamed"), br.Rule("x > 3", severity="warn")])
    for other in "x > 5", br.Rule("x > 0", allow_null=True):
        with pytest.warns(br.BasalticWarning, match="other rules.*clean/a.csv.parquet"):
            lake(rules=[other], incremental=True)


@pytest.mark.parametrize("overwrite", [False, True])
def test_one_half_never_replaces_the_other(overwrite):
    text(IN / "a.csv", "x\n1\n2\n-3\n")
    lake()
    before = contents(CLEAN), contents(TRASH)
    for source, clean, trash in (TRASH, CLEAN, "again"), (CLEAN, "again", TRASH):
        with pytest.raises(FileExistsError, match="never replace the rest") as raised:
            br.lake.process_and_write_lake(source, clean, trash, rules=[], overwrite=overwrite)
        assert "overwrite" not in str(raised.value).replace(str(Path.cwd()), "")
    assert (contents(CLEAN), contents(TRASH)) == before


def test_replacing_is_advised_only_for_an_input_that_has_moved():
    text(IN / "a.csv", "x\n1\n")
    lake()
    text(Path("other/a.csv"), "x\n5\n6\n")
    with pytest.raises(FileExistsError, match="Use another directory, or rename the input$"):
        lake("other")
    IN.rename("moved")
    with pytest.raises(FileExistsError, match="overwrite=True$"):
        lake("moved")


def test_ingest_keeps_what_another_source_wrote():
    first = text(IN / "a.csv", "x\n1\n")
    converted()
    first.unlink()
    second = text(IN / "a.json", '[{"x": 2}]')
    with pytest.warns(br.BasalticWarning, match="a.json.parquet"):
        converted()
    second.unlink()
    parquet(IN / "a.parquet", {"x": [3]})
    with pytest.raises(FileExistsError, match="holds the rows of .*a.csv"):
        converted()
    assert xs() == [1, 2]


@pytest.mark.parametrize("targets", [["in", "in/2025"], ["in/2025/*.csv", "in", "in"]])
def test_ingest_converts_a_source_to_one_place(targets):
    for year in 2024, 2025:
        text(IN / f"{year}/a.csv", f"x\n{year}\n")
    for target in targets:
        br.lake.ingest(target, CLEAN, True)
    assert xs() == [2024, 2025]


def test_ingest_does_not_double_a_source_that_has_moved():
    text(Path("before/a.csv"), "x\n1\n")
    br.lake.ingest("before", CLEAN, True)
    Path("before").rename(IN)
    with pytest.raises(FileExistsError, match="same file .* remove the output$"):
        converted()
    (CLEAN / "a.parquet").unlink()
    converted()
    assert xs() == [1]


@pytest.mark.parametrize("write", [lake, gold, converted, copied, parts])
@pytest.mark.parametrize(
    ("marker", "kind"),
    [("_delta_log/00000000000000000000.json", "Delta"), (".hoodie/hoodie.properties", "Hudi")],
)
def test_a_table_is_no_output(write, marker, kind):
    text(CLEAN / marker, "{}")
    text(IN / "a.csv", "x\n1\n")
    with pytest.raises(ValueError, match=kind):
        write()
    assert list(contents(CLEAN)) == [marker]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8():
    text(IN / os.fsdecode(b"Gr\xfc\xdfe.csv"), "x\n1\n")
    for files_read in 1, 0:
        written = lake(incremental=True)
        assert (written, written.report.total_files) == ((1, 1, 1, 0), files_read)

    text(IN / os.fsdecode(b"Gr\xf6\xdfe.csv"), "x\n2\n")
    assert read(IN)["x"].to_pylist() == [2, 1]
    before = contents(CLEAN)
    with pytest.raises(ValueError, match="not UTF-8.*Rename"):
        lake()
    assert contents(CLEAN) == before


@pytest.mark.parametrize("name", ["caf\udce9.csv", "caf\udce9/caf\udce9.csv", "tea\ufffd.csv"])
def test_gold_keeps_the_rows_of_an_unlisted_input_whose_name_is_not_utf8(name):
    def outputs(partition_filter):
        br.lake.generate_gold_table(IN, "gold", "1", partition_filter, rules=[])
        return sorted(path.parts[1] for path in Path("gold").rglob("*.parquet"))

    text(IN / "k=1" / name, "x\n1\n")
    unlisted = text(IN / "k=2" / name, "x\n2\n")
    assert outputs(None) == outputs("k=1") == ["k=1", "k=2"]
    unlisted.unlink()
    assert outputs("k=1") == ["k=1"]
