"""Quotes, escapes and separators, and the signs that a file has others than it is read with."""

import csv
import gzip
import io

import pytest

import basaltic_red as br
from basaltic_red._cli import main
from helpers import read, text
from reading import assert_every_call_gives, columns_and_warnings, refusal

BACKSLASH = {"escape": "\\"}
SWALLOWED = (
    "a quoted cell holds lines that look like rows, as it would between two stray quotes. "
    'ReadOptions(quote="") reads them as rows. This is in: a.csv (line {})'
)
SPLIT = (
    "a backslash comes before a line break or separator that seems to be part of a cell. "
    'ReadOptions(escape="\\\\") reads it so. This is in: a.csv (line {})'
)
TRASH = '. ReadOptions(on_bad_line="trash") sends such lines to trash'
USE_ESCAPE = '. If backslashes escape in this file, set ReadOptions(escape="\\\\")'
USE_NO_QUOTE = '. If its quotes are plain text, set ReadOptions(quote="")'
BAD_QUOTE = "has a quoted cell that is never closed, or text after its closing quote"


@pytest.mark.parametrize(
    ("written", "options", "value"),
    [
        (r'"the \"blue\" van"', BACKSLASH, 'the "blue" van'),
        (r'"5\""', BACKSLASH, '5"'),
        (r'"a""b\\"', BACKSLASH, 'a"b\\'),
        (r"\"a\, b\'", BACKSLASH, "\"a, b'"),
        ("up\\\ndown", BACKSLASH, "up\ndown"),
        ("up\r\\\ndown", BACKSLASH, "up\r\ndown"),
        ("up\\\r", BACKSLASH, "up\r"),
        (r"a\tb\nc\r\0\Z", BACKSLASH, "a\tb\nc\r\0\x1a"),
        (r"C:\\new\\", BACKSLASH, "C:\\new\\"),
        (r"C:\temp\data", BACKSLASH, r"C:\temp\data"),
        (r"\N", BACKSLASH, None),
        pytest.param(
            r"\\N", BACKSLASH, r"\N", marks=pytest.mark.filterwarnings("ignore:the text column")
        ),
        (r"a^,b^^^n\n", {"escape": "^"}, r"a,b^^n\n"),
        (r'"a""b\"', {"escape": '"'}, 'a"b\\'),
        ('"Tiny" house', {"quote": ""}, '"Tiny" house'),
        ('"a"', {"quote": ""}, '"a"'),
        (r'"a\,b', {"quote": "", **BACKSLASH}, '"a,b'),
        ("'it''s, \"so\"\n'", {"quote": "'"}, 'it\'s, "so"\n'),
        (r"'it\'s'", {"quote": "'", **BACKSLASH}, "it's"),
        ("|a,b|", {"quote": "|"}, "a,b"),
    ],
)
def test_a_cell(written, options, value, csv_file, tunings):
    path = csv_file(f"a,n,b\nx,1,y\n{written},2,{written}\n")
    want = {"a": ["x", value], "n": [1, 2], "b": ["y", value]}
    for _ in tunings():
        assert read(path, **options).to_pydict() == want


def test_one_escape_covers_a_crlf_where_lines_end_so(csv_file):
    path = csv_file("n,a\r\n1,up\\\r\ndown\r\n\\N,x\r\n")
    assert read(path, **BACKSLASH).to_pydict() == {"n": [1, None], "a": ["up\r\ndown", "x"]}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("dialect", "options"),
    [
        ({"quoting": csv.QUOTE_NONE, "escapechar": "\\", "delimiter": "\t"}, BACKSLASH),
        ({"quoting": csv.QUOTE_ALL, "escapechar": "\\", "doublequote": False}, BACKSLASH),
        ({"quotechar": "'"}, {"quote": "'"}),
    ],
    ids=["mysql", "spark", "single"],
)
def test_a_dialect_holds_across_blocks_and_calls(dialect, options, pack, csv_file, rng):
    cells = ["x" + "".join(rng.choices("an,\t\"'\n\\", k=rng.randrange(60))) for _ in range(200)]
    want = {"n": list(range(20_000)), "a": rng.choices(cells, k=20_000)}
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n", **dialect)
    writer.writerows([list(want), *zip(*want.values(), strict=True)])
    assert_every_call_gives(csv_file(pack(out.getvalue().encode())), want, **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,note\n1,"the \\"blue\\" van"\n2,"plain"\n', f"line 2 {BAD_QUOTE}{USE_ESCAPE}{TRASH}"),
        ('id\ttitle\n1\t"Tiny" house tour\n2\tplain\n', f"line 2 {BAD_QUOTE}{USE_NO_QUOTE}{TRASH}"),
        ('id,a\n1,"open\n2,b\n', f"line 2 opens a quote that never closes{USE_NO_QUOTE}{TRASH}"),
        ("id,a\n1,x\\,y\n", f"line 2 has 3 cells, but there are 2 columns{USE_ESCAPE}{TRASH}"),
        (
            "id,a\n1,'x,y'\n",
            "line 2 has 3 cells, but there are 2 columns. "
            f'If single quotes enclose its cells, set ReadOptions(quote="\'"){TRASH}',
        ),
        (
            'id,a,b\n1,x,"y\n2,x,y\n3,12",y\n',
            f"line 2 has 4 cells, but there are 3 columns{USE_NO_QUOTE}{TRASH}",
        ),
        ('id,"a" b\n1,2\n', f"line 1, the header, {BAD_QUOTE}{USE_NO_QUOTE}"),
    ],
)
def test_an_error_names_the_option_that_reads_the_file(content, message, csv_file):
    assert refusal(csv_file(content)) == f"a.csv: {message}"


@pytest.mark.parametrize(
    ("content", "advice"),
    [('id,s\n1,"a\\"b"\n', 'set --escape "\\\\"'), ('id,s\n1,"a" b\n', 'set --quote ""')],
)
def test_the_command_line_names_the_flags(content, advice, csv_file, capsys):
    assert main(["slice", str(csv_file(content))]) == 2
    assert advice in capsys.readouterr().err


def test_the_usual_delimiter_cannot_be_the_quote(csv_file):
    assert 'its delimiter "," cannot be the quote' in refusal(csv_file("a,b\n"), quote=",")


class TestStrayQuotes:
    TITLES = 'id\ttitle\tqty\n1\t"Open ended\t5\n2\tplain\t-6\n3\tpipe 12"\t7\n4\tlast\t8\n'

    def test_the_rows_between_them(self, csv_file):
        path = csv_file(self.TITLES)
        assert columns_and_warnings(path)[1] == [SWALLOWED.format(2)]
        assert read(path, quote="").to_pydict() == {
            "id": [1, 2, 3, 4],
            "title": ['"Open ended', "plain", 'pipe 12"', "last"],
            "qty": [5, -6, 7, 8],
        }
        assert read(path, quote='"')["id"].to_pylist() == [1, 4]

    @pytest.mark.parametrize(
        "content",
        [
            TITLES.replace("\n", "\r\n"),
            TITLES.replace("\n", "\r"),
            TITLES.replace("\t", ","),
            TITLES + TITLES.partition("\n")[2] * 50,
            'id,title\n1,"Open\n2,pipe 12"\n',
            "id,same\n" + '1,"\n' * 60,
            'id\ta\tb\n1\t"x\ty\n\n2\tx\ty\n3\tx\t12"\n',
            'name\ttown\n"Ann\tOslo\nBob\tRome\nCy"\tBonn\n',
        ],
        ids=range(8),
    )
    def test_they_warn(self, content, csv_file, tunings):
        for _ in tunings():
            assert columns_and_warnings(csv_file(content))[1] == [SWALLOWED.format(2)]

    @pytest.mark.parametrize(
        "row",
        [
            '1,"line one\nline two",5',
            '1,"Flat 2,Main St\nSpringfield,IL",5',
            'Ann,"Flat 2, Main St\nSpringfield, IL",Oslo',
            '"Ann","a,b\nc,d",Oslo',
            '1,"a,b,c,d\n2,f,g,h",5',
        ],
    )
    def test_a_cell_of_several_lines_does_not(self, row, csv_file):
        assert len(read(csv_file(f"a,b,c\n{row}\n"))) == 1

    @pytest.mark.parametrize("pack", [bytes, gzip.compress])
    def test_far_into_a_file(self, pack, csv_file):
        path = csv_file(pack(b"n\ta\n" + b"1\tx\n" * 30_000 + b'2\t"x\n3\ty\n4\tz"\n'))
        want = {"n": [1] * 30_000 + [2], "a": ["x"] * 30_000 + ["x\n3\ty\n4\tz"]}
        assert_every_call_gives(path, want, [SWALLOWED.format(30_002)])


class TestBackslashes:
    def test_a_row_that_is_split(self, csv_file):
        path = csv_file("id\tnote\tqty\n1\tup\\\ndown\t5\n2\tflat\t6\n")
        assert SPLIT.format(2) in columns_and_warnings(path)[1]
        want = {"id": [1, 2], "note": ["up\ndown", "flat"], "qty": [5, 6]}
        assert read(path, **BACKSLASH).to_pydict() == want

    @pytest.mark.parametrize(
        "content",
        [
            "a,b\nx,up\\\ndown\nx,y\n",
            "a,b\r\nx,up\\\r\ndown\r\nx,y\r\n",
            "a,b,c\nx,up\\\nand\\\ndown,z\n",
            "a,b\nx,C:\\\\dir\\\ndown\n",
            "a\nup\\\ndown\n",
            'a,b\nx,"pipe 12\\"\nlong"\n',
            "a,b\n" + "x,up\\\ndown\n" * 60,
            "a,b,c\n" + "x,up\\\nand\\\ndown,z\n" * 60,
            "a,b,c\nx,y\\,z,\nx,y,z\nx,y,z\n",
        ],
        ids=range(9),
    )
    def test_they_warn(self, content, csv_file, tunings):
        for _ in tunings():
            assert columns_and_warnings(csv_file(content))[1] == [SPLIT.format(2)]

    def test_they_warn_where_a_block_ends(self, csv_file):
        block = 512 << 10
        for rows in range(block // 8 - 3, block // 8 + 1):
            path = csv_file("a,b\n" + "xxx,yyy\n" * rows + "xxx,up\\\ndown\nxxx,yyy\n")
            with pytest.warns(br.BasalticWarning, match="a backslash comes before"):
                br.filter.validate(path, [])

    @pytest.mark.parametrize(
        "content",
        [
            "n,dir\n1,C:\\temp\\\n2,data\\\n3,D:\\\n\n",
            "dir,n\nC:\\temp\\,1\ndata\\,2\nD:\\,3\n",
            "dir\nC:\\temp\\\nD:\\\n\\\\host\\share\\\n",
            "n,dir,size\n1,data\\\n2,x,7\n3,y,8\n",
        ],
        ids=range(4),
    )
    def test_windows_paths_do_not(self, content, csv_file):
        assert len(read(csv_file(content))) == 3

    def test_a_large_file_of_paths(self, csv_file):
        assert len(read(csv_file("n,dir\n" + "1,C:\\temp\\\n" * 300_000))) == 300_000


def test_single_quotes_warn(csv_file):
    path = csv_file("id,name\n1,'Ann'\n2,'Bob'\n")
    assert columns_and_warnings(path)[1] == [
        'cells in single quotes are read with their quotes. ReadOptions(quote="\'") takes them off. '
        "This is in: a.csv"
    ]
    assert read(path, quote="'")["name"].to_pylist() == ["Ann", "Bob"]


def test_hives_separator(csv_file):
    path = csv_file("id\x01fare\n1\x013\n2\x014\n")
    assert read(path).to_pydict() == {"id": [1, 2], "fare": [3, 4]}
    path = csv_file("1\x01a,b\n2\x01c,d\n")
    assert read(path, has_header=False)["column_2"].to_pylist() == ["a,b", "c,d"]


class TestEndOfFileMark:
    @pytest.mark.parametrize("end", ["\r\n\x1a", "\x1a", "\r\n\x1a\r\n", "\r\n" + "\x1a" * 100])
    @pytest.mark.parametrize("rows", [2, 30_000])
    def test_it_is_no_data(self, end, rows, csv_file):
        path = csv_file("id,fare" + "\r\n1,3" * rows + end)
        assert_every_call_gives(path, {"id": [1] * rows, "fare": [3] * rows})

    @pytest.mark.parametrize(
        ("name", "content", "want"),
        [
            ("a.csv", b"a\x1a", []),
            ("a.csv", "a\nx\n\x1a".encode("utf-16"), ["x"]),
            ("a.csv.gz", gzip.compress(b"a\nx\n\x1a"), ["x"]),
            ("a.csv", b"a\nx\x1ay\n\x1a\nz\n", ["x\x1ay", "\x1a", "z"]),
            ("a.jsonl", b'{"a":"x"}\r\n\x1a', ["x"]),
            ("a.json", b'[{"a":"x"}]\x1a', ["x"]),
            ("a.msgpack", b"\x81\xa1a\x1a", [26]),
        ],
        ids=range(7),
    )
    def test_only_at_the_end_of_text(self, name, content, want, tmp_path):
        assert read(text(tmp_path / name, content)).to_pydict() == {"a": want}
