"""Replaying trash, and migrating a table."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from gate import Site, quietly, rule
from helpers import contents

COLUMNS = {"id": "int", "x": "decimal(5,2)"}


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path, t={"columns": COLUMNS, "rule": ["x > 0", "x < 100"], "tolerance": 1})
    site.deliver("a.csv", "id,x\n1,1\n2,-2\n3,300\n4,four\n5,5,5\n6,-600\n")
    site.run()
    return site


def replay_twice(site, *fix, **options):
    """Replay, and check that a dry run tells the same and that a second replay changes nothing."""
    before = contents(site.root)
    dry = site.contract.replay("t", *fix, dry_run=True, **options)
    assert contents(site.root) == before
    done = site.contract.replay("t", *fix, **options)
    assert dry.to_json() == done.to_json().replace('"dry_run": false', '"dry_run": true')
    before = contents(site.root)
    assert site.contract.replay("t", *fix, **options).moved_to_clean == 0
    assert contents(site.root) == before
    return done


def test_rows_that_pass_move_and_the_rest_get_new_codes(site):
    assert replay_twice(site).moved_to_clean == 0
    site.change(rule=["id != 6", "x IS NULL OR x > 0", "count(*) > 99"])
    replay = replay_twice(site)
    assert str(replay).splitlines()[1] == "1 row of t moved to clean; 4 in trash now"
    assert site.clean() == [1, 3]
    assert site.trash("id audit_error_code audit_source_row audit_raw") == [
        (2, 2, 1, None),
        (4, 0, 3, "four"),
        (6, 3, 5, None),
        (None, 1, 4, "5,5,5"),
    ]
    assert br.filter.explain(site.root / "trash/t")["audit_reasons"][0].as_py() == [
        "x IS NULL OR x > 0"
    ]


def test_codes_past_the_first_sixty_four(site):
    site.change(rule=[f"id != {n}" for n in range(72, 1, -1)])
    replay_twice(site)
    assert site.trash("id audit_violated_rules")[0] == (2, [70])


def test_a_fix_is_for_the_rows_that_need_it(site):
    site.change(rule=["x > 0", "x < 400"])
    replay = replay_twice(site, {"x": "abs(x) + 0.5 -- the sign was wrong"}, where="id != 4")
    assert (replay.moved_to_clean, replay.fixed_rows) == (2, 1)
    assert site.clean("id x") == [(1, 1), (2, Decimal("2.5")), (3, 300)]
    assert site.trash("id x audit_error_code")[1] == (6, -600, 1)


def test_a_fix_mends_a_cell_but_no_malformed_line(site):
    replay_twice(
        site,
        {
            "x": "CASE WHEN audit_raw = 'four' THEN 4 WHEN id IS NULL THEN 5 END",
            "id": "coalesce(id, 5)",
        },
    )
    assert site.clean("id x") == [(1, 1), (4, 4)]
    assert "5,5,5" in site.trash("audit_raw")


def test_a_fix_is_not_evaluated_for_other_rows(site):
    fix = {"x": "CASE WHEN id = 2 THEN 2 ELSE error('another row') END"}
    assert replay_twice(site, fix, where="id = 2").fixed_rows == 1


def test_a_fix_that_cannot_be_used(site):
    before = contents(site.root)
    for fix, options, error, message in [
        ({"y": "1"}, {}, ValueError, 'no column "y"'),
        ({"x": "nope(x)"}, {}, br.RuleError, "in the fix, .*nope"),
        ({"x": "DATE '2026-01-01'"}, {}, br.RuleError, "cannot be converted"),
        ({"x": "row_number() OVER ()"}, {}, br.RuleError, "one row at a time"),
        ({"x": "max(x)"}, {}, br.RuleError, "one row at a time"),
        ({"x": "1"}, {"where": "rank() OVER (ORDER BY x) = 1"}, br.RuleError, "one row at a time"),
        ({"x": "1), (2"}, {}, br.RuleError, "in the fix"),
        (None, {"where": "id = 2"}, ValueError, "where picks the rows for fix"),
    ]:
        with pytest.raises(error, match=message):
            site.contract.replay("t", fix, **options)
    assert "do not fit" in quietly(site.contract.replay, "t", {"x": "1.001"})[1]
    assert contents(site.root) == before


def test_a_fix_over_many_chunks_and_another_table(tmp_path, monkeypatch):
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.07")
    site = Site(
        tmp_path,
        t={"columns": {"id": "int64", "x": "int64"}, "rule": [rule("x > 0")]},
        rates={"columns": {"k": "int", "v": "int"}},
    )
    site.deliver("a.parquet", {"id": range(200_000), "x": [0] * 200_000})
    site.deliver("a.csv", "k,v\n0,1\n1,2\n", "rates")
    site.run()
    fix = {"x": "id * (SELECT v FROM rates WHERE k = id % 3) + 1"}
    assert site.contract.replay("t", fix).trash_rows == 66_666
    rows = pq.read_table(tmp_path / "lake/t").to_pydict()
    assert len(rows["id"]) == 200_000 - 66_666
    assert rows["x"] == [i * (i % 3 + 1) + 1 for i in rows["id"]]


def test_what_reads_today_is_mended(tmp_path):
    site = Site(
        tmp_path,
        t={"columns": {"id": "int", "day": "date", "k": "int", "s": "text"}, "tolerance": 1},
    )
    site.change(rule=["id != 3"], read={"quote": '"'})
    lines = [
        "id,day,s",
        "1,2026-01-01,a",
        "2,2 of 1 in 2026,b",
        "3,3 of 1 in 2026,c",
        "4,?,d",
        "five,5 of 1 in 2026,e",
    ]
    site.deliver("k=7/a.csv", "\n".join([*lines, "6,2026-01-06,'f,g'", "7,2026-01-07,h,i", ""]))
    site.run()
    site.change(
        read={"date_format": ["%d of %m in %Y", "%Y-%m-%d"], "null_values": ["?"], "quote": "'"}
    )
    replay_twice(site)
    assert site.clean("id day k s") == [
        (i, None if i == 4 else dt.date(2026, 1, i), 7, s)
        for i, s in [(1, "a"), (2, "b"), (4, "d"), (6, "f,g")]
    ]
    assert site.trash("id day audit_raw") == [
        (3, None, "3 of 1 in 2026"),
        (None, None, "7,2026-01-07,h,i"),
        (None, None, "five\n5 of 1 in 2026"),
    ]
    replay_twice(site, {"id": "5"})
    assert (5, dt.date(2026, 1, 5)) in site.clean("id day")


def test_replayed_rows_keep_their_rank(tmp_path):
    unique = rule("UNIQUE (id) KEEP LAST")
    site = Site(tmp_path, t={"columns": {"id": "int", "x": "int"}, "rule": [unique, rule("x > 0")]})
    site.deliver("a.csv", "id,x\n1,-1\n1,2\n2,3\n2,-4\n3,-5\n")
    site.deliver("b.csv", "id,x\n3,6\n")
    site.run()
    site.change(rule=[unique])
    replay = replay_twice(site)
    assert (replay.moved_to_clean, replay.moved_to_trash) == (1, 1)
    assert site.clean("id x") == [(1, 2), (2, -4), (3, 6)]
    assert site.trash("x audit_source_row audit_error_code") == [(-5, 4, 1), (-1, 0, 1), (3, 2, 1)]


def test_only_a_fix_of_their_key_parts_twins(tmp_path):
    site = Site(tmp_path, t={"columns": {"id": "int", "x": "int"}, "rule": [rule("UNIQUE (id)")]})
    site.deliver("a.csv", "id,x\n1,1\n1,2\n")
    site.run()
    assert replay_twice(site, {"x": "3"}, where="x = 2").moved_to_clean == 0
    replay = replay_twice(site, {"id": "2"}, where="x = 2")
    assert (replay.moved_to_clean, replay.fixed_rows) == (2, 1)
    assert site.clean("id x") == [(1, 1), (2, 2)]


def test_other_new_rules_apply_to_new_deliveries_until_clean_is_replayed(site):
    site.change(rule=["x > 1"])
    assert (site.run().ok, site.clean()) == (True, [1])
    replay_twice(site, clean=True)
    assert site.clean() == [3]
    assert (1, 0, 1) in site.trash("id audit_source_row audit_error_code")


@pytest.mark.parametrize(
    ("terms", "told"),
    [
        ({"columns": COLUMNS | {"y": "text"}}, "columns has gained y string"),
        ({"columns": {"x": "decimal(5,2)", "id": "int"}}, "columns has another order"),
        ({"columns": {"id": "int64", "x": "double"}}, "in place of id int32"),
        (
            {"columns": {"id": "int", "y": {"type": "decimal(5,2)", "aliases": "x"}}, "rule": []},
            "y decimal",
        ),
        ({"partition_by": ["id"]}, "partition_by has gained id"),
        ({"rule": ["UNIQUE (id)"]}, "keys has gained error: UNIQUE"),
    ],
)
def test_a_migration_is_asked_for_and_changes_no_value(site, terms, told):
    audit = "id audit_error_code audit_source_row audit_raw audit_parse_error"
    before, trash = contents(site.root / "lake"), site.trash(audit)
    site.change(**terms)
    for call in site.run, lambda: site.contract.replay("t"):
        with pytest.raises(ValueError, match=rf"table.t: .*{told}.*run\(migrate=True\)"):
            call()
    site.run(migrate=True, dry_run=True)
    assert contents(site.root / "lake") == before

    assert site.run(migrate=True).ok
    assert (site.run().ok, site.clean(), site.trash(audit)) == (True, [1], trash)
    assert br.filter.explain(site.root / "trash/t")["audit_reasons"][0].as_py() == ["x > 0"]
    assert br.read.slice_rows(site.root / "lake/t", 0, 1).column_names == list(
        terms.get("columns", COLUMNS)
    )


def test_a_migration_moves_what_clean_can_no_longer_hold(tmp_path):
    site = Site(
        tmp_path, t={"columns": {"id": "int", "k": "int", "s": "text"}, "partition_by": "k"}
    )
    site.deliver("a.csv", f"id,k,s\n1,2,a\n1,1,b\n,1,c\n2,2,d\n3,2,{'e' * 300}\n")
    site.deliver("b.csv", "id,k,s\n2,1,f\n")
    site.run()
    columns = {"id": {"type": "int", "required": True}, "k": "int", "s": "text"}
    site.change(columns=columns, partition_by="s", rule=["UNIQUE (id) KEEP LAST", "k > 5"])
    assert "4 rows of t" in quietly(site.run, migrate=True)[1]
    assert site.clean("id k s") == [(1, 1, "b"), (2, 1, "f")]
    assert site.trash("id audit_source_row audit_error_code") == [
        (1, 0, 1),
        (2, 3, 1),
        (3, 4, 0),
        (None, 2, 4),
    ]
    assert sorted(path.name for path in (tmp_path / "lake/t").iterdir()) == ["s=b", "s=f"]


@pytest.mark.parametrize(
    ("value", "column", "problem"),
    [
        ("a", {}, "the values of `s` would be lost"),
        ("a", {"s": "int"}, '"a" that would change as int32'),
        ("007", {"s": "int"}, '"007" that would change'),
        ("+49", {"s": "int"}, "49. that would change"),
        ("N/A", {"s": "int"}, '"N/A" that would change'),
        ("a", {"s": "list<int>"}, "cannot be converted"),
        (None, {}, None),
        ("7", {"s": "int"}, None),
    ],
)
def test_a_migration_that_would_change_a_value_is_refused(tmp_path, value, column, problem):
    site = Site(tmp_path, t={"columns": {"id": "int", "s": "text"}, "rule": [rule("id > 1")]})
    site.deliver("a.parquet", {"id": [1, 2], "s": pa.array([value, None], pa.string())})
    site.run()
    site.change(columns={"id": "int"} | column)
    before = contents(tmp_path)
    if problem is None:
        assert site.run(migrate=True).ok
        return
    with pytest.raises(ValueError, match=problem):
        site.run(migrate=True)
    assert contents(tmp_path) == before


def test_a_migration_takes_no_point_for_a_mark_between_groups(tmp_path):
    def migrated(value):
        site = Site(tmp_path / value, t={"columns": {"x": "text"}, "read": {"decimal": ","}})
        site.deliver("a.parquet", {"x": [value]})
        site.run()
        site.change(columns={"x": "double"})
        site.run(migrate=True)
        return site.clean("x")

    assert migrated("1,234") == [1.234]
    with pytest.raises(ValueError, match='"1.234" that would change'):
        migrated("1.234")


def test_a_wider_type_lets_a_cell_be_read_again(site):
    site.deliver("b.parquet", {"id": [7], "x": [7.777]})
    site.run()
    site.change(columns={"id": "int", "y": {"type": "double", "aliases": ["x"]}}, rule=["y > 0"])
    site.run(migrate=True)
    replay_twice(site, {"y": "4"}, where="id = 4")
    assert site.clean("id y") == [(1, 1), (3, 300), (4, 4), (7, 7.777)]


@pytest.mark.parametrize(
    ("file", "content", "before", "after", "value"),
    [
        ("a.parquet", {"id": [1, 2], "x": [7.777, 1.5]}, ",", ",", 7.777),
        ("a.jsonl", '{"id": 1, "x": 7.777}\n{"id": 2, "x": 1.5}\n', ",", ",", 7.777),
        ("a.jsonl", '{"id": 1, "x": 7.777}\n{"id": 2, "x": 1.5}\n', None, ",", 7.777),
        ("a.jsonl", '{"id": 1, "x": "7.777"}\n{"id": 2, "x": "1,5"}\n', ",", ",", 7777),
        ("a.parquet", {"id": [1, 2], "x": ["7.777", "1,5"]}, ",", ",", 7777),
        ("a.csv", "id;x\n1;7.777\n2;1,5\n", None, None, 7777),
        ("a.csv", "id;x\n1;7,777\n2;1,5\n", None, None, 7.777),
        ("a.csv", "id;x\n1;7,777\n2;1.5\n", None, None, 7777),
        ("a.csv", "id;x\n1;7,777\n2;1,5\n", None, ".", 7777),
        ("a.csv", "id;x\n1;7.777\n2;1.5\n", None, None, 7.777),
    ],
)
def test_a_cell_is_read_again_as_its_file_spelled_it(tmp_path, file, content, before, after, value):
    def marked(decimal):
        return {"decimal": decimal} if decimal else {}

    site = Site(tmp_path, t={"columns": COLUMNS, "tolerance": 1, "read": marked(before)})
    site.deliver(file, content)
    quietly(site.run)
    assert site.trash() == [1]
    site.change(columns={"id": "int", "x": "double"}, read=marked(after))
    site.run(migrate=True)
    site.contract.replay("t")
    assert site.clean("id x") == [(1, value), (2, 1.5)]


def test_a_line_whose_numbers_only_its_file_explains_waits_for_an_option(tmp_path):
    columns = {"id": "int", "x": "double", "s": "text"}
    site = Site(tmp_path, t={"columns": columns, "tolerance": 1, "read": {"quote": '"'}})
    site.deliver("a.csv", "id;x;s\n1;1,5;a\n2;2,5;b\n3;7.777;'c;d'\n4;4,5;e\n5;5,5;f\n")
    quietly(site.run)
    site.change(read={"quote": "'"})
    assert site.contract.replay("t").moved_to_clean == 0
    site.change(read={"quote": "'", "decimal": ","})
    site.contract.replay("t")
    assert (3, 7777, "c;d") in site.clean("id x s")


def test_a_fix_spares_the_rows_that_it_has_displaced(tmp_path):
    site = Site(
        tmp_path,
        t={"columns": {"id": "int", "n": "int"}, "rule": [rule("UNIQUE (id) KEEP LAST BY n")]},
    )
    site.deliver("a.csv", "id,n\n1,5\n1,9\n")
    site.run()
    replay_twice(site, {"n": "n + 10"})
    assert (site.clean("n"), site.trash("n")) == ([15], [9])


@pytest.mark.parametrize(
    ("kind", "value", "sql", "fixed"),
    [
        ("list<int64>", [1], "[2, 3]", [2, 3]),
        ("struct<a: string>", {"a": "x"}, "{'a': 'y'}", {"a": "y"}),
        ("bool", False, "true", True),
    ],
)
def test_a_fix_of_any_type_is_only_for_its_rows(tmp_path, kind, value, sql, fixed):
    terms = {"columns": {"id": "int", "v": kind}, "rule": ["id > 0"], "tolerance": 1}
    site = Site(tmp_path, t=terms)
    site.deliver("a.parquet", pa.table({"id": [-1, -2, -3], "v": [value] * 3}))
    site.run()
    replay_twice(site, {"id": "-id", "v": sql}, where="id = -2")
    assert site.clean("id v") == [(2, fixed)]
    assert site.trash("id v") == [(-3, value), (-1, value)]
