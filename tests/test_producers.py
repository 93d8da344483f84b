"""What a report tells the producer of the data, and what it keeps from them."""

import json

import pyarrow as pa
import pytest

import basaltic_red as br
from basaltic_red._cli import main
from gate import Site, quietly, rule
from helpers import parquet, text


def keys(report):
    return [(s["rule"], s["row"], dict(s["key"])) for s in report.sample_keys.to_pylist()]


def test_a_sample_has_the_key_of_the_first_unique_rule():
    rows = pa.table({"id": [1, 2, None], "c": ["a", "B", "c"], "at": [1] * 3, "x": [1, -1, -1]})
    rules = {"x": "x > 0", "key": "UNIQUE (id, lower(c), ID) KEEP LAST BY at", "c": "UNIQUE (c)"}
    report = br.filter.validate(rows, rules)
    assert keys(report) == [("x", 1, {"id": "2", "c": "B"}), ("x", 2, {"id": None, "c": "c"})]
    assert json.loads(report.to_json())["sample_keys"][0]["key"] == {"id": "2", "c": "B"}
    assert report.samples.column_names == ["rule", "file", "row", "values"]
    for shown in str(report), report.to_html():
        assert "id = 2, c = B" in shown
        assert "those that break no other rule" in " ".join(shown.split())


def test_without_a_unique_rule_there_is_no_key():
    report = br.filter.validate(pa.table({"id": [1], "x": [-1]}), ["x > 0"])
    assert keys(report) == [("x > 0", 0, {})]
    assert "key" not in str(report)


def test_a_report_has_its_date():
    report = br.filter.validate(pa.table({"x": [1]}), ["x > 0"])
    assert f"{report.started_at:%Y-%m-%d %H:%M} UTC" in report.to_html()
    assert str(report).splitlines()[-1] == f"Checked on {report.started_at:%Y-%m-%d} (UTC)"


def test_without_a_key_the_report_says_how_to_find_the_row(tmp_path, capsys):
    path = text(tmp_path / "a.csv", 'id,x\nA,1\n\n"B\nb",2\nC,-1\nD,1\n')
    report = br.filter.validate(path, ["x > 0"])
    command = "slice FILE --offset ROW --limit 1"
    assert command in report.to_html()
    assert command in " ".join(str(report).split())

    given = {"FILE": str(path), "ROW": str(report.samples["row"][0])}
    assert main([given.get(word, word) for word in command.split()]) == 0
    assert capsys.readouterr().out.split() == ["id", "x", "C", "-1"]


def test_a_key_that_only_warns_is_shown_and_a_long_one_is_cut():
    rows = pa.table({name: [1] for name in "abcde"})
    report = br.filter.validate(rows, ["a > 1", br.Rule("UNIQUE (a, b, c, d, e)", severity="warn")])
    assert list(keys(report)[0][2]) == list("abcde")
    assert "a = 1, b = 1, c = 1, d = 1, …" in str(report)


def test_the_broken_ones_come_first_among_many_rules():
    rules = {f"met {n}": f"max(x) > -{n}" for n in range(30)}
    rules |= {"on rows": "x > 1", "on all": "max(x) > 9"}
    page = br.filter.validate(pa.table({"x": [1]}), rules).to_html()
    top, folded = page.split("<summary>30 rules that nothing breaks</summary>")
    assert ("on rows" in top, "on all" in top, "met " in top) == (True, True, False)
    folded, aggregates = folded.split("Aggregates (20 of 31)")
    assert folded.count("met ") == 30
    assert aggregates.index("on all") < aggregates.index("met 0")


def test_an_aggregate_shows_no_tolerance_as_it_has_no_effect():
    rules = [br.Rule("x > 0", tolerance=0.1), br.Rule("max(x) > 1", tolerance=0.2)]
    page = br.filter.validate(pa.table({"x": [1]}), rules).to_html()
    assert ("10% allowed" in page, "20% allowed" in page) == (True, False)


def test_keys_come_from_late_row_groups_and_partitions_in_writers_too(tmp_path):
    columns = {"id": range(5000), "x": [int(i != 4321) for i in range(5000)]}
    parquet(tmp_path / "in" / "day=7" / "a.parquet", columns, row_group_size=1000)
    rules = {"x": "x > 0", "key": "UNIQUE (day, id)"}
    written = br.lake.process_and_write_lake(
        tmp_path / "in", tmp_path / "c", tmp_path / "t", rules=rules
    )
    for report in br.filter.validate(tmp_path / "in", rules), written.report:
        assert keys(report) == [("x", 4321, {"day": "7", "id": "4321"})]


def test_an_unreadable_key_shows_its_text(tmp_path):
    text(tmp_path / "a.csv", "id,x\n1,1\nn1,-1\n2,3,4\n")
    options = br.ReadOptions(column_types={"id": pa.int64()}, on_bad_line="trash")
    rules = {"x": "x > 0", "key": "UNIQUE (id)"}
    report, _ = quietly(br.filter.validate, tmp_path / "a.csv", rules, read_options=options)
    assert keys(report) == [("x", 1, {"id": "n1"}), ("x", 2, {})]


@pytest.mark.parametrize("tolerance", [0, 1])
def test_a_sensitive_key_is_masked_beside_any_sample(tmp_path, tolerance):
    columns = {
        "mail": {"type": "string", "sensitive": True, "aliases": ["e"]},
        "n": "int64",
        "x": "int64",
    }
    rules = [rule("x > 0", tolerance), rule("UNIQUE (lower(MAIL), n) KEEP FIRST")]
    site = Site(tmp_path, t={"columns": columns, "rule": rules})
    file = site.deliver("a.csv", "e,n,x\nsecret@a,1,1\nsecret@b,2,-1\nsecret@a,1,1\n")
    run, checked = site.run(), site.contract.check("t", file)
    for report in run.reports["t"], checked:
        assert [key for *_, key in keys(report)] == [{"mail": "***", "n": n} for n in "21"]
        assert "secret" not in str(report) + report.to_json() + report.to_html()
    assert "secret" not in str(run) + run.to_json() + run.to_html()
    ledger = [p for p in (tmp_path / "state").rglob("*") if p.is_file() and "held" not in p.parts]
    assert not any(b"secret" in path.read_bytes() for path in ledger)
