"""Drafted contracts, judged by running them."""

import re
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
import writers
from basaltic_red._cli import main
from helpers import FLAT_TYPES, NESTED_TYPES, PUBLIC, needs_public_data, parquet, random_table, text
from test_profile import ENCRYPTED
from test_suggest import FEBRUARY, JANUARY, faults, orders, swapped

pytestmark = pytest.mark.usefixtures("in_tmp")
LANDING = Path("landing")


def drafted(source="landing"):
    Path("contract.toml").write_text(draft := br.draft_contract(source), encoding="utf-8")
    return draft, tomllib.loads(draft)["table"]


def outcomes(**options):
    run = br.load_contract("contract.toml").run(**options)
    return {row["file"]: row["outcome"] for row in run.deliveries.to_pylist()}


def rules(table):
    return {rule["name"]: rule["expression"] for rule in table.get("rule", [])}


def lines(header, rows):
    return "\n".join([header, *rows]) + "\n"


@needs_public_data
def test_january_gates_february():
    LANDING.mkdir()
    shutil.copy(JANUARY, LANDING)
    assert list(drafted()[1]) == ["green_tripdata"]
    assert outcomes() == {JANUARY.name: "published"}
    assert br.filter.validate("lake", ["fare_amount >= 0"]).ok

    february, times = pq.read_table(FEBRUARY), ("lpep_pickup_datetime", "lpep_dropoff_datetime")
    planted = [table for table, _ in faults(february, "fare_amount", "tip_amount", *times)]
    planted.append(swapped(february, "fare_amount", "total_amount"))
    planted.append(swapped(february, "PULocationID", "DOLocationID"))
    for i, table in enumerate([*planted, pa.concat_tables([february] * 2)]):
        parquet(LANDING / f"bad_{i}.parquet", table)
    shutil.copy(FEBRUARY, LANDING)
    assert outcomes() == {f"bad_{i}.parquet": "held" for i in range(9)} | {
        FEBRUARY.name: "published"
    }


def test_a_zone_of_several_tables():
    people = (f"{i};P{i % 50};0{i + 1000};0{i % 9 + 1}/0{i % 7 + 1}/2024" for i in range(1, 1300))
    text(LANDING / "customers.csv", lines("id;name;zip;born", people))
    writers.write(
        pa.table({"id": range(5000), "price": np.arange(5000) / 7}), LANDING / "products_1.jsonl"
    )
    parquet(LANDING / "orders" / "jan.parquet", orders(1))
    pyarrow.csv.write_csv(orders(2), LANDING / "orders" / "feb.csv")
    text(LANDING / "orders" / "notes.docx", "")
    for day in 1, 2:
        ids = np.arange(600) // 3 + 11_000 + 200 * day
        items = {"order_id": ids, "line": np.arange(600) % 3, "item_id": ids % 90 + 1}
        parquet(LANDING / "items" / f"day=2025-01-0{day}" / "part-0.parquet", items)
    text(LANDING / "rates.csv", lines("rate", [f"{i}.5" for i in range(200)] + ["oops"]))
    text(LANDING / "broken.parquet", "no")

    with pytest.warns(br.BasalticWarning, match="notes.docx.*broken.parquet"):
        draft, tables = drafted()
    assert sorted(tables) == ["customers", "items", "orders", "products", "rates"]
    assert rules(tables["customers"])["key"] == "UNIQUE (id) KEEP FIRST"
    assert rules(tables["items"])["key"] == "UNIQUE (order_id, line) KEEP FIRST"
    assert [name for table in tables.values() for name in rules(table) if " in " in name] == [
        "order_id in orders",
        "customer_id in customers",
    ]
    for doubt in "item_id in products", "item_id in customers", '"dmy"', '"mdy"', "broken.parquet":
        assert any(line.startswith("#") and doubt in line for line in draft.splitlines())
    assert tables["customers"]["columns"]["zip"]["type"] == "string"
    assert tables["items"]["columns"]["day"] == {"type": "date", "required": True}
    assert tables["rates"]["columns"]["rate"]["type"] == "double"
    with pytest.warns(br.BasalticWarning, match="no table's include.*broken.parquet$"):
        assert list(outcomes().values()) == ["published"] * 7

    (LANDING / "broken.parquet").unlink()
    parquet(LANDING / "orders" / "mar.parquet", orders(3))
    text(LANDING / "products_2.csv", "id,price\n7000,1.5\n")
    assert outcomes() == {"mar.parquet": "published", "products_2.csv": "published"}


@pytest.mark.filterwarnings("ignore::basaltic_red.BasalticWarning")
def test_files_that_differ():
    days = [f"{i},{i % 12 + 1:02}/03/2025" for i in range(150)]
    text(LANDING / "t" / "1.csv", lines("ID,day", days))
    text(
        LANDING / "t" / "2.csv",
        lines("id,day,more", [f"{i + 150},25/03/2025,x" for i in range(150)]),
    )
    table = drafted()[1]["t"]
    assert (list(table["columns"]), table["read"]) == (["ID", "day", "more"], {"date_order": "dmy"})
    assert set(outcomes().values()) == {"published"}


@pytest.mark.parametrize(
    ("layout", "prefix"),
    [
        ("{table}/2025/0{month}/export.csv", ""),
        ("{table}_2025-0{month}.csv", ""),
        ("2025-0{month}/{table}.csv", ""),
        ("2025-0{month}/{table}/part-0.csv", ""),
        ("month={month}/{table}/export.csv", ""),
        ("2025-0{month}-01_{table}.csv", ""),
        ("crm_20250{month}_{table}_001.csv", "crm_"),
    ],
)
def test_tables_are_told_apart_wherever_their_names_stand(layout, prefix):
    def deliver(month):
        text(LANDING / layout.format(table="users", month=month), f"id,name\n{month},a\n")
        text(LANDING / layout.format(table="sales", month=month), f"id,sum,tax\n{month},5,1\n")

    deliver(1), deliver(2)
    assert sorted(drafted()[1]) == [f"{prefix}sales", f"{prefix}users"]
    deliver(3)
    contract = br.load_contract("contract.toml")
    assert contract.run().deliveries["outcome"].to_pylist() == ["published"] * 6
    assert contract.status()["clean_rows"].to_pylist() == [3, 3]


def test_lookup_tables_are_referred_to():
    text(LANDING / "countries.csv", "code,name\nDE,Germany\nAT,Austria\n")
    text(LANDING / "stock.csv", lines("sku,name", [f"A{i},n" for i in range(30)]))
    text(LANDING / "sales.csv", lines("sku,country", [f"A{i % 9},DE" for i in range(50)]))
    assert list(rules(drafted()[1]["sales"])) == ["sku in stock", "country in countries"]
    assert set(outcomes().values()) == {"published"}


def test_what_reading_has_to_say_is_a_comment():
    text(LANDING / "bare.csv", "".join(f"{i},{i}.5\n" for i in range(50)))
    text(LANDING / "twins.csv", "a,A\n1,2\n")
    text(LANDING / "events" / "1.csv", "id\n1\n")
    text(LANDING / "events" / "README.txt", "Hello, these are exports.\nAsk us.\n")
    (LANDING / "events" / "2.parquet").write_bytes(ENCRYPTED)

    with pytest.warns(br.BasalticWarning, match="README.txt.*2.parquet: it is encrypted"):
        draft, tables = drafted()
    assert sorted(tables) == ["bare", "events", "twins"]
    assert tables["events"]["exclude"] == ["./README.txt"]
    comments = " ".join(line[2:] for line in draft.splitlines() if line.startswith("# "))
    assert re.search("header, though it looks like data.* bare.csv", comments)
    assert "twins.csv will be held" in comments
    assert comments.count("encrypted") == 1


def test_a_file_that_is_no_data_does_not_hide_later_ones_that_are():
    text(LANDING / "t" / "1.csv", "id\n1\n")
    text(LANDING / "t" / "1.csv.md5", "0cc175b9\n")
    text(LANDING / "t" / "README.txt", "Ask us.\n")
    with pytest.warns(br.BasalticWarning, match="leaves out"):
        assert drafted()[1]["t"]["exclude"] == ["*.md5", "./README.txt"]

    text(LANDING / "t" / "2.CSV", "id\n2\n")
    text(LANDING / "t" / "2.CSV.md5", "92eb5ffe\n")
    text(LANDING / "t" / "3.jsonl", '{"id": 3}\n')
    assert outcomes() == dict.fromkeys(["1.csv", "2.CSV", "3.jsonl"], "published")


def test_a_table_may_be_named_like_a_note():
    text(LANDING / "license.csv", "id,holder\n1,a\n")
    parquet(LANDING / "changelog.parquet", {"version": [1]})
    assert sorted(drafted()[1]) == ["changelog", "license"]


def test_digits_that_name_something_stay_text():
    parquet(LANDING / "t.parquet", {"zip": ["10001"], "phone": ["+4930"], "weight": ["12.5"]})
    columns = drafted()[1]["t"]["columns"]
    assert [column["type"] for column in columns.values()] == ["string", "string", "double"]


def test_partitions_within_and_above_the_source():
    for month in "01", "02":
        parquet(
            Path("env=a", "in", "year=2025", f"month={month}", "0.parquet"),
            orders(int(month)).drop_columns("month"),
        )
    columns = drafted("env=a/in")[1]["in"]["columns"]
    assert [name for name in columns if name not in orders(1).column_names] == ["year"]
    assert list(outcomes().values()) == ["published"] * 2


@pytest.mark.parametrize("rows", [1, 300])
def test_any_types_and_names(rows, rng):
    table = random_table(rng, rows, FLAT_TYPES | NESTED_TYPES)
    odd = ["a\n[table.x]", "'''", '"', "${HOME}", "#"]
    table = table.rename_columns(odd + table.column_names[len(odd) :])
    parquet(Path("lake", "${X}", "a[1].parquet"), table)
    parquet(Path("lake", "${X}", "b*.parquet"), {"x": [1]})
    assert list(next(iter(drafted("lake")[1].values()))["columns"]) == table.column_names
    assert outcomes() == {"a[1].parquet": "published", "b*.parquet": "published"}


@needs_public_data
@pytest.mark.filterwarnings("ignore::basaltic_red.BasalticWarning")
@pytest.mark.parametrize("kind", ["avro", "csv", "ipc", "parquet"])
def test_other_programs_files(kind):
    drafted(PUBLIC / kind)
    assert "published" in outcomes(dry_run=True).values()


def test_from_s3_and_from_one_file(bucket):
    path = parquet(LANDING / "orders.parquet", orders(1, 200))
    remote = br.draft_contract(bucket.upload(LANDING, "in"), storage_options=bucket.options)
    local = drafted(path)[1]["orders"]
    assert tomllib.loads(remote)["table"]["orders"] | {"source": str(path)} == local
    assert outcomes() == {"orders.parquet": "published"}


def test_the_command(capsys):
    text(LANDING / "a.csv", "x\n1\n")
    assert main(["init", "landing"]) == 0
    assert capsys.readouterr().out == br.draft_contract("landing")
    text(Path("b.csv"), "x\n1\n")
    text(Path("bad", "a.parquet"), "no")
    for arguments, message in [
        ([], "required"),
        (["landing", "--from", "a.yaml"], "not allowed"),
        (["."], "outside"),
        (["landing/*.csv"], "pattern"),
        (["bad"], "a.parquet"),
        (["nowhere"], "nowhere"),
    ]:
        assert main(["init", *arguments]) == 2
        assert message in capsys.readouterr().err
