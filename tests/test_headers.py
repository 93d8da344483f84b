"""Titles, headers of two rows and missing headers, in delimited text and in workbooks."""

import openpyxl
import pytest

from helpers import read, text
from reading import assert_every_call_gives, columns_and_warnings, refusal

TITLE = (
    "a title above the header is left out. ReadOptions(skip_rows=...) says where the table starts. "
    "This is in: "
)
LIKE_DATA = (
    "the first row is read as the header, though it looks like data. "
    "ReadOptions(has_header=False) keeps it as a row. This is in: "
)
TWO_ROWS = (
    "the header seems to have a second row, which is read as data. "
    "ReadOptions(skip_rows=...) makes that row the header. This is in: "
)


@pytest.fixture(params=["a.csv", "a.xlsx"])
def table(request, tmp_path):
    """Write rows, which are given with a slash between them."""

    def write(rows):
        path = tmp_path / request.param
        if path.suffix == ".csv":
            return text(path, rows.replace(" / ", "\n") + "\n")
        book = openpyxl.Workbook()
        for row in rows.split(" / "):
            book.active.append([int(c) if c.isdigit() else c or None for c in row.split(",")])
        book.save(path)
        return path

    return write


@pytest.mark.parametrize(
    "rows",
    [
        "id,fare / 1,3 / 2,-4 / 3,5 /  / Checked,by,finance",
        "id,fare / 1,3 /  / zone,fare,trips / all,29,12 / north,3,1 / south,4,2",
        "id,fare / 1,3 / 2,4 / zone,fare,trips,tips / all,29,12,1",
        "zone,fare / north,3 / south,pending / east,4 / west,5 /  / zone,fare,trips / all,12,4",
        "order,fare / #1001,3 / #1002,4 /  / zone,fare,trips / all,7,2",
        "name,town / Ann,Oslo / Bob,Rome /  / Checked,by,finance",
        "name,town,job / Ann,Oslo,cook / Bob,Rome,vet /  / a,b,c,d / 1,2,3,4 / 1,2,3,4 / 1,2,3,4",
        "id / 1 / 2 / 3 /  / Checked,by",
        "name / Ann / Bob / Cy /  / Checked,by",
    ],
)
def test_a_table_is_never_a_title(rows, table):
    path = table(rows)
    if path.suffix == ".csv":
        assert "cells, but the" in refusal(path)
    columns, _ = columns_and_warnings(path, on_bad_line="trash")
    header, first = (row.split(",") for row in rows.split(" / ")[:2])
    assert [str(columns[name][0]) for name in header] == first


@pytest.mark.parametrize(("first", "second"), [",;", ";,"])
def test_nor_above_one_with_another_delimiter(first, second, tmp_path):
    content = "id~name\n1~Ann\n2~Bob\n\n".replace("~", first) + "a~b~c\n".replace("~", second) * 9
    columns, _ = columns_and_warnings(text(tmp_path / "a.csv", content))
    assert columns["name"][:2] == ["Ann", "Bob"]


def test_the_error_for_a_second_table(tmp_path):
    rows = "".join(f"{i},3\n" for i in range(1, 13))
    path = text(tmp_path / "a.csv", f"id,fare\n{rows}\nzone,fare,trips\nall,29,12\n")
    assert refusal(path) == (
        "a.csv: line 15 has 3 cells, but there are 2 columns. If the table starts there, set "
        'ReadOptions(skip_rows=...). ReadOptions(on_bad_line="trash") sends such lines to trash'
    )
    assert read(path, skip_rows=14).to_pylist() == [{"zone": "all", "fare": 29, "trips": 12}]


@pytest.mark.parametrize(
    "title",
    [
        "Trips / 2025-01-14 / ",
        "Trips / of the year / by zone / in euros / not final / ",
        "Account,12345 / Name,Ann / From,2025-01-01 / Currency,EUR / ",
        "Bank,North / Account,12345 / Name,Ann / From,2025-01-01 / ",
        "Report,Trips / Made,2025-01-14 / ",
        "Report:,Trips / Rows:,1 / Pages:,1 / Copies:,2 / ",
        "# made,by / # 1,2 / # 3,4 / # 5,6",
    ],
)
def test_a_title_is_no_table(title, table):
    path = table(f"{title} / id,zone,fare / 1,north,3")
    want = {"id": [1], "zone": ["north"], "fare": [3]}
    assert columns_and_warnings(path) == (want, [TITLE + path.name])


@pytest.mark.parametrize(
    "rows",
    [
        "100,zone1,100.5 / 101,zone2,101.5 / 102,zone0,102.5",
        "Ann,Oslo,34 / Bob,Rome,51",
        "Ann,2025-01-14 / Bob,2025-02-03",
        "Ann,1987 / Bob,1990",
        "Ann,$4.20 / Bob,$13.00",
        "Ann,true / Bob,false",
        "Ann,ann@example.org / Bob,bob@example.org",
        "A-1001,north / A-1002,south",
        "Ann,north / Bob,north / Cy,south / Di,north",
        "1,north,N/A / 2,south,4",
        "1,north,pending / 2,south,4 / 3,east,5",
        "1,north",
    ],
)
def test_a_first_row_that_looks_like_data(rows, table):
    path = table(rows)
    assert columns_and_warnings(path)[1] == [LIKE_DATA + path.name]
    assert len(read(path, has_header=True)) == rows.count(" / ")
    columns, _ = columns_and_warnings(path, has_header=False)
    assert len(columns["column_1"]) == rows.count(" / ") + 1


@pytest.mark.parametrize(
    "rows",
    [
        "id,2023,2024 / 1,5,7 / 2,6,-1",
        "id,2023,2024",
        "zone,2023,2024 / north,1500,3200",
        "zone,1,2,3 / north,5,7,9",
        "id,10,20,50 / 1,5,7,9",
        "zone,2025-01-01,2025-02-01 / north,5,7",
        "zone,0-17,18-64 / north,5,7",
        "q1,q2 / a1,b2 / a2,b1",
        "name,town / Ann,Oslo / name,town / Bob,Rome / name,town",
        ",name,fare / 0,Ann,3 / 1,Bob,4",
    ],
)
def test_a_header_that_does_not(rows, table):
    assert len(read(table(rows))) == rows.count(" / ")


def test_a_missing_header_warns_in_every_call(table):
    path = table("1,north / 2,south")
    assert_every_call_gives(path, {"1": [2], "north": ["south"]}, [LIKE_DATA + path.name])


@pytest.mark.parametrize(
    "above", [",Spring,,Autumn,", "Ride,Spring,Spring,Autumn,Autumn", "a,b,c,d,e"]
)
def test_a_header_of_two_rows(above, table):
    path = table(f"{above} / id,n,fare,n,tip / 1,2,3,4,5 / 2,3,4,5,6")
    message = refusal(path, "fare > 0")
    assert message.startswith('rule 0 "fare > 0": a.')
    assert f"\nWarning: {TWO_ROWS}{path.name}" in message
    assert read(path, skip_rows=1)["fare"].to_pylist() == [3, 4]
