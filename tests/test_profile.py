"""A profile's figures against the rows themselves, and the ways to show it."""

import datetime as dt
import json
import warnings
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pytest

import basaltic_red as br
import writers
from basaltic_red._cli import main
from helpers import FLAT_TYPES, NESTED_TYPES, parquet, random_table, text

ENCRYPTED = b"PARE" + bytes(40) + b"\x08\0\0\0PARE"


def described(target, **options):
    return {row["column"]: row for row in br.read.profile(target, **options).columns.to_pylist()}


def pick(row, names):
    return tuple(row[name] for name in names.split())


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_every_type(stored, seed, rng, tmp_path):
    table = random_table(rng, 900, FLAT_TYPES | NESTED_TYPES).slice(seed)
    found = described(parquet(tmp_path / "a.parquet", table) if stored else table)
    assert list(found) == table.column_names
    for name, row in found.items():
        kind, present = table[name].type, [x for x in table[name].to_pylist() if x is not None]
        assert row["nulls"] == len(table) - len(present)
        if kind in NESTED_TYPES:
            assert pick(row, "distinct min") == (None, None)
            continue

        values = sorted(x for x in present if x == x)
        counts = sorted(Counter(values).values(), reverse=True)
        assert pick(row, "nans distinct exact") == (len(present) - len(values), len(counts), True)
        assert [common["rows"] for common in row["commonest"]] == counts[:10]
        if values and isinstance(values[0], int | Decimal | str) and kind != pa.bool_():
            wanted = values[0], values[(len(values) - 1) // 2], values[-1]
            assert tuple(map(type(values[0]), pick(row, "min p50 max"))) == wanted
            if not isinstance(values[0], str):
                assert row["mean"] == float(sum(map(Fraction, values)) / len(values))


def test_values_as_text():
    nan, inf = float("nan"), float("inf")
    found = described(
        pa.table(
            {
                "f": [nan, -0.0, 0.0, -2.5],
                "i": [inf, 1.0, -inf, None],
                "n": [nan] * 4,
                "h": pa.array([0.1, 2, 2, 2], pa.float32()),
                "b": [True, False, True, None],
                "d": [dt.date(1960, 1, day) for day in (3, 1, 2, 9)],
                "s": ["1.5", "2025-03-14", "x" * 300 + "a", "x" * 300 + "b"],
                "y": [b"\xff", b"a", b"a", b"a"],
            }
        )
    )
    assert {name: pick(row, "distinct min max mean") for name, row in found.items()} == {
        "f": (2, "-2.5", "0.0", -2.5 / 3),
        "i": (3, "-Inf", "+Inf", None),
        "n": (0, None, None, None),
        "h": (2, "0.1", "2.0", pytest.approx(1.525)),
        "b": (2, "false", "true", None),
        "d": (4, "1960-01-01", "1960-01-09", None),
        "s": (4, "1.5", "x" * 300 + "b", None),
        "y": (2, "a", "0xff", None),
    }
    assert pick(found["s"], "number_share date_share p99") == (0.25, 0.25, "x" * 200 + "…")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """More rows than a sample holds, and more values than are counted, in three formats."""
    rng, rows, root = np.random.default_rng(0), 240_000, tmp_path_factory.mktemp("large")
    table = pa.table(
        {
            "id": np.arange(rows) + 2**60,
            "skewed": rng.lognormal(0, 4, rows),
            "clumped": np.where(rng.random(rows) < 0.3, 7, rng.integers(0, 20_000, rows)),
            "word": pa.array(rng.integers(0, 50_000, rows)).cast("string"),
        }
    )
    table = table.set_column(3, "word", pa.compute.utf8_lpad(table["word"], 6, "w"))
    parquet(root / "a.parquet", table[:100_000], row_group_size=30_000)
    pyarrow.csv.write_csv(table[100_000:200_000], root / "b.csv")
    writers.write(table[200_000:], root / "c.arrow")
    return root, table


def test_estimates_keep_their_promises(large):
    root, table = large
    found = described(root)
    for name, row in found.items():
        assert not row["exact"]
        assert row["distinct"] == pytest.approx(len(table[name].unique()), rel=0.02)
    for name, read in ("id", int), ("skewed", float), ("clumped", int):
        values = np.sort(table[name].to_numpy())
        assert tuple(map(read, pick(found[name], "min max"))) == (values[0], values[-1])
        for percent in 1, 25, 50, 75, 99:
            at = read(found[name][f"p{percent}"])
            below, up_to = (values.searchsorted(at, x) / len(values) for x in ("left", "right"))
            assert below - 0.01 <= percent / 100 <= up_to + 0.01
    assert found["id"]["commonest"] == []
    assert found["clumped"]["commonest"] == [
        {"value": "7", "rows": pytest.approx(72_000, rel=0.03)}
    ]


def test_the_same_whoever_reads(large, s3, tunings):
    want = br.read.profile(large[0]).to_json()
    with ThreadPoolExecutor(2) as pool:
        assert br.read.profile(large[0], executor=pool).to_json() == want
    remote = br.read.profile(s3.upload(large[0], "lake")).to_json()
    assert json.loads(remote)["columns"] == json.loads(want)["columns"]
    kernel = br.build_info()["kernel"]
    for tuning in tunings():
        if tuning == "plain" or tuning.startswith(f"{kernel}, 2 GB"):
            assert br.read.profile(large[0]).to_json() == want, tuning


def test_every_type_crosses_to_a_worker(rng, tmp_path):
    for name in "ab":
        parquet(tmp_path / f"{name}.parquet", random_table(rng, 300, FLAT_TYPES | NESTED_TYPES))
    with ThreadPoolExecutor(2) as pool:
        assert described(tmp_path, executor=pool) == described(tmp_path)


def test_a_small_budget_says_what_it_costs(large, monkeypatch):
    want = described(large[0])
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.02")
    with pytest.warns(br.BasalticWarning, match="small samples"):
        found = described(large[0])
    for name, row in found.items():
        assert pick(row, "min max mean distinct") == pick(want[name], "min max mean distinct")


@pytest.mark.parametrize("count", [50, 9000])
def test_equal_values_in_drifting_types(count, tmp_path):
    numbers = pa.array(range(count))
    kinds = pa.int32(), pa.float64(), pa.decimal128(12, 2), pa.uint64(), pa.decimal128(38, 3)
    for i, kind in enumerate(kinds):
        at = numbers.cast(pa.timestamp("s")).cast(pa.timestamp(["ms", "us", "ns"][i % 3]))
        parquet(tmp_path / f"{i}.parquet", {"n": numbers.cast("int32").cast(kind), "at": at})
    found = described(tmp_path)
    assert [row["distinct"] for row in found.values()] == [pytest.approx(count, rel=0.015)] * 2
    assert pick(found["n"], "min max mean") == ("0", str(count - 1), (count - 1) / 2)
    assert found["at"]["type"] == "timestamp[ns]"


def test_columns_that_come_and_go(tmp_path):
    parquet(tmp_path / "day=1" / "a.parquet", {"x": [1, None], "y": [None, None]})
    text(tmp_path / "day=2" / "b.csv", "x,y,z\nten,1.5,2\n")
    found = br.read.profile(tmp_path)
    assert [pick(row, "column type nulls max") for row in found.columns.to_pylist()] == [
        ("x", "int64", 1, "1"),
        ("x", "string", 1, "ten"),
        ("y", "double", 2, "1.5"),
        ("day", "string", 0, "2"),
        ("z", "int64", 2, "2"),
    ]
    assert "x has types that do not unite" in str(found)
    assert br.read.profile(tmp_path, partition_filter="day=2").total_rows == 1


def test_a_wrong_guess_counts_nothing_twice(tmp_path):
    path = text(tmp_path / "a.csv", "x\n" + "1\n" * 700_000 + "2.5\n")
    assert described(path)["x"]["commonest"] == [
        {"value": "1.0", "rows": 700_000},
        {"value": "2.5", "rows": 1},
    ]


def test_what_cannot_be_read_is_listed(tmp_path, capsys):
    text(tmp_path / "a.csv", "x\n1\nten\n")
    text(tmp_path / "b.parquet", "not Parquet")
    text(tmp_path / "c.csv", "x\n" + "1\n" * 700_000 + "1,2\n")
    with pytest.warns(br.BasalticWarning, match="skipped"):
        found = br.read.profile(tmp_path, read_options=br.ReadOptions(column_types=pa.int8()))
    assert (found.total_files, found.total_rows, found.unreadable_rows) == (1, 2, 1)
    assert [error.file for error in found.errors] == ["b.parquet", "c.csv"]
    assert "b.parquet" in found.to_html()
    with warnings.catch_warnings(action="default"):
        assert main(["profile", str(tmp_path)]) == 1
    assert "2 files could not be read" in capsys.readouterr().out


def test_a_sound_file_that_is_refused_is_listed_too(tmp_path, monkeypatch):
    parquet(tmp_path / "a.parquet", {"x": range(300)})
    (tmp_path / "b.parquet").write_bytes(ENCRYPTED)
    parquet(tmp_path / "c.parquet", {"x": [1], "s": ["-" * 90_000_000]}, write_statistics=False)
    with zipfile.ZipFile(tmp_path / "d.csv.zip", "w") as archive:
        archive.writestr("1.csv", "x\n1\n")
        archive.writestr("2.csv", "x\n2\n")
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.07")

    with pytest.warns(br.BasalticWarning, match="skipped"):
        found = br.read.profile(sorted(tmp_path.iterdir()))
    assert (found.total_files, found.total_rows) == (1, 300)
    for error, cause in zip(found.errors, ["encrypted", "RAM budget", "zip archive"], strict=True):
        assert cause in error.error
    assert found.suggest() == br.read.profile(tmp_path / "a.parquet").suggest()


def test_a_note_among_the_data_is_passed_over_aloud(tmp_path):
    data = parquet(tmp_path / "lake" / "a.parquet", {"x": range(300)})
    note = text(tmp_path / "lake" / "k=1" / "README.txt", "Hello, these are exports.\nAsk us.\n")
    for target in data.parent, [data.parent]:
        with pytest.warns(br.BasalticWarning, match="notes for people.*: k=1/README.txt$"):
            found = br.read.profile(target)
        assert found.columns == br.read.profile(data).columns
        assert [skipped.file for skipped in found.skipped_files] == ["k=1/README.txt"]
        assert found.suggest() == br.read.profile(data).suggest()

    for target, rows in (note, 1), (note.parent, 1), ([data, note], 301):
        assert br.read.profile(target).total_rows == rows


def test_a_failing_store_is_no_fault_of_a_file(s3):
    s3.put("in/a.csv", "x\n1\n")
    s3.plan({"match": r"GET .*/a\.csv", "status": 400, "code": "ExpiredToken"})
    with pytest.raises(OSError, match="ExpiredToken"):
        br.read.profile(s3 / "in")


def test_frames_streams_and_nothing():
    table = pa.table({"x": [3, 1, None]})
    want = described(table)
    for data in pl.from_arrow(table), pl.from_arrow(table).lazy(), table.to_reader():
        assert described(data) == want
    assert described(duckdb.from_arrow(table)) == want
    assert pick(described(table[:0])["x"], "type nulls distinct") == ("int64", 0, 0)
    assert "0 rows" in br.read.profile(table[:0]).to_html()
    twins = br.read.profile(pa.table([[1], [2]], names=["x", "x"]))
    assert twins.columns["max"].to_pylist() == ["1", "2"]


def test_histograms_leave_strays_out():
    table = pa.table({"x": [*range(10)] * 20 + [10**9], "far": [-1.7e308, 1.7e308, 0.5] * 67})
    x, far = (c["histogram"] for c in json.loads(br.read.profile(table).to_json())["columns"])
    assert x == {"low": "0", "high": "9", "rows": [20] * 10, "below": 0, "above": 1}
    assert far["rows"][0] == far["rows"][16] == far["rows"][31] == 67


def test_users_text_stays_text(tmp_path, capsys):
    odd = '"><script>\x1b[2J'
    path = parquet(tmp_path / "<b>.parquet", {odd: [odd], "s": [{odd: 1}]})
    assert main(["profile", str(path), "--html", str(tmp_path / "p.html")]) == 0
    html = (tmp_path / "p.html").read_text()
    assert "&lt;script&gt;" in html
    assert not any(mark in html for mark in ("<script", "<b>", "\x1b"))
    assert "\x1b" not in capsys.readouterr().out
    assert main(["profile", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["columns"][0]["min"] == odd
