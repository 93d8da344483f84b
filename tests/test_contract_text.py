"""The text of a contract, as drafts and imports write it."""

import random
import tomllib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from basaltic_red._contract import toml

PIECES = ["'", "''", '"', "\\", "\n", "\r", "\t", "\x00", "\x7f", "\x85", "\u202e", "`", "#"]
PIECES += ["${X}", "a", " ", "é", "\U0001f600", "\U000e0001", "\nversion = 2\n", "]", "- "]


def test_it_reads_as_a_person_would_write_it():
    table = toml.Table(
        "orders",
        {"source": "landing/orders", "tolerance": 0.05, "read": {"date_order": "dmy"}},
        [
            toml.Column("id", pa.int64(), required=True, comments=["The key."]),
            toml.Column("unit price", pa.decimal128(10, 2)),
        ],
        [
            toml.Entry(br.Rule(r"code MATCHES '\d+'", name="code", tolerance=0.05)),
            toml.Entry(br.Rule("id > 0"), ["Or this:"], active=False),
        ],
        notes=["- one\ntwo"],
    )
    assert toml.contract([table], ["A draft."]).split("\n\n") == [
        "# A draft.",
        'version = 1\nstate = "state"',
        '[table.orders]\nsource = "landing/orders"\ntolerance = 0.05\nread = { date_order = "dmy" }\n# - one\n#   two',
        '[table.orders.columns]\n# The key.\nid = { type = "int64", required = true }\n"unit price" = "decimal(10,2)"',
        "[[table.orders.rule]]\nname = \"code\"\nexpression = '''code MATCHES '\\d+''''",
        '# Or this:\n# [[table.orders.rule]]\n# expression = "id > 0"\n# tolerance = 0.0\n',
    ]


def test_any_text_stays_text():
    rng = random.Random(1)
    for _ in range(500):
        text = "".join(rng.choices(PIECES, k=rng.randrange(1, 6)))
        rules = [toml.Entry(br.Rule(text), [text], active) for active in (True, False)]
        columns = [toml.Column(text, pa.string(), comments=[text])]
        table = toml.Table(text, {"include": [text]}, columns, rules, [text], [text])
        written = toml.contract([table], [text])
        assert written.replace("\n", "").isprintable()
        terms = {"include": [text], "columns": {text: "string"}, "rule": [{"expression": text}]}
        assert tomllib.loads(written) == {"version": 1, "state": "state", "table": {text: terms}}


@pytest.mark.parametrize(
    "odd", ["a`b", "${HOME}", "$${x", "$HOME", 'it\'s "so"', "null", "a.b", "1", "Order"]
)
def test_odd_names_and_paths_run(tmp_path, odd):
    (tmp_path / odd).mkdir()
    pq.write_table(pa.table({odd: [odd, "other"]}), tmp_path / odd / "a.parquet")
    rule = br.Rule(f"{toml.rule_name(odd)} == {toml.rule_text(odd)}", tolerance=1)
    terms = {"source": toml.path(odd), "clean": "lake", "trash": "trash"}
    table = toml.Table(
        toml.table_name(odd), terms, [toml.Column(odd, pa.string())], [toml.Entry(rule)]
    )
    (tmp_path / "c.toml").write_text(toml.contract([table]))
    assert br.load_contract(tmp_path / "c.toml").run().deliveries["clean_rows"].to_pylist() == [1]


def test_names_of_tables_and_types():
    assert toml.table_name("../a/b", ["A_B"]) == "a_b_2"
    assert toml.table_name("??") == "table"
    nested = pa.list_(pa.struct({"a b": pa.date32(), "c": pa.map_(pa.string(), pa.float32())}))
    assert toml.type_name(nested) == 'list<struct<"a b": date, c: map<string, float32>>>'
    assert toml.type_name(pa.timestamp("ms", "Asia/Tokyo")) == "timestamp[ms, tz=Asia/Tokyo]"
    with pytest.raises(ValueError, match="type"):
        toml.type_name(pa.dictionary(pa.int8(), pa.string()))
