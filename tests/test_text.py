"""Delimited text as people save it, and the types of text."""

import csv
import datetime as dt
import gzip
import io
from decimal import Decimal

import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import counts, read, text

WANT = {
    "id": [1, 2, 3],
    "city": ["Zürich", "Köln", None],
    "amount": [1234.5, -0.25, 7.0],
    "day": [dt.date(2025, 1, 14), dt.date(2025, 2, 3), dt.date(2025, 12, 31)],
}
PLAIN = "id,city,amount,day\n1,Zürich,1234.5,2025-01-14\n2,Köln,-0.25,2025-02-03\n3,,7,2025-12-31\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def dates(*spellings):
    content = PLAIN
    for day, spelled in zip(WANT["day"], spellings, strict=True):
        content = content.replace(str(day), spelled)
    return content


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.rstrip(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("utf-16-be"),
        PLAIN.encode("cp1252"),
        gzip.compress(PLAIN.encode()),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\r\r\n"),
        "\n" + PLAIN.replace("\n", "\n\n  \n"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ", "),
        PLAIN.replace(",", "  |  "),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("\n", ",,\n").replace(",,", "", 1),
        '"' + PLAIN.replace(",", '","').replace("\n", '"\n"')[:-1],
        PLAIN.replace("1234.5", '"1,234.5"'),
        "sep=:\n" + PLAIN.replace(",", ":"),
        *(PLAIN.replace("-0.25", minus) for minus in ("\u22120.25", "(0.25)", "0.25-")),
        GERMAN,
        GERMAN.replace("1234,5", "1.234,5"),
        GERMAN.replace("1234,5", "1\u202f234,5"),
        dates("14/01/2025", "03/02/2025", "31/12/2025"),
        dates("1/14/2025", "2/3/2025", "12/31/2025"),
        dates("14.1.2025", "3.2.2025", "31.12.2025"),
        dates("2025/01/14", "3 Feb 2025", '"December 31, 2025"'),
    ],
    ids=lambda _: "",
)
def test_as_saved(content, csv_file):
    assert read(csv_file(content)).equals(pa.table(WANT))


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("Trips\n" + PLAIN, "title"),
        ("Trips, all of them\nby us\n\n" + PLAIN, "title"),
        ("Trips;;;\n;;;\n" + GERMAN, "title"),
        ("Trips, all of them\n" + GERMAN.replace(";7;", ";7,0;"), "title"),
        (PLAIN + ",,,\n,,,\n", "nothing but separators"),
    ],
)
def test_what_is_left_out_is_said(content, warning, csv_file):
    with pytest.warns(br.BasalticWarning, match=warning):
        assert read(csv_file(content)).equals(pa.table(WANT))


@pytest.mark.filterwarnings("ignore:column .x. is read as text")
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize(
    ("usual", "odd", "kind", "value"),
    [
        ("1", "2.4", pa.float64(), 2.4),
        ("1", "NA", pa.int64(), None),
        ("1", " 7 ", pa.int64(), 7),
        ("1", "1e3", pa.float64(), 1000),
        ("1", '"1,234"', pa.int64(), 1234),
        ("1", "word", pa.string(), "word"),
        ("1", "007", pa.string(), "007"),
        ("1", "-07", pa.string(), "-07"),
        ("1", "0x1f", pa.string(), "0x1f"),
        ("1", "+14155550100", pa.string(), "+14155550100"),
        ("1", "555 123 456", pa.string(), "555 123 456"),
        ("1", "9223372036854775808", pa.string(), "9223372036854775808"),
        ("1.5", "9007199254740993", pa.string(), "9007199254740993"),
        ("1.5", "1e999", pa.string(), "1e999"),
        ("1.5", ".", pa.string(), "."),
        ("1.5", "1.2.3", pa.string(), "1.2.3"),
        ("1.5", "-.5", pa.float64(), -0.5),
        ("1.5", "5.", pa.float64(), 5),
        ("", "3", pa.int64(), 3),
        ("true", "FALSE", pa.bool_(), False),
        ("word", "NA", pa.string(), "NA"),
        ("word", " a ", pa.string(), " a "),
        ("word", '5" pipe', pa.string(), '5" pipe'),
        ("2025-01-01", "2025-01-01 08:00", pa.timestamp("us"), dt.datetime(2025, 1, 1, 8)),
        ("2025-01-01", "2025-02-30", pa.string(), "2025-02-30"),
        ("2025-01-01 08:00:00", "2025-01-01 25:00:00", pa.string(), "2025-01-01 25:00:00"),
        ("2025-01-01 08:00:00", "2025-01-01 08:00:00Z", pa.string(), "2025-01-01 08:00:00Z"),
        ("2025-01-01T08:00:00Z", "1970-01-01T01:00:01+01:00", pa.timestamp("us", "UTC"), 10**6),
        ("2025-01-01 08:00:00", "1970-01-01 00:00:00.000000001", pa.timestamp("ns"), 1),
        ("03/04/2025", "13/04/2025 1:05 PM", pa.timestamp("us"), dt.datetime(2025, 4, 13, 13, 5)),
    ],
)
def test_types_hold_for_the_whole_file(usual, odd, kind, value, late, csv_file):
    path = csv_file("n,x\n" + f"1,{usual}\n" * (40_000 if late else 2) + f"1,{odd}\n")
    assert read(path)["x"][-1].equals(pa.scalar(value, kind))


@pytest.mark.parametrize(
    ("content", "rule", "options", "option"),
    [
        ("x\n03/04/2025\n05/04/2025\n", "x >= 2025-04-04", {"date_order": "dmy"}, "date_order"),
        ("x\n03/04/25\n05/04/25\n", "x >= '2025-04-04'", {"date_order": "dmy"}, "date_order"),
        ("n;x\n1;1,234\n2;2,500\n", "x >= 2", {"decimal": ","}, "decimal"),
    ],
)
def test_nothing_ambiguous_is_guessed(content, rule, options, option, csv_file):
    path = csv_file(content)
    assert read(path)["x"].type == pa.string()
    with pytest.raises(br.RuleError, match=option):
        counts(path, rule)
    assert counts(path, rule, read_options=br.ReadOptions(**options)) == (1, 1)


@pytest.mark.parametrize(
    ("content", "options", "want"),
    [
        ("", {}, {}),
        ("a,b\n", {}, {"a": [], "b": []}),
        ("a,a,,a_2\n1,2,3,4\n", {}, {"a": [1], "a_3": [2], "column_3": [3], "a_2": [4]}),
        ("a,b\n1\n2,3\n4", {}, {"a": [1, 2, 4], "b": [None, 3, None]}),
        ("n;EUR, net\n1;1,5\n2;2,5\n", {}, {"n": [1, 2], "EUR, net": [1.5, 2.5]}),
        ('a,b\n1,"x;y\nk;v\n1;2\n3;4\n5;6"\n', {}, {"a": [1], "b": ["x;y\nk;v\n1;2\n3;4\n5;6"]}),
        ("tags\nx;y\nz\n", {}, {"tags": ["x;y", "z"]}),
        ('a,b\n"",""\n', {}, {"a": [None], "b": [None]}),
        ("1,2\n", {"has_header": False}, {"column_1": [1], "column_2": [2]}),
        ("x,y\na b\n1 2\n", {"skip_rows": 1, "delimiter": " "}, {"a": [1], "b": [2]}),
        ("a,b\n-1,-1\n2,x\n", {"null_values": ["-1"]}, {"a": [None, 2], "b": [None, "x"]}),
        ("a\n1.234\n", {"thousands": "."}, {"a": [1234]}),
        ("a\nя\n".encode("cp1251"), {"encoding": "cp1251"}, {"a": ["я"]}),
        ("a\n1.50\n", {"column_types": pa.string()}, {"a": ["1.50"]}),
        (
            "a;b\n1,5;x\n",
            {"column_types": {"a": pa.decimal128(3, 1)}},
            {"a": [Decimal("1.5")], "b": ["x"]},
        ),
    ],
)
def test_shapes_and_options(content, options, want, csv_file):
    assert read(csv_file(content), **options).to_pydict() == want


def test_blank_lines_in_one_column_are_not_dropped_in_silence(csv_file):
    assert len(read(csv_file("x\n1\n2\n\n\n"))) == 2
    with pytest.warns(br.BasalticWarning, match="may stand for nulls"):
        assert len(read(csv_file("x\n1\n\n2\n"))) == 2


def test_nor_where_a_block_ends(csv_file):
    block = 512 << 10
    for rows in range(block // 8 - 2, block // 8 + 1):
        path = csv_file("x\n" + "1234567\n" * rows + "\n1234567\n1234567\n")
        with pytest.warns(br.BasalticWarning, match="may stand for nulls"):
            br.filter.validate(path, [])


def test_late_surprises(csv_file):
    body = "1,a,\n" * 300_000
    assert read(csv_file(f"n,s,\n{body}2,é,\n".encode("cp1252")))["s"][-1].as_py() == "é"
    assert read(csv_file(f"n,s,\n{body}2,b,9\n"))["column_3"][-1].as_py() == 9


def test_what_lies_well_past_a_slice_does_not_matter(csv_file):
    path = csv_file("n,x\n" + "1,1\n" * 300_000 + '1,word\n1,"open')
    assert br.read.slice_rows(path, 10, 50_000)["x"].type == pa.int64()


def test_an_empty_file_has_no_rows_whatever_the_rules(csv_file):
    assert counts(csv_file(""), "x > 0") == counts(csv_file("x,y\n"), "x > 0") == (0, 0)


MALFORMED = [
    ("1,2,3\n", "has 3 cells"),
    ('1,"open\n', "never closes"),
    ('1,"a"b\n', "after its closing quote"),
    (b"1,\xff\n", "not valid utf-8"),
]


@pytest.mark.parametrize("before", [1, 400_000])
@pytest.mark.parametrize(("line", "reason"), MALFORMED)
def test_a_malformed_line(line, reason, before, csv_file):
    raw = line if isinstance(line, bytes) else line.encode()
    path = csv_file(b"\xef\xbb\xbfa,b\n" + b"7,x\n" * before + raw + b"8,y\n")
    with pytest.raises(OSError, match=rf"a\.csv: line {before + 2} .*{reason}"):
        counts(path, "a > 0")
    options = br.ReadOptions(on_bad_line="trash")
    clean, trash = br.filter.filter_matrix(path, [], read_options=options, with_source=True)
    assert (len(clean), clean["a"][-1].as_py()) == (before + 1, 8)
    (row,) = trash.to_pylist()
    assert (row["a"], row["audit_source_row"]) == (None, before)
    assert reason in row["audit_parse_error"]
    assert row["audit_raw"] == raw.decode(errors="backslashreplace").rstrip()
    with pytest.raises(OSError, match="no trash"):
        br.read.slice_rows(path, before, 1, read_options=options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2,3\n4,5", "line 3 .*cut off"),
        ("name\nSmith, John\nDoe, Jane\n", "line 2 has 2 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
        (bytes(range(16)) * 50, "binary"),
        ("," * 100_000 + "x\n", "limit of 100000"),
    ],
    ids=range(5),
)
def test_refusals(content, message, csv_file):
    with pytest.raises(OSError, match=message):
        read(csv_file(content))


def test_cells_that_do_not_fit_go_to_trash(csv_file):
    path = csv_file("a,b\n1,2025-01-01\n300,2025-01-02\n2.5,soon\nNA,\n")
    options = br.ReadOptions(column_types={"a": pa.int8(), "b": pa.date32()})
    clean, trash = br.filter.filter_matrix(path, [], read_options=options)
    assert clean["a"].to_pylist() == [1, None]
    assert trash["b"].to_pylist() == [dt.date(2025, 1, 2), None]
    assert trash["audit_raw"].to_pylist() == ["300", "2.5\nsoon"]
    assert counts(path, read_options=options) == (2, 2)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_quotes_and_line_breaks_across_blocks(newline, csv_file, rng, tunings):
    cells = ["x" + "".join(rng.choices('a,"\n', k=rng.randrange(60))) for _ in range(200)]
    rows = [[i, *rng.choices(cells, k=2)] for i in range(40_000)]
    out = io.StringIO()
    csv.writer(out, lineterminator=newline, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [["n", "a", "b"], *rows]
    )
    path = csv_file(out.getvalue())
    for _ in tunings():
        assert [list(row.values()) for row in read(path).to_pylist()] == rows
    br.lake.create_map(path.parent, checkpoint_stride_rows=997)
    for offset in rng.sample(range(40_000), 10):
        assert br.read.slice_rows(path, offset, 1)["a"].to_pylist() == [rows[offset][1]]


class TestRegistration:
    def test_delimited(self, tmp_path):
        path = text(tmp_path / "a.DAT", "1~x,y\n")
        br.formats.register_delimited(".dat", "~", has_header=False)
        assert "dat" in br.formats.list_formats()
        assert (
            read(tmp_path).to_pydict()
            == read(path).to_pydict()
            == {"column_1": [1], "column_2": ["x,y"]}
        )
        assert [br.formats.unregister_format(ext) for ext in ("dat", "dat", "csv")] == [
            True,
            False,
            False,
        ]

    def test_a_reader_shadows_a_format_and_its_failure_names_the_file(self, csv_file):
        path = csv_file("a\n1\n")
        br.formats.register_reader("csv", lambda _: 1 / 0)
        with pytest.raises(OSError, match="a.csv") as raised:
            read(path)
        assert isinstance(raised.value.__cause__, ZeroDivisionError)

    def test_an_unknown_format(self, tmp_path):
        with pytest.raises(ValueError, match="unsupported format"):
            read(text(tmp_path / "a.bin", bytes(range(200))))
