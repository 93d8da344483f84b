"""Every call on S3, which must give what it gives on local files."""

import gc
import multiprocessing
import os
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
import writers
from basaltic_red import _cli, _storage
from helpers import TWO_RULES, assert_same, counts, parquet, query, read, text


@pytest.fixture
def lake(tmp_path):
    for i, name in enumerate(["k=1/a b+c.parquet", "k=1/b.csv", "k=2/é%2F.ndjson"]):
        writers.write(
            writers.trips(900).slice(300 * i, 300).drop(["day"]), tmp_path / "lake" / name
        )
    return tmp_path / "lake"


def noise(rng, rows, columns="abcd"):
    """Return a table that does not compress."""
    values = (pa.py_buffer(rng.randbytes(8 * rows)) for _ in columns)
    return pa.table(
        [pa.Array.from_buffers(pa.int64(), rows, [None, v]) for v in values], list(columns)
    )


@pytest.fixture
def no_leak():
    def live_bytes():
        gc.collect()
        return br._job.Call("info").result()["live_bytes"]

    before = live_bytes()
    yield
    assert live_bytes() <= before


def gets(tally):
    return [line for line in tally["requests"] if "x-id=GetObject" in line]


@pytest.mark.parametrize("ext", writers.WRITERS)
def test_every_format(ext, s3, tmp_path, monkeypatch):
    path = writers.write(writers.trips(700), tmp_path / f"a.{ext}")
    url = s3.put(path.name, path.read_bytes())
    monkeypatch.setenv("BASALTIC_RED_SCRATCH_DIR", str(scratch := tmp_path / "scratch"))
    if ext == "orc":  # The others are not copied, and so must do without the directory.
        scratch.mkdir()
    for got, want in zip(
        *(br.filter.filter_matrix(p, TWO_RULES) for p in (url, path)), strict=True
    ):
        assert_same(got, want)
    assert_same(br.read.slice_rows(url, 650, 9), br.read.slice_rows(path, 650, 9))
    assert list(scratch.glob("*")) == []


@pytest.mark.parametrize("ext", ["parquet", "csv", "arrow", "avro", "csv.gz"])
def test_files_of_many_requests_whatever_the_budget(ext, s3, tmp_path, rng, monkeypatch):
    path = tmp_path / f"a.{ext}"
    table = noise(rng, 40_000 if ext in ("avro", "csv.gz") else 150_000)
    if ext == "parquet":
        pq.write_table(table, path, row_group_size=40_000)
    else:
        writers.write(table, path)
    url, want = s3.put(path.name, path.read_bytes()), br.filter.filter_matrix(path, ["a > 0"])
    for budget in "0.01", "0.1", "2":
        monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", budget)
        s3.plan()
        assert br.filter.filter_matrix(url, ["a > 0"]) == want
    tally = s3.plan()
    assert len(gets(tally)) < 12
    assert tally["bytes_sent"] < 1.2 * path.stat().st_size


def mixed(rng, rows):
    """Return noise with text, booleans, nulls, and a column that Parquet gives a dictionary."""
    table = noise(rng, rows, "abc")
    is_odd = pc.equal(pc.bit_wise_and(table["a"], 1), 1)
    texts = pc.if_else(is_odd, table["b"].cast(pa.string()), None)
    codes = pc.bit_wise_and(table["c"], 255).cast(pa.string())
    for name, column in {"odd": is_odd, "text": texts, "code": codes}.items():
        table = table.append_column(name, column)
    return table.append_column("nothing", pa.nulls(rows))


@pytest.mark.parametrize("form", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize(("codec", "batch"), [(None, 25_000), (None, 150_003), ("lz4", 25_000)])
@pytest.mark.usefixtures("no_leak")
def test_large_ipc_batches_are_fetched_once(form, codec, batch, s3, tmp_path, rng, monkeypatch):
    path, table = tmp_path / "a.arrow", mixed(rng, 200_000)
    with form(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as out:
        out.write_table(table, batch)
    url, size = s3.put(path.name, path.read_bytes()), path.stat().st_size
    s3.plan()
    assert br.filter.filter_matrix(url, []).clean == table
    assert s3.plan()["bytes_sent"] < 1.15 * size
    assert counts(url, "a > 0") == counts(path, "a > 0")
    assert s3.plan()["bytes_sent"] < (1.15 if codec else 0.3) * size
    assert br.read.slice_rows(url, 160_000, 9) == table[160_000:160_009]
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.01")
    assert br.filter.filter_matrix(url, []).clean == table


@pytest.mark.parametrize("pages", [{"data_page_size": 20_000}, {"data_page_version": "2.0"}])
@pytest.mark.usefixtures("no_leak")
def test_a_row_group_past_the_budget_is_fetched_once(pages, s3, tmp_path, rng, monkeypatch):
    table = mixed(rng, 500_000)
    path = parquet(tmp_path / "a.parquet", table, use_dictionary=["code"], **pages)
    url, size = s3.put(path.name, path.read_bytes()), path.stat().st_size
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.13")
    s3.plan()
    assert br.filter.filter_matrix(url, []).clean == table
    tally = s3.plan()
    assert tally["bytes_sent"] < 1.1 * size
    assert len(gets(tally)) < 150
    assert len(br.read.preview_sample(url, 5, rules=[]).clean) == 5

    s3.plan({"match": "GET .*a.parquet", "skip": 15, "status": 400, "code": "ExpiredToken"})
    with pytest.raises(PermissionError):
        br.filter.filter_matrix(url, [])
    s3.plan()
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.02")
    assert br.filter.filter_matrix(url, []).clean == table


@pytest.mark.parametrize("ext", ["arrow", "ipc"])
@pytest.mark.usefixtures("no_leak")
def test_damage_within_an_ipc_file_is_that_files(ext, s3, tmp_path, rng):
    content = writers.write(noise(rng, 20_000), tmp_path / f"a.{ext}").read_bytes()
    at = content.index(b"\xff" * 4 + content[content.index(b"\xff" * 4, 20) + 4 :][:4], 300_000)
    s3.put(f"lake/a.{ext}", content[: at + 8] + b"\x7f" * 40 + content[at + 48 :])
    s3.put("lake/b.csv", "a\n1\n")
    for call in read, br.lake.create_map:
        with pytest.raises(OSError, match=f"a.{ext}: .*damaged"):
            call(s3 / "lake")
    with pytest.warns(br.BasalticWarning, match="skipped"):
        assert br.filter.validate(s3 / "lake", ["a > 0"], on_error="skip").total_rows == 1


def test_every_call_takes_storage_options(bucket, lake):
    """The environment's endpoint refuses, so a native call that is not given them fails."""
    url, on = bucket.upload(lake, "lake"), {"storage_options": bucket.options}
    rules = br.load_rules(bucket.put("r.toml", '[[rule]]\nexpression = "fare_amount > 0"'), **on)
    known = bucket.put("known.csv", "id\n1\n4\n700\n")
    rules += [f"id IN (SELECT id FROM '{known}')", "UNIQUE (id)"]

    clean, trash = br.filter.filter_matrix(url, rules, **on)
    assert (clean["id"].to_pylist(), len(trash)) == ([4, 700], 898)
    assert sum(len(c) for c, _ in br.filter.filter_batches(url, rules, **on)) == 2
    assert len(br.filter.filter_table(clean, rules, **on).clean) == 2
    assert br.filter.filter_files_parallel(f"{url}/*/*.csv", [], **on)["total_rows"] == 300
    assert br.filter.process_file(f"{url}/k=1/b.csv", **on)[0] == 300
    assert len(br.read.preview_sample(url, 5, rules=[], **on).clean) == 5
    html = br.filter.validate(url, rules, **on).to_html(bucket / "report.html", **on)
    assert bucket.get("report.html").decode() == html

    assert br.lake.create_map(url, **on) == f"{url}/.br_map.bazan"
    assert br.lake.doctor(url, **on)["status"] == "HEALTHY"
    assert br.lake.locate_row(url, 301, **on)["rel_path"] == "k=1/b.csv"
    assert len(br.lake.load_map(url, **on)) == 3
    assert br.read.slice_rows(url, 299, 2, **on)["id"].to_pylist() == [299, 300]
    assert br.read.slice_cols(url, ["id"], 899, 2, **on).to_pylist() == [{"id": 899}]

    written = br.lake.process_and_write_lake(url, bucket / "c", bucket / "t", rules=rules, **on)
    assert written == (3, 900, 2, 898)
    assert len(br.filter.explain(bucket / "t", **on)) == 898
    assert br.lake.generate_gold_table(url, bucket / "g", "v1", rules=rules, **on)[1] == 2
    assert br.lake.ingest(url, bucket / "copy", True, **on) == (3, 600)
    assert br.lake.split_file(f"{url}/k=1/b.csv", 200, bucket / "parts", "csv", **on) == 2
    assert bucket.list_keys("parts") == ["b_part_001.csv", "b_part_002.csv"]

    sql = f"SELECT k, sum(id) FROM '{url}' JOIN known USING (id) GROUP BY k ORDER BY k"
    assert query(sql, tables={"known": known}, **on) == [(1, 5), (2, 700)]
    assert sum(map(len, br.sql.execute_sql_stream(f"FROM '{url}'", **on))) == 900
    assert "fare_amount" in br.graph.generate_er_graph(url, bucket / "graph.md", **on)
    br.MatrixEngine().export_data_dictionary_md(url, bucket / "columns.md", **on)
    assert b"fare_amount" in bucket.get("columns.md")
    assert [key for key in bucket.list_keys() if "/.br-" in key] == []


@pytest.mark.parametrize(("source", "output"), [(0, 1), (1, 0), (1, 1)])
def test_writing_from_one_store_to_another(source, output, s3, lake, tmp_path):
    sources, outputs = (str(lake), s3.upload(lake, "lake")), (str(tmp_path), s3 / "out")
    clean, trash = f"{outputs[output]}/clean", f"{outputs[output]}/trash"

    def write():
        return br.lake.process_and_write_lake(
            sources[source], clean, trash, rules=TWO_RULES, incremental=True
        )

    want = br.filter.filter_matrix(lake, TWO_RULES)
    assert write() == (3, 900, len(want.clean), len(want.trash))
    assert br.filter.filter_matrix(clean, []).clean.to_pylist() == want.clean.to_pylist()
    assert write().report.total_files == 0

    changed = text(lake / "k=1/b.csv", (lake / "k=1/b.csv").read_text().replace("plain", "PLAIN"))
    s3.put("lake/k=1/b.csv", changed.read_bytes())
    assert write().report.total_files == 1
    assert counts(clean, "note == 'PLAIN'")[0] > 0


def test_a_large_output_goes_in_parts_that_others_read(s3, tmp_path, rng):
    table = noise(rng, 600_000)
    s3.plan()
    br.lake.generate_gold_table(parquet(tmp_path / "a.parquet", table), s3 / "g", "v1", rules=[])
    assert sum("partNumber" in line for line in s3.plan()["requests"]) == 3
    assert pq.read_table(pa.BufferReader(s3.get("g/a.parquet"))) == table
    assert s3.list_keys("g") == ["_gold_metadata.json", "a.parquet"]


def test_only_the_columns_of_the_rules_are_fetched(s3, tmp_path, rng):
    path = parquet(tmp_path / "a.parquet", noise(rng, 200_000, "abcdefgh"), row_group_size=25_000)
    url, want = s3.put("t.parquet", path.read_bytes()), counts(path, "b > 0", "c > 0", "g > 0")
    s3.plan(delay_ms=100)
    assert counts(url, "b > 0", "c > 0", "g > 0") == want
    tally = s3.plan()
    assert tally["bytes_sent"] < 1.1 * path.stat().st_size * 3 / 8
    assert len(gets(tally)) <= 2 + 8 * 2
    assert tally["most_at_once"] >= 8

    assert query(f"SELECT count(*) FROM '{url}' WHERE b > 0") == [(counts(path, "b > 0")[0],)]
    assert s3.plan()["bytes_sent"] < 1.5 * path.stat().st_size / 8


def test_large_row_groups_are_fetched_once_and_in_turn(s3, tmp_path, rng, monkeypatch):
    path = parquet(tmp_path / "a.parquet", noise(rng, 600_000, "ab"), row_group_size=300_000)
    for name in "ab":
        s3.put(f"lake/{name}.parquet", path.read_bytes())
    want = tuple(2 * n for n in counts(path, "a > 0", "b > 0"))
    monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.07")
    s3.plan()
    assert counts(s3 / "lake", "a > 0", "b > 0") == want
    assert len(gets(s3.plan())) <= 3 + 4


@pytest.mark.parametrize(
    "count",
    [
        lambda url: counts(url, "x >= 0")[0],
        lambda url: sum(len(clean) for clean, _ in br.filter.filter_batches(url, ["x >= 0"])),
        lambda url: len(br.read.slice_rows(url, 0, 99)),
        lambda url: query(f"SELECT count(x) FROM '{url}'")[0][0],
    ],
    ids=["count", "batches", "slice", "sql"],
)
def test_small_files_are_fetched_together(count, s3, tmp_path):
    for i in range(40):
        parquet(tmp_path / f"{i}.parquet", {"x": [i]})
    url = s3.upload(tmp_path, "lake")
    s3.plan(delay_ms=50)
    assert count(url) == 40
    tally = s3.plan()
    assert tally["most_at_once"] >= 12
    assert len(tally["requests"]) <= 3 * 40 + 10  # SQL asks for schemas, rows and versions.


@pytest.mark.parametrize("write", ["generate_gold_table", "ingest"])
def test_partitions_are_written_together(write, s3, tmp_path):
    for i in range(24):
        text(tmp_path / f"k={i}" / "a.csv", f"x\n{i}\n")
    rules = {"table_version": "v1", "rules": []} if write != "ingest" else {}
    s3.plan(delay_ms=50)
    getattr(br.lake, write)(tmp_path, s3 / "out", **rules)
    assert s3.plan()["round_trips"] < 40
    assert counts(s3 / "out", "x == k") == (24, 0)


def test_the_parts_of_a_file_are_committed_and_removed_together(s3, tmp_path):
    path = parquet(tmp_path / "a.parquet", {"x": range(60)})
    for rows in 1, 60:
        s3.plan(delay_ms=50)
        assert br.lake.split_file(path, rows, s3 / "parts", "csv") == 60 // rows
        assert s3.plan()["round_trips"] < 40
    assert s3.list_keys("parts") == ["a_part_001.csv"]


def test_sql_tells_the_files_of_one_call_apart(s3, tmp_path):
    for k, rows in enumerate([[1], [], [2, 3], ["4"], [5]]):
        column = pa.array(rows, pa.string() if rows == ["4"] else pa.int64())
        parquet(tmp_path / f"k={k}" / "a.parquet", {"unread": column, "x": column})
    sql = "SELECT k, x FROM '{}' ORDER BY x"
    assert query(sql.format(s3.upload(tmp_path, "lake"))) == query(sql.format(tmp_path))


def test_doctor_goes_by_size_and_etag(s3, tmp_path):
    for i in range(30):
        text(tmp_path / f"{i}.csv", f"x\n{i}\n")
    br.lake.create_map(url := s3.upload(tmp_path, "lake"))
    s3.put("lake/1.csv", "x\n7\n")
    s3.plan()
    assert br.lake.doctor(url)["modified_files"] == ["1.csv"]
    assert len(s3.plan()["requests"]) <= 6
    assert br.lake.doctor(url, auto_heal=True)["status"] == "HEALED"
    assert br.lake.doctor(url)["status"] == "HEALTHY"
    assert br.lake.load_map(url)["etag"].null_count == 0

    br.lake.create_map(tmp_path)
    assert "etag" not in br.lake.load_map(tmp_path).column_names


def test_a_bucket_is_a_directory(s3):
    s3.put("k=1/a.csv", "x\n1\n")
    s3.server.files.create_dir(f"{s3.name}/k=1/empty")
    for url in f"s3://{s3.name}", s3 / "", f"s3a://{s3.name}/k=1/", s3 / "**/*.csv":
        assert counts(url, "k == 1") == (1, 0)
    br.lake.create_map(f"s3://{s3.name}")
    assert br.read.slice_rows(s3 / "k=1/a.csv", 0, 1).to_pylist() == [{"x": 1}]
    with pytest.raises(FileNotFoundError, match=re.escape(s3 / "k=")):
        counts(s3 / "k=")


def test_a_registered_reader_gets_a_copy(s3):
    br.formats.register_reader(
        "mine", lambda path: pa.table({Path(path).name: [Path(path).read_text()]})
    )
    assert br.read.slice_rows(s3.put("a.mine", "hello"), 0, 1).to_pylist() == [{"a.mine": "hello"}]


def test_workers_get_the_options(bucket, lake):
    url, on = bucket.upload(lake, "lake"), {"storage_options": bucket.options}
    rules = [*TWO_RULES, "UNIQUE (id)"]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        on["executor"] = pool
        want = counts(lake, *rules)
        assert counts(url, *rules, **on) == want
        assert (
            br.lake.process_and_write_lake(url, bucket / "c", bucket / "t", rules=rules, **on)[2:]
            == want
        )
        br.lake.create_map(bucket / "c", **on)
    assert counts(bucket / "c", storage_options=bucket.options) == (want[0], 0)
    assert [key for key in bucket.list_keys() if "/.br-" in key] == []


def test_no_variable_of_a_workers_comes_before_the_callers(monkeypatch):
    callers = _storage.settings({})
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", os.environ["AWS_ENDPOINT_URL"] + "/other")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "of other keys")
    monkeypatch.setenv("AWS_PROFILE", "own")
    got = _storage.for_worker(callers)["variables"]
    assert got == callers["variables"] | {"AWS_PROFILE": "own"}


def test_the_command_line(s3, lake, capsys):
    url, rule = s3.upload(lake, "lake"), ["-r", "id >= 0"]
    assert _cli.main(["split", url, s3 / "c", s3 / "t", *rule, "--html", s3 / "r.html"]) == 0
    assert _cli.main(["sql", f"SELECT count(*) FROM '{s3 / 'c'}'"]) == 0
    assert capsys.readouterr().out.endswith("900\n")
    assert _cli.main(["check", "s3://no-such-bucket/x", *rule]) == 2


def test_a_data_root(s3, tmp_path, monkeypatch):
    inside, outside = s3.put("lake/a.csv", "x\n1\n"), s3.put("lake2/a.csv", "x\n1\n")
    local = text(tmp_path / "a.csv", "x\n1\n")
    monkeypatch.setenv("BASALTIC_RED_DATA_ROOT", s3 / "lake/")
    assert counts(inside) == counts(s3 / "lake") == (1, 0)
    assert query(f"FROM '{inside}'") == [(1,)]
    s3.plan()
    for path in outside, s3 / "lake/../lake2", local:
        with pytest.raises(PermissionError, match="BASALTIC_RED_DATA_ROOT"):
            counts(path)
    with pytest.raises(PermissionError):
        query(f"FROM read_csv('{local}')")

    monkeypatch.setenv("BASALTIC_RED_DATA_ROOT", str(tmp_path))
    with pytest.raises(PermissionError, match="BASALTIC_RED_DATA_ROOT"):
        counts(inside)
    assert s3.plan()["requests"] == []


def test_the_environment_counts_as_it_is_at_the_call(bucket, monkeypatch, tmp_path):
    url = bucket.put("a.csv", "x\n1\n")
    with pytest.raises(OSError, match=f"{os.environ['AWS_ENDPOINT_URL']} cannot be reached"):
        counts(url)

    config = "[profile p]\naws_access_key_id = test-key\naws_secret_access_key = test-secret\n"
    config += f"services = s\n[services s]\ns3 =\n  endpoint_url = {bucket.server.url}\n"
    monkeypatch.setenv("AWS_CONFIG_FILE", str(text(tmp_path / "config", config)))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(PermissionError, match="no credentials.*AWS_EC2_METADATA_DISABLED"):
        counts(url)
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    assert counts(url, storage_options={"aws_profile": "p"}) == (1, 0)
