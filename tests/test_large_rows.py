"""The budget holds when rows are large: by their values, their columns, or the rules that they break."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from helpers import parquet, run_python, text

pytestmark = pytest.mark.usefixtures("in_tmp")
CALLS = {
    "write": "br.lake.process_and_write_lake('in', 'clean', 'trash', rules=rules)",
    "batches": "all(True for _ in br.filter.filter_batches('in', rules))",
    "validate": "br.filter.validate('in', rules)",
}


def growth(call, rules):
    """Return the megabytes by which a call raises a new process's peak, with a budget of 256."""
    code = f"""
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
        br.build_info()
        rules, before = {rules}, peak()
        {CALLS[call]}
        print(peak() - before)
    """
    return int(run_python(code, BASALTIC_RED_MAX_RAM_GB="0.25"))


@pytest.mark.parametrize(("call", "rules"), [("write", 300), ("batches", 3000)])
def test_many_broken_rules(call, rules, tmp_path):
    parquet(tmp_path / "in/a.parquet", {"x": [0] * 65536})
    assert growth(call, f"[f'x > {{i}}' for i in range({rules})]") <= 256
    if call == "write":
        broken = pq.read_table("trash")["audit_violated_rules"].combine_chunks().flatten()
        assert np.array_equal(broken, np.tile(np.arange(rules), 65536))


def test_cutting_chunks_for_many_rules_moves_no_row(tmp_path, monkeypatch):
    lines = (f"{'bad' if i % 97 == 5 else i % 100},w{i % 3}\n" for i in range(2000))
    path = text(tmp_path / "a.csv", "x,w\n" + "".join(lines))
    options = br.ReadOptions(column_types={"x": pa.int64()})
    rules = [f"x != {i}" for i in range(70)]
    want = br.filter.filter_matrix(path, rules, read_options=options, with_source=True)
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.004")
    got = br.filter.filter_matrix(path, rules, read_options=options, with_source=True)
    assert got.trash["x"].num_chunks > want.trash["x"].num_chunks
    assert (got.clean, got.trash) == (want.clean, want.trash)


@pytest.mark.parametrize(("call", "distinct"), [("write", 977), ("batches", 1), ("validate", 1)])
def test_embeddings(call, distinct, tmp_path):
    x = np.arange(50_000) % 10 - 1
    values = (np.arange(len(x) * 768, dtype="i4") % distinct).astype("f4")
    vectors = pa.FixedSizeListArray.from_arrays(values, 768)
    parquet(tmp_path / "in/a.parquet", {"x": x, "e": vectors})
    assert growth(call, ["x > 0"]) <= 256
    if call == "write":
        assert pq.read_table("trash")["e"].combine_chunks() == vectors.filter(x <= 0)
        assert pq.read_metadata("clean/a.parquet").num_rows == 40_000


def wide_json(path, keys, rows):
    wide = {f"c{i}": i % 9 for i in range(keys)}
    return text(path, "".join(json.dumps({"x": i % 5} | wide) + "\n" for i in range(rows)))


@pytest.mark.parametrize("call", ["write", "batches"])
def test_wide_json(call, tmp_path):
    wide_json(tmp_path / "in/a.jsonl", 20_000, 50)
    assert growth(call, ["x > 0"]) <= 256
    if call == "write":
        trash = pq.ParquetFile("trash/a.jsonl.parquet")
        assert (trash.num_row_groups, trash.metadata.num_columns) == (1, 20_002)
        assert trash.read(["x", "c19999"]).to_pylist() == [{"x": 0, "c19999": 1}] * 10


def test_more_columns_than_the_budget_has_room_for_are_still_read(tmp_path, monkeypatch):
    path = wide_json(tmp_path / "a.jsonl", 17_000, 1)
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.12")
    assert br.filter.filter_matrix(path, []).clean.shape == (1, 17_001)
