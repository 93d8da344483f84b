"""What goes wrong with S3: bad settings, a store that fails, and writers that are stopped."""

import errno
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import basaltic_red as br
import cloud
from basaltic_red import _storage
from helpers import counts, python, run_python

FILES = 6
WRITE = "br.lake.process_and_write_lake(*sys.argv[1:], rules=['x % 2 == 0'], show_progress=False)"


@pytest.fixture
def dirs(s3, monkeypatch, tmp_path):
    """An input with the numbers below twice ``FILES``, and two outputs."""
    monkeypatch.setenv("BASALTIC_RED_SCRATCH_DIR", str(tmp_path))
    for i in range(FILES):
        s3.put(f"in/{i}.csv", f"x\n{2 * i}\n{2 * i + 1}\n")
    return s3 / "in", s3 / "clean", s3 / "trash"


def write(dirs, **options):
    return br.lake.process_and_write_lake(*dirs, rules=["x % 2 == 0"], **options)


def assert_whole(s3, dirs):
    s3.plan()
    for odd, url in enumerate(dirs[1:]):
        found = br.read.slice_cols(url, ["x"], 0, 99)["x"].to_pylist()
        assert found == list(range(odd, 2 * FILES, 2))
    assert [key for key in s3.list_keys() if "/." in key] == []


def test_the_suite_is_confined():
    sent = _storage.settings({})["variables"]
    assert sent["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
    assert sent["AWS_CONFIG_FILE"] == sent["AWS_SHARED_CREDENTIALS_FILE"] == os.devnull
    assert sent["AWS_EC2_METADATA_DISABLED"] == sent["BASALTIC_RED_S3_LOOPBACK_ONLY"] == "true"
    assert cloud.KEYS.items() <= sent.items()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ("us-east-1", TypeError, "storage_options must be a dict"),
        ({"aws_secret": "hunter2"}, ValueError, "no key 'aws_secret'. Its keys are aws_access"),
        ({"aws_secret_access_key": b"hunter2"}, TypeError, "must be a str, not bytes"),
        ({"aws_session_token": "hunter2\n"}, ValueError, "line break"),
        ({"aws_secret_access_key": "hunter2"}, ValueError, "needs both"),
        ({"aws_skip_signature": "hunter2"}, ValueError, "true or false"),
        ({"region": "a", "AWS_REGION": "b"}, ValueError, "twice"),
        ({"aws_endpoint_url": "127.0.0.1"}, ValueError, "must be like https://host"),
        ({"aws_allow_http": False}, ValueError, "not encrypted"),
        ({"aws_profile": "absent"}, ValueError, 'no profile "absent"'),
        (
            {"aws_access_key_id": "hunter2", "aws_secret_access_key": "hunter2"},
            PermissionError,
            "not accept the keys",
        ),
    ],
)
def test_bad_options_are_named_and_not_shown(options, error, words, s3):
    with pytest.raises(error, match=words) as raised:
        br.filter.validate(s3 / "a.csv", [], on_error="skip", storage_options=options)
    assert "hunter2" not in repr(raised.value)


@pytest.mark.parametrize(
    ("url", "error", "words"),
    [
        ("gs://bucket/a?hunter2", FileNotFoundError, "can be read as s3://bucket/key, with HMAC"),
        ("abfss://c@account/a?hunter2", FileNotFoundError, "For Azure, mount"),
        (Path("s3://bucket/a"), FileNotFoundError, "pathlib.Path. Pass it as a str"),
        ("s3://key:hunter2@bucket/a", ValueError, "go in storage_options"),
        ("s3://", ValueError, "an S3 URL is s3://bucket/key"),
        ("s3://no-such-bucket/a.csv", FileNotFoundError, 'has no bucket "no-such-bucket"'),
    ],
)
@pytest.mark.usefixtures("in_tmp")
def test_urls_that_lead_nowhere(url, error, words, dirs):
    for call in lambda: counts(url), lambda: write([dirs[0], url, dirs[2]]):
        with pytest.raises(error, match=words) as raised:
            call()
        assert "hunter2" not in str(raised.value)
    assert os.listdir() == []


def test_no_secret_is_stored(dirs, s3):
    options = {name.lower(): key for name, key in cloud.KEYS.items()}
    write(dirs, storage_options=options).report.to_html(s3 / "r.html", storage_options=options)
    br.lake.create_map(dirs[1], storage_options=options)
    stored = b"".join(map(s3.get, s3.list_keys()))
    assert [key for key in cloud.KEYS.values() if key.encode() in stored] == []


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 503, "code": "SlowDown"},
        {"status": 400, "code": "ExpiredToken"},
        {"status": 404, "code": "NoSuchBucket"},
        {"status": 404},
        {"do": "cut"},
    ],
    ids=str,
)
def test_a_failing_store_is_no_damaged_or_skipped_file(fault, dirs, s3, monkeypatch):
    monkeypatch.setenv("BASALTIC_RED_S3_TIMEOUT", "4")
    s3.plan(fault | {"match": r"GET .*/in/3\.csv"})
    with ThreadPoolExecutor(4) as pool:
        calls = [
            pool.submit(br.filter.validate, dirs[0], ["x > 0"], on_error="skip"),
            pool.submit(write, dirs, on_error="skip"),
            pool.submit(br.lake.doctor, dirs[0], auto_heal=True),
            pool.submit(br.sql.execute_sql, f"FROM '{dirs[0]}'"),
        ]
    for call in calls:
        with pytest.raises(OSError, match=r"in/3\.csv: cannot (read|open): .*the store at"):
            call.result()


def test_a_forbidden_file_is_skipped_as_a_local_one_is(dirs, s3):
    s3.plan({"match": r"GET .*/3\.csv", "status": 403, "code": "AccessDenied"})
    with pytest.warns(br.BasalticWarning, match="access is denied"):
        report = br.filter.validate(dirs[0], ["x >= 0"], on_error="skip")
    assert (report.ok, report.total_rows) == (False, 2 * FILES - 2)


REFUSALS = {
    "forbidden": {"status": 403, "code": "AccessDenied"},
    "no bucket": {"status": 404, "code": "NoSuchBucket"},
    "a gateway's 404": {"status": 404},
    "no keys": {"status": 404, "code": "NoSuchKey"},
}


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize(
    "call",
    ["validate", "executor", "write", "gold", "profile", "draft", "heal", "map", "check", "run"],
)
def test_a_store_that_refuses_every_file_has_failed(call, refusal, dirs, s3):
    table = 'source = "in"\nclean = "clean"\ntrash = "trash"\ncolumns = { x = "int64" }'
    contract = br.load_contract(s3.put("c.toml", f'version = 1\nstate = "s"\n[table.t]\n{table}'))
    url, skip = dirs[0], {"on_error": "skip"}
    s3.plan(REFUSALS[refusal] | {"match": r"(GET|HEAD) .*/in/\d\.csv"})
    with ThreadPoolExecutor(2) as pool, pytest.raises(OSError, match=r"in/\d\.csv: cannot"):
        {
            "validate": lambda: br.filter.validate(url, ["UNIQUE (x)"], **skip),
            "executor": lambda: br.filter.validate(url, [], executor=pool, **skip),
            "write": lambda: write(dirs, **skip),
            "gold": lambda: br.lake.generate_gold_table(url, dirs[1], "1", rules=[], **skip),
            "profile": lambda: br.read.profile(url),
            "draft": lambda: br.draft_contract(url),
            "heal": lambda: br.lake.doctor(url, auto_heal=True),
            "map": lambda: br.lake.create_map(url),
            "check": lambda: contract.check("t", url),
            "run": contract.run,
        }[call]()
    s3.plan()
    assert len(s3.list_keys()) == FILES + 1


def test_a_store_that_starts_to_refuse_within_a_call(dirs, s3):
    s3.plan(REFUSALS["forbidden"] | {"match": r"GET .*/in/\d\.csv", "skip": 3})
    with pytest.raises(PermissionError, match="it is the store that fails"):
        br.filter.validate(dirs[0], [], on_error="skip")


def test_files_that_are_all_forbidden_but_one_or_all_damaged_are_skipped(dirs, s3):
    s3.plan(REFUSALS["forbidden"] | {"match": r"GET .*/in/[^3]\.csv"})
    with pytest.warns(br.BasalticWarning, match="access is denied"):
        assert br.filter.validate(dirs[0], [], on_error="skip").total_rows == 2
    with pytest.warns(br.BasalticWarning, match="damaged"):
        assert not br.filter.validate(s3.put("bad/a.parquet", "x"), [], on_error="skip")


def test_outputs_that_are_all_refused_are_not_taken_for_absent(dirs, s3):
    write(dirs)
    br.lake.ingest(dirs[0], s3 / "copy")
    s3.plan(REFUSALS["forbidden"] | {"match": r"(GET|HEAD) [^?]*/(clean|trash|copy)/\d"})
    for call in write, lambda d: br.lake.ingest(d[0], s3 / "copy"):
        with pytest.raises(PermissionError, match="it is the store that fails"):
            call([s3 / "*/0.csv", *dirs[1:]])


def test_keys_that_may_not_list_can_read_a_file(dirs, s3):
    s3.plan({"match": "GET .*list-type", "status": 403, "code": "AccessDenied"})
    assert counts(s3 / "in/1.csv") == (2, 0)
    with pytest.raises(PermissionError, match="access is denied"):
        counts(dirs[0])


def test_an_endpoint_that_is_silent(dirs, s3, monkeypatch):
    monkeypatch.setenv("BASALTIC_RED_S3_TIMEOUT", "1")
    s3.plan({"do": "hang"})
    with pytest.raises(OSError, match="does not answer.*Check aws_endpoint_url") as raised:
        write(dirs)
    assert raised.value.errno == errno.ETIMEDOUT
    assert len(s3.plan()["requests"]) <= 4


def test_a_store_that_fails_now_and_then(dirs, s3):
    ways = [{"status": 500}, {"do": "reset"}, {"do": "lose"}, {"do": "cut"}]
    s3.plan(*(ways[i % 4] | {"skip": 4 + i // 8 * 3 + i, "times": 1} for i in range(24)))
    assert write(dirs) == (FILES, 2 * FILES, FILES, FILES)
    assert_whole(s3, dirs)


@pytest.mark.skipif(cloud.IS_REAL, reason="the headers are signed")
def test_a_store_that_ignores_conditions_is_only_read(dirs, s3):
    s3.plan({"strip": ["If-None-Match"]})
    with pytest.raises(OSError, match="does not honour conditional writes"):
        write(dirs)
    assert counts(dirs[0]) == (2 * FILES, 0)
    assert len(s3.list_keys()) == FILES


def test_writers_that_race(dirs, s3):
    def attempt(_):
        try:
            return write(dirs)[1]
        except OSError as error:
            return error.errno

    s3.plan(delay_ms=10)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(attempt, range(4))) - {errno.EWOULDBLOCK} == {2 * FILES}
    assert_whole(s3, dirs)


def test_a_killed_writer_does_not_block_its_machine(dirs, s3, tmp_path):
    with s3.stuck(python(WRITE, *dirs), r"PUT .*/trash/3\.csv") as child:
        with pytest.raises(OSError, match="another writer is using"):
            write(dirs)
        child.kill()
    s3.plan()
    write(dirs, incremental=True)
    assert_whole(s3, dirs)
    assert list(tmp_path.iterdir()) == []


def test_the_lock_of_another_machine_runs_out(dirs, s3):
    s3.put("clean/.br-lock", json.dumps({"holder": "far", "lease_seconds": 30}))
    with pytest.raises(OSError, match=r"If it was killed, its lock ends in [23]\d seconds"):
        write(dirs)
    s3.put("clean/.br-lock", json.dumps({"holder": "far", "lease_seconds": -2}))
    write(dirs)
    assert_whole(s3, dirs)


@pytest.mark.parametrize("match", [r"GET .*/in/3\.csv", r"PUT .*/trash/3\.csv"])
def test_ctrl_c_does_not_wait_for_the_store(match, dirs, s3, monkeypatch):
    monkeypatch.setenv("BASALTIC_RED_S3_TIMEOUT", "3000")
    with s3.stuck(python(WRITE, *dirs), match) as child:
        child.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
    s3.plan()
    write(dirs)
    assert_whole(s3, dirs)


def test_a_forked_child_has_connections_of_its_own(dirs):
    code = """
        import multiprocessing
        def count(_):
            return br.filter.filter_files_parallel(sys.argv[1], [])["total_rows"]
        before = count(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(before, *pool.map(count, range(2)), count(0))
    """
    assert run_python(code, dirs[0]).split() == [str(2 * FILES)] * 4


def test_a_listing_that_a_gateway_answers_with_404_is_no_missing_directory(s3):
    s3.put("i/a.csv", "x\n1\n")
    s3.put("i/b/c.csv", "x\n2\n")
    s3.plan({"match": "GET .*prefix=i%2Fb", "status": 404})
    with pytest.raises(OSError, match="its answer is no listing"):
        br.filter.validate(s3 / "i", [], on_error="skip")
