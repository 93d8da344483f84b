"""A contract's run: what is published or held, and its alerts."""

import datetime as dt
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pyarrow as pa
import pytest

import basaltic_red as br
from gate import BAD, GOOD, OTHER, POSITIVE_X, Site, quietly, reasons, rule
from helpers import contents


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, t=POSITIVE_X)


def test_a_delivery_is_published_once(site):
    site.change(tolerance=0.5)
    site.deliver("a.csv", GOOD)
    site.deliver("b/c.parquet", {"X": [-1, 5], "id": pa.array([3, 4], pa.int8())})
    run = site.run()
    assert run.ok
    assert run.deliveries.to_pylist()[1] == {
        **{"table": "t", "file": "b/c.parquet", "version": 1, "outcome": "published"},
        **{"reason": None, "total_rows": 2, "clean_rows": 1, "trash_rows": 1},
    }
    assert site.clean("id x") == [(1, 1), (2, 2), (4, 5)]
    assert site.trash("id audit_source_file audit_source_row") == [(3, "b/c.parquet", 0)]
    assert br.filter.explain(site.root / "trash/t")["audit_reasons"].to_pylist() == [["x > 0"]]
    assert (run.reports["t"].ok, run.reports["t"].trash_rows) == (True, 1)

    before = contents(site.root)
    assert site.outcomes() == []
    assert contents(site.root) == before
    site.deliver("a.csv", GOOD)  # Only its time is new.
    assert site.outcomes() == []
    assert site.clean() == [1, 2, 4]


def test_a_run_with_nothing_new_opens_no_data_file(site):
    site.deliver("a.csv", GOOD)
    site.run()
    for path in [site.root / "landing/t/a.csv", *site.files()]:
        stat = path.stat()
        path.write_bytes(b"?" * stat.st_size)
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert site.outcomes() == []


def test_a_retry_does_not_erase_an_alert(site):
    site.deliver("a.csv", BAD)
    site.deliver("b.csv", GOOD)
    for expected in [("a.csv", "held"), ("b.csv", "published")], [("a.csv", "held")]:
        run = site.run()
        assert [(d["file"], d["outcome"]) for d in run.deliveries.to_pylist()] == expected
        assert not run
        assert not run.reports["t"].ok
        assert json.loads(run.to_json())["ok"] is False
        assert '"x > 0" is broken by 1 of 2 rows (50%), and tolerates none' in reasons(run)
        with pytest.raises(AssertionError, match=r"resolve \S+ t a.csv publish --version 1"):
            run.raise_if_failed()
        assert (site.clean(), site.trash(), site.held()) == ([1, 2], [], [BAD.encode()])
        site.empty_landing()

    assert site.contract.resolve("t", "a.csv", "publish").ok
    assert (site.clean(), site.trash(), site.held()) == ([1, 2, 9], [8], [])
    assert site.run().ok


def workbook(path):
    book = openpyxl.Workbook()
    for sheet in book.active, book.create_sheet("more"):
        sheet.append(["id", "x"])
        sheet.append([1, 1])
    book.save(path)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("file", "content", "reason", "can_publish"),
    [
        ("a.csv", "", "is empty", True),
        ("a.csv", "id,x\n", "is empty", True),
        ("a.parquet", b"PAR1 and no more", "damaged", False),
        ("a.csv.gz", b"\x1f\x8b\x08\x00\x00\x00", "damaged", False),
        ("a.csv.part", GOOD, "no known format", False),
        ("a.csv", "id,x,y\n1,1,1\n", "no place for its column `y`", False),
        ("a.csv", "id,y\n1,1\n", "`y`. It may have been renamed, as the file lacks `x`", False),
        ("k=1/a.csv", GOOD, "no place for its column `k`", False),
        ("a.csv", "p,q\n1,1\n", "none of its columns", False),
        ("a.parquet", {"id": [1], "x": [[1]]}, "cannot be converted", False),
        ("a.csv", GOOD + "3", "seems to be cut off", True),
        ("a.jsonl", '{"id": 1, "x": 1}\n{"id": 2, "x', "seems to be cut off", True),
        ("a.xlsx", workbook, "read = { sheet = ... } picks one", True),
    ],
)
def test_what_is_held_whatever_the_tolerance(site, file, content, reason, can_publish):
    site.change(tolerance=1)
    path = site.deliver(file, content(site.root / "b.xlsx") if callable(content) else content)
    run = site.run()
    assert reason in reasons(run)
    assert str(site.root) not in reasons(run)
    assert (run.ok, site.clean(), site.held()) == (False, [], [path.read_bytes()])
    assert ('"publish"' in reasons(run)) == can_publish
    if can_publish:
        quietly(site.contract.resolve, "t", file, "publish")
    else:
        with pytest.raises(ValueError, match="cannot be published.*'drop'"):
            site.contract.resolve("t", file, "publish")
        site.contract.resolve("t", file, "drop")
    assert site.outcomes() == []
    assert site.held() == []


@pytest.mark.parametrize(
    ("terms", "content", "reason"),
    [
        ({"tolerance": 0.4}, "id,x\n1,one\n2,2\n", "1 of 2 rows (50%) cannot be read"),
        ({}, "id,x\n1,EUR 5\n", 'row 0, with the text "EUR 5", for column "x"'),
        ({"rule": ["x > 0"]}, "id\n1\n", "; it lacks the column `x`, so that is null"),
        ({"tolerance": 0.4}, "id,x\n1,1,1\n2,2\n3,3,3\n4,4\n", "cannot be read"),
        ({"tolerance": 0.4, "max_trash": 0.5}, "id,x\n1,-1\ntwo,2\n3,3\n", "max_trash allows 50%"),
        ({"rule": ["count(*) > 2"]}, GOOD, "is not true, as count(*) is 2"),
        ({"rule": ["count(DISTINCT x) = 1"]}, GOOD, "is not true"),
        (
            {"columns": {"id": {"type": "int", "required": True}, "x": "int"}},
            "id,x\n,1\n",
            "id is required",
        ),
        ({"columns": {"id": "date", "x": "int"}}, "id,x\n01/02/2026,1\n", "read = { date_order"),
    ],
)
def test_a_change_of_the_contract_has_a_held_delivery_judged_again(site, terms, content, reason):
    site.change(**terms)
    site.deliver("a.csv", content)
    assert reason in reasons(site.run())
    site.empty_landing()
    site.change(tolerance=1, max_trash=1, rule=[], read={"date_order": "dmy"})
    assert quietly(site.outcomes)[0] == [("a.csv", "published")]
    assert len(site.clean() + site.trash()) == content.count("\n") - 1


def test_a_held_delivery_keeps_its_first_now(site):
    site.change(columns={"id": "int", "day": "date"}, rule=["day == (current_date)", "id > 1"])
    site.deliver("a.csv", "id,day\n1,2026-01-01\n")
    assert site.outcomes(now="2026-01-01") == [("a.csv", "held")]
    site.change(rule=["day == (current_date)"])
    site.deliver("b.csv", "id,day\n2,2026-01-05\n")
    assert site.run(now="2026-01-05").ok


def test_columns_come_by_alias_from_keys_or_as_null(site):
    columns = {"id": {"type": "int", "aliases": ["No."]}, "x": "int", "day": "date", "note": "text"}
    site.change(columns=columns, extra_columns="drop", exclude="*.md", tolerance=1)
    site.deliver("day=2026-01-02/k=1/a.csv", "NO.,x,y\n1,1,1\n2,2,2,2\n3,3,3\n")
    site.deliver("README.md", "Hello")
    run, warned = quietly(site.run)
    assert run.ok
    assert "lacks the column `note`" in warned
    assert site.clean("id day note") == [(i, dt.date(2026, 1, 2), None) for i in (1, 3)]
    assert site.trash("id day audit_raw") == [(None, None, "2,2,2,2")]

    site.deliver("b.csv", "id,No.,x\n1,2,3\n")
    assert "two of its columns stand for `id`" in reasons(site.run())


def test_a_file_that_changes_while_it_is_read_waits(site):
    def growing(path):
        if path.endswith("a.slow") and not done:
            done.append(site.deliver("a.slow", "more"))
        return pa.table({"id": [1], "x": [1]})

    done = []
    br.formats.register_reader("slow", growing)
    site.deliver("a.slow", "some")
    site.deliver("b.csv", OTHER)
    outcomes, warned = quietly(site.outcomes)
    assert outcomes == [("a.slow", "waiting"), ("b.csv", "published")]
    assert "wait for the next run: a.slow" in warned
    assert (site.outcomes(), site.clean()) == ([("a.slow", "published")], [1, 3])


def test_a_missing_source_is_an_error_and_an_empty_one_is_not(site):
    assert site.run().ok
    site.change("u", columns={"id": "int"})
    site.deliver("a.csv", GOOD)
    with pytest.raises(FileNotFoundError, match='source of the table "u" is missing'):
        site.run()
    assert site.clean() == []
    assert site.outcomes(only=["t"]) == [("a.csv", "published")]
    with pytest.raises(ValueError, match='no table "tt". Did you mean "t"'):
        site.run(only="tt")


def test_a_dry_run_reports_the_same_and_writes_nothing(site, monkeypatch):
    site.change("u", columns={"id": "int"}, rule=["id IN (SELECT id FROM t)"])
    for table, file, content in [
        ("t", "a.csv", GOOD),
        ("t", "b.csv", BAD),
        ("u", "a.csv", "id\n2\n"),
    ]:
        site.deliver(file, content, table)
    monkeypatch.setenv("BASALTIC_RED_DATA_ROOT", str(site.root))
    before = sorted(site.root.rglob("*"))
    dry = site.run(dry_run=True)
    assert sorted(site.root.rglob("*")) == before
    assert "nothing was written" in str(dry)
    assert dry.deliveries == site.run().deliveries


def test_only_new_published_deliveries_meet_expect_every(site):
    site.change(expect_every="26 hours", allow_empty=True)
    assert site.run(now="2026-01-01").ok
    assert site.run(now="2026-01-02 02:00").ok
    assert "nothing published for 2 days" in str(site.run(now="2026-01-03"))
    site.deliver("a.csv", "id,x\n")
    assert site.run(now="2026-01-04").ok
    site.deliver("b.csv", "id,x\n")
    assert not site.run(now="2026-01-06").reports["t"].ok
    assert site.contract.status().to_pylist() == [
        {"table": "t", "clean_rows": 0, "trash_rows": 0, "held_files": 0}
        | {"last_published": dt.datetime(2026, 1, 4, tzinfo=dt.UTC)}
    ]


def test_an_unusual_delivery_gets_a_warning(site):
    def night(name, rows, bad=0):
        site.deliver(
            f"{name}.parquet",
            {"id": [len(site.files())] * rows, "x": [-1] * bad + [1] * (rows - bad)},
        )
        return quietly(site.run)[1]

    site.change(rule=[rule("x > 0")])
    for i, rows in enumerate([1000, 990, 300, 310, 1020, 1005, 20]):
        assert night(i, rows) == ""
    assert night("weekend", 305) == night("weekday", 1100, 5) == ""
    assert "short.parquet has 100, where about" in night("short", 100)
    assert "dirty.parquet has 20%, where none is usual" in night("dirty", 1000, 200)


def test_history(site):
    site.change(rule=["x > 0", "id < 9"])
    site.deliver("a.csv", BAD)
    site.deliver("b.parquet", b"no")
    site.run(now="2026-01-01")
    site.contract.resolve("t", "b.parquet", "drop")
    history = site.contract.history()
    assert history.column_names == [
        "run",
        "at",
        "table",
        "file",
        "outcome",
        "rule",
        "total_rows",
        "failed",
    ]
    assert history["at"][0].as_py() == dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
    assert [tuple(row.values()) for row in history.drop_columns(["at", "table"]).to_pylist()] == [
        (1, "a.csv", "held", "x > 0", 2, 1),
        (1, "a.csv", "held", "id < 9", 2, 1),
        (1, "b.parquet", "held", None, None, None),
        (2, "b.parquet", "dropped", None, None, None),
    ]


def test_names_stay_text(site):
    name = os.fsdecode(b"-<img src=x>'\x1b[2J \xff.csv")
    site.deliver(name, BAD)
    run = site.run()
    site.contract.history(html=site.root / "history.html")
    for page in run.to_html(), (site.root / "history.html").read_text():
        assert "<img" not in page
        assert "&lt;img src=x&gt;" in page
    assert "\x1b" not in str(run)
    assert " --version 1 -- " in str(run)
    site.contract.resolve("t", run.deliveries["file"][0].as_py(), "publish")
    assert (site.outcomes(), site.clean()) == ([], [9])


def test_an_executor_gives_the_same(tmp_path):
    def night(name, **options):
        rules = [
            rule("UNIQUE (id) KEEP LAST"),
            rule("x IN (SELECT id FROM p)", 0.5),
            "count(DISTINCT x) > 0",
        ]
        site = Site(
            tmp_path / name,
            t={"columns": {"id": "int", "x": "int"}, "rule": rules},
            p={"columns": {"id": "int"}},
        )
        site.deliver("a.csv", "id\n1\n2\n", "p")
        for i in range(40):
            site.deliver(f"{i:02}.csv", f"id,x\n{i},1\n{i // 2},{i % 4}\n" + "9,9\n" * (i % 3))
        run, _ = quietly(site.run, **options)
        return (
            run.deliveries,
            site.clean("id x"),
            site.trash("id audit_source_file audit_error_code"),
        )

    with ThreadPoolExecutor(2) as pool:
        assert night("spread", executor=pool) == night("here")


def test_sensitive_values_stay_out_of_reports_messages_and_the_ledger(site):
    secret = {"type": "date", "sensitive": True}
    columns = {"id": "int", "mail": secret | {"type": "text"}, "born": secret}
    rules = [
        "mail LIKE '%@%'",
        "UNIQUE (mail)",
        "id > 0",
        "max(mail) < 'a'",
        "CAST(mail AS int) IS NULL OR mail > 5",
    ]
    site.change(columns=columns, rule=rules)
    site.deliver(
        "a.csv",
        "id,mail,born\n1,SECRET1,\n2,SECRET@2,\n3,SECRET@2,\n4,a@b,SECRET3\n5,SECRET4,,,6\n",
    )
    site.deliver("b.csv", "id,mail,born\n1,a@b,01/02/1977\n")
    site.deliver("c.csv", "1,SECRET5,1977-01-01\n")
    site.deliver("e.jsonl", '{"id": 1, "mail": "x", "mail": 19771977}\n')
    site.deliver("f.csv", "id,mail,born\nSECRET@7,1,\n")
    site.deliver("g.csv", "id,SECRET8,SECRET9\n1,a,b\n")
    site.deliver("d.jsonl", '{"id": 1, "mail": SECRET6}\n')
    run, warned = quietly(site.run)
    report, also = quietly(site.contract.check, "t", site.root / "landing/t")
    site.contract.history(html=site.root / "history.html")
    told = [warned, also, str(run), run.to_json(), run.to_html(), str(report), report.to_json()]
    told += [
        p.read_text() for p in [*(site.root / "state/ledger").iterdir(), site.root / "history.html"]
    ]
    assert "***" in run.to_json()
    assert re.findall(r".{0,90}(?:SECRET|/1977|19771977).{0,40}", "\n".join(told)) == []

    site.contract.resolve("t", "b.csv", "drop")
    quietly(site.contract.resolve, "t", "a.csv", "publish")
    with pytest.raises(br.RuleError, match="Conversion Error") as caught:
        quietly(site.contract.replay, "t", {"id": "mail::INT"})
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize("terms", [{"include": "*.csv"}, {"exclude": "*.part"}])
def test_what_the_table_no_longer_takes_is_not_judged_again(site, terms):
    site.deliver("a.csv.part", GOOD)
    assert "put such files in exclude" in reasons(site.run())
    site.empty_landing()
    site.change(**terms, read={"format": "csv"})
    assert (site.outcomes(), site.clean()) == ([("a.csv.part", "held")], [])


def test_any_name_can_be_resolved_as_it_is_shown(site):
    for i, name in enumerate([b"\xe4.csv", b"\xf6.csv", b"a\nb.csv"]):
        site.deliver(os.fsdecode(name), BAD + f"{i},1\n")
    site.run()
    for name in r"\xe4.csv", r"\xf6.csv", r"a\nb.csv":
        site.contract.resolve("t", name, "drop")
    assert site.run().ok
