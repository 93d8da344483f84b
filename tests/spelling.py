"""What the tests of text against other values share."""

from pathlib import Path

import pytest

import basaltic_red as br
import packing
from helpers import text
from reading import heard


def told(call):
    """Return a call's result and its warnings, without the directory of the files."""
    return heard(Path.cwd() / "in", call)


def split(data, *rules, **options):
    """Return the clean rows of a file or frame, and the warnings."""
    call = br.filter.filter_matrix if isinstance(data, Path) else br.filter.filter_table
    return told(lambda: call(data, list(rules), read_options=br.ReadOptions(**options)).clean)


def kept(data, *rules, **options):
    clean, said = split(data, *rules, **options)
    return clean["id"].to_pylist(), said


def refusal(data, *rules, error=br.RuleError, **options):
    with pytest.raises(error) as raised:
        split(data, *rules, **options)
    return str(raised.value).replace(f"{Path.cwd()}/", "")


def csv(content, name="in.csv"):
    return text(Path(name), content)


def workbook(rows):
    return text(Path("in.xlsx"), packing.workbook_bytes(packing.workbook(Sheet=rows)))


def strays(name, cell, file="in.csv"):
    return (
        f'column "{name}" is read as text because of a few cells, the first being "{cell}". '
        "ReadOptions(column_types=...) keeps its type and sends their rows to trash. "
        f"This is in: {file}"
    )


def unread(rule, name, kind, advice, cell):
    return (
        f'rule 0 "{rule}" could read none or few of the cells of the text column "{name}" as '
        f'{kind}, and the others break it. {advice}. Such a cell is: "{cell}" in in.csv'
    )


DATE_ADVICE = "a date or timestamp", "ReadOptions(date_format=...) gives their spelling"
ORDER = 'whose order is unclear. Set ReadOptions(date_order="dmy"), "mdy" or "ymd"'
SCALE = (
    'whose scale is unclear. ReadOptions(percent="fraction") reads 12% as 0.12, '
    'and ReadOptions(percent="points") as 12'
)
