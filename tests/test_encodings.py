"""Code pages, named and not."""

import gzip

import pytest

from helpers import read, text
from reading import assert_every_call_gives, columns_and_warnings, refusal

IMPLAUSIBLE = (
    "text that is not UTF-8 is read as Windows-1252, but does not look like it. Set "
    "ReadOptions(encoding=...) to its code page, such as cp1250, cp1251 or cp932. "
    'This is in: {} ("{}")'
)
TOWNS = {
    "大阪": "cp932 ms932 shift_jis sjis Shift-JIS windows-31j euc_jp eucjp iso2022_jp",
    "부산": "cp949 uhc euc_kr euckr",
    "北京": "cp936 gbk gb2312 gb18030 euc_cn",
    "臺北": "cp950 big5 big5hkscs",
    "Málaga": "cp850 850 ibm850 cp437 cp858 cp860 cp865 cp037 cp1140 mac_roman macroman latin-1 "
    "latin_1 L1 iso8859_1 ISO-8859-1 cp1252 1252 windows_1252 iso8859_15 latin9 iso8859_16",
    "Łódź": "cp852 cp1250 iso8859_2 latin2 iso8859_13 cp1257",
    "Казань": "cp866 cp855 cp1251 koi8_r koi8_u mac_cyrillic iso8859_5",
    "İzmir": "cp1254 iso8859_9 latin5",
    "Αθήνα": "cp1253 iso8859_7",
    "חיפה": "cp1255 cp862 iso8859_8",
    "ตาก": "cp874 tis_620",
    "é😀": "utf_8 u8 utf-8-sig utf_8_sig utf_16 utf_16_le UTF-16BE utf-32 utf_32_le utf_32_be",
}


@pytest.mark.parametrize(
    ("name", "town"), [(name, town) for town, names in TOWNS.items() for name in names.split()]
)
def test_pythons_names(name, town, tmp_path):
    content = f"id,town\n1,{town}\n".encode(name.replace("windows-31j", "cp932"))
    assert read(text(tmp_path / "a.csv", content), encoding=name)["town"].to_pylist() == [town]


def test_an_unknown_name(tmp_path):
    assert refusal(text(tmp_path / "a.csv", "a\n"), encoding="cp9") == (
        'a.csv: unknown encoding "cp9". Use a name such as utf-8, utf-16, windows-1252 or cp932'
    )


def test_latin_1_reads_every_byte_and_has_the_signs_of_windows(tmp_path):
    path = text(tmp_path / "a.csv", b"id,town\n1,Troms\xf8\n2,a\x8db\n3,\x80 \x93x\x94\n")
    want = {"id": [1, 2, 3], "town": ["Tromsø", "a\x8db", "€ “x”"]}
    assert_every_call_gives(path, want, encoding="latin-1")


def test_utf_32_is_known_by_its_mark(tmp_path):
    assert read(text(tmp_path / "a.csv", "a\né\n".encode("utf-32"))).to_pydict() == {"a": ["é"]}


def test_ebcdic_lines_end_in_nel(tmp_path):
    path = text(tmp_path / "a.csv", "a,b\x851,2\x85".encode("cp037"))
    assert read(path, encoding="cp037").to_pydict() == {"a": [1], "b": [2]}


@pytest.mark.parametrize(
    ("codec", "towns", "shown"),
    [
        ("cp932", ["東京", "横浜"], "“Œ‹ž"),
        ("gbk", ["北京", "上海"], "±±¾©"),
        ("cp1251", ["Казань", "Самара"], "Êàçàíü"),
        ("cp1250", ["Łódź", "Plzeň"], "£ódŸ"),
        ("cp850", ["Köln", "Bonn"], "K”ln"),
    ],
)
@pytest.mark.parametrize(
    ("name", "header", "row"), [("a.csv", "town\n", "{}\n"), ("a.jsonl", "", '{{"town":"{}"}}\n')]
)
def test_another_code_page_warns(codec, towns, shown, name, header, row, tmp_path):
    content = (header + "".join(map(row.format, towns))).encode(codec)
    path = text(tmp_path / name, content)
    garbled = {"town": [town.encode(codec).decode("cp1252") for town in towns]}
    assert columns_and_warnings(path) == (garbled, [IMPLAUSIBLE.format(name, shown)])
    assert read(path, encoding="cp1252").to_pydict() == garbled
    assert read(path, encoding=codec).to_pydict() == {"town": towns}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_far_into_a_file(pack, tmp_path):
    path = text(tmp_path / "a.csv", pack(("a\n" + "Oslo\n" * 30_000 + "Уфа\n").encode("cp1251")))
    want = {"a": ["Oslo"] * 30_000 + ["Óôà"]}
    assert_every_call_gives(path, want, [IMPLAUSIBLE.format("a.csv", "Óôà")])


def test_an_error_that_the_code_page_causes_names_the_option(tmp_path):
    path = text(tmp_path / "a.jsonl", '{"a":"東京表"}\n'.encode("cp932"))  # It ends in a backslash.
    assert "ReadOptions(encoding=...)" in refusal(path)


def test_western_text_does_not_warn(tmp_path):
    notes = ["Größe: 5 m²", "São João", "l’été à Liège", "20 °C ±2", "Þórður", "“€5” – ½ off"]
    notes += ["«AMANHÃ»"]
    path = text(tmp_path / "a.csv", "\n".join(["µg/m³", *notes]).encode("cp1252"))
    assert read(path).to_pydict() == {"µg/m³": notes}


@pytest.mark.parametrize(("word", "shown"), [("Köln", "KÃ¶ln"), ("it’s", "itâ€™s")])
def test_some_utf_8_among_western_text_warns(word, shown, tmp_path):
    path = text(tmp_path / "a.csv", ("a\n" + "Zürich\n" * 50).encode("cp1252") + word.encode())
    assert columns_and_warnings(path)[1] == [
        "text is read as Windows-1252, though some of it is UTF-8 and comes out garbled. "
        f'Write the whole file in one encoding. This is in: a.csv ("{shown}")'
    ]


def test_a_replacement_character_counts_for_utf_8(tmp_path):
    path = text(tmp_path / "a.csv", "a\né\n\ufffd\ufffd\n".encode() + b"\xff\n")
    assert read(path, on_bad_line="trash")["a"].to_pylist() == ["é", "\ufffd\ufffd"]
