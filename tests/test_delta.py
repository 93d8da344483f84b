"""Delta tables as targets, against deltalake's own scans."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import basaltic_red as br
from basaltic_red._cli import main
from basaltic_red._targets import delta
from deltas import CLEAN, TRASH, VECTORS, T, append, rows
from helpers import contents, counts, query, read
from tables import assert_rows, commit, delete_by_vector, delta_scan, ids, logged

pytestmark = pytest.mark.usefixtures("in_tmp")


@pytest.fixture(params=["our reader", "the stream"])
def either_way(request, monkeypatch):
    if request.param == "the stream":
        monkeypatch.setattr(delta, "_LATEST_READER", 0)


@pytest.mark.usefixtures("either_way")
class TestEveryCall:
    def test_each_version(self, live_ids):
        assert_rows(T, delta_scan(T))
        for version in range(4):
            assert_rows(DeltaTable(T, version=version), delta_scan(T, version=version))
        DeltaTable(T).optimize.compact()
        DeltaTable(T).create_checkpoint()
        assert ids(read(T)) == live_ids

    def test_filtering(self, live_ids):
        rules = ["k == 0", "s != 'new'"]
        clean, trash = br.filter.filter_matrix(T, rules)
        assert (ids(clean), ids(trash)) == ([0, 2, 6, 8], [1, 4, 5, 7, 9])
        assert ids(br.filter.filter_table(DeltaTable(T), rules).clean) == ids(clean)
        assert sum(len(batch) for batch, _ in br.filter.filter_batches(T, rules)) == 4
        assert counts(T, *rules) == (4, 5)  # A rule on a partition column prunes nothing.
        assert sum(map(len, br.read.preview_sample(T, 7, rules=rules))) == 7
        assert br.read.slice_cols(T, ["k", "id"], 0, 99).column_names == ["k", "id"]

    def test_rules_across_rows(self, live_ids):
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

    def test_sql(self, live_ids):
        assert query("SELECT k, count(*), sum(id) FROM 't' GROUP BY k ORDER BY k") == [
            (0, 5, 20),
            (1, 4, 22),
        ]
        tables = {"old": DeltaTable(T, version=1), "new": DeltaTable(T)}
        assert query("FROM old EXCEPT FROM new ORDER BY id", tables=tables) == [
            (3, 1, "s0"),
            (4, 0, "s1"),
        ]

    def test_describing(self, live_ids):
        described = br.dictionary.export_data_dictionary_md(T, "columns.md")
        assert "| 2 | k | int64 |" in described
        assert br.graph.generate_er_graph(T).count("{") == 1

    def test_the_writers_follow_the_table(self, live_ids):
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

    def test_the_command_line(self, live_ids, capsys):
        assert main(["check", "t", "-r", "id != 3"]) == 0
        assert main(["check", "t", "-r", "s != 'new'"]) == 1
        assert main(["split", "t", "clean", "trash", "-r", "k < 2", "--schema", "t"]) == 0
        assert ids(read(CLEAN)) == live_ids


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
