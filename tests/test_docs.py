"""The examples in the README and the docs, the notebook, and the demo."""

import datetime as dt
import os
import re
import subprocess
import sys

import nbclient
import nbformat
import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import ROOT, passing, text

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
]
RULES = (ROOT / "docs" / "rules.md").read_text()


@pytest.mark.parametrize("code", EXAMPLES)
def test_example(code, tmp_path, monkeypatch, request):
    if "s3://example" in code:
        request.getfixturevalue("s3").server.files.create_dir("example")
    monkeypatch.chdir(tmp_path)
    assert "assert " in code
    exec(code, {})


def test_the_table_of_forms():
    moments = ["2025-01-01 08:00", "2025-01-02 23:00", "2025-02-01 00:00"]
    table = {
        "n": [1, 2, None],
        "fare": [9.5, float("nan"), -3],
        "zone": ["JFK", "OR", "17"],
        "at": list(map(dt.datetime.fromisoformat, moments)),
        "paid": [True, False, None],
        "trip distance": [2, 0, 5],
    }
    forms = re.findall(r"\| `([^`]+)` \| ([\d, ]+) \|\n", RULES)
    assert len(forms) == 23
    for rule, rows in forms:
        assert ", ".join(map(str, passing(table, rule))) == rows, rule


def test_the_table_of_equivalents():
    page = (ROOT / "docs" / "equivalents.md").read_text()
    header, *rows = (
        [cell.strip() or None for cell in line.split("|")[1:-1]]
        for line in re.findall(r"^\| (?:row|\d) \|.*", page, re.MULTILINE)
    )
    types = ["int64", "int64", "string", "double", "string", "int64", "date32"]
    table = pa.table(list(zip(*rows, strict=True)), header).cast(
        pa.schema(zip(header, types, strict=True))
    )
    terms = {"now": "2025-01-10", "tables": {"customers": pa.table({"id": [7]})}}

    found = re.findall(r"\| `([^`]+)` \| ([\d, ]+|nothing|the whole) \|\n", page)
    assert len(found) == 38
    for rule, fails_on in found:
        split = br.filter.filter_table(table, [rule], report=True, **terms)
        otherwise = "nothing" if split.report.ok else "the whole"
        assert (", ".join(map(str, split.trash["row"].to_pylist())) or otherwise) == fails_on, rule


def test_the_contract_in_the_readme(tmp_path):
    written = re.search(r"```toml\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1]
    text(tmp_path / "landing" / "a.csv", "id,fare_amount\n1,9.5\n2,-3\n")
    run = br.load_contract(text(tmp_path / "contract.toml", written)).run()
    assert run.deliveries["outcome"].to_pylist() == ["held"]


def test_getting_started(tmp_path):
    steps = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/start.md").read_text(), re.DOTALL))
    script = 'basaltic-red() { "$PYTHON" -m basaltic_red "$@"; }\n'
    script += steps.replace("# exits with 1", "&& exit 9 || test $? = 1")
    environment = os.environ | {"PYTHON": sys.executable}
    output = subprocess.check_output(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, text=True
    )
    assert output.splitlines()[-1].split()[:4] == ["orders", "5", "0", "0"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "docs" / "tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=120)
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("FAILED" in data.get("text/html", "") for data in shown)
    assert "JFK" in shown[-1]["text/plain"]


def test_the_demo():
    output = subprocess.check_output([sys.executable, ROOT / "tests/benchmarks/demo.py"], text=True)
    verdicts = re.findall(r"^(PASSED|FAILED)", output, re.MULTILINE)
    assert verdicts == ["PASSED", "FAILED", "FAILED", "PASSED", "PASSED", "PASSED", "PASSED"]
    assert re.search(r"HEALTHY .*'trash_rows': 0}$", output)


def test_go_imports_run_down_the_table_of_packages():
    page = (ROOT / "docs" / "architecture.md").read_text()
    rows = re.findall(r"^\| (`.*?) \|", page[: page.index("In `python/")], re.MULTILINE)
    level = {name: i for i, row in enumerate(rows[1:]) for name in re.findall(r"`(\w+)`", row)}
    internal = ROOT / "native" / "internal"
    assert set(level) == {path.name for path in internal.iterdir()}
    for path in internal.rglob("*.go"):
        own = path.relative_to(internal).parts[0]
        imported = re.findall(r'"basalticred/native/internal/(\w+)', path.read_text())
        assert [name for name in imported if level[name] < level[own]] == [], path
