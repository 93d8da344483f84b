"""validate, and the report as text, JSON and a page."""

import json
import os
import shutil
import subprocess
from collections import Counter
from html.parser import HTMLParser

import pyarrow as pa
import pytest

import basaltic_red as br
from gate import Site
from helpers import parquet, text

RULES = {
    "pos": "x > 0",
    "pair": "x < y AND y < 9",
    "soft": br.Rule("y != 5", severity="warn"),
    "known": br.Rule("x IS NOT NULL", tolerance=0.2),
}


@pytest.fixture
def report(tmp_path):
    parquet(tmp_path / "a.parquet", {"x": [1, -1, None], "y": [5, 2, 10], "old": [0] * 3})
    parquet(tmp_path / "b.parquet", {"x": [-7.0, 1.0], "y": [None, 2], "new": ["", ""]})
    return br.filter.validate(tmp_path, RULES)


def rows(table):
    return [list(row.values()) for row in table.to_pylist()]


def test_tables(report):
    assert (report.total_files, report.total_rows, report.clean_rows, report.trash_rows) == (
        2,
        5,
        2,
        3,
    )
    assert [row[3:] for row in rows(report.rules)] == [
        [3, 1, 1, False],
        [2, 1, 0, False],
        [2, 1, 1, False],
        [1, 1, 0, True],
    ]
    assert rows(report.files) == [["a.parquet", 3, 1, 2], ["b.parquet", 2, 1, 1]]
    assert sorted(rows(report.combinations)) == [
        [["pos", "pair", "known"], 1],
        [["pos", "pair", "soft"], 1],
    ]
    assert rows(report.samples)[1:3] == [
        ["pos", "a.parquet", 2, [("x", None)]],
        ["pos", "b.parquet", 0, [("x", "-7.0")]],
    ]
    assert rows(report.schema_changes) == [
        ["b.parquet", "x", "retyped", "int64", "double"],
        ["b.parquet", "old", "dropped", "int64", None],
        ["b.parquet", "new", "added", None, "string"],
    ]
    assert json.loads(report.to_json())["rules"][0]["failed"] == 3


def test_the_counts_agree_with_the_audit_codes(rng, tmp_path):
    table = pa.table({c: [rng.randrange(9) for _ in range(5000)] for c in "abc"})
    rules = [f"{c} > {bound}" for c in "abc" for bound in (0, 1)]
    path = parquet(tmp_path / "a.parquet", table, row_group_size=700)
    report, trash = (
        br.filter.validate(path, rules),
        br.filter.filter_matrix(path, rules, with_source=True).trash,
    )
    reasons = br.filter.explain(trash)["audit_reasons"].to_pylist()
    sets = Counter(map(tuple, reasons))
    assert report.rules["failed_alone"].to_pylist() == [sets[rule,] for rule in rules]
    assert all(sets[tuple(names)] == count for names, count in rows(report.combinations))
    first = [
        n.as_py() for n, r in zip(trash["audit_source_row"], reasons, strict=True) if rules[0] in r
    ]
    assert report.samples["row"].to_pylist()[:5] == first[:5]


def test_trash_that_has_lost_its_list_of_rules_says_so():
    trash = br.filter.filter_table(pa.table({"x": [0]}), [f"x > {n}" for n in range(65)]).trash
    with pytest.raises(ValueError, match=r"lost its column .* more than 64 rules"):
        br.filter.explain(trash.select(["x", "audit_error_code"]))


def test_ok(report, tmp_path):
    table = pa.table({"x": [0, 1, 2, 3]})
    for rule, ok in [
        ("x >= 0", True),
        ("x > 0", False),
        (br.Rule("x > 0", tolerance=0.25), True),
        (br.Rule("x > 9", severity="warn"), True),
    ]:
        assert br.filter.validate(table, [rule]).ok is ok
    assert not br.filter.validate(table[:0], []).ok
    assert br.filter.validate(table, []).raise_if_failed() is None
    with pytest.raises(AssertionError, match="FAILED: 2 of 4 rules broken"):
        report.raise_if_failed()
    text(tmp_path / "0.parquet", "junk")
    with pytest.warns(br.BasalticWarning, match="0.parquet"):
        skipped = br.filter.validate(tmp_path, ["y > -9 OR y IS NULL"], on_error="skip")
    assert (skipped.ok, skipped.trash_rows, skipped.errors[0].file) == (False, 0, "0.parquet")


def test_the_summary_is_aligned(report):
    assert str(report).splitlines()[:6] == [
        "FAILED: 2 of 4 rules broken",
        "5 rows in 2 files: 2 clean, 3 trash (60.00%)",
        "",
        "      rule   failed   share  null  alone",
        "FAIL  pos         3  60.00%     1      1",
        "FAIL  pair        2  40.00%     1      0",
    ]


def test_no_rule_is_called_ok_without_rows():
    report = br.filter.validate(pa.table({"x": [1]})[:0], ["x > 0", "count(*) > 0"])
    assert str(report).splitlines()[4:6] == ["n/a   x > 0", "FAIL  count(*) > 0"]
    assert ">ok<" not in report.to_html()


def test_a_run_says_each_cause_version_and_pretence(tmp_path):
    site = Site(tmp_path, t={"columns": {"x": "int64"}, "rule": ["x > 0", "x > 1"]})
    site.deliver("a.csv", "x\n0\n")
    assert [line for line in str(site.run()).splitlines() if "the rule" in line] == [
        f'  the rule "x > {n}" is broken by 1 of 1 row (100%), and tolerates none' for n in (0, 1)
    ]
    contract = br.load_contract(tmp_path / "contract.toml")
    assert "a.csv (version 1)" in str(contract.resolve("t", "a.csv", "drop"))
    assert "0 rows of t would move to clean; 0 would be in trash" in str(
        contract.replay("t", dry_run=True)
    )


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


ATTACK = "</td><script>document.title='ran'</script><img src=x>"


@pytest.fixture
def hostile(tmp_path):
    parquet(tmp_path / "lake" / "<i>.parquet", {ATTACK: [ATTACK + "\x1b[2J"]})
    parquet(tmp_path / "lake" / "b.parquet", {ATTACK: ["fine"], "<u>": [1]})
    return br.filter.validate(tmp_path / "lake", {ATTACK: f"`{ATTACK}` == fine"})


def test_a_value_cannot_steer_the_terminal(hostile):
    assert "\x1b" not in str(hostile)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_page_in_a_browser(hostile, tmp_path):
    assert hostile.to_html(tmp_path / "report.html") == (tmp_path / "report.html").read_text()
    quiet = "gpu quic background-networking component-update sync"
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet.split())]
    flags += [
        f"--user-data-dir={tmp_path}/profile",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    command = ["chromium", *flags, "--dump-dom", (tmp_path / "report.html").as_uri()]
    page = Page(
        subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    )
    assert not page.tags & {"script", "img", "i", "u", "link", "a"}
    assert page.text.count(ATTACK) >= 4
    for shown in (
        "Data quality: FAILED",
        "Worst files",
        "Schema changes",
        "Sample rows",
        "<i>.parquet",
    ):
        assert shown in page.text
