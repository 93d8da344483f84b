"""An executor gives the results and the files of a local run."""

import multiprocessing
import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from distributed import Client, LocalCluster

import basaltic_red as br
from basaltic_red._job.progress import Progress
from helpers import TWO_RULES, contents, findings, parquet, run_python, text
from oracle import random_lake
from writers import trips, write


@pytest.fixture(scope="module")
def dask():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        yield client.get_executor()


@pytest.fixture(params=["dask", "fork"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("dask")
    else:
        br.build_info()
        with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
            yield pool


@pytest.fixture
def lake(tmp_path):
    for i, ext in enumerate(["parquet", "csv", "jsonl", "ipc", "parquet", "csv"]):
        write(trips(300 + 200 * i), tmp_path / "lake" / f"k={i % 2}" / f"{i}.{ext}")
    br.formats.register_delimited("csv", ",")
    br.formats.register_reader("ipc", lambda path: pa.ipc.open_stream(path))
    return tmp_path / "lake"


def everything(lake, out, executor):
    (lake / ".br_map.bazan").unlink(missing_ok=True)  # Its hashes would go into the files.
    rules = [*TWO_RULES, "note != plain", "k >= 0"]
    written = br.lake.process_and_write_lake(
        lake, out / "clean", out / "trash", rules=rules, with_source=True, executor=executor
    )
    return [
        br.filter.filter_files_parallel(lake, rules, "k=1", executor=executor),
        findings(br.filter.validate(lake, rules, executor=executor)),
        (written, findings(written.report), contents(out)),
        br.lake.generate_gold_table(lake, out / "gold", "1", rules=rules, executor=executor)[:2],
        Path(br.lake.create_map(lake, fingerprint="blake3", executor=executor)).read_bytes(),
    ]


def test_the_same_as_a_local_run(executor, lake, tmp_path):
    assert everything(lake, tmp_path / "far", executor) == everything(lake, tmp_path / "near", None)


def test_warnings_and_errors_come_home(executor, tmp_path):
    for name in "ab":
        parquet(tmp_path / f"{name}.parquet", {"x": [1]})
    parquet(tmp_path / "c.parquet", {"y": [1]})
    with pytest.warns(br.BasalticWarning, match="a.parquet, .*b.parquet") as caught:
        br.filter.validate(tmp_path, ["y > 0"], executor=executor)
    assert [warning.category for warning in caught].count(br.BasalticWarning) == 1
    text(tmp_path / "b.parquet", "junk")
    with pytest.raises(OSError, match="b.parquet"):
        br.filter.validate(tmp_path, ["x > 0"], executor=executor)


def test_a_worker_is_killed_while_it_writes(dask, lake, tmp_path):
    coordinator, killed = os.getpid(), tmp_path / "killed"

    def dying_once(path):
        def batches():
            yield from pa.ipc.open_stream(path)
            if os.getpid() != coordinator and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)

        return pa.RecordBatchReader.from_batches(pa.ipc.open_stream(path).schema, batches())

    br.formats.register_reader("ipc", dying_once)
    assert everything(lake, tmp_path / "far", dask) == everything(lake, tmp_path / "near", None)
    assert killed.exists()


@pytest.mark.parametrize("cause", [OSError, ZeroDivisionError, KeyboardInterrupt])
def test_no_worker_commits_after_the_call_has_raised(cause, executor, tmp_path, monkeypatch):
    """One worker is held within a file until the call has failed for the other's sake."""
    coordinator, out = os.getpid(), tmp_path / "out"
    held, raised = tmp_path / "held", tmp_path / "raised"

    def wait(condition):  # It is local so that it travels: Dask's workers cannot import the tests.
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def reader(path):
        if os.getpid() != coordinator and path.endswith("slow.made"):
            held.touch()
            wait(raised.exists)
        elif os.getpid() != coordinator:
            wait(held.exists)
            if cause is OSError:
                raise ValueError("bad bytes")
        return pa.table({"x": [1, -1]})

    def interrupt(_, done, total):
        if os.getpid() == coordinator and held.exists() and cause is not OSError:
            raise cause

    for name in "slow", "quick":
        text(tmp_path / f"lake/{name}.made", "made")
    br.formats.register_reader("made", reader)
    monkeypatch.setattr(Progress, "update", interrupt)
    with pytest.raises(cause):
        br.lake.process_and_write_lake(
            tmp_path / "lake", out / "clean", out / "trash", rules=["x > 0"], executor=executor
        )
    at_the_error = contents(out)
    raised.touch()

    def meet(number):
        (tmp_path / f"idle{number}").touch()
        wait((tmp_path / f"idle{1 - number}").exists)

    # Two tasks that wait for each other end only when both workers are through with the call's.
    if isinstance(executor, ProcessPoolExecutor):
        executor.shutdown()
    else:
        list(executor.map(meet, range(2)))
    assert contents(out) == at_the_error
    quick = [] if cause is OSError else ["clean/quick.made.parquet", "trash/quick.made.parquet"]
    assert list(at_the_error) == quick


def test_the_permit_of_a_killed_caller_is_swept(tmp_path):
    parquet(tmp_path / "lake/a.parquet", {"x": [1]})
    paths = [tmp_path / name for name in ("lake", "clean", "trash")]
    code = """
        class Fatal:
            def submit(self, *_):
                os._exit(0)
        br.lake.process_and_write_lake(*sys.argv[1:], rules=["x > 0"], executor=Fatal())
    """
    run_python(code, *paths)
    assert len(contents(tmp_path / "clean")) == 1
    br.lake.process_and_write_lake(*paths, rules=["x > 0"])
    assert list(contents(tmp_path / "clean")) == ["a.parquet"]


@pytest.mark.parametrize("budget", ["2", "0.03"])  # The parents fit in the first.
def test_rules_across_rows(executor, budget, tmp_path, monkeypatch, rng):
    scratch, lake = tmp_path / "scratch", tmp_path / "lake"
    scratch.mkdir()
    monkeypatch.setenv("BASALTIC_RED_SCRATCH_DIR", str(scratch))
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", budget)
    random_lake(rng, lake, {"a": "text", "b": "integers", "t": "times"}, [900, 0, 800, 70], 600)
    text(lake / "damaged.parquet", "PAR1")
    rules = [
        "UNIQUE (a) KEEP LAST BY t",
        "UNIQUE (b)",
        "n IN (SELECT i * 3 // 2 FROM range(400000) AS t(i))",
        "count(DISTINCT a) > 10",
    ]

    def run(out, executor):
        options = {"on_error": "skip", "executor": executor}
        with pytest.warns(br.BasalticWarning, match="damaged.parquet"):
            checked = br.filter.validate(lake, rules, **options)
        with pytest.warns(br.BasalticWarning, match="damaged.parquet|disagree"):
            written = br.lake.process_and_write_lake(
                lake, out / "c", out / "t", rules=rules, **options
            )
        assert 0 < checked.clean_rows == written[2]
        return findings(checked), findings(written.report), contents(out)

    assert run(tmp_path / "far", executor) == run(tmp_path / "near", None)
    assert list(scratch.iterdir()) == []


def test_a_scratch_directory_that_workers_do_not_see(tmp_path, monkeypatch):
    parquet(tmp_path / "lake" / "a.parquet", {"id": [1]})
    for name in "here/scratch", "there":
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setenv("BASALTIC_RED_SCRATCH_DIR", "scratch")
    context = multiprocessing.get_context("fork")
    with (
        ProcessPoolExecutor(1, context, os.chdir, [tmp_path / "there"]) as pool,
        pytest.raises(FileNotFoundError, match="on a worker.*BASALTIC_RED_SCRATCH_DIR"),
    ):
        br.filter.validate(tmp_path / "lake", ["UNIQUE (id)"], executor=pool)
    assert list(Path("scratch").iterdir()) == []
