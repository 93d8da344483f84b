"""Contracts whose file, sources, outputs or state are in S3."""

import pytest

import basaltic_red as br
import cloud
from helpers import python, query

CONTRACT = """
version = 1
state = "{state}state"

[table.people]
source = "{source}landing/people"
clean = "{outputs}lake/people"
trash = "{outputs}trash/people"
columns = {{ id = "int64" }}

[table.orders]
source = "{source}landing/orders"
clean = "{outputs}lake/orders"
trash = "{outputs}trash/orders"
columns = {{ id = "int64", person = "int64", x = "int64" }}
partition_by = ["person"]
tolerance = 0.5
rule = [
    {{ expression = "x > 0" }},
    {{ expression = "person IN (SELECT id FROM people)" }},
    {{ expression = "UNIQUE (id) KEEP LAST", tolerance = 1 }},
]
"""


def orders(bucket, name, *rows):
    bucket.put(f"landing/orders/{name}", "\n".join(["id,person,x", *rows, ""]))


def contract_in(bucket, state="", outputs=""):
    bucket.put("landing/people/a.csv", "id\n1\n2\n")
    orders(bucket, "a.csv", "1,1,1", "2,2,2", "3,2,-3")
    return bucket.put("c.toml", CONTRACT.format(state=state, source="", outputs=outputs))


def outcomes(run):
    return [(d["file"], d["outcome"]) for d in run.deliveries.to_pylist() if d["table"] == "orders"]


def clean(bucket, outputs=""):
    sql = f"SELECT id, person, x FROM '{outputs or bucket / ''}lake/orders' ORDER BY id"
    return query(sql, storage_options=bucket.options)


@pytest.mark.parametrize("local", ["nothing", "state", "outputs"])
def test_a_life_cycle(local, bucket, tmp_path):
    places = {} if local == "nothing" else {local: f"{tmp_path}/"}
    contract = br.load_contract(contract_in(bucket, **places), storage_options=bucket.options)
    assert outcomes(contract.run(dry_run=True)) == [("a.csv", "published")]
    assert len(bucket.list_keys()) == 3
    assert contract.run().ok

    orders(bucket, "b.csv", "2,1,20", "4,1,4")
    orders(bucket, "c.csv", "2,1,20", "4,1,4")
    orders(bucket, "d.csv", "5,1,-5", "6,1,-6", "7,2,7")
    run = contract.run()
    assert outcomes(run) == [("b.csv", "published"), ("c.csv", "duplicate"), ("d.csv", "held")]
    contract.resolve("orders", "d.csv", "publish")
    contract.replay("orders", {"x": "-x"}, where="id = 3")

    want = [(1, 1, 1), (2, 1, 20), (3, 2, 3), (4, 1, 4), (7, 2, 7)]
    assert clean(bucket, places.get("outputs", "")) == want
    assert contract.status()["clean_rows"].to_pylist() == [2, 5]
    assert contract.run(adopt=True).ok
    assert len(contract.history()) > 0
    assert not contract.check("orders", bucket / "landing/orders/d.csv").ok
    assert [key for key in bucket.list_keys() if "/.br-" in key or "/staging/" in key] == []
    assert cloud.KEYS["AWS_SECRET_ACCESS_KEY"].encode() not in b"".join(
        map(bucket.get, bucket.list_keys())
    )


def test_many_deliveries_go_together_and_then_cost_only_their_listing(s3):
    contract = br.load_contract(contract_in(s3))

    def idle_requests():
        s3.plan()
        assert len(contract.run().deliveries) == 0
        return [line for line in s3.plan()["requests"] if "/ledger/" not in line]

    contract.run()
    before = idle_requests()
    for i in range(10, 70):
        orders(s3, f"{i}.csv", f"{i},1,1")
    s3.plan(delay_ms=30)
    assert len(contract.run().deliveries) == 60
    assert s3.plan()["round_trips"] < 120
    assert len(idle_requests()) == len(before)
    assert [line for line in before if "list-type" not in line and ".br-lock" not in line] == []


def test_a_source_that_has_been_cleared_away_is_empty(s3):
    contract = br.load_contract(contract_in(s3))
    contract.run()
    s3.server.files.delete_dir(f"{s3.name}/landing/orders")
    with pytest.warns(br.BasalticWarning, match="taken for empty.*keep a hidden one"):
        assert contract.run().ok
    s3.put("landing/orders/.keep", "")
    assert contract.run().ok

    other = CONTRACT.format(state="2/", source="nowhere/", outputs="2/")
    with pytest.raises(FileNotFoundError, match="is missing.*keep a hidden one"):
        br.load_contract(s3.put("other.toml", other)).run()


@pytest.mark.parametrize(
    "match", ["GET .*/landing/orders/a", "PUT .*/staging/", "DELETE .*/staging/"]
)
def test_a_failing_store_holds_nothing(match, s3):
    contract = br.load_contract(contract_in(s3))
    s3.plan({"match": match, "status": 400, "code": "ExpiredToken"})
    with pytest.raises(PermissionError, match="does not accept the keys"):
        contract.run()
    s3.plan()
    assert contract.run().ok
    assert clean(s3) == [(1, 1, 1), (2, 2, 2)]


def test_a_gateways_404_is_no_damaged_ledger(s3):
    contract = br.load_contract(contract_in(s3))
    contract.run()
    s3.plan({"match": "GET [^?]*/ledger/", "status": 404})
    with pytest.raises(OSError, match="it lists the file, and answers 404"):
        contract.run()


def test_a_runner_that_is_killed_in_its_commit(s3, monkeypatch, tmp_path):
    monkeypatch.setenv("BASALTIC_RED_SCRATCH_DIR", str(tmp_path))
    url = contract_in(s3)
    code = "br.load_contract(sys.argv[1]).run()"
    with s3.stuck(python(code, url), "PUT .*/lake/orders/person=2") as child:
        with pytest.raises(OSError, match="another writer is using"):
            br.load_contract(url).run()
        child.kill()
    s3.plan()
    assert br.load_contract(url).run().ok
    assert clean(s3) == [(1, 1, 1), (2, 2, 2)]
    assert [key for key in s3.list_keys() if "/.br-" in key or "/staging/" in key] == []
