"""The library cannot hurt its host. Each test has an interpreter of its own."""

import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pytest

from fuzz_targets import ODCS, TOML
from gate import Site, rule
from helpers import parquet, python, run_python, text
from writers import WRITERS, trips, write

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
MEASURE = """
        import re
        def megabytes(key):
            return int(re.search(key + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
"""
DAMAGE = """
        import faulthandler, random, warnings
        warnings.simplefilter("ignore")
        BYTES = [b"\\xff\\xff\\xff\\x7f", bytes(4), b"\\x80"]
        def damage(path, whole, rng, pieces=BYTES):
            faulthandler.dump_traceback_later(30, exit=True)
            raw = bytearray(whole)
            for _ in range(rng.choice([1, 1, 2, 8])):
                at = rng.randrange(len(raw)) if rng.random() < 0.7 else -rng.randrange(1, min(900, len(raw)))
                new = rng.choice([rng.randbytes(1), *pieces])
                raw[at : at + rng.choice([len(new)] * 9 + [0, 40])] = new
            os.remove(path)
            open(path, "wb").write(raw)
"""


@pytest.fixture
def path(tmp_path):
    return parquet(tmp_path / "lake" / "a.parquet", {"x": range(300_000)}, row_group_size=50_000)


def links(path, count):
    for i in range(count - 1):
        path.with_stem(f"copy{i}").hardlink_to(path)
    return path.parent


def test_forked_children_work_and_can_drop_what_they_inherit(path):
    code = """
        import gc, signal
        def work(): return [br.filter.filter_matrix(sys.argv[1], ["x > 9"]) for _ in range(20)]
        kept, pairs = work(), br.filter.filter_batches(sys.argv[1], [])
        next(pairs)
        for generation in range(3):
            if os.fork():
                status = os.wait()[1]
                assert len(next(pairs)[0]) == 50_000
                sys.exit(os.waitstatus_to_exitcode(status))
            signal.alarm(60)
            assert len(kept[0].trash) == 10
            kept = pairs = None
            gc.collect()
            kept, pairs = work(), br.filter.filter_batches(sys.argv[1], [])
            next(pairs)
        print("done")
    """
    assert run_python(code, path) == "done"


@pytest.mark.parametrize(
    "call",
    [
        "br.filter.filter_files_parallel(lake, rules)",
        "br.lake.process_and_write_lake(lake, lake + '-c', lake + '-t', rules=rules)",
        "br.sql.execute_sql('SELECT sum(hash(range)) FROM range(1000000000000)')",
    ],
)
def test_ctrl_c(call, path):
    code = f"""
        import duckdb
        lake, rules = sys.argv[1], ["x * x / 3 > x"] * 20
        br.build_info(); print(flush=True)
        try: {call}
        except KeyboardInterrupt: print(br.read.slice_rows(lake + "/a.parquet", 7, 1)["x"][0], flush=True)
    """
    child = subprocess.Popen(**python(code, links(path, 2000)), stdout=subprocess.PIPE)
    try:
        child.stdout.readline()
        time.sleep(0.7)
        child.send_signal(signal.SIGINT)
        # Left alone the call would take minutes.
        assert child.communicate(timeout=10)[0] == "7\n"
    finally:
        child.kill()
    assert not list(path.parents[1].rglob(".*"))


def test_threads_call_at_once_and_an_open_iterator_lets_python_exit(path):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        def trash(n): return len(br.filter.filter_matrix(sys.argv[1], [f"x >= {n}"]).trash)
        assert list(ThreadPoolExecutor(8).map(trash, range(64))) == list(range(64))
        import numpy
        endless = (pa.record_batch({"x": numpy.arange(9)}) for _ in iter(int, 1))
        pairs = br.filter.filter_batches(pa.RecordBatchReader.from_batches(pa.schema({"x": "int64"}), endless), [])
        print(len(next(pairs)[0]))
    """
    assert run_python(code, path) == "9"


def test_the_library_loads_on_first_use_and_a_kernel_can_be_forced():
    code = """
        assert br._native._loader.library is None and "duckdb" not in sys.modules
        print(br.build_info()["kernel"])
        os.environ["BASALTIC_RED_KERNEL"] = "mmx"
        try: br.build_info()
        except ValueError as error: print("portable" in str(error))
    """
    assert run_python(code, BASALTIC_RED_KERNEL="portable").split() == ["portable", "True"]


def many_rows(root):
    columns = {"x": np.arange(1_000_000)} | {
        f"c{i}": np.arange(1_000_000) % (i + 2) for i in range(19)
    }
    return links(parquet(root / "a.parquet", columns), 16), 16_000_000


def distinct_strings(root):
    table = {"x": range(40), "s": [f"{i:04}" * 2**18 for i in range(40)]}
    return links(parquet(root / "a.parquet", table, write_batch_size=1), 15), 600


def large_pages(root):
    rng = np.random.default_rng(0)
    table = {"x": range(50), "s": [rng.bytes(2**19).hex() for _ in range(50)]}
    return links(parquet(root / "a.parquet", table), 6), 300


def one_string_repeated(root):
    strings = pa.DictionaryArray.from_arrays([0] * 700, ["s" * 2**20])
    return parquet(root / "a.parquet", {"x": range(700), "s": strings}, store_schema=False), 700


def wide(root):
    values = pa.array(np.arange(50_000))
    columns = {"x": values} | {f"c{i}": values for i in range(500)}
    return parquet(root / "a.parquet", columns, compression="none"), 50_000


def one_huge_batch(root):
    root.mkdir()
    table = pa.table(dict.fromkeys("xyzw", np.arange(12_000_000)))
    with pa.ipc.new_file(root / "a.arrow", table.schema) as out:
        out.write_table(table)
    return root, len(table)


def long_text(root):
    return text(root / "a.csv", "x,s\n" + f"1,{'s' * 300}\n" * 1_000_000), 1_000_000


@linux_only
@pytest.mark.parametrize(
    "make",
    [
        many_rows,
        distinct_strings,
        large_pages,
        one_string_repeated,
        wide,
        one_huge_batch,
        long_text,
    ],
)
def test_the_ram_budget_holds(make, tmp_path):
    target, rows = make(tmp_path / "lake")
    code = """
        idle, (target, out) = megabytes("VmRSS"), sys.argv[1:]
        print(br.filter.filter_files_parallel(target, ["x > 0"])["total_rows"])
        print(sum(len(c) + len(t) for c, t in br.filter.filter_batches(target, ["x > 0"])))
        print(br.lake.process_and_write_lake(target, out + "/c", out + "/t", rules=["x > 0"])[1])
        print(int(megabytes("VmHWM") - idle))
    """
    *counted, peak = map(
        int, run_python(MEASURE + code, target, tmp_path, BASALTIC_RED_MAX_RAM_GB="0.25").split()
    )
    assert counted == [rows] * 3
    assert peak < 256


def test_a_page_that_cannot_fit_is_a_memory_error(tmp_path):
    path = parquet(tmp_path / "a.parquet", {"s": ["s" * 2**25]})
    code = """
        try: br.filter.filter_matrix(sys.argv[1], [])
        except MemoryError as error: print(error)
    """
    message = run_python(code, path, BASALTIC_RED_MAX_RAM_GB="0.02")
    assert "a.parquet" in message
    assert "BASALTIC_RED_MAX_RAM_GB" in message


@linux_only
def test_a_thousand_calls_leave_nothing_behind(tmp_path):
    for ext in "parquet", "arrow", "csv", "jsonl", "avro", "orc":
        write(trips(300), tmp_path / f"a.{ext}")
    code = """
        import glob
        files, rules = glob.glob(sys.argv[1] + "/*"), ["id > 5", "note LIKE 'p%'"]
        def loop(calls):
            for i in range(calls):
                clean, _ = br.filter.filter_matrix(files[i % 6], rules, with_source=True)
                br.filter.validate(clean, rules)
            return megabytes("VmRSS"), len(os.listdir("/proc/self/fd"))
        (before, open_before), (after, open_after) = loop(300), loop(1000)
        print(int(after - before), open_after - open_before, br._job.Call("info").result()["live_bytes"])
    """
    growth, descriptors, live = map(int, run_python(MEASURE + code, tmp_path).split())
    assert (descriptors, live) == (0, 0)
    assert growth < 16


@linux_only
@pytest.mark.parametrize("ext", [*WRITERS, "bazan"])
def test_damage_gives_a_result_or_our_error(ext, tmp_path, request):
    """``--damage-rounds`` makes it a long run."""
    table = trips(60)
    if ext in ("parquet", "feather", "ipc", "json", "msgpack"):
        table = table.append_column("nested", pa.array([[{"k": "v"}], None] * 30))
    write(table, tmp_path / f"a.{ext.replace('bazan', 'csv')}")
    code = """
        import glob, resource
        lake, ext, rounds = sys.argv[1:]
        path = br.lake.create_map(lake) if ext == "bazan" else glob.glob(lake + "/*")[0]
        whole, rng, refused = open(path, "rb").read(), random.Random(ext), 0
        br.filter.filter_matrix(lake, [])
        cap = int(megabytes("VmSize") + 4096) << 20
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        calls = [lambda: br.read.slice_rows(lake, 30, 9), lambda: br.filter.filter_matrix(lake, ["id > 9"]).clean]
        if ext == "bazan":
            calls[1:] = [lambda: br.lake.doctor(lake, True) and br.lake.load_map(lake)]
            calls[:0] = [lambda: br.lake.load_map(lake)]
        for _ in range(int(rounds)):
            damage(path, whole, rng)
            for call in calls:
                try: call().validate()
                except br.BasalticError as error:
                    assert lake in str(error) and not isinstance(error, RuntimeError), error
                    refused += 1
        print(refused, int(megabytes("VmHWM")))
    """
    rounds = request.config.getoption("--damage-rounds")
    output = run_python(
        MEASURE + DAMAGE + code, tmp_path, ext, rounds, BASALTIC_RED_MAX_RAM_GB="0.25"
    )
    refused, peak = map(int, output.split())
    assert refused > 0
    assert peak < 700


def test_damage_to_a_ledger_is_refused_or_changes_nothing_and_adoption_mends_it(tmp_path, request):
    rules = [rule("UNIQUE (id) KEEP LAST"), rule("x > 0", 0.5)]
    site = Site(tmp_path / "whole", t={"columns": {"id": "int", "x": "int"}, "rule": rules})
    for night in range(10):  # That passes a checkpoint, and the fourth is held.
        site.deliver(f"{night}.csv", f"id,x\n{night},{abs(night - 3)}\n{night + 1},0\n")
        site.run()
    code = """
        import glob, shutil
        os.chdir(sys.argv[1])
        contract, rng, refused = br.load_contract("contract.toml"), random.Random(1), 0
        def totals(): return contract.status().drop_columns("last_published")
        calls = [contract.status, contract.history, lambda: contract.run(dry_run=True).deliveries]
        answers, mended = [call() for call in calls], totals()
        shutil.copytree("state", "sound")
        paths = sorted(glob.glob("state/ledger/*"))
        assert "checkpoint" in paths[-1]
        for turn in range(int(sys.argv[2])):
            path = rng.choice(paths + paths[-4:] * 2)
            whole = open(path, "rb").read()
            damage(path, whole, rng, [*BYTES, b"7", b"\\n"])
            for call, answer in zip(calls, answers):
                try: assert call() == answer, path
                except br.BasalticError as error:
                    assert path in str(error) and not isinstance(error, RuntimeError), error
                    refused += 1
            open(path, "wb").write(whole)
            if turn % 10 == 0:
                damage(path, whole, rng)
                contract.run(adopt=True)
                assert totals() == mended, path
                shutil.rmtree("state")
                shutil.copytree("sound", "state")
        print(refused)
    """
    assert int(run_python(DAMAGE + code, site.root, request.config.getoption("--damage-rounds")))


@pytest.mark.parametrize("language", ["toml", "yaml"])
def test_damage_to_a_contract_gives_one_or_names_the_file(language, tmp_path, request):
    """Half of the rounds swap whole values, which leaves the syntax sound."""
    code = r"""
        import re
        path, rounds = sys.argv[1:]
        whole, rng, loaded = open(path, "rb").read(), random.Random(1), 0
        VALUES = rb'[] {} [[1]] {a=1} "" -1 1e999 nan true null 2025-01-01 "(" "\u0000" "a`" *a'.split()
        VALUES += [b"9" * 5000, b"[" * 40]
        places = list(re.finditer(rb'(?<=[=:] )(?:"[^"]*"|\[.*?\]|[\w.]+)', whole))
        for turn in range(int(rounds)):
            damage(path, whole, rng, [*BYTES, *(bytes([c]) for c in b"\n []{}'=:,-9")])
            if turn % 2:
                at, value = rng.choice(places), rng.choice([*VALUES, rng.choice(places)[0]])
                open(path, "wb").write(whole[: at.start()] + value + whole[at.end() :])
            try: found = (br.load_contract if path.endswith("toml") else br.import_contract)(path)
            except br.BasalticError as error:
                assert path in str(error) and not isinstance(error, RuntimeError), error
                continue
            if isinstance(found, str):  # What is imported must load.
                open(path + ".toml", "w").write(found)
                br.load_contract(path + ".toml")
            loaded += 1
        print(loaded)
    """
    path = text(tmp_path / f"c.{language}", TOML if language == "toml" else ODCS)
    rounds = int(request.config.getoption("--damage-rounds")) // 2  # Each takes longer.
    assert 0 < int(run_python(DAMAGE + code, path, rounds, LANDING=str(tmp_path / "in"))) < rounds
