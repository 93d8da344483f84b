"""Delta tables as targets, against deltalake's own scans."""

import datetime as dt
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import basaltic_red as br
from basaltic_red._cli import main
from basaltic_red._targets import delta
from helpers import contents, counts, findings, parquet, query, read, run_python, text
from tables import (
    assert_rows,
    change_schema,
    commit,
    delete_by_vector,
    delta_scan,
    ids,
    is_streamed,
    logged,
    require,
)

pytestmark = pytest.mark.usefixtures("in_tmp")
T, CLEAN, TRASH = Path("t"), Path("clean"), Path("trash")
VECTORS = {"delta.enableDeletionVectors": "true"}
NOT_IN_DUCKDB_1 = pytest.mark.skipif(duckdb.__version__.startswith("1."), reason="DuckDB 2 has it")


def rows(first, last):
    numbers = range(first, last)
    return pa.table(
        {"id": numbers, "k": [n % 2 for n in numbers], "s": [f"s{n % 3}" for n in numbers]}
    )


def append(table, path=T, **options):
    write_deltalake(path, table, mode="append", **options)


@pytest.fixture(params=["our reader", "the stream"])
def either_way(request, monkeypatch):
    if request.param == "the stream":
        monkeypatch.setattr(delta, "_LATEST_READER", 0)


@pytest.fixture
def history():
    """Ids 0 to 9 in two partitions, of which 3 is deleted and 4 has another s."""
    append(rows(0, 6), partition_by=["k"])
    append(rows(6, 10))
    DeltaTable(T).delete("id = 3")
    DeltaTable(T).update(new_values={"s": "new"}, predicate="id = 4")
    return [0, 1, 2, 4, 5, 6, 7, 8, 9]


@pytest.mark.usefixtures("either_way")
class TestEveryCall:
    def test_each_version(self, history):
        assert_rows(T, delta_scan(T))
        for version in range(4):
            assert_rows(DeltaTable(T, version=version), delta_scan(T, version=version))
        DeltaTable(T).optimize.compact()
        DeltaTable(T).create_checkpoint()
        assert ids(read(T)) == history

    def test_filtering(self, history):
        rules = ["k == 0", "s != 'new'"]
        clean, trash = br.filter.filter_matrix(T, rules)
        assert (ids(clean), ids(trash)) == ([0, 2, 6, 8], [1, 4, 5, 7, 9])
        assert ids(br.filter.filter_table(DeltaTable(T), rules).clean) == ids(clean)
        assert sum(len(batch) for batch, _ in br.filter.filter_batches(T, rules)) == 4
        assert counts(T, *rules) == (4, 5)  # A rule on a partition column prunes nothing.
        assert sum(map(len, br.read.preview_sample(T, 7, rules=rules))) == 7
        assert br.read.slice_cols(T, ["k", "id"], 0, 99).column_names == ["k", "id"]

    def test_rules_across_rows(self, history):
        with ThreadPoolExecutor(2) as pool:
            for executor in None, pool:
                rules = ["UNIQUE (k) KEEP LAST BY id", "sum(id) == 42", "count(DISTINCT s) == 4"]
                report = br.filter.validate(T, rules, executor=executor)
                assert (report.clean_rows, report.trash_rows) == (2, 7)
                assert report.aggregates["ok"].to_pylist() == [True, True]
        children = pa.table({"id": [2, 3, 4]})
        for source, tables in ("'t'", None), ("p", {"p": DeltaTable(T)}), ("p", {"p": T}):
            rule = f"id IN (SELECT id FROM {source})"
            assert ids(br.filter.filter_table(children, [rule], tables=tables).trash) == [3]

    def test_sql(self, history):
        assert query("SELECT k, count(*), sum(id) FROM 't' GROUP BY k ORDER BY k") == [
            (0, 5, 20),
            (1, 4, 22),
        ]
        tables = {"old": DeltaTable(T, version=1), "new": DeltaTable(T)}
        assert query("FROM old EXCEPT FROM new ORDER BY id", tables=tables) == [
            (3, 1, "s0"),
            (4, 0, "s1"),
        ]

    def test_describing(self, history):
        described = br.dictionary.export_data_dictionary_md(T, "columns.md")
        assert "| 2 | k | int64 |" in described
        assert br.graph.generate_er_graph(T).count("{") == 1

    def test_the_writers_follow_the_table(self, history):
        def write():
            br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=["id != 5"], incremental=True)
            br.lake.generate_gold_table(DeltaTable(T), "gold", "v1", rules=["id != 5"])
            assert pq.read_table("gold").sort_by("id") == pq.read_table(CLEAN).sort_by("id")
            return ids(pq.read_table(CLEAN)), ids(read(TRASH)) if contents(TRASH) else []

        assert write() == ([0, 1, 2, 4, 6, 7, 8, 9], [5])
        assert pq.read_table(CLEAN).schema.types == rows(0, 1).schema.types
        DeltaTable(T).delete("id in (5, 6)")
        DeltaTable(T).optimize.compact()
        assert write() == ([0, 1, 2, 4, 7, 8, 9], [])
        DeltaTable(T).delete()
        br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
        assert not contents(CLEAN)

    def test_the_command_line(self, history, capsys):
        assert main(["check", "t", "-r", "id != 3"]) == 0
        assert main(["check", "t", "-r", "s != 'new'"]) == 1
        assert main(["split", "t", "clean", "trash", "-r", "k < 2", "--schema", "t"]) == 0
        assert ids(read(CLEAN)) == history


@pytest.mark.parametrize(
    ("sql", "want"),
    [
        ("SELECT count(*) FROM t", 1),
        ("SELECT s.upper() FROM t", "S1"),
        ("SELECT t FROM t", {"id": 1, "k": 1, "s": "s1"}),
        ("SELECT to_json(t)->>'s' FROM t", "s1"),
        pytest.param("SELECT t.to_json()->>'s' FROM t", "s1", marks=NOT_IN_DUCKDB_1),
        ("SELECT #3 FROM t", "s1"),
        ("SELECT c FROM t AS u(a, b, c)", "s1"),
        ("SELECT max(a.s) FROM t a JOIN t b USING (k)", "s1"),
        ("SELECT x FROM t, query('SELECT s AS x FROM t')", "s1"),
    ],
)
def test_sql_reads_each_column_that_it_needs(sql, want):
    append(rows(1, 2))
    assert query(sql, tables={"t": T}) == [(want,)]


def test_a_directory_with_a_random_name_is_still_the_tables():
    mapped = {"delta.columnMapping.mode": "name"}
    write_deltalake(T, rows(0, 1), partition_by=["k"], configuration=mapped)
    (file,) = T.glob("??/*.parquet")
    with pytest.raises(ValueError, match="give its directory as the target"):
        read(file.parent)
    for target in file, [file], f"{file.parent}/*":
        with pytest.warns(br.BasalticWarning, match="a Delta table"):
            read(target)


def test_a_file_that_was_replaced_behind_the_log():
    write_deltalake(T, rows(0, 4))
    pq.write_table(rows(0, 3), *T.glob("*.parquet"))
    with pytest.raises(OSError, match="has 3 rows, where its table has noted 4"):
        read(T)

    (add,) = logged(T, "add")
    commit(T, {"add": add | {"stats": None}})  # A writer need not count them.
    assert ids(read(T)) == [0, 1, 2]


def test_files_come_in_the_order_of_their_commits():
    for first in range(0, 12, 2):
        append(rows(first, first + 2))
    assert read(T)["id"].to_pylist() == list(range(12))


@pytest.mark.parametrize("name", ["100%", "a#b", "a?b", "a[1]*", "é ü", "k=1"])
def test_any_name_of_a_directory(name):
    append(rows(0, 2), configuration=VECTORS)
    delete_by_vector(T, logged(T, "add")[0], [0])
    assert ids(read(T.rename(name))) == [1]


def test_a_table_without_files_has_its_columns():
    DeltaTable.create(T, rows(0, 1).schema)
    assert read(T) == rows(0, 1)[:0]
    assert query("SELECT count(s) FROM 't'") == [(0,)]
    assert br.filter.filter_files_parallel(T, [], "k=1")["total_rows"] == 0
    with pytest.raises(br.RuleError, match='no column "nothing"'):
        counts(T, "nothing > 0")


class TestPartitions:
    @pytest.mark.parametrize(
        ("values", "rule"),
        [
            (pa.array(["007", "a b%41/é=?#", None]), "p == '007'"),
            (pa.array([-7, 7, None], pa.int8()), "p < 0"),
            (pa.array([0.1, 2.0, None], pa.float32()), "p < 1"),
            (pa.array([True, False, None]), "p"),
            (pa.array([Decimal("1.50"), Decimal("20.00"), None]), "p == 1.5"),
            (pa.array([dt.date(1969, 1, 1), dt.date(2026, 1, 1), None]), "year(p) == 1969"),
            (pa.array([1, 1 << 50, None], pa.timestamp("us", "UTC")), "year(p) == 1970"),
            (pa.array([1, 1 << 50, None], pa.timestamp("us")), "p < '2000-01-01'"),
        ],
        ids=lambda value: str(getattr(value, "type", "")),
    )
    def test_values_have_their_types(self, values, rule):
        table = pa.table({"p": values, "id": [0, 1, 2]})
        append(table, "a b", partition_by=["p"])
        assert not is_streamed("a b")
        assert read("a b").sort_by("id") == table
        assert_rows(DeltaTable("a b"), delta_scan("a b"))
        br.lake.process_and_write_lake("a b", CLEAN, TRASH, rules=[rule])
        assert pq.read_table(CLEAN) == table[:1]

    def test_empty_text_is_null_as_the_protocol_says(self):
        append(pa.table({"id": [0], "p": [""]}), partition_by=["p"])
        assert read(T)["p"].to_pylist() == pl.read_delta(str(T))["p"].to_list() == [None]

    def test_a_filter(self, history):
        found = br.filter.filter_files_parallel(T, [], "K=01")
        assert (found["total_rows"], found["pruned_dirs"]) == (4, 1)
        with pytest.warns(br.BasalticWarning, match="every partition is pruned"):
            br.filter.validate(T, [], "k=2")
        with pytest.raises(ValueError, match="not all partitioned by.*are: k"):
            br.filter.validate(T, [], "s=new")

    def test_a_filtered_run_leaves_the_other_outputs(self, history):
        br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
        DeltaTable(T).delete("id in (0, 1)")
        br.lake.process_and_write_lake(T, CLEAN, TRASH, "k=1", rules=[])
        assert ids(read(CLEAN)) == [0, 2, 4, 5, 6, 7, 8, 9]

    def test_a_filtered_run_after_another_partitioning(self):
        append(rows(0, 4))
        br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
        write_deltalake(
            T, rows(0, 4), mode="overwrite", schema_mode="overwrite", partition_by=["k"]
        )
        with pytest.warns(br.BasalticWarning, match="Run again without a partition filter"):
            br.lake.process_and_write_lake(T, CLEAN, TRASH, "k=1", rules=[])
        assert ids(read(CLEAN)) == [1, 3]

    def test_a_key_with_an_underscore_is_not_hidden(self):
        append(pa.table({"id": [0], "_p": [1]}), partition_by=["_p"])
        br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
        assert read(CLEAN).to_pylist() == [{"id": 0, "_p": 1}]


class TestDeletionVectors:
    @pytest.fixture
    def live(self, rng):
        """One file of several row groups, of which one is deleted whole, and others in part."""
        table = rows(0, 5000)
        nested = [None if n % 7 == 0 else {"l": [n] * (n % 3)} for n in range(5000)]
        table = table.append_column("n", pa.array(nested))
        append(table, configuration=VECTORS)
        (add,) = logged(T, "add")
        pq.write_table(table, T / add["path"], row_group_size=700)
        add["size"] = (T / add["path"]).stat().st_size
        gone = {0, 4999, *range(700, 1400), *rng.sample(range(3500), 500)}
        delete_by_vector(T, add, gone)
        return table.filter([n not in gone for n in range(5000)])

    def test_rows(self, live, tunings):
        assert not is_streamed(T)
        assert_rows(T, delta_scan(T))
        for tuning in tunings():
            assert read(T).to_pylist() == live.to_pylist(), tuning
            assert counts(T, "s == 's1'")[0] == live["s"].to_pylist().count("s1"), tuning

    def test_slices_pass_over_them_whatever_a_map_says(self, live):
        append(live[:3])
        with pytest.warns(br.BasalticWarning, match="deletion_vector"):
            br.lake.create_map(T)
        whole = live["id"].to_pylist() + live["id"][:3].to_pylist()
        for offset in 0, 1, 550, 600, 2000, len(live) - 1, len(live), len(live) + 2, 5000:
            got = br.read.slice_rows(T, offset, 90)["id"].to_pylist()
            assert got == whole[offset : offset + 90]

    def test_they_are_in_no_bound_key_or_report(self, live):
        low, high = live["id"][0], live["id"][-1]
        rules = [f"min(id) == {low}", f"max(id) == {high}", "id > 0", "UNIQUE (s) KEEP FIRST"]
        report = br.filter.validate(T, rules)
        assert report.aggregates["ok"].to_pylist() == [True, True]
        assert (report.total_rows, report.clean_rows) == (len(live), 3)
        with ThreadPoolExecutor(2) as pool:
            assert findings(br.filter.validate(T, rules, executor=pool)) == findings(report)
        assert query("SELECT count(*), max(id) FROM 't'") == [(len(live), high.as_py())]

    def test_a_new_vector_puts_the_outputs_out_of_date(self, live):
        def write():
            with ThreadPoolExecutor(2) as pool:
                options = {"rules": [], "incremental": True, "executor": pool}
                written = br.lake.process_and_write_lake(T, CLEAN, TRASH, **options)
            return written.report.total_files, written[1]

        assert [write(), write()] == [(1, len(live)), (0, len(live))]
        assert pq.read_table(CLEAN).to_pylist() == live.to_pylist()
        delete_by_vector(T, logged(T, "add")[-1], range(1, 5000))
        assert (write(), ids(read(CLEAN))) == ((1, 1), [0])
        delete_by_vector(T, logged(T, "add")[-1], range(5000))
        assert (write(), contents(CLEAN)) == ((1, 0), {})

    def test_in_a_partition_with_an_odd_name(self):
        table = pa.table({"id": [0, 1, 2], "p": ["a b%41/é"] * 3})
        append(table, "a b", partition_by=["p"], configuration=VECTORS)
        delete_by_vector("a b", logged("a b", "add")[0], [1])
        assert (ids(read("a b")), is_streamed("a b")) == ([0, 2], False)

    def test_a_lost_vector_is_an_error(self, live):
        next(T.glob("*.bin")).unlink()
        with pytest.raises(OSError, match="Delta table that deltalake cannot read"):
            br.filter.validate(T, [], on_error="skip")

    def test_a_file_that_is_too_short_for_its_vector(self, live):
        pq.write_table(live[:9], next(T.glob("*.parquet")))
        with pytest.raises(OSError, match="has 9 rows, where its table has noted 5000"):
            read(T)


class TestSchemas:
    @pytest.mark.parametrize("mode", ["name", "id"])
    def test_renamed_swapped_and_dropped(self, mode):
        pair = {"x": 1, "y": 2}
        table = pa.table(
            {"id": [0, 1], "a": [1, 2], "b": [3, 4], "gone": [5, 6], "p": ["u", "v"]}
            | {"s": [pair, None], "l": [[pair, None], None]}
            | {"m": pa.array([[("k", pair)], None], pa.map_(pa.string(), pa.array([pair]).type))}
        )
        append(table, partition_by=["p"], configuration={"delta.columnMapping.mode": mode})
        assert read(T).sort_by("id").to_pylist() == table.to_pylist()
        br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])

        def change(fields):
            _, a, b, gone, _, s, listed, mapped = fields
            for struct in s["type"], listed["type"]["elementType"], mapped["type"]["valueType"]:
                struct["fields"][0]["name"], struct["fields"][1]["name"] = "y", "x"
                struct["fields"].reverse()
            a["name"], b["name"] = "b", "a"
            gone["metadata"] = {
                "delta.columnMapping.id": 99,
                "delta.columnMapping.physicalName": "c",
            }

        change_schema(T, change, **{"delta.columnMapping.maxColumnId": "99"})
        swapped = {"x": 2, "y": 1}
        first = {"id": 0, "b": 1, "a": 3, "gone": None, "p": "u"}
        first |= {"s": swapped, "l": [swapped, None], "m": [("k", swapped)]}
        assert not is_streamed(T)
        assert read(T).sort_by("id").to_pylist()[0] == first
        assert_rows(T, delta_scan(T))
        assert counts(T, "a > b", "s.x == 2") == (1, 1)
        br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[], incremental=True)
        assert pq.read_table(CLEAN).sort_by("id").to_pylist()[0] == first

    def test_added_columns_and_fields(self):
        append(pa.table({"id": [0], "s": [{"x": 1}]}))
        append(
            pa.table({"id": [1], "s": [{"x": 2, "y": "b"}], "new": [[1.5]]}), schema_mode="merge"
        )
        assert_rows(T, delta_scan(T))
        assert counts(T, "new IS NULL") == (1, 1)

    def test_widened_types(self):
        columns = {"id": pa.array([1], "i4"), "f": pa.array([0.1], "f4"), "d": [Decimal("1.5")]}
        append(pa.table(columns))
        require(T, "typeWidening")

        def change(fields):
            for field, kind in zip(fields, ["long", "double", "decimal(20,3)"], strict=True):
                field["type"] = kind

        change_schema(T, change)
        assert not is_streamed(T)
        assert read(T).to_pylist() == [{"id": 1, "f": 0.10000000149011612, "d": Decimal("1.500")}]

    def rewritten(self, table, stored, **options):
        append(table)
        pq.write_table(stored, next(T.glob("*.parquet")), **options)
        return T

    def test_files_of_other_writers(self):
        at = pa.array([1_000_000, None], pa.timestamp("us", "UTC"))
        table = pa.table({"id": [0, 1], "at": at, "s": ["a", None], "l": [["a"], None]})
        large = table["l"].cast(pa.large_list(pa.large_string()))
        stored = pa.table({"l": large, "S": table["s"].dictionary_encode(), "at": at, "id": [0, 1]})
        self.rewritten(table, stored, use_deprecated_int96_timestamps=True)
        assert read(T, format="csv").to_pylist() == table.to_pylist()
        br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
        assert pq.read_table(CLEAN)["at"] == table["at"]

    @pytest.mark.parametrize(
        ("stored", "problem"),
        [
            ({"id": ["1"]}, "type utf8, where its table has int32"),
            ({"id": [1 << 40]}, "do not fit"),
            ({"id": pa.array([None], "i4")}, "has nulls"),
            ({"other": [1]}, "lacks the column"),
        ],
    )
    def test_a_file_that_does_not_fit(self, stored, problem):
        schema = pa.schema([pa.field("id", pa.int32(), nullable=False)])
        with pytest.raises(OSError, match=f"parquet: .*{problem}"):
            read(self.rewritten(pa.table([[1]], schema), pa.table(stored)))

    def test_column_types_apply_to_its_columns(self, history):
        assert set(read(T, column_types={"k": pa.string()})["k"].to_pylist()) == {"0", "1"}


class TestRefusals:
    def test_an_unknown_feature_is_left_to_the_library(self, history):
        require(T, "fromTheFuture")
        with pytest.raises(ValueError, match="Delta table that deltalake cannot read"):
            read(T)

    def test_a_path_that_the_library_takes_for_another(self, history):
        append(rows(0, 1), "aA")
        with pytest.raises(ValueError, match="would take its path for .*aA"):
            read(T.rename("a%41"))

    def test_a_forked_child_hears_why_the_library_fails(self, history):
        code = """
            import multiprocessing
            br.filter.validate("t", [])
            with multiprocessing.get_context("fork").Pool(1) as pool:
                try:
                    pool.apply_async(br.filter.filter_files_parallel, ("t", [])).get(60)
                except OSError as error:
                    print(error)
        """
        assert "deltalake cannot read: Forked process" in run_python(code)

    def test_without_the_extra(self, history, monkeypatch):
        monkeypatch.setitem(sys.modules, "deltalake", None)
        with pytest.raises(ImportError, match=r"Delta table.*basaltic-red\[delta\]"):
            read(T)

    def test_a_vacuumed_version(self, history):
        DeltaTable(T).vacuum(0, dry_run=False, enforce_retention_duration=False)
        with pytest.raises(FileNotFoundError, match="parquet"):
            read(DeltaTable(T, version=0))
        with pytest.warns(br.BasalticWarning, match="skipped"):
            assert not br.filter.validate(DeltaTable(T, version=0), [], on_error="skip").ok

    def test_what_would_take_its_files(self, history):
        for target in T, DeltaTable(T), [T]:
            with pytest.raises(ValueError, match="table, and this call takes only files"):
                br.lake.ingest(target, "copy")
        for target in ".", T / "k=1":
            with pytest.raises(ValueError, match="give its directory as the target"):
                read(target)
        with pytest.warns(br.BasalticWarning, match="the list has files of a Delta table"):
            read(DeltaTable(T).file_uris())
        with pytest.raises(ValueError, match="one of them is a table"):
            read([T, DeltaTable(T, version=1)])

    def test_one_of_its_files(self, history):
        with pytest.warns(br.BasalticWarning, match="the file is part of a Delta table.*/t$"):
            read(DeltaTable(T).file_uris()[0])

    @pytest.mark.parametrize("output", ["t/clean", "t/a/b/c", "t/k=1/new", "t/_delta_log"])
    def test_writing_other_rows_into_it(self, history, output):
        pq.write_table(rows(0, 2), "other.parquet")
        before = contents(T)
        for write in (
            lambda: br.lake.process_and_write_lake("other.parquet", CLEAN, output, rules=[]),
            lambda: br.lake.generate_gold_table("other.parquet", output, "v1", rules=[]),
            lambda: br.lake.ingest("other.parquet", output),
        ):
            with pytest.raises(ValueError, match="/t is a Delta table, which only its own library"):
                write()
        assert contents(T) == before

    @pytest.mark.parametrize("output", ["t", "t/clean", "t/k=1", "t/_delta_log", "."])
    def test_writing_into_it(self, history, output):
        before = contents(T)
        for target in T, DeltaTable(T), [T]:
            with pytest.raises(ValueError, match="Use another directory|separate directory"):
                br.lake.generate_gold_table(target, output, "v1", rules=[])
        assert contents(T) == before

    def test_a_file_outside_of_it(self, history, monkeypatch):
        outside = parquet(Path("elsewhere/a.parquet"), {"id": [77], "s": ["x"]}).absolute()
        add = {"path": outside.as_uri(), "partitionValues": {"k": "5"}, "modificationTime": 1}
        commit(T, {"add": add | {"size": outside.stat().st_size, "dataChange": True}})
        br.lake.process_and_write_lake(T, CLEAN, TRASH, rules=[])
        assert ids(read(CLEAN)) == [*history, 77]

        monkeypatch.setenv("BASALTIC_RED_DATA_ROOT", str(T.absolute()))
        with pytest.raises(PermissionError):
            read(T)
        monkeypatch.setattr(delta, "_LATEST_READER", 0)
        with pytest.raises(PermissionError, match="only its own library"):
            read(T)

    def test_other_outputs_stay(self, history):
        br.lake.process_and_write_lake(text(Path("a.csv"), "id\n50\n"), CLEAN, TRASH, rules=[])
        append(rows(60, 61), "other")
        for target in "other", T:
            br.lake.process_and_write_lake(target, CLEAN, TRASH, rules=[])
        assert ids(read(CLEAN)) == [*history, 50, 60]
