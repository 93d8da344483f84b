"""Delta and Iceberg tables in S3, on the tests' own server."""

import re
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.io import load_file_io

import basaltic_red as br
from cloud import KEYS
from helpers import counts, query, read, text
from tables import delete_by_position, delete_by_vector, iceberg_table, ids, is_streamed, logged

pytestmark = pytest.mark.usefixtures("in_tmp")
ROWS = pa.table({"id": [0, 1, 2, 3], "k": ["a b/%", "a b/%", "a b/%", "c"]})
LIVE = [0, 2]


@pytest.fixture(autouse=True)
def _no_asking_aws(monkeypatch):
    """pyiceberg does that for a bucket's region if it has been given none, whatever the endpoint."""
    resolver = "pyiceberg.io.pyarrow._cached_resolve_s3_region"
    monkeypatch.setattr(resolver, lambda bucket: pytest.fail("pyiceberg has no region"))


@pytest.fixture
def delta(bucket):
    write_deltalake(
        "t", ROWS, partition_by=["k"], configuration={"delta.enableDeletionVectors": "true"}
    )
    DeltaTable("t").delete("id = 3")
    (add,) = (add for add in logged("t", "add") if add["partitionValues"]["k"] != "c")
    delete_by_vector("t", add, [1])
    return bucket.upload(Path("t"), "my tables/t")


@pytest.fixture
def iceberg(bucket, monkeypatch):
    properties = {
        "s3.endpoint": bucket.server.url,
        "s3.region": "us-east-1",
        "s3.access-key-id": KEYS["AWS_ACCESS_KEY_ID"],
        "s3.secret-access-key": KEYS["AWS_SECRET_ACCESS_KEY"],
    }
    table = iceberg_table(Path.cwd(), ROWS.schema, location=bucket / "w", **properties)
    table.update_spec().add_identity("k").commit()
    table.append(ROWS)
    table.delete("id = 3")
    delete_by_position(table, [(*table.scan().plan_files(), [1])], monkeypatch)
    return table


def test_a_directory_with_options(delta, bucket, monkeypatch):
    options = {"storage_options": bucket.options}
    report = br.filter.validate(delta, ["k == 'a b/%'"], **options)
    assert (report.clean_rows, report.trash_rows) == (2, 0)
    assert report.files["file"][0].as_py().startswith("k=a%20b")
    assert [ids(clean) for clean, _ in br.filter.filter_batches(delta, [], **options)] == [LIVE]
    assert query(f"SELECT sum(id) FROM '{delta}'", **options) == [(2,)]
    assert counts([delta, text(Path("a.csv"), "id\n2\n")], "UNIQUE (id)", **options) == (1, 2)

    keys = "".join(f"{name.lower()} = {value}\n" for name, value in KEYS.items())
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(text(Path("keys"), "[p]\n" + keys)))
    with pytest.raises(ValueError, match="would ignore aws_profile"):
        br.filter.validate(delta, [], storage_options=bucket.options | {"aws_profile": "p"})


def test_outputs_in_s3_follow_it(delta, s3):
    def write(target):
        with ThreadPoolExecutor(2) as pool:
            br.lake.generate_gold_table(target, s3 / "gold", "v", rules=[], executor=pool)
        return ids(read(s3 / "gold"))

    assert write(DeltaTable(delta, version=0)) == [0, 1, 2, 3]
    assert write(delta) == LIVE
    for output in delta, f"{delta}/gold":
        with pytest.raises(ValueError, match="Use another directory"):
            br.lake.generate_gold_table(delta, output, "v", rules=[])


def test_a_log_that_cannot_be_read(delta, s3):
    s3.plan({"match": "GET .*00.json", "status": 403})
    with pytest.raises(OSError, match="Delta table that deltalake cannot read.*403") as caught:
        br.filter.validate(delta, [], on_error="skip")
    assert "x1b" not in str(caught.value)


def test_a_log_that_never_comes(delta, s3, monkeypatch):
    monkeypatch.setenv("BASALTIC_RED_S3_TIMEOUT", "1.5")
    s3.plan({"match": "GET .*00.json", "do": "hang"})
    with pytest.raises(OSError, match="deltalake cannot read.*timed out"):
        br.filter.validate(delta, [])
    assert sum("00.json" in request for request in s3.plan()["requests"]) == 1


@pytest.mark.parametrize("file", ["json", "bin"])
def test_no_secret_that_the_store_repeats_is_shown(file, delta, s3):
    echo = "</Code><Message>Expired</Message><Token-0>of-a-role</Token-0><Code>"
    s3.plan({"match": f"GET .*{file}", "status": 400, "code": f"test-secret given-token{echo}"})
    options = KEYS | {"aws_session_token": "given-token"}
    with pytest.raises(OSError, match="deltalake cannot read.*Expired") as caught:
        br.filter.validate(delta, [], storage_options=options)
    shown = "".join(traceback.format_exception(caught.value))
    assert not re.search("test-secret|given-token|of-a-role", shown)


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_an_object_lends_its_options_for_reading_it(kind, bucket, request):
    table = request.getfixturevalue(kind)
    if kind == "delta":
        table = DeltaTable(table, storage_options=bucket.options | {"conditional_put": "etag"})
    assert (ids(read(table)), is_streamed(table)) == (LIVE, False)
    assert query("SELECT sum(id) FROM t", tables={"t": table}) == [(2,)]
    with ThreadPoolExecutor(2) as pool:
        assert counts(table, "id > 0", executor=pool) == (1, 1)
    assert br.filter.validate([table], []).files["file"].to_pylist() == ["stream-1"]
    assert ids(read([table])) == LIVE

    br.lake.generate_gold_table(table, "gold", "v", rules=[])
    assert ids(read("gold")) == LIVE
    with pytest.raises(OSError, match="127.0.0.1"):  # The environment's endpoint refuses.
        br.lake.generate_gold_table(table, bucket / "gold", "v", rules=[])
    assert bucket.list_keys("gold") == []


def test_an_option_that_we_lack_makes_it_a_stream(delta, bucket):
    table = DeltaTable(delta, storage_options=bucket.options | {"aws_request_payer": "true"})
    assert (ids(read(table)), is_streamed(table)) == (LIVE, True)


def test_pyiceberg_gets_the_options_if_it_has_none(iceberg, bucket):
    scan = iceberg.scan().update(io=load_file_io({}))
    assert ids(br.filter.filter_matrix(scan, [], storage_options=bucket.options).clean) == LIVE
