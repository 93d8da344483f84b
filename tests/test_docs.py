"""The examples in the README and the docs, the notebook, and the demo."""

import datetime as dt
import re
import subprocess
import sys

import nbclient
import nbformat
import pytest

from helpers import ROOT, passing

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
