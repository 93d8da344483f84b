"""An executor gives the results and the files of a local run."""

import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from distributed import Client, LocalCluster

import basaltic_red as br
from helpers import TWO_RULES, contents, parquet, text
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
        br.filter.validate(lake, rules, executor=executor).to_json(),
        (written, written.report.to_json(), contents(out)),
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
