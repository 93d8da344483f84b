"""Lists of targets, pyarrow datasets and Polars LazyFrames."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import basaltic_red as br
from helpers import (
    FLAT_TYPES,
    NESTED_TYPES,
    assert_same,
    contents,
    counts,
    parquet,
    query,
    random_table,
    read,
    text,
)
from tables import ids, is_streamed

pytestmark = pytest.mark.usefixtures("in_tmp")


def write(target, **options):
    br.lake.process_and_write_lake(target, "clean", "trash", rules=[], **options)
    return list(contents(Path("clean")))


class TestLists:
    @pytest.fixture(autouse=True)
    def _files(self, in_tmp):
        parquet(Path("z/k=1/a.parquet"), {"id": [1, 2], "v": ["old", "old"]})
        text(Path("a/new.csv"), "id,v\n2,new\n3,new\n")

    def test_rows_come_in_its_order(self):
        rule = "UNIQUE (id) KEEP LAST"
        clean, trash = br.filter.filter_matrix(["z", Path("a/new.csv")], [rule], with_source=True)
        assert clean["v"].to_pylist() == ["old", "new", "new"]
        assert trash["audit_source_file"].to_pylist() == ["z/k=1/a.parquet"]
        assert br.read.slice_rows(("z", ["a/*"]), 1, 2)["v"].to_pylist() == ["old", "new"]
        with ThreadPoolExecutor(2) as pool:
            br.lake.process_and_write_lake(["z", "a"], "c", "t", rules=[rule], executor=pool)
        assert read("t")["v"].to_pylist() == ["old"]

    def test_every_kind_together(self):
        write_deltalake("delta", pa.table({"id": [3, 4]}))
        frames = [pl.LazyFrame({"id": [5]}), pl.LazyFrame({"id": [5, 6]})]
        targets = ["z", "delta", *frames, ds.dataset(pa.table({"id": [7]}))]
        assert read(targets)["id"].to_pylist() == [1, 2, 3, 4, 5, 5, 6, 7]
        assert counts(targets, "UNIQUE (id)") == (6, 2)
        assert query("SELECT sum(id), sum(k) FROM t", tables={"t": targets}) == [(33, 2)]
        with pytest.warns(br.BasalticWarning, match="disagree in their schemas"):
            write(targets)
        assert ids(read("clean")) == [1, 2, 3, 4, 5, 5, 6, 7]

    def test_a_file_is_read_once(self):
        with pytest.warns(br.BasalticWarning, match="more than once.*a.parquet"):
            assert ids(read(["z", "z/k=1/a.parquet", "a"])) == [1, 2, 2, 3]
        with pytest.warns(br.BasalticWarning, match="more than once"):
            assert query("SELECT count(*) FROM t", tables={"t": ["z", "z"]}) == [(2,)]

    def test_a_report_names_it_and_what_was_skipped(self):
        text(Path("a/more.dat"), "1")
        with pytest.warns(br.BasalticWarning, match="more.dat"):
            report = br.filter.validate(["z", "a"], [])
        assert [file for file, _ in report.skipped_files] == ["a/more.dat"]
        assert '"target": "[z, a]"' in report.to_json()

    def test_pruning(self):
        parquet(Path("y/k=2/a.parquet"), {"id": [9]})
        assert counts(["y", "z"], "k == 1") == (2, 0)
        assert br.filter.validate(["y", "z"], [], "k=2").total_rows == 1

    def test_a_longer_list_writes_no_row_twice(self):
        assert write(["z"]) == ["k=1/a.parquet"]
        assert write(["z", "a"]) == ["a/new.csv.parquet", "k=1/a.parquet"]
        assert br.lake.ingest(["z", "a"], "copy") == (2, 0)

    def test_gold_keeps_what_came_from_between_its_members(self):
        br.lake.generate_gold_table(text(Path("b.csv"), "id,v\n9,b\n"), "gold", "v1", rules=[])
        Path("b.csv").unlink()
        br.lake.generate_gold_table(["z", "a"], "gold", "v1", rules=[])
        assert ids(read("gold")) == [1, 2, 2, 3, 9]

    @pytest.mark.parametrize("output", ["a", "z", "."])
    def test_no_member_is_an_output(self, output):
        with pytest.raises(ValueError, match="is or contains the input"):
            br.lake.generate_gold_table(["z/k=1", "a/new.csv"], output, "v1", rules=[])
        with pytest.raises(ValueError, match="is or contains the input"):
            br.lake.ingest(["z/k=1", "a/new.csv"], output)

    @pytest.mark.parametrize(
        ("target", "error"),
        [
            ([], ValueError),
            (["z", "nowhere"], FileNotFoundError),
            (["z", 7], TypeError),
            (["z", pa.table({})], TypeError),
            ({"z", "a"}, TypeError),
        ],
    )
    def test_bad_ones(self, target, error):
        with pytest.raises(error):
            br.filter.validate(target, [])


class TestDatasets:
    @pytest.fixture
    def hive(self):
        parquet(Path("d/k=1/s=a%20b/a.parquet"), {"id": [1, 2, 3]}, row_group_size=2)
        parquet(Path("d/k=2/s=c/a.parquet"), {"id": [4], "k": [9], "unlisted": [0]})
        keys = ds.partitioning(pa.schema({"k": "i8", "s": "string"}), flavor="hive")
        return ds.dataset("d", partitioning=keys)

    def test_our_reader_takes_plain_files(self, hive):
        assert not is_streamed(hive)
        assert read(hive) == hive.to_table()
        assert br.filter.validate(hive, [], "s=a b").total_rows == 3
        assert write(hive) == ["k-1/s-a%20b/a.parquet", "k-2/s-c/a.parquet"]
        assert pq.read_table("clean") == hive.to_table()

    def test_every_type(self, rng):
        parquet(Path("a.parquet"), random_table(rng, 200, FLAT_TYPES | NESTED_TYPES))
        dataset = ds.dataset("a.parquet")
        assert not is_streamed(dataset)
        assert_same(read(dataset), dataset.to_table())

    def test_pyarrow_reads_any_other(self, hive):
        group = next(hive.get_fragments()).subset(row_group_ids=[1])
        for dataset in [
            hive.filter(ds.field("id") > 2),
            ds.FileSystemDataset([group], hive.schema, hive.format, hive.filesystem),
            ds.dataset("d", pa.schema({"id": "f8"})),
            ds.dataset([hive, hive]),
            ds.dataset(text(Path("a.csv"), "id\n1\n"), format="csv"),
        ]:
            assert is_streamed(dataset)
            assert read(dataset) == dataset.to_table()
            assert query("SELECT count(id) FROM t", tables={"t": dataset}) == [
                (len(dataset.to_table()),)
            ]

    def test_one_that_turns_into_a_stream_warns_of_its_earlier_outputs(self, hive):
        write(hive)
        with pytest.warns(br.BasalticWarning, match="may repeat.*k-1"):
            write(hive.filter(ds.field("id") > 0))
        with pytest.warns(br.BasalticWarning, match="may repeat.*stream.parquet"):
            write(hive)

    def test_one_of_a_tables_files_warns(self):
        write_deltalake("delta", pa.table({"id": [1]}))
        with pytest.warns(br.BasalticWarning, match="Delta table, whose files include deleted"):
            read(ds.dataset("delta"))

    def test_a_subquery_cannot_read_the_output_through_one(self, hive):
        write("d/k=1")
        with pytest.raises(br.RuleError, match="which this call writes"):
            br.lake.generate_gold_table(
                hive,
                "clean",
                "v",
                rules=["id IN (SELECT id FROM c)"],
                tables={"c": ds.dataset("clean")},
            )


class TestLazyFrames:
    def test_every_call(self):
        frame = pl.LazyFrame({"id": [1, 2, 3], "s": ["a", "b", None]}).filter(pl.col("id") > 1)
        frame = frame.with_columns(c=pl.col("s").cast(pl.Categorical), l=pl.concat_list("s"))
        assert pl.DataFrame(read(frame)).equals(frame.collect())
        assert ids(br.filter.filter_table(frame, ["c == 'b'"]).clean) == [2]
        assert ids(br.read.slice_rows(frame, 1, 5)) == [3]
        with ThreadPoolExecutor(1) as pool:
            assert counts(frame, "id > 2", executor=pool) == (1, 1)
        tables = {"a": frame, "b": frame.head(1)}
        assert query("SELECT count(*) FROM a, a AS again, b", tables=tables) == [(4,)]
        assert counts(frame, "id IN (SELECT id FROM b)", tables=tables) == (1, 1)

    def test_it_runs_once_for_both_passes(self, monkeypatch):
        monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.004")  # So it is kept on the disk.
        runs = itertools.count()

        def rolled(frame):
            return frame.reverse() if len(frame) and next(runs) % 2 else frame

        frame = pl.LazyFrame({"id": [0, *range(200_000)]}).map_batches(rolled)
        assert ids(br.filter.filter_matrix(frame, ["UNIQUE (id)"]).trash) == [0, 0]
        assert next(runs) == 1

    def test_its_error_is_raised(self):
        frame = pl.LazyFrame({"id": ["x"]}).select(pl.col("id").cast(pl.Int64))
        with pytest.raises(pl.exceptions.InvalidOperationError):
            br.filter.validate(frame, [], on_error="skip")
        with pytest.raises(ValueError, match="come as a stream"):
            br.filter.validate(frame, [], "id=1")

    def test_one_replaces_another_only_on_request(self):
        assert write(pl.LazyFrame({"id": [1]})) == ["stream.parquet"]
        with pytest.raises(FileExistsError, match="earlier stream"):
            write(pl.LazyFrame({"id": [2]}), incremental=True)
        write(pl.LazyFrame({"id": [2]}), incremental=True, overwrite=True)
        assert ids(read("clean")) == [2]
