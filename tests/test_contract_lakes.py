"""What a contract writes, as others read it, and its ledger when things go wrong."""

import datetime as dt
import shutil
import subprocess
import sys
from decimal import Decimal

import duckdb
import fastparquet
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from gate import Site, quietly, reasons, rule
from helpers import ROOT, contents, query, read

READERS = {
    "pyarrow": lambda path: pq.read_table(path).to_pylist(),
    "pandas": lambda path: pd.read_parquet(path).to_dict("records"),
    "polars": lambda path: pl.read_parquet(path).to_dicts(),
    "duckdb": lambda path: duckdb.sql(f"FROM '{path}/**/*.parquet'").to_arrow_table().to_pylist(),
    "ours": lambda path: read(path).to_pylist(),
    "our sql": lambda path: br.sql.execute_sql(f"FROM '{path}'").to_pylist(),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("partition_by", [[], ["k", "day"]])
def test_others_read_clean_as_one_table(tmp_path, reader, partition_by):
    columns = {
        "id": {"type": "int64", "required": True},
        "k": "text",
        "day": "date",
        "at": "timestamp",
        "l": "text[]",
    }
    site = Site(
        tmp_path,
        t={"columns": columns, "partition_by": partition_by, "rule": ["UNIQUE (id) KEEP LAST"]},
    )
    keys = ["a/b", "..", "../../up", "a b%20=c", "é*?[", "_x", ".y", "q'\"\n"]
    frame = pd.DataFrame(
        {
            "id": range(8),
            "k": keys,
            "day": dt.date(2026, 1, 1),
            "at": pd.Timestamp(0),
            "l": [["a"]] * 8,
        }
    )
    pq.write_table(
        pa.table(frame), tmp_path / "landing/t/a.parquet", use_deprecated_int96_timestamps=True
    )
    site.run()
    site.deliver("b.jsonl", '{"id": 0, "k": "z", "day": "2026-01-02", "at": null, "l": []}\n')
    site.run()
    rows = sorted(READERS[reader](tmp_path / "lake/t"), key=lambda row: row["id"])
    assert [(row["k"], str(row["day"])[:10]) for row in rows] == [("z", "2026-01-02")] + [
        (k, "2026-01-01") for k in keys[1:]
    ]
    assert all(
        len(path.relative_to(tmp_path / "lake/t").parts) == len(partition_by) + 1
        for path in site.files()
    )
    assert len({pq.read_schema(path) for path in site.files()}) == 1


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("text", ["007", "7", "", None, "NULL", "__HIVE_DEFAULT_PARTITION__", " "]),
        ("int8", [-1, None, 0]),
        ("bool", [True, False, None]),
        ("double", [1.5, 1e300, None]),
        ("decimal(4,2)", [Decimal("-1.50")]),
        ("timestamp", [dt.datetime(2026, 1, 1, 2, 3, 4, 5)]),
        ("timestamptz", [dt.datetime(2026, 1, 1, tzinfo=dt.UTC)]),
    ],
)
def test_our_readers_restore_the_typed_values_of_partitions(tmp_path, kind, values):
    site = Site(tmp_path, t={"columns": {"k": kind, "id": "int64"}, "partition_by": "k"})
    site.deliver("a.parquet", {"k": values, "id": range(len(values))})
    _, warned = quietly(site.run)
    assert ("k=007" in warned, "k=7" in warned) == (kind == "text", False)
    lake = tmp_path / "lake/t"
    assert pq.read_schema(site.files()[0]).names == ["id"]
    br.lake.create_map(lake)
    assert br.lake.doctor(lake)["status"] == "HEALTHY"
    for table in (
        read(lake),
        br.filter.filter_matrix(lake, []).clean,
        br.sql.execute_sql(f"FROM '{lake}'"),
    ):
        assert table.column_names == ["k", "id"]
        assert table.sort_by("id")["k"].to_pylist() == values
    present = len(values) - values.count(None)
    assert query(f"SELECT count(k) FROM '{lake}'") == [(present,)]
    assert br.filter.filter_files_parallel(lake, ["k IS NOT NULL"])["clean_rows"] == present

    # A copy has our stamp too, which no longer says anything of its rows.
    copy = tmp_path / "copy.parquet"
    pq.write_table(pq.ParquetFile(site.files()[0]).read(), copy)
    assert read(copy).column_names == ["id"]


def test_a_value_that_is_too_long_for_a_name_rejects_its_row(tmp_path):
    site = Site(
        tmp_path, t={"columns": {"id": "int", "k": "text"}, "partition_by": "k", "tolerance": 0.5}
    )
    values = ["a" * 253, "a" * 254, "/" * 84, "/" * 85]
    site.deliver("a.parquet", {"id": range(4), "k": values})
    site.run()
    assert site.contract.replay("t").moved_to_clean == 0
    assert (site.clean("id k"), site.trash("id k")) == (
        [(0, values[0]), (2, values[2])],
        [(1, values[1]), (3, values[3])],
    )
    assert site.contract.replay("t", {"k": "left(k, 9)"}).trash_rows == 0


def test_one_file_for_each_delivery_and_partition(tmp_path, tunings):
    rows = {
        "id": range(60_000),
        "k": [i * 7 % 40 for i in range(60_000)],
        "s": [str(i % 3000) for i in range(60_000)],
    }
    for n, _ in enumerate(tunings()):
        site = Site(
            tmp_path / str(n),
            t={"columns": {"id": "int64", "k": "int64", "s": "text"}, "partition_by": "k"},
        )
        pq.write_table(pa.table(rows), site.root / "landing/t/a.parquet", row_group_size=9000)
        site.run()
        assert len(site.files()) == len({path.name for path in site.files()}) == 40
        assert read(site.root / "lake/t").sort_by("id").to_pydict() == {
            name: list(own) for name, own in rows.items()
        }


def test_too_many_partitions_hold_a_delivery(tmp_path):
    site = Site(tmp_path, t={"columns": {"id": "int64", "k": "int64"}, "partition_by": "k"})
    site.deliver("a.parquet", {"id": range(10_001), "k": range(10_001)})
    assert "more than 10000 partitions" in reasons(site.run())


@pytest.fixture
def site(tmp_path):
    """A lake of two runs with a row in trash, a delivery that is held and a duplicate."""
    terms = {"columns": {"id": "int", "x": "int"}, "partition_by": "x", "on_redelivery": "replace"}
    site = Site(tmp_path / "site", t=terms | {"rule": ["x > 0", "UNIQUE (id) KEEP LAST"]})
    site.deliver("a.csv", "id,x\n1,1\n2,2\n")
    site.deliver("b.csv", "id,x\n8,-1\n9,9\n")
    site.run()
    site.deliver("c.csv", "id,x\n2,3\n")
    site.deliver("d.csv", "id,x\n2,3\n")
    site.run()
    return site


def goes_on(site):
    """Check that a lake as the fixture leaves it still knows all that it did."""
    assert site.outcomes() == [("b.csv", "held")]
    site.contract.resolve("t", "b.csv", "publish")
    site.deliver("c.csv", "id,x\n1,4\n")
    site.deliver("e.csv", "id,x\n9,5\n")
    assert quietly(site.outcomes)[0] == [
        (file, "published") for file in ("c.csv", "d.csv", "e.csv")
    ]
    assert site.clean("id x") == [(1, 4), (2, 3), (9, 5)]
    assert site.trash("id audit_source_file audit_source_row") == [
        (1, "a.csv", 0),
        (2, "a.csv", 1),
        (8, "b.csv", 0),
        (9, "b.csv", 1),
    ]
    assert site.contract.status()["clean_rows"].to_pylist() == [3]


def test_a_tree_goes_on_elsewhere(site, tmp_path):
    assert not any(
        str(tmp_path).encode() in data for data in contents(site.root / "state").values()
    )
    before = contents(site.root)
    copy = shutil.copytree(site.root, tmp_path / "env=test" / "copy", copy_function=shutil.copyfile)
    goes_on(Site(copy, **site.tables))
    assert contents(site.root) == before


def test_the_state_of_the_first_release(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/v0.2", tmp_path / "stored")
    site = Site.at(stored)
    assert site.contract.history().num_rows > 0
    goes_on(site)


def damage(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def receipt(site, number):
    return site.root / f"state/ledger/{number:010}.jsonl"


def held_file(site):
    return next((site.root / "state/held").rglob("b.csv"))


@pytest.mark.parametrize("landing", ["kept", "emptied"])
@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda s: damage(receipt(s, 1)), "1.jsonl does not match its checksum"),
        (lambda s: receipt(s, 2).write_text(""), "2.jsonl does not start as a receipt"),
        (lambda s: receipt(s, 1).unlink(), "1.jsonl is missing"),
        (lambda s: receipt(s, 2).unlink(), "disagree with the ledger"),
        (
            lambda s: shutil.copy(receipt(s, 1), receipt(s, 3)),
            "holds the receipt with the number 1",
        ),
        (lambda s: shutil.rmtree(s.root / "state/ledger"), "has no ledger"),
    ],
)
def test_a_damaged_ledger_changes_nothing_and_can_be_rebuilt(site, harm, message, landing):
    harm(site)
    site.deliver("z.csv", "id,x\n5,5\n")
    before, contract = contents(site.root), site.contract
    for call in (
        contract.run,
        contract.status,
        lambda: contract.replay("t"),
        lambda: contract.resolve("t", "b.csv", "drop"),
    ):
        with pytest.raises(OSError, match=rf"{message}.*run\(adopt=True\)"):
            call()
    quietly(site.run, adopt=True, dry_run=True)
    assert contents(site.root) == before

    (site.root / "landing/t/z.csv").unlink()
    if landing == "emptied":
        site.empty_landing()
    site.run(adopt=True)
    site.contract.history()
    goes_on(site)


def test_a_newer_ledger_is_refused(site):
    receipt(site, 2).write_text(receipt(site, 2).read_text().replace('"format":1', '"format":2', 1))
    for options in {}, {"adopt": True}:
        with pytest.raises(OSError, match="ledger format 2.*Upgrade"):
            site.run(**options)


def test_a_long_ledger_is_read_from_its_checkpoint(site):
    for i in range(20):
        site.deliver(f"n{i:02}.csv", f"id,x\n{100 + i},1\n")
        site.run()
    [checkpoint] = (site.root / "state/ledger").glob("checkpoint-*")
    damage(receipt(site, 3))
    site.deliver("again.csv", "id,x\n100,1\n")
    assert ("again.csv", "duplicate") in site.outcomes()
    with pytest.raises(OSError, match="3.jsonl does not match"):
        site.contract.history()
    damage(checkpoint)
    with pytest.raises(OSError, match="checkpoint-.* does not match"):
        site.run()


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda s: s.files()[0].unlink(), "is missing"),
        (lambda s: s.files("trash")[0].write_bytes(b"PAR1"), "has 4 bytes and not"),
        (
            lambda s: shutil.copy(s.files()[0], s.root / "lake/t/copy.parquet"),
            "copy.parquet is not in the ledger",
        ),
        (
            lambda s: (s.root / "lake/t/x=7").symlink_to(s.root / "landing"),
            "x=7 is not in the ledger",
        ),
    ],
)
def test_files_that_disagree_with_the_ledger(site, harm, message):
    (site.root / "lake/t/_SUCCESS").touch()
    site.contract.status()
    harm(site)
    for call in site.run, site.contract.status:
        with pytest.raises(OSError, match=f"disagree with the ledger.*{message}"):
            call()


def test_adoption_tells_of_what_is_lost_and_takes_no_stranger(site):
    stranger = site.root / "lake/t/stranger.parquet"
    for write, message in [
        (lambda: shutil.copy(site.files()[0], stranger), "has rows that another file"),
        (
            lambda: pq.write_table(pq.ParquetFile(site.files()[0]).read(), stranger),
            "another program",
        ),
        (lambda: stranger.write_text("id\n1\n"), "is damaged, or no Parquet file"),
    ]:
        write()
        with pytest.raises(OSError, match=message):
            site.run(adopt=True)
        stranger.unlink()

    shutil.rmtree(site.root / "trash")
    shutil.rmtree(site.root / "lake/t/x=3")
    _, warned = quietly(site.run, adopt=True)
    assert "1 row of a.csv" in warned
    assert "are new again: c.csv" in warned
    assert site.clean("id x") == [(1, 1), (2, 3)]


def test_adoption_knows_again_that_a_held_file_has_grown(tmp_path):
    site = Site(tmp_path, t={"columns": {"id": "int"}, "on_redelivery": "append"})
    for content in "id\n1\n", "id\n1\n2\n", "id\n1\n2\n3\n":
        site.deliver("a.csv", content)
        site.run()
    shutil.rmtree(site.root / "state/ledger")
    assert (site.outcomes(adopt=True), site.clean()) == ([("a.csv", "held")] * 2, [1])

    site.contract.resolve("t", "a.csv", "replace", version=2)
    site.change(tolerance=1)
    assert "starts with the same bytes as version 2" in reasons(site.run())
    assert site.clean() == [1, 2]


@pytest.mark.parametrize("name", ["_a.csv", ".a.csv", "+a.csv"])
def test_a_source_that_is_one_file_is_held_under_any_name(tmp_path, name):
    terms = {"source": f"landing/t/{name}", "columns": {"id": "int"}, "rule": ["id > 1"]}
    site = Site(tmp_path, t=terms)
    site.deliver(name, "id\n1\n2\n")
    assert site.outcomes() == site.outcomes() == [(name, "held")]
    shutil.rmtree(site.root / "state/ledger")
    assert (site.outcomes(adopt=True), len(site.held())) == ([(name, "held")], 1)
    site.contract.resolve("t", name, "publish")
    assert site.clean() == [2]


def test_adoption_notices_that_the_contract_has_changed(site):
    shutil.rmtree(site.root / "state/ledger")
    site.change(rule=["UNIQUE (x)"])
    with pytest.raises(ValueError, match="written for other columns, partitions or keys"):
        site.run(adopt=True)
    run = site.run(adopt=True, migrate=True)
    assert run.ok
    for shown in str(run), run.to_html():
        assert "The ledger was rebuilt" in shown
        assert "were migrated in t" in shown
    assert "migrated" not in str(site.run(migrate=True))
    assert "rebuilt" not in str(site.run())


@pytest.mark.parametrize(
    "harm", [lambda path: path.unlink(), lambda path: path.write_text("id"), damage]
)
def test_a_damaged_held_file_can_only_be_dropped(site, harm):
    harm(held_file(site))
    site.change(tolerance=1)
    before = contents(site.root)
    for call in (
        site.run,
        site.contract.status,
        lambda: site.contract.resolve("t", "b.csv", "publish"),
    ):
        with pytest.raises(OSError, match=r"held file .*b.csv is missing or damaged.*'drop'"):
            call()
    assert contents(site.root) == before
    site.contract.resolve("t", "b.csv", "drop")
    assert site.outcomes() == []


def test_what_cannot_be_renamed_or_removed(site):
    terms = site.tables["t"]
    for tables, message in [
        ({"t": terms | {"clean": "lake/u"}}, "table.t.clean: it was ../lake/t"),
        (
            {"u": terms | {"clean": "lake/t"}},
            'those of the table "t", and a table cannot be renamed',
        ),
        ({"u": terms}, "table.t: it has been removed, but has held files"),
    ]:
        with pytest.raises(ValueError, match=message):
            Site(site.root, **tables).run()
    Site(site.root, t=terms).contract.resolve("t", "b.csv", "drop")
    assert Site(site.root, u=terms).run().ok
    assert Site(site.root, t=terms).outcomes() == []


NIGHT = "import sys, basaltic_red as br; br.load_contract(sys.argv[1]).run()"


def test_runners_that_race_or_are_killed(tmp_path):
    def prepared(name):
        site = Site(tmp_path / name, t={"columns": {"id": "int", "x": "int"}, "partition_by": "x"})
        site.change(rule=[rule("UNIQUE (id) KEEP LAST")])
        for i in range(30):
            site.deliver(f"{i:02}.csv", "id,x\n" + "".join(f"{5 * i + n},{n}\n" for n in range(8)))
        return site

    calm, site = prepared("calm"), prepared("rough")
    calm.run()
    command = [sys.executable, "-c", NIGHT, site.path]
    for is_due in lambda: any((site.root / "state/staging").glob("*")), site.files:
        with subprocess.Popen(command, stdout=subprocess.PIPE) as runner:
            while runner.poll() is None and not is_due():
                pass
            runner.kill()
        assert site.contract.status()["clean_rows"][0].as_py() in (0, 153)

    runners = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    errors = [runner.communicate()[1] for runner in runners]
    assert "" in errors
    assert all("another writer is using" in error for error in errors if error)
    assert (site.clean("id x"), site.trash("id x")) == (calm.clean("id x"), calm.trash("id x"))
    assert list((site.root / "state/staging").iterdir()) == []


@pytest.mark.parametrize(
    ("kind", "value"),
    [("text", "a"), ("int64", 7), ("date", dt.date(2026, 1, 2)), ("bool", True), ("double", 1.5)],
)
def test_others_read_a_partition_that_is_null(tmp_path, kind, value):
    site = Site(tmp_path, t={"columns": {"id": "int64", "k": kind}, "partition_by": "k"})
    site.deliver("a.parquet", {"id": [1, 2], "k": [value, None]})
    site.run()
    for name, reader in READERS.items():
        first, second = sorted(reader(tmp_path / "lake/t"), key=lambda row: row["id"])
        assert (str(first["k"]).lower(), second["k"]) == (str(value).lower(), None), name
    assert pd.read_parquet(site.files()[0]).columns.tolist() == ["id"]
    # One file: on a directory with a null partition, anyone's, fastparquet fails in some runs.
    assert len(fastparquet.ParquetFile(str(site.files()[0])).to_pandas()) == 1
