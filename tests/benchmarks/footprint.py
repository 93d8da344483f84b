"""What a call costs beyond its race: memory, scaling, instruction sets, start-up, and the floor."""

import compileall
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import basaltic_red as br
from datasets import Data
from jobs import counting
from peers import FIVE_RULES, SIXTY_FOUR_RULES, TWO_RULES
from racing import Result, job, race, setting, versus

_PEAK = """
import re, sys
from pathlib import Path
import basaltic_red as br, peers
def status(key):
    return int(re.search(key + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024
lake, out = map(Path, sys.argv[1:])
files, rules, idle = sorted(lake.rglob("*.parquet")), peers.TWO_RULES, status("VmRSS")
{}
print(status("VmHWM") - idle)
"""


def _python(code: str, *args: Path) -> float:
    command = [sys.executable, "-c", code, *args]
    return float(subprocess.check_output(command, cwd=Path(__file__).parent))


def peak(data: Data, statement: str, dataset: str = "lake") -> float:
    """Return how much a fresh process grows by running a statement."""
    return _python(_PEAK.format(statement), data.dir(dataset), data.scratch())


@job
def memory(data: Data) -> Iterator[Result]:
    count = "br.filter.filter_files_parallel(lake, rules)"
    writing = "br.lake.process_and_write_lake(lake, out / 'clean', out / 'trash', rules=rules)"
    for name, ours, theirs, labels in [
        ("count", count, "count(files, rules)", ["polars sum", "duckdb", "pyarrow"]),
        (
            "split",
            "br.filter.filter_matrix(files[0], rules)",
            "split_file(files[0], rules)",
            ["polars eager", "polars streaming"],
        ),
        ("write", writing, "write(files, rules, out)", ["polars zstd 1"]),
    ]:
        peaks = {label: peak(data, f"peers.{theirs}[{label!r}]()") for label in labels}
        least = min(peaks, key=peaks.__getitem__)
        yield Result(f"Peak memory, {name}", peak(data, ours), peaks[least], least, None, "B")
    large, small = peak(data, count, "months_120"), peak(data, count, "months_12")
    yield Result("Peak memory, count of 120 files", large, small, "12 files", 0.8, "B")


_WIDE_PEAK = """
import os, re, sys
import basaltic_red as br
os.environ["BASALTIC_RED_MAX_RAM_GB"] = "0.25"
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
br.build_info()
source, clean, trash = sys.argv[1:]
rules, before = ["c0 > 0"], peak()
{}
print(peak() - before)
"""


@job
def wide(data: Data) -> Iterator[Result]:
    """Hold 20,000 columns to a budget of 256 MB, and report the worst of three formats."""
    out = data.scratch()
    cells = np.arange(500)
    frame = pl.DataFrame({f"c{i}": (cells + i) % 9 for i in range(20_000)})
    pq.write_table(frame.to_arrow(), out / "a.parquet")
    frame.write_csv(out / "a.csv")
    frame.head(50).write_ndjson(out / "a.jsonl")
    for name, statement in [
        ("write", "br.lake.process_and_write_lake(source, clean, trash, rules=rules)"),
        ("filter_batches", "for pair in br.filter.filter_batches(source, rules): pass"),
    ]:
        code = _WIDE_PEAK.format(statement)
        worst = max(_python(code, f, out / "clean", out / "trash") for f in out.glob("a.*"))
        yield Result(f"Peak memory, {name}, 20,000 columns", worst, 256e6, "the budget", 1, "B")


@job
def scaling(data: Data) -> Iterator[Result]:
    lake = data.dir("lake")
    one = {"one thread": counting(lake, FIVE_RULES, num_threads=1)}
    yield versus("Count, two threads", counting(lake, FIVE_RULES, num_threads=2), one, None)
    small, large = (
        race({"ours": counting(data.dir(name), TWO_RULES)})["ours"]
        for name in ("months_12", "months_120")
    )
    yield Result("Count of 120 files", large, 10 * small, "10 times 12 files", 0.8)


@job
def kernels(data: Data) -> Iterator[Result]:
    table = data.month()
    for name, run in [
        ("Count, 5 rules", counting(data.dir("lake"), FIVE_RULES)),
        ("64 rules", lambda: br.filter.filter_table(table, SIXTY_FOUR_RULES).clean.num_rows),
    ]:
        seconds = race({each: setting("KERNEL", each)(run) for each in br.build_info()["kernels"]})
        portable = seconds.pop("portable")
        for kernel, ours in seconds.items():
            yield Result(f"{name}, {kernel}", ours, portable, "portable", None)


@job
def overhead(data: Data) -> Iterator[Result]:
    compileall.compile_dir(Path(br.__file__).parent, quiet=1)  # As pip does when it installs.
    timed = (
        "import pyarrow, timeit; print(timeit.timeit(lambda: __import__('basaltic_red'), number=1))"
    )
    importing = statistics.median(_python(timed) for _ in range(7))
    yield Result("Import, after pyarrow", importing, 0.030, "the limit", 1)
    table, times = pa.table({"passenger_count": [1, 0, 2], "fare_amount": [9.5, 3.0, 1.0]}), []
    for _ in range(5000):
        start = time.perf_counter()
        br.filter.filter_table(table, TWO_RULES)
        times.append(time.perf_counter() - start)
    yield Result("A call on a tiny table", statistics.median(times), 200e-6, "the limit", 1)


@job
def floor(data: Data) -> Iterator[Result]:
    """Time only the reading and decompressing of the pages that each main job needs."""

    def decompressing(files: list[Path], rules: list[str] | None) -> float:
        columns = ",".join(sorted({rule.split()[0] for rule in rules or []}))
        output = subprocess.check_output(
            [
                "go",
                "test",
                "-run=NONE",
                "-bench=Floor",
                "-benchtime=7x",
                "./native/internal/format/parquet",
            ],
            cwd=Path(__file__).parents[2],
            env=os.environ
            | {"FLOOR_FILES": os.pathsep.join(map(str, files)), "FLOOR_COLUMNS": columns},
            text=True,
        )
        return float(output.split(" ns/op")[0].split()[-1]) / 1e9

    lake, files = data.dir("lake"), data.files("lake")
    for name, ours, read, rules in [
        ("Count, 2 rules", counting(lake, TWO_RULES), files, TWO_RULES),
        ("Count, 5 rules", counting(lake, FIVE_RULES), files, FIVE_RULES),
        (
            "Split",
            lambda: br.filter.filter_matrix(files[0], TWO_RULES).clean.num_rows,
            files[:1],
            None,
        ),
    ]:
        seconds = race({"ours": ours})["ours"]
        yield Result(name, seconds, decompressing(read, rules), "decompression alone", None)
