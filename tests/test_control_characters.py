"""Control characters in names never reach a message, a warning or Markdown raw."""

import pickle
import warnings

import openpyxl
import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import parquet, query, read, text

pytestmark = pytest.mark.usefixtures("in_tmp")

odd_names = pytest.mark.parametrize(
    "name", ["a\x1b[31m", "a\nWarning: b", "a\rb", "a\x7f\x9b", "a\u2028b", "a\u202eb"], ids=ascii
)


def said(call):
    """Return the messages of a call's warnings and error."""
    messages = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            call()
        except br.BasalticError as error:
            messages += [str(error), error.args[0]]
    return messages + [str(warning.message) for warning in caught]


@odd_names
def test_messages_are_one_printable_line(name, tmp_path):
    text(tmp_path / f"bad/{name}.csv", "x\n1\n2,3\n")
    text(tmp_path / f"hidden/_{name}.csv", "x\n1\n")
    text(tmp_path / "hidden/a.csv", "x\n1\n")
    parquet(tmp_path / f"drift/{name}=1/a.parquet", {name: [2**53 + 1]})
    parquet(tmp_path / f"drift/{name}=2/a.parquet", {name: [0.5]})
    calls = [
        lambda: read("bad"),
        lambda: read("hidden"),
        lambda: read("drift"),
        lambda: read(name),
        lambda: query("FROM 'drift'"),
        lambda: br.filter.validate("bad", ["x > 0"], on_error="skip"),
        lambda: br.filter.validate("drift", ["y > 0"], on_missing="error"),
        lambda: br.filter.validate("drift", [f'"{name}x" > 0'], on_missing="error"),
        lambda: br.read.slice_cols("drift", ["y"], 0, 1),
        lambda: br.load_rules(text(tmp_path / f"{name}.toml", "junk")),
    ]
    for number, call in enumerate(calls):
        messages = said(call)
        assert messages, number
        assert all(map(str.isprintable, messages)), messages


def test_the_name_of_a_sheet():
    book = openpyxl.Workbook()
    book.active.title = "a\nb\x9b"
    book.active.append(["x"])
    book.save("a.xlsx")
    assert r"a\nb\u009b" in said(lambda: read("a.xlsx", sheet="other"))[0]


def test_a_report_and_its_errors(tmp_path):
    text(tmp_path / "in/a\x1b[31m\n.csv", "x\n1\n2,3\n")
    text(tmp_path / "in/b.csv", "x\n-1\n")
    with pytest.warns(br.BasalticWarning, match=r"a\\x1b\[31m\\n\.csv"):
        report = br.filter.validate("in", {"paid\x1b\nforged": "x > 0"}, on_error="skip")
    ((file, error),) = report.errors
    assert file == "a\x1b[31m\n.csv"
    assert error.isprintable()
    with pytest.raises(AssertionError) as raised:
        report.raise_if_failed()
    assert str(raised.value) == str(report)
    assert r"paid\x1b\nforged" in str(report)


def test_the_caret_keeps_its_line_and_its_place():
    with pytest.raises(br.RuleError) as raised:
        br.filter.filter_table(pa.table({"x": [1]}), ['"a\x1b\nb" > > 0'])
    first, rule, caret = str(raised.value).split("\n")
    assert first.isprintable()
    assert (rule, caret) == (r'  "a\x1b b" > > 0', " " * 14 + "^")
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_the_lines_of_a_failed_query_are_kept(tmp_path):
    parquet(tmp_path / "a.parquet", {"a\x1b": [1]})
    lines = said(lambda: query("SELECT ab FROM 'a.parquet'"))[0].split("\n")
    assert len(lines) > 1
    assert all(map(str.isprintable, lines))
    parquet(tmp_path / "a.parquet", {"a\nb": [1]})
    assert said(lambda: query("SELECT ab FROM 'a.parquet'"))[0].isprintable()


@odd_names
def test_markdown(name, tmp_path):
    field = pa.field(name, pa.struct({name: pa.int8()}), metadata={"comment": name})
    path = parquet(tmp_path / f"{name}.parquet", pa.schema([field]).empty_table())
    page = br.dictionary.export_data_dictionary_md(path, "page.md")
    assert [line.isprintable() for line in page.split("\n")] == [True] * 4
    graph = br.graph.generate_er_graph(path)
    assert [line.isprintable() for line in graph.split("\n")] == [True] * 7
    assert name[1] == "\n" or f"#{ord(name[1])};" not in graph
