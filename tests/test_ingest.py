"""Reruns of ingest: one source is in the output once, and takes no other's rows with it."""

import os
import shutil
from pathlib import Path

import polars as pl
import pytest

import basaltic_red as br
from helpers import contents, parquet, read, text

pytestmark = pytest.mark.usefixtures("in_tmp")
IN, OUT = Path("in"), Path("out")


def deliver(name, *values):
    return text(IN / name, "".join(f"{line}\n" for line in ("x", *values)))


def ingest(target, out=OUT, *, convert=False):
    br.lake.ingest(target, out, convert)
    return sorted(read(out)["x"].to_pylist())


def unlabel():
    """Leave the output as 0.1.1 does, or a file system without extended attributes."""
    for name, content in contents(OUT).items():
        (OUT / name).unlink()
        (OUT / name).write_bytes(content)


@pytest.fixture(params=["local", "s3"])
def out(request):
    return OUT if request.param == "local" else request.getfixturevalue("s3") / "out"


@pytest.mark.parametrize("convert", [False, True])
@pytest.mark.parametrize(
    "targets", [["in", "in/sub"], ["in/sub", "in"], ["in/sub/b.csv", "in/*/*.csv", ["in/sub"]]]
)
def test_a_source_that_changes_between_two_targets(targets, convert, out):
    for value, target in enumerate(targets):
        deliver("sub/b.csv", value)
        assert ingest(target, out, convert=convert) == [value]


def test_the_output_has_only_the_sources_bytes():
    parquet(IN / "sub/a.parquet", {"x": [1]})
    ingest("in")
    assert contents(OUT) == contents(IN)
    assert [path.name for path in OUT.rglob("*")] == ["sub", "a.parquet"]
    assert pl.read_parquet(OUT)["x"].to_list() == [1]


def test_a_narrower_target_leaves_a_namesake_alone(out):
    deliver("a.csv", 1)
    deliver("sub/a.csv", 2)
    ingest("in", out)
    (IN / "a.csv").unlink()
    deliver("sub/a.csv", 3)
    assert ingest("in/sub", out) == [1, 3]

    deliver("new/a.csv", 4)
    with pytest.raises(FileExistsError, match=r"holds the rows of .*in/a\.csv.*target that has"):
        ingest("in/new", out)
    assert ingest("in", out) == [1, 3, 4]


def test_copies_give_way_to_a_wider_targets_names(out):
    deliver("s/a.csv", 1)
    deliver("s/s/a.csv", 2)
    ingest("in/s", out)
    deliver("a.csv", 3)
    text(IN / "s/a.csv", "")
    with pytest.raises(FileExistsError, match="which is now empty"):
        ingest("in", out)
    deliver("s/a.csv", 4)
    assert ingest("in", out) == [2, 3, 4]
    assert read(f"{out}/s/s/a.csv")["x"].to_pylist() == [2]


def test_an_export_from_another_directory_replaces_its_namesake():
    deliver("monday/a.csv", 1)
    deliver("tuesday/a.csv", 2)
    ingest("in/monday")
    with pytest.warns(br.BasalticWarning, match="monday/a.csv before, .*tuesday/a.csv now"):
        assert ingest("in/tuesday") == [2]


def test_a_source_is_either_copied_or_converted(out):
    deliver("a.csv", 1, 2)
    ingest("in", out)
    with pytest.warns(br.BasalticWarning, match="another form.*out/a.csv$"):
        assert ingest("in", out, convert=True) == [1, 2]

    text(IN / "a.csv", "")
    with pytest.warns(br.BasalticWarning, match="empty"):
        assert ingest("in", out) == [1, 2]
    deliver("a.csv", 3)
    with pytest.warns(br.BasalticWarning) as caught:
        assert ingest("in", out) == [3]
    assert "2 rows before, 1 now" in str([warning.message for warning in caught])


@pytest.mark.parametrize("convert", [False, True])
def test_a_link_is_the_file_that_it_leads_to(convert):
    Path("latest.csv").symlink_to(deliver("a.csv", 1))
    for value, target in enumerate(["latest.csv", "in", "latest.csv"]):
        deliver("a.csv", value)
        assert ingest(target, convert=convert) == [value]


def test_two_sources_with_one_name_and_content_are_both_copied():
    for name in "a.csv", "2025/a.csv":
        deliver(name, 1)
        ingest("in")
    (IN / "a.csv").unlink()
    deliver("2026/a.csv", 1)
    assert ingest("in") == [1, 1, 1]


def test_a_copy_that_was_written_over_is_no_longer_the_sources():
    deliver("sub/a.csv", 1)
    ingest("in")
    shutil.copyfile(text(Path("other.csv"), "x\n77\n"), OUT / "sub/a.csv")
    with pytest.warns(br.BasalticWarning, match="If they are earlier copies"):
        assert ingest("in/sub") == [1, 77]


class TestWithoutLabels:
    @pytest.mark.parametrize(("first", "then"), [("in", "in/2025"), ("in/2025/*.csv", "in")])
    def test_only_the_same_bytes_are_known(self, first, then):
        deliver("2025/a.csv", 1)
        ingest(first)
        unlabel()
        with pytest.warns(br.BasalticWarning, match="not copied again.*a.csv"):
            assert ingest(then) == [1]
        deliver("2025/a.csv", 2)
        with pytest.warns(br.BasalticWarning, match="now there twice.*a.csv"):
            assert ingest(then) == [1, 2]

    def test_an_older_file_is_no_copy(self):
        deliver("a.csv", 1)
        ingest("in")
        unlabel()
        (IN / "a.csv").unlink()
        later = deliver("2026/a.csv", 1)
        os.utime(later, (0, later.stat().st_mtime + 5))
        with pytest.warns(br.BasalticWarning, match="If they are earlier copies"):
            assert ingest("in") == [1, 1]

    def test_a_rerun_labels_them(self):
        deliver("sub/a.csv", 1)
        ingest("in")
        unlabel()
        ingest("in")
        deliver("sub/a.csv", 2)
        assert ingest("in/sub") == [2]
