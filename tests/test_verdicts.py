"""A report that is ok, and an exit status of 0, mean good data. Trash that is filtered again stays honest."""

import json
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from basaltic_red._cli import main
from helpers import parquet, query, read, text

pytestmark = pytest.mark.usefixtures("in_tmp")

IN = Path("in")
TYPED = {"x": pa.float64()}


def write(rules=("x > 0",), **options):
    return br.lake.process_and_write_lake("in", "clean", "trash", rules=list(rules), **options)


def check(content, **options):
    options = br.ReadOptions(column_types=TYPED, **options)
    return br.filter.validate(text(Path("a.csv"), content), ["id > 0"], read_options=options)


def test_an_empty_file_beside_good_ones_is_told():
    text(IN / "a.csv", "x\n1\n")
    text(IN / "header.csv", "x\n")
    text(IN / "none.csv", "")
    with pytest.warns(br.BasalticWarning, match="failed exports: none.csv$"):
        assert br.filter.validate(IN, ["x > 0"]).ok


class TestUnreadableRows:
    ONE_OF_FOUR = "id,x\n1,5\n2,EUR 6\n3,7\n4,8\n"

    def test_some_warn(self):
        with pytest.warns(br.BasalticWarning, match="1 of 4 rows .* row 1 of a.csv.*EUR 6"):
            report = check(self.ONE_OF_FOUR)
        assert (report.ok, report.unreadable_rows, report.trash_rows) == (True, 1, 1)

    def test_all_of_a_file_fail(self):
        with pytest.warns(br.BasalticWarning, match="2 of 2 rows"):
            report = check("id,x\n1,EUR 5\n2,EUR 6\n")
        assert not report.ok
        assert "1 file without a readable row" in str(report)

    def test_a_good_file_does_not_hide_an_unreadable_one(self):
        text(IN / "a.csv", "x\n" + "1\n" * 100)
        text(IN / "b.csv", "x\nEUR 5\n")
        with pytest.warns(br.BasalticWarning, match="1 of 101 rows"):
            assert not write(schema=pa.schema(TYPED)).report

    @pytest.mark.parametrize(("tolerance", "ok"), [(0, False), (0.24, False), (0.25, True)])
    def test_tolerance(self, tolerance, ok):
        assert check(self.ONE_OF_FOUR, bad_row_tolerance=tolerance).ok is ok

    def test_malformed_lines_count_too(self):
        report = check("id,x\n1,5\n2,6,7\n", on_bad_line="trash", bad_row_tolerance=0)
        assert (report.ok, report.unreadable_rows) == (False, 1)

    @pytest.mark.parametrize("tolerance", [-0.1, 2, float("nan"), "1%", True])
    def test_a_bad_tolerance(self, tolerance):
        with pytest.raises(br.BasalticError, match="bad_row_tolerance"):
            br.ReadOptions(bad_row_tolerance=tolerance)

    def test_a_sample_shows_the_text(self):
        options = br.ReadOptions(column_types=TYPED, bad_row_tolerance=1)
        path = text(Path("a.csv"), self.ONE_OF_FOUR)
        report = br.filter.validate(path, ["x > 0"], read_options=options)
        assert report.samples["values"].to_pylist() == [[("x", "EUR 6")]]
        (sample,) = json.loads(report.to_json())["unreadable_samples"]
        assert (sample["file"], sample["row"], sample["text"]) == ("a.csv", 1, "EUR 6")


@pytest.mark.parametrize(("x", "ok"), [([1], True), ([-1], False), ([], False)])
def test_a_report_is_as_true_as_it_is_ok(x, ok):
    report = br.filter.validate(pa.table({"x": pa.array(x, pa.int8())}), ["x > 0"])
    assert (bool(report), report.ok) == (ok, ok)


@pytest.mark.parametrize(
    ("arrival", "flags", "ok"),
    [
        (None, [], True),
        ("x\n2\n", [], True),
        ("", [], False),
        ("x\n", [], False),
        ("x\n-1\n", [], False),
        ("x\nEUR 5\n", [], False),
        ("x\n1,2,3\n", ["--on-error", "skip"], False),
    ],
)
@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.filterwarnings("default::basaltic_red.BasalticWarning")
def test_status_text_and_json_agree(arrival, flags, ok, as_json, capsys):
    split = ["split", "in", "clean", "trash", "-r", "x IS NULL OR x > 0", "--incremental"]
    split += ["--type", "x=float64", *flags]
    text(IN / "1.csv", "x\n1\n")
    assert main(split) == 0
    if arrival is not None:
        text(IN / "2.csv", arrival)
    capsys.readouterr()

    assert main([*split, "--json"] if as_json else split) == (0 if ok else 1)
    printed = capsys.readouterr().out
    assert (json.loads(printed)["ok"] if as_json else "FAILED" not in printed) is ok


def test_an_incremental_run_with_nothing_to_do_is_ok():
    text(IN / "1.csv", "x\n1\n")
    write(incremental=True)
    report = write(incremental=True).report
    assert (report.ok, report.total_files) == (True, 0)
    assert "nothing to do" in str(report)


def test_a_file_that_does_not_fit_the_schema_is_skipped():
    text(IN / "1.csv", "x,channel\n1,web\n")
    text(IN / "2.csv", "x\n2\n")
    schema = pa.schema([("x", pa.int64())])
    with pytest.raises(ValueError, match="channel"):
        write(schema=schema)
    with pytest.warns(br.BasalticWarning, match="1.csv"):
        report = write(schema=schema, on_error="skip").report
    assert ([e.file for e in report.errors], report.ok) == (["1.csv"], False)
    assert read("clean").to_pylist() == [{"x": 2}]


@pytest.mark.filterwarnings("default::basaltic_red.BasalticWarning")
def test_a_damaged_input_is_skipped_for_the_schema_too(capsys):
    text(IN / "1.parquet", "")
    text(IN / "2.csv", "x\n2\n")
    split = ["split", "in", "clean", "trash", "-r", "x > 0", "--json", "--on-error", "skip"]
    assert main([*split, "--schema", "in/1.parquet"]) == 2
    assert main([*split, "--schema", "in/"]) == 1
    assert [e["file"] for e in json.loads(capsys.readouterr().out)["errors"]] == ["1.parquet"]
    assert read("clean").to_pylist() == [{"x": 2}]


@pytest.mark.filterwarnings("ignore:the written files disagree")
@pytest.mark.parametrize("emptied", [False, True])
def test_schema_changes_reach_back_to_earlier_runs(emptied):
    first = text(IN / "1.csv", "x,amount\n1,2\n")
    write(incremental=True)
    if emptied:
        first.unlink()
    text(IN / "2.csv", "x,amount_usd\n1,2\n")
    changes = write(incremental=True).report.schema_changes.select(["file", "column", "change"])
    assert [tuple(row.values()) for row in changes.to_pylist()] == [
        ("2.csv", "amount", "dropped"),
        ("2.csv", "amount_usd", "added"),
    ]


class TestTrashAgain:
    RULES = ("x IS NULL OR x > 0",)

    @pytest.fixture
    def trash(self):
        text(IN / "a.csv", "id,x\n1,EUR 8\n2,-3\n3,4\n4,5,6\n")
        options = br.ReadOptions(column_types=TYPED, on_bad_line="trash", bad_row_tolerance=1)
        write(self.RULES, read_options=options)
        return pq.read_table("trash")

    def test_an_unreadable_row_stays_trash(self, trash):
        again = br.filter.filter_matrix("trash", [])
        assert again.clean.to_pylist() == [{"id": 2, "x": -3}]
        assert again.trash["audit_raw"].to_pylist() == ["EUR 8", "4,5,6"]
        assert br.filter.filter_table(trash, []).trash.num_rows == 2

    @pytest.mark.parametrize(
        "elsewhere",
        [
            lambda: pq.read_table("trash"),
            lambda: pl.read_parquet("trash"),
            lambda: br.sql.execute_sql("FROM 'trash'"),
            lambda: pl.read_parquet("trash").drop("day").to_pandas().rename_axis("number"),
        ],
        ids=["pyarrow", "polars", "sql", "index"],
    )
    @pytest.mark.filterwarnings("ignore:trash that has lost its metadata")
    def test_an_added_column_mends_no_line(self, elsewhere):
        text(IN / "day=1/a.csv", "id,x\n1,2\n4,5,6\n")
        write(self.RULES, read_options=br.ReadOptions(on_bad_line="trash", bad_row_tolerance=1))
        clean, trash = br.filter.filter_table(elsewhere(), self.RULES)
        assert (clean.num_rows, trash["audit_raw"].to_pylist()) == (0, ["4,5,6"])

    @pytest.mark.parametrize(
        "change",
        [
            lambda trash: trash.set_column(1, "x", pa.array(trash["x"].to_numpy())),
            lambda trash: trash.set_column(1, "amount", trash["x"]),
            lambda trash: trash.remove_column(1),
        ],
        ids=["nan", "renamed", "dropped"],
    )
    def test_losing_the_null_mends_nothing(self, trash, change):
        assert br.filter.filter_table(change(trash), []).clean["id"].to_pylist() == [2]

    def test_clearing_the_reason_releases_a_row(self, trash):
        assert br.filter.filter_table(trash.drop(["audit_parse_error"]), []).clean.num_rows == 3

    def test_until_its_cell_has_a_value(self, trash):
        mended = trash.set_column(1, "x", pa.array([8.0, 3.0, None]))
        clean = br.filter.filter_table(mended, self.RULES).clean
        assert clean.to_pylist() == [{"id": 1, "x": 8}, {"id": 2, "x": 3}]

    @pytest.mark.parametrize(
        "elsewhere",
        [
            lambda: pl.read_parquet("trash").with_columns(pl.col("x").abs()),
            lambda: pl.read_parquet("trash").to_pandas().eval("x = abs(x)"),
            lambda: br.sql.execute_sql("SELECT * REPLACE (abs(x) AS x) FROM 'trash'"),
        ],
        ids=["polars", "pandas", "sql"],
    )
    def test_trash_that_was_mended_elsewhere(self, elsewhere):
        text(IN / "a.csv", "x\n-3\n")
        write()
        with pytest.warns(br.BasalticWarning, match="lost its metadata"):
            assert br.filter.filter_table(elsewhere(), ["x > 0"]).clean.to_pylist() == [{"x": 3}]

    @pytest.mark.parametrize("code", [pa.uint64(), pa.decimal128(38, 0)])
    def test_trash_whose_names_came_back_in_upper_case(self, code):
        text(IN / "a.csv", "x\n-3\nEUR 8\n")
        write(
            read_options=br.ReadOptions(column_types=TYPED, bad_row_tolerance=1), with_source=True
        )
        stored = pq.read_table("trash")
        folded = pa.table({name.upper(): stored[name] for name in stored.column_names})
        folded = folded.set_column(1, "AUDIT_ERROR_CODE", folded[1].cast(code))
        with pytest.warns(br.BasalticWarning, match="lost its metadata"):
            clean, trash = br.filter.filter_table(folded, [])
        assert clean.to_pylist() == [{"X": -3}]
        assert trash.column_names == ["X", *stored.column_names[1:]]
        assert trash["audit_raw"].to_pylist() == ["EUR 8"]

    def test_another_audit_name_in_upper_case_is_data(self):
        data = pa.table({"x": [0], "AUDIT_RAW": ["r"], "AUDIT_ERROR_CODE": ["E1"]})
        trash = br.filter.filter_table(data, ["x > 0"]).trash
        assert br.filter.filter_table(trash, []).clean.to_pylist() == data.to_pylist()

    def test_audit_reasons_goes_with_the_other_audit_columns(self):
        text(IN / "a.csv", "x\n-3\n")
        write()
        assert br.filter.filter_table(br.filter.explain("trash"), []).clean.column_names == ["x"]

    def test_audit_reasons_alone_is_data(self):
        parquet(IN / "a.parquet", {"x": [1], "audit_reasons": ["late"]})
        write()
        assert query("SELECT * FROM 'clean'") == [(1, "late")]
