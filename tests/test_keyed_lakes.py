"""The lake writers with rules across rows: reruns, skipped files and a full scratch directory."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from helpers import contents, parquet, read, run_python, text

pytestmark = pytest.mark.usefixtures("in_tmp")

IN, OUT = Path("in"), Path("out")
LATEST = ["UNIQUE (id) KEEP LAST BY version"]


def write(rules=LATEST, out=OUT, **options):
    options.setdefault("incremental", True)
    return br.lake.process_and_write_lake(IN, out / "clean", out / "trash", rules=rules, **options)


def deliver(name, *rows):
    return text(IN / f"{name}.csv", "id,version\n" + "".join(f"{i},{v}\n" for i, v in rows))


def rewritten(written):
    return written.report.files["file"].to_pylist()


def clean_rows():
    return sorted(tuple(row.values()) for row in read(OUT / "clean").to_pylist())


def test_only_files_whose_verdicts_changed_are_written_again():
    deliver("a", (1, 1), (2, 1))
    deliver("b", (3, 1))
    write()
    assert rewritten(write()) == []
    deliver("c", (1, 2))
    written = write()
    assert (rewritten(written), written) == (["a.csv", "c.csv"], (3, 4, 3, 1))
    assert clean_rows() == [(1, 2), (2, 1), (3, 1)]
    deliver("c", (14, 2))
    assert rewritten(write()) == ["a.csv", "c.csv"]
    assert contents(OUT / "trash") == {}


def test_incremental_runs_equal_a_full_one(rng):
    for _ in range(12):
        rows = [(rng.randrange(12), rng.randrange(3)) for _ in range(4)]
        deliver(rng.choice("abcde"), *rows)
        write()
        shutil.rmtree("full", ignore_errors=True)
        write(out=Path("full"), incremental=False)
        assert contents(OUT) == contents(Path("full"))


def test_outputs_whose_inputs_have_gone_fail_the_report():
    deliver("a", (1, 1))
    write()
    (IN / "a.csv").unlink()
    deliver("b", (1, 2))
    for _ in range(2):  # The second run has nothing to do.
        with pytest.warns(br.BasalticWarning, match="may repeat a key.*a.csv.parquet"):
            report = write().report
        assert not report.ok
        assert "FAILED" in str(report)
        assert "remembering keys takes a contract" in str(report)


def test_so_do_those_that_were_left_out_or_emptied():
    deliver("day=1/a", (1, 1))
    write()
    deliver("day=2/a", (1, 2))
    with pytest.warns(br.BasalticWarning, match="may repeat a key"):
        assert not write(partition_filter="day=2").report
    text(IN / "day=1/a.csv", "")
    with pytest.warns(br.BasalticWarning, match="may repeat a key|are empty"):
        assert not write(incremental=False).report


def test_a_gold_table_follows_its_input():
    def gold():
        return br.lake.generate_gold_table(IN, "gold", "1", rules=LATEST, incremental=True)

    deliver("a", (1, 1))
    deliver("b", (1, 2))
    gold()
    (IN / "b.csv").unlink()
    assert gold().report.ok
    assert read("gold").to_pylist() == [{"id": 1, "version": 1}]


def test_a_changed_subquery_puts_outputs_out_of_date():
    def run(*ids):
        return write(["id IN (SELECT id FROM known)"], tables={"known": pa.table({"id": ids})})

    deliver("a", (1, 1), (2, 1))
    run(1, 7)
    assert rewritten(run(7, 1)) == []
    assert rewritten(run(2, 7)) == ["a.csv"]
    assert clean_rows() == [(2, 1)]


def test_time_lets_no_repeat_into_clean():
    rules = ["UNIQUE (id) KEEP FIRST", "version >= year(now())"]
    deliver("a", (1, 2025))
    write(rules, now="2025-06-01")
    assert rewritten(write(rules, now="2025-07-01")) == []
    deliver("b", (1, 2026))
    write(rules, now="2026-06-01")
    assert clean_rows() == [(1, 2026)]


def test_a_skipped_file_takes_no_part():
    path = parquet(IN / "a.parquet", {"id": [1], "note": ["x"]}, write_page_checksum=True)
    damaged = bytearray(path.read_bytes())
    column = pq.ParquetFile(path).metadata.row_group(0).column(1)
    damaged[column.dictionary_page_offset + column.total_compressed_size - 1] ^= 0xFF
    path.write_bytes(damaged)
    parquet(IN / "b.parquet", {"id": [1], "note": ["y"]})
    with pytest.warns(br.BasalticWarning, match="a.parquet"):
        report = write(["UNIQUE (id) KEEP FIRST"], on_error="skip").report
    assert ([e.file for e in report.errors], clean_rows()) == (["a.parquet"], [(1, "y")])


def test_a_full_scratch_directory_writes_nothing():
    parquet(IN / "a.parquet", {"id": range(400_000)}, row_group_size=10_000)
    Path("scratch").mkdir()
    code = """
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        try:
            br.lake.process_and_write_lake("in", "out/c", "out/t", rules=["UNIQUE (id)"], on_error="skip")
        except OSError as error:
            print(error)
    """
    said = run_python(code, BASALTIC_RED_MAX_RAM_GB="0.004", BASALTIC_RED_SCRATCH_DIR="scratch")
    assert "cannot write to the scratch directory scratch" in said
    assert (contents(OUT), contents(Path("scratch"))) == ({}, {})


@pytest.mark.parametrize("source", ["'out/clean'", "'out/c*/*.parquet'", "published"])
def test_a_subquery_cannot_read_what_its_call_writes(source):
    rules = [f"id NOT IN (SELECT id FROM {source})"]
    tables = {"published": (OUT / "clean").absolute()}
    deliver("a", (1, 1))
    write()
    with pytest.raises(br.RuleError, match="which this call writes"):
        write(rules, tables=tables)
    with pytest.raises(br.RuleError, match="which this call writes"):
        br.lake.generate_gold_table(
            IN, OUT / "clean", "1", rules=rules, tables=tables, overwrite=True
        )
    assert clean_rows() == [(1, 1)]
    assert br.lake.generate_gold_table(IN, OUT / "cl", "1", rules=rules, tables=tables)[1] == 0
