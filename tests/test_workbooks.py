"""Which sheet is read, what its cells become, and files that are laid out otherwise."""

import datetime as dt
import io
import re
import struct
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

import basaltic_red as br
from helpers import read, text
from packing import workbook, workbook_bytes, zipped
from reading import assert_every_call_gives, columns_and_warnings, heard, refusal

JAN, FEB = [["id", "fare"], [1, 3]], [["id", "fare"], [2, -1]]
OTHERS = (
    'only the sheet "{}" is read, though there is data in {} too. '
    "ReadOptions(sheet=...) picks one. This is in: a.xlsx"
)
HIDDEN = (
    'the sheet "Jan" is read, though it is hidden. '
    "ReadOptions(sheet=...) picks one by its name. This is in: a.xlsx"
)
ERRORS = "cells that hold an error are read as null. This is in: a.xlsx ({})"


@pytest.fixture
def saved(tmp_path):
    """Save a workbook. ``edit`` turns the name and the bytes of each part into others."""

    def save(book, edit=lambda name, data: (name, data)):
        with zipfile.ZipFile(io.BytesIO(workbook_bytes(book))) as archive:
            parts = dict(edit(name, archive.read(name)) for name in archive.namelist())
        return text(tmp_path / "a.xlsx", zipped(parts, zipfile.ZIP_STORED))

    return save


class TestSheets:
    def test_others_that_hold_data_are_named(self, saved):
        path = saved(workbook(Jan=JAN, Blank=[[" "]], Names=[["id"]], Feb=FEB, Sums=[["=1+1"]]))
        said = [OTHERS.format("Jan", '"Feb", "Sums"')]
        assert_every_call_gives(path, {"id": [1], "fare": [3]}, said)
        assert read(path, sheet=0)["id"].to_pylist() == [1]
        assert read(path, sheet="Feb")["id"].to_pylist() == [2]

    def test_an_empty_one_is_not_the_default(self, saved):
        book = workbook(Blank=[], Styled=[], Feb=FEB)
        book["Styled"]["B2"].number_format = "0.00"
        assert read(saved(book)).to_pydict() == {"id": [2], "fare": [-1]}
        assert read(saved(book), sheet=0).shape == read(saved(workbook(A=[], B=[]))).shape == (0, 0)

    def test_nor_is_a_chart(self, saved):
        book, chart = workbook(Jan=JAN), BarChart()
        chart.add_data(Reference(book["Jan"], 1, 1, 1, 2))
        book.create_chartsheet("Chart", 0).add_chart(chart)
        path = saved(book)
        assert read(path).to_pylist() == read(path, sheet=1).to_pylist() == [{"id": 1, "fare": 3}]
        assert refusal(path, sheet=0) == (
            'a.xlsx: its sheet "Chart" is a chart, which has no cells. Its sheets are: Chart, Jan'
        )

    @pytest.mark.parametrize("state", ["hidden", "veryHidden"])
    def test_a_hidden_one_is_said_to_be(self, state, saved):
        book = workbook(Jan=JAN, Feb=FEB)
        book["Jan"].sheet_state, book.active = state, 1
        path = saved(book)
        assert columns_and_warnings(path)[1] == [OTHERS.format("Jan", '"Feb"'), HIDDEN]
        assert columns_and_warnings(path, sheet=0)[1] == [HIDDEN]
        assert read(path, sheet="Jan")["id"].to_pylist() == [1]

    def test_an_error_from_a_cover_sheet_names_the_others(self, saved):
        path = saved(workbook(About=[["Notes"], ["Monthly"]], Feb=FEB))
        others = OTHERS.format("About", '"Feb"')
        first, second = refusal(path, "fare > 0").split("\n")
        assert 'a.xlsx has no column "fare"' in first
        assert second == f"Warning: {others}"
        for call in (
            lambda: br.filter.validate(path, ["fare > 0"]),
            lambda: br.filter.validate(path.parent, ["fare > 0"]),
            lambda: list(br.filter.filter_batches(path, ["fare > 0"])),
            lambda: br.read.slice_cols(path, ["fare"], 0, 1),
        ):
            with pytest.raises(ValueError, match='data in "Feb" too'):
                call()

    def test_damage_to_another_does_not_stop_the_read(self, saved):
        def cut(name, data):
            return name, data[:100] if name.endswith("sheet2.xml") else data

        path = saved(workbook(Jan=JAN, Feb=FEB), cut)
        assert columns_and_warnings(path)[1] == [OTHERS.format("Jan", '"Feb"')]
        assert "damaged" in refusal(path, sheet="Feb")


class TestCells:
    @pytest.mark.parametrize("shown", ["[h]:mm:ss", "[hh]:mm", "[mm]:ss", "[S]", "[Red][h]:mm;@"])
    def test_elapsed_times(self, shown, saved):
        days = [0.5, 1.5, 400, -0.25, 0, 1.5 / 86_400]
        book = workbook(Times=[["v"], *([d] for d in days)])
        for (cell,) in book["Times"]["A2:A7"]:
            cell.number_format = shown
        assert read(saved(book))["v"].to_pylist() == [dt.timedelta(d) for d in days]

    LOOKUPS = (["id", "zone", "fare"], [1, "North", 3], [2, "#N/A", "#DIV/0!"], ["#REF!"] * 3)

    def test_errors_are_null(self, saved):
        want = {"id": [1, 2, None], "zone": ["North", None, None], "fare": [3, None, None]}
        path = saved(workbook(Rides=self.LOOKUPS))
        assert_every_call_gives(path, want, [ERRORS.format("#N/A in B3")])
        assert read(path, null_values=["#N/A", "#DIV/0!", "#REF!"]).to_pydict() == want

    def test_errors_do_not_fit_a_declared_number(self, saved):
        path = saved(workbook(Rides=self.LOOKUPS))
        options = br.ReadOptions(column_types={"fare": pa.int64()})
        (clean, trash), _ = heard(
            path, lambda: br.filter.filter_matrix(path, [], read_options=options)
        )
        assert clean["id"].to_pylist() == [1]
        assert trash["audit_raw"].to_pylist() == ["#DIV/0!", "#REF!"]
        for declared in pa.string(), pa.dictionary(pa.int32(), pa.string()):
            columns, _ = columns_and_warnings(path, column_types=declared)
            assert columns["fare"] == ["3", None, None]

    def test_a_late_cell_beside_the_table_keeps_out_of_its_columns(self, saved):
        rows = [["id", "column_3"], *[[1, 2]] * 200, [3, None, 4]]
        last = read(saved(workbook(Rides=rows))).to_pylist()[-1]
        assert last == {"id": 3, "column_3": None, "column_3_2": 4}

    def test_text_that_spells_an_error_stays(self, saved):
        book = workbook(Rides=[["zone"], ["#REF!"]])
        book["Rides"]["A2"].data_type = "s"
        assert read(saved(book))["zone"].to_pylist() == ["#REF!"]

    @pytest.mark.parametrize(
        ("cell", "value"),
        [
            ('t="inlineStr"><v>7.0</v><is><t>7.</t></is>', "7."),
            ('t="inlineStr"><is><r><t>No</t></r><r><t>rth</t></r></is><v>North</v>', "North"),
            ('t="inlineStr"><v>North</v>', "North"),
            ('t="n"><v>7</v><is><t>7.00</t></is>', 7),
            ('t="str"><v>North</v><is><t>North</t></is>', "North"),
            ("><is><t>North</t></is>", "North"),
        ],
    )
    def test_a_value_beside_an_inline_string(self, cell, value, saved):
        def edit(name, data):
            return name, re.sub(rb'<c r="B2".*?</c>', f'<c r="B2" {cell}</c>'.encode(), data)

        assert read(saved(workbook(Jan=JAN), edit))["fare"].to_pylist() == [value]


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
def test_types_in_either_epoch_below_a_title(epoch, tmp_path):
    row = {
        "zip": "10001",
        "n": 9,
        "day": dt.date(2025, 3, 4),
        "at": dt.datetime(2025, 3, 4, 5, 6, 7),
        "ok": True,
    }
    book = openpyxl.Workbook()
    book.epoch = epoch
    for cells in (
        [None, "Trips"],
        [],
        [None, *row],
        [None, *row.values()],
        [],
        [None, *row.values()],
    ):
        book.active.append(cells)
    book.create_sheet("other").append(["only"])
    book.save(tmp_path / "a.xlsx")
    with pytest.warns(br.BasalticWarning, match="title"):
        assert read(tmp_path).to_pylist() == [row, row]
    assert (
        read(tmp_path, sheet="other").column_names
        == read(tmp_path, sheet=1).column_names
        == ["only"]
    )
    with pytest.raises(ValueError, match="Sheet, other"):
        read(tmp_path, sheet="third")


def replacing(old, new):
    def edit(name, data):
        if name.endswith("sheet1.xml"):
            assert old.encode() in data
            data = data.replace(old.encode(), new.encode())
        return name, data

    return edit


@pytest.fixture
def edited(saved):
    """Save the rows a,b and 1,2 and 3,4, with some of the sheet's XML replaced."""
    return lambda old, new: saved(workbook(A=[["a", "b"], [1, 2], [3, 4]]), replacing(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('</row><row r="3">', '<row r="3">'),
        ('<row r="3">', ""),
        ("</row></sheetData>", "</sheetData>"),
        ("<v>1</v></c>", "<v>1</v>"),
        ("<v>4</v></c>", "<v>4</v>"),
        ('<c r="B2"', '<x r="B2"'),
        ('r="B2"', 'r="A2"'),
    ],
)
def test_a_sheet_whose_tags_would_merge_or_drop_cells_is_damaged(old, new, edited):
    with pytest.raises(OSError, match="a.xlsx.*damaged"):
        read(edited(old, new))


def test_cells_out_of_order_keep_their_columns(edited):
    old = '<c r="A2" t="n"><v>1</v></c><c r="B2"'
    path = edited(old, '<c r="B2" t="n"><v>1</v></c><c r="A2"')
    assert read(path).to_pydict() == {"a": [2, 3], "b": [1, 4]}


def test_a_formula_is_its_stored_result_or_null_with_a_warning(edited):
    path = edited("<v>2</v>", "<f>A2+1</f><v>2</v>")
    assert read(path)["b"].to_pylist() == [2, 4]
    path = edited("<v>2</v>", "<f>A2+1</f><v/>")
    with pytest.warns(br.BasalticWarning, match="formulas"):
        assert read(path)["b"].to_pylist() == [None, 4]


def renamed(old, new, linked=None):
    def edit(name, data):
        if name.endswith(".rels"):
            data = data.replace(old.encode(), (new if linked is None else linked).encode())
        return name.replace(old, new), data

    return edit


def encoded(codec):
    def edit(name, data):
        xml = re.sub(r"^<\?xml.*?\?>", "", data.decode()).replace("&#248;", "ø")
        return name, f'<?xml version="1.0" encoding="{codec}"?>{xml}'.encode(codec)

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        lambda name, data: (name.replace("/", "\\"), data),
        lambda name, data: ("/" + name.upper(), data),
        lambda name, data: (name.replace("_rels/.rels", "unused"), data),
        renamed("xl/", ""),
        renamed("xl/", "book/parts/"),
        renamed("workbook.xml", "main.xml"),
        renamed("sheet1.xml", "my sheet.xml", "my%20sheet.xml"),
        renamed("/xl/worksheets/", "", "..\\xl\\worksheets\\"),
        encoded("UTF-16"),
        encoded("ISO-8859-1"),
    ],
    ids=range(10),
)
def test_other_layouts(edit, saved):
    path = saved(workbook(Jan=[["town", "day"], ["Tromsø", dt.date(2025, 1, 14)]]), edit)
    assert read(path).to_pylist() == [{"town": "Tromsø", "day": dt.date(2025, 1, 14)}]


def compound(stream):
    """Return the start of a file in Microsoft's older container, whose directory lists a stream."""
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(30, b"\0") + struct.pack("<H16xI", 9, 1)
    entries = (name.encode("utf-16-le").ljust(128, b"\0") for name in ("Root Entry", stream))
    return header.ljust(1024, b"\0") + b"".join(entries)


SAVE = ", not an .xlsx workbook. Save it as .xlsx or CSV in a spreadsheet program"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (compound("Workbook"), f"an old .xls workbook{SAVE}"),
        (
            compound("EncryptionInfo"),
            "encrypted. Open it with its password, and save a copy without one",
        ),
        (
            zipped({"[Content_Types].xml": "", "xl/workbook.bin": ""}),
            f"a binary .xlsb workbook{SAVE}",
        ),
        (zipped({"mimetype": "", "content.xml": ""}), f"an OpenDocument file such as .ods{SAVE}"),
        (
            zipped({"rides.csv": "id\n1\n"}),
            "a plain zip archive, not an .xlsx workbook. "
            "If it holds one table, give it the extension .zip",
        ),
        ("<html><table></table></html>", f"HTML or XML{SAVE}"),
        ("id,fare\n1,3\n", 'text, not an .xlsx workbook. ReadOptions(format="csv") reads it'),
        (b"PAR1\x15\0", "a Parquet file, not an .xlsx workbook. Check that its extension is right"),
    ],
    ids=range(8),
)
def test_a_sound_file_of_another_kind_is_not_called_damaged(content, message, tmp_path):
    assert refusal(text(tmp_path / "a.xlsx", content)) == f"a.xlsx: it is {message}"


def test_a_workbook_that_is_cut_off_or_lacks_a_part_is(saved):
    path = saved(workbook(Jan=JAN))
    assert "damaged" in refusal(text(path, path.read_bytes()[:-100]))
    path = saved(workbook(Jan=JAN), lambda name, data: (name.replace("workbook.xml", "x"), data))
    assert 'no part "xl/workbook.xml", as a workbook must. The file is damaged' in refusal(path)
