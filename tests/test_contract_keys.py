"""Keys over a whole table, and references between tables."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gate import Site, quietly, reasons, rule
from helpers import contents

WHERE = "id x audit_source_file audit_source_row audit_error_code"


def keyed(root, *rules, **terms):
    return Site(root, t={"columns": {"id": "int", "x": "int"}, "rule": list(rules), **terms})


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    ("keep", "clean", "trash"),
    [
        ("", [(1, 5), (2, 5)], [(1, 4, "b.csv", 0, 1), (2, 6, "b.csv", 1, 1)]),
        ("KEEP FIRST", [(1, 5), (2, 5)], [(1, 4, "b.csv", 0, 1), (2, 6, "b.csv", 1, 1)]),
        ("KEEP LAST", [(1, 4), (2, 6)], [(1, 5, "a.csv", 1, 1), (2, 5, "a.csv", 2, 1)]),
        ("KEEP LAST BY x", [(1, 5), (2, 6)], [(1, 4, "b.csv", 0, 1), (2, 5, "a.csv", 2, 1)]),
        ("KEEP FIRST BY x", [(1, 4), (2, 5)], [(1, 5, "a.csv", 1, 1), (2, 6, "b.csv", 1, 1)]),
    ],
)
def test_a_key_holds_over_all_of_clean(tmp_path, keep, clean, trash, at_once):
    site = keyed(tmp_path, rule(f"UNIQUE (id) {keep}"), rule("x > 0"))
    site.deliver("a.csv", "id,x\n1,-1\n1,5\n2,5\n")
    if not at_once:
        site.run()
        site.empty_landing()
    site.deliver("b.csv", "id,x\n1,4\n2,6\n")
    assert site.run().ok
    assert (site.clean("id x"), site.trash(WHERE)) == (clean, [(1, -1, "a.csv", 0, 2), *trash])


def test_a_displaced_row_does_not_count_and_only_its_file_is_rewritten(tmp_path):
    site = keyed(tmp_path, "UNIQUE (id) KEEP LAST", partition_by=["x"])
    site.deliver("a.csv", "id,x\n1,1\n2,1\n3,2\n4,3\n")
    site.run()
    before = site.files()
    site.deliver("b.csv", "id,x\n2,7\n4,7\n")
    run = site.run()
    assert run.ok
    assert "2 earlier rows gave way" in str(run)
    assert [path.exists() for path in before] == [False, True, False]
    assert not (tmp_path / "lake/t/x=3").exists()
    assert site.trash(WHERE) == [(2, 1, "a.csv", 1, 1), (4, 3, "a.csv", 3, 1)]


def test_a_held_delivery_takes_no_key_and_keeps_its_rank(tmp_path):
    site = keyed(tmp_path, "UNIQUE (id) KEEP LAST", "x > 0")
    site.deliver("a.csv", "id,x\n1,1\n")
    site.deliver("b.csv", "id,x\n1,2\n2,2\n9,-1\n")
    site.deliver("c.csv", "id,x\n2,3\n")
    site.run()
    assert site.clean("id x") == [(1, 1), (2, 3)]
    site.contract.resolve("t", "b.csv", "publish")
    assert site.clean("id x") == [(1, 2), (2, 3)]


def test_damage_that_shows_late_gives_its_keys_back(tmp_path):
    site = keyed(tmp_path, "UNIQUE (id)", columns={"id": "int64", "x": "int64"})
    path = site.deliver("a.parquet", {"id": [1, 2], "x": [0x0123456789, 0x0FEDCBA987]})
    start = pq.read_metadata(path).row_group(0).column(1).dictionary_page_offset
    data = path.read_bytes()
    site.deliver("a.parquet", data[:start] + b"\xff" * 8 + data[start + 8 :])
    site.deliver("b.csv", "id,x\n1,1\n")
    assert site.outcomes() == [("a.parquet", "held"), ("b.csv", "published")]


def test_a_row_is_displaced_only_by_a_copy_that_enters(tmp_path):
    site = keyed(tmp_path, rule("UNIQUE (id) KEEP LAST"), rule("UNIQUE (x)"))
    site.deliver("a.csv", "id,x\n1,10\n2,20\n3,30\n")
    # The first keeps its x. The second wants another row's, so that its own is not free for the third.
    site.deliver("b.csv", "id,x\n3,30\n1,20\n4,10\n")
    site.run()
    assert site.clean("id x") == [(1, 10), (2, 20), (3, 30)]
    assert site.trash(WHERE) == [
        (1, 20, "b.csv", 1, 2),
        (3, 30, "a.csv", 2, 1),
        (4, 10, "b.csv", 2, 2),
    ]


def test_a_key_that_warns_moves_nothing(tmp_path):
    site = keyed(tmp_path, rule("UNIQUE (id) KEEP LAST", 0, severity="warn"))
    site.deliver("a.csv", "id,x\n1,1\n")
    site.deliver("b.csv", "id,x\n1,2\n")
    run = site.run()
    assert (run.ok, run.reports["t"].rules["failed"].to_pylist(), site.clean()) == (
        True,
        [1],
        [1, 1],
    )


def test_a_replacement_inherits_its_rank_and_names_what_was_displaced(tmp_path):
    site = keyed(tmp_path, rule("UNIQUE (id) KEEP LAST"), on_redelivery="replace")
    for file, content in {"a.csv": "1,1\n", "b.csv": "1,2\n2,2\n", "c.csv": "2,3\n"}.items():
        site.deliver(file, "id,x\n" + content)
        site.run()
    site.deliver("b.csv", "id,x\n2,4\n")
    assert "replay('t') lets in those that pass today: 1 row displaced by" in quietly(site.run)[1]
    assert site.clean("id x") == [(2, 3)]
    site.contract.replay("t")
    assert site.clean("id x") == [(1, 1), (2, 3)]


def test_many_keys_under_any_tuning(tmp_path, tunings, rng):
    parts = [[rng.randrange(40_000) for _ in range(20_000)] for _ in range(3)]
    last = {
        str(key): 20_000 * i + row for i, part in enumerate(parts) for row, key in enumerate(part)
    }
    for n, _ in enumerate(tunings()):
        columns = {"id": "text", "x": "int64", "k": "int"}
        site = keyed(
            tmp_path / str(n), rule("UNIQUE (id) KEEP LAST BY x"), columns=columns, partition_by="k"
        )
        for i, part in enumerate(parts):
            rows = {"id": list(map(str, part)), "x": range(20_000 * i, 20_000 * (i + 1))}
            site.deliver(f"{i}.parquet", rows | {"k": [key % 12 for key in part]})
            if i != 1:
                site.run()
        assert dict(site.clean("id x")) == last
        trash = site.trash("x audit_source_row")
        assert len(trash) == 60_000 - len(last)
        assert all(x % 20_000 == row for x, row in trash)


@pytest.fixture
def shop(tmp_path):
    known = rule("x IN (SELECT id FROM customers)", 0, name="known")
    site = Site(
        tmp_path,
        orders={"columns": {"id": "int", "x": "int"}, "rule": [known]},
        customers={
            "columns": {"id": "int", "k": "text"},
            "on_redelivery": "replace",
            "partition_by": "k",
        },
    )
    site.deliver("a.csv", "id,k\n1,a\n2,b\n", "customers")
    site.deliver("a.csv", "id,x\n1,1\n2,2\n")
    assert site.run().deliveries["table"].to_pylist() == ["customers", "orders"]
    return site


def test_a_late_parent_lets_a_held_delivery_in(shop):
    shop.deliver("b.csv", "id,x\n3,3\n")
    assert shop.outcomes() == [("b.csv", "held")]
    shop.deliver("b.csv", "id,k\n3,c\n", "customers")
    assert shop.outcomes() == [("b.csv", "published")] * 2
    assert shop.clean() == [1, 2, 3]


@pytest.mark.parametrize("cure", ["deliver", "replay"])
def test_orphans_fail_each_run_until_they_are_cured(shop, cure):
    shop.deliver("a.csv", "id,k\n1,a\n", "customers")
    for only in ["customers"], None:
        assert '"known" is broken by 1 clean row' in str(shop.run(only=only))
    if cure == "deliver":
        shop.deliver("b.csv", "id,k\n2,a\n", "customers")
    else:
        assert shop.contract.replay("orders", clean=True).moved_to_trash == 1
        assert shop.trash(WHERE) == [(2, 2, "a.csv", 1, 1)]
    assert shop.run().ok


def test_orphans_within_the_tolerance_warn(shop):
    shop.change(rule=[rule("x IN (SELECT id FROM customers)", 0.5)])
    shop.deliver("a.csv", "id,k\n1,a\n", "customers")
    run, warned = quietly(shop.run)
    assert run.ok
    assert "1 row of orders" in warned


def test_a_subquery_sees_partitions_and_paths_from_the_contract(shop, monkeypatch):
    monkeypatch.setenv("LISTS", "lists")
    (shop.root / "lists").mkdir()
    (shop.root / "lists/blocked.csv").write_text("id\n3\n")
    known = "x IN (SELECT customers.id FROM 'lake/customers' WHERE k = 'c')"
    shop.change(rule=[known, "id NOT IN (SELECT blocked.id FROM '${LISTS}/blocked.csv')"])
    shop.deliver("b.csv", "id,k\n3,c\n", "customers")
    shop.deliver("b.csv", "id,x\n3,3\n")
    run = shop.run()
    assert "NOT IN" in reasons(run)
    assert "customers.id" not in reasons(run)
    (shop.root / "lists/blocked.csv").write_text("id\n44\n")
    assert shop.outcomes() == [("b.csv", "published")]


def test_a_table_may_refer_to_itself(tmp_path):
    site = keyed(tmp_path, rule("x IS NULL OR x IN (SELECT id FROM t)", 0.5))
    site.deliver("a.csv", "id,x\n6,5\n")
    site.deliver("b.csv", "id,x\n1,\n2,3\n3,1\n4,4\n7,8\n8,9\n")
    site.deliver("c.csv", "id,x\n5,2\n")
    assert site.outcomes() == [(file, "published") for file in ("a.csv", "b.csv", "c.csv")]
    assert (site.clean(), site.trash()) == ([1, 2, 3, 4, 5, 6], [7, 8])
    assert site.contract.replay("t", {"x": "10"}, where="id = 8").moved_to_clean == 0
    # Each is then the other's parent, as two rows of a delivery may be.
    assert site.contract.replay("t", {"x": "7"}, where="id = 8").moved_to_clean == 2


def test_not_in_its_own_table_sees_only_clean(tmp_path):
    site = keyed(tmp_path, rule("id NOT IN (SELECT id FROM t)"))
    site.deliver("a.csv", "id,x\n1,1\n")
    site.deliver("b.csv", "id,x\n1,2\n2,2\n")
    site.run()
    assert site.contract.replay("t", clean=True).moved_to_trash == 0
    assert site.clean("id x") == [(1, 1), (2, 2)]


def test_check_and_filter_write_nothing(shop):
    shop.change(
        rule=[
            "x IN (SELECT id FROM customers)",
            "UNIQUE (id)",
            "id IN (SELECT id FROM orders WHERE id < 9)",
        ]
    )
    frame = pa.table({"id": ["1", "5", "9", "six"], "x": [1, 3, 1, 1]})
    path = shop.deliver("new.parquet", frame)
    before = contents(shop.root)
    for data in frame, frame.to_reader(), path:
        clean, trash = pair = shop.contract.filter("orders", data)
        assert clean.to_pydict() == {"id": [1], "x": [1]}
        assert trash["audit_error_code"].to_pylist() == [5, 4, 4]
        assert pair.report.unreadable_rows == 1
    assert shop.contract.check("orders", frame).rules["failed"].to_pylist() == [1, 0, 3]
    assert contents(shop.root) == before

    wide = frame.append_column("y", frame["x"])
    assert "column `y`" in quietly(shop.contract.check, "orders", wide)[0].errors[0].error
    with pytest.raises(ValueError, match="column `y`"):
        shop.contract.filter("orders", wide)


def test_a_parent_that_loses_to_its_twin_leaves_an_orphan_that_is_counted(tmp_path):
    rules = ["x IN (SELECT id FROM t)", rule("UNIQUE (mail) KEEP FIRST")]
    site = keyed(tmp_path, *rules, columns={"id": "int", "x": "int", "mail": "text"})
    site.deliver("a.csv", "id,x,mail\n1,1,a\n2,1,a\n3,2,b\n")
    assert "1 clean row orphaned" in str(site.run())
