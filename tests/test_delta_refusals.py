"""What cannot be done with a Delta table, and how that is said."""

import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

import basaltic_red as br
from basaltic_red._targets import delta
from deltas import CLEAN, TRASH, T, append, rows
from helpers import contents, parquet, read, run_python, text
from tables import commit, ids, require

pytestmark = pytest.mark.usefixtures("in_tmp")


def test_an_unknown_feature_is_left_to_the_library(live_ids):
    require(T, "fromTheFuture")
    with pytest.raises(ValueError, match="Delta table that deltalake cannot read"):
        read(T)


def test_a_path_that_the_library_takes_for_another(live_ids):
    append(rows(0, 1), "aA")
    with pytest.raises(ValueError, match="would take its path for .*aA"):
        read(T.rename("a%41"))


def test_a_forked_child_hears_why_the_library_fails(live_ids):
    code = """
        import multiprocessing
        br.filter.validate("t", [])
        with multiprocessing.get_context("fork").Pool(1) as pool:
            try:
                pool.apply_async(br.filter.filter_files_parallel, ("t", [])).get(60)
            except OSError as error:
                print(error)
    """
    assert "deltalake cannot read: Forked process" in run_python(code)


def test_without_the_extra(live_ids, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(ImportError, match=r"Delta table.*basaltic-red\[delta\]"):
        read(T)


def test_a_vacuumed_version(live_ids):
    DeltaTable(T).vacuum(0, dry_run=False, enforce_retention_duration=False)
    with pytest.raises(FileNotFoundError, match="parquet"):
        read(DeltaTable(T, version=0))
    with pytest.warns(br.BasalticWarning, match="skipped"):
        assert not br.filter.validate(DeltaTable(T, version=0), [], on_error="skip").ok


def test_what_would_take_its_files(live_ids):
    for target in T, DeltaTable(T), [T]:
        with pytest.raises(ValueError, match="table, and this call takes only files"):
            br.lake.ingest(target, "copy")
    for target in ".", T / "k=1":
        with pytest.raises(ValueError, match="give its directory as the target"):
            read(target)
    with pytest.warns(br.BasalticWarning, match="the list has files of a Delta table"):
        read(DeltaTable(T).file_uris())
    with pytest.raises(ValueError, match="one of them is a table"):
        read([T, DeltaTable(T, version=1)])


def test_one_of_its_files(live_ids):
    with pytest.warns(br.BasalticWarning, match="the file is part of a Delta table.*/t$"):
        read(DeltaTable(T).file_uris()[0])


@pytest.mark.parametrize("output", ["t/clean", "t/a/b/c", "t/k=1/new", "t/_delta_log"])
def test_writing_other_rows_into_it(live_ids, output):
    pq.write_table(rows(0, 2), "other.parquet")
    before = contents(T)
    for write in (
        lambda: br.lake.process_and_write_lake("other.parquet", CLEAN, output, rules=[]),
        lambda: br.lake.generate_gold_table("other.parquet", output, "v1", rules=[]),
        lambda: br.lake.ingest("other.parquet", output),
    ):
        with pytest.raises(ValueError, match="/t is a Delta table, which only its own library"):
            write()
    assert contents(T) == before


@pytest.mark.parametrize("output", ["t", "t/clean", "t/k=1", "t/_delta_log", "."])
def test_writing_into_it(live_ids, output):
    before = contents(T)
    for target in T, DeltaTable(T), [T]:
        with pytest.raises(ValueError, match="Use another directory|separate directory"):
            br.lake.generate_gold_table(target, output, "v1", rules=[])
    assert contents(T) == before


def test_a_file_outside_of_it(live_ids, monkeypatch):
    outside = parquet(Path("elsewhere/a.parquet"), {"id": [77], "s": ["x"]}).absolute()
    add = {"path": outside.as_uri(), "partitionValues": {"k": "5"}, "modificationTime": 1}
    commit(T, {"add": add | {"size": outside.stat().st_size, "dataChange": True}})
    br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
    assert ids(read(CLEAN)) == [*live_ids, 77]

    monkeypatch.setenv("BASALTIC_RED_DATA_ROOT", str(T.absolute()))
    with pytest.raises(PermissionError):
        read(T)
    monkeypatch.setattr(delta, "_LATEST_READER", 0)
    with pytest.raises(PermissionError, match="only its own library"):
        read(T)


def test_other_outputs_stay(live_ids):
    br.lake.process_and_write_lake(text(Path("a.csv"), "id\n50\n"), CLEAN, TRASH, rules=[])
    append(rows(60, 61), "other")
    for target in "other", T:
        br.lake.process_and_write_lake(target, CLEAN, TRASH, rules=[])
    assert ids(read(CLEAN)) == [*live_ids, 50, 60]
