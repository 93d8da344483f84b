"""A contract's file, and its commands."""

import json
import re
import shlex

import pyarrow as pa
import pytest

import basaltic_red as br
from basaltic_red._args.types import parse_type
from basaltic_red._cli import main
from gate import Site, quietly, rule
from helpers import text

COLUMNS = {"id": "int", "x": "text"}


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"tolerence": 1}, "table.t: there is no key 'tolerence'. Did you mean 'tolerance'"),
        ({"tolerance": 5}, "table.t.tolerance: .* 0 to 1"),
        ({"allow_empty": "yes"}, "table.t.allow_empty: it must be a bool"),
        ({"on_redelivery": "overwrite"}, "table.t.on_redelivery: .*'replace'"),
        ({"columns": {}}, "table.t.columns: there is none"),
        ({"columns": {"id": "itn64"}}, "table.t.columns.id.type: 'itn64' is not a type.*'int64'"),
        ({"columns": {"id": {"required": True}}}, "table.t.columns.id.type: it is missing"),
        ({"columns": {"id": {"type": "int", "requierd": True}}}, "Did you mean 'required'"),
        ({"columns": {"id": "int", "ID": "int"}}, "table.t.columns: .*one name"),
        ({"columns": {"id": "int", "x": {"type": "int", "aliases": ["id"]}}}, "one name"),
        ({"columns": {"id": {"type": "int", "nullable": False}}}, "required = true"),
        ({"columns": {"id": {"type": "int", "unique": True}}}, "rule of the table.*UNIQUE"),
        ({"columns": {"id": "timestamp_ntz"}}, "Write timestamp, which"),
        ({"columns": {"id": "datetime64[ns, UTC]"}}, "Write timestamptz"),
        ({"columns": {"id": "VARCHAR(20)"}}, "Write string, and limit length"),
        ({"columns": {"id": "int", "tolerance": 0.1}}, "columns.tolerance: .*above the header"),
        ({"columns": COLUMNS | {"extra_columns": "drop"}}, "extra_columns: .*above the header"),
        ({"columns": COLUMNS | {"read": {"sheet": "a"}}}, "columns.read: .*above the header"),
        ({"rule": [rule("id > 0", exclude="*.md")]}, "no key 'exclude'.*above the header"),
        ({"rule": rule("id > 0")}, "table.t.rule: .*double brackets"),
        ({"exclude": "/a"}, "table.t.exclude: .*no glob"),
        ({"columns": {"audit_raw": "text"}}, "Trash needs the names"),
        ({"rule": [{"expresion": "id > 0"}]}, r"table.t.rule\[0\]: .*Did you mean 'expression'"),
        ({"rule": [rule("id > 0", severity="fatal")]}, r"table.t.rule\[0\]: severity"),
        ({"rule": ["idd > 0"]}, 'table.t: rule 0 .*Did you mean "id"'),
        ({"rule": ["id LIKE 'a%'"]}, "table.t: rule 0"),
        ({"rule": ["id IN (SELECT id FROM tt)"]}, "table.t: .*no table 'tt'. Did you mean 't'"),
        ({"rule": ["id IN (SELECT id FROM 'trash/t')"]}, "which the contract writes"),
        ({"rule": ["id IN (SELECT id FROM 'trash')"]}, "which the contract writes"),
        ({"rule": ["id IN (SELECT id FROM 'lake/*/*.parquet')"]}, "which the contract writes"),
        ({"rule": ["id IN (SELECT id FROM '**/*.parquet')"]}, "which the contract writes"),
        ({"rule": ["id IN (SELECT id FROM read_csv('a.csv'))"]}, "cannot call read_csv"),
        ({"rule": ["id IN (SELECT id FROM t WHERE)"]}, "table.t: the query cannot be parsed"),
        ({"partition_by": ["xx"]}, 'table.t.partition_by: .*Did you mean "x"'),
        ({"partition_by": ["x", "id"]}, "one column must be left"),
        (
            {"columns": COLUMNS | {"s": {"type": "text", "sensitive": True}}, "partition_by": "s"},
            "is sensitive",
        ),
        ({"columns": COLUMNS | {"s": "blob"}, "partition_by": "s"}, "cannot hold a binary"),
        ({"columns": COLUMNS | {"a/b": "int"}, "partition_by": "a/b"}, "would not take that name"),
        ({"expect_every": "nightly"}, "table.t.expect_every: .*no length of time"),
        ({"include": ["../*.csv"]}, "table.t.include: .*no glob"),
        ({"include": []}, "no file would be a delivery"),
        ({"compression": "zip"}, "table.t.compression"),
        ({"read": {"delimeter": ";"}}, "table.t.read: .*Did you mean 'delimiter'"),
        ({"read": {"format": "doc"}}, "table.t.read: there is no format"),
        ({"read": {"column_types": {}}}, "columns gives the types"),
        ({"source": "${NO_SUCH_VARIABLE}/t"}, "table.t.source: .*NO_SUCH_VARIABLE is not set"),
        ({"trash": "$LAKE/t"}, r"table.t.trash: .* is called \$LAKE. Write \$\{LAKE\}"),
        ({"source": "."}, "table.t.source: .* overlaps .*state"),
        ({"trash": "lake/t/bad"}, "table.t.trash: .* overlaps .* table.t.clean"),
        ({"clean": "landing/t/../t/out"}, "overlaps .* table.t.source"),
    ],
)
def test_a_mistake_names_its_place(tmp_path, terms, message):
    with pytest.raises(ValueError, match=f"contract.toml, .*{message}"):
        br.load_contract(Site(tmp_path, t={"columns": COLUMNS} | terms).path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "version: it is missing. A contract starts with version = 1"),
        ("version = 2\nnew = 1", "reads version 1, and not 2"),
        ("version = 1\n[tables.t]", "Did you mean 'table'"),
        ("version = 1\n[table]", "table: there is none"),
        ('version = 1\n[table."../t"]', "cannot be a table's name"),
        ("version = 1\n[table.t]\n[table.T]", "there twice"),
        ("version = 1\n[table.t]", "table.t.source: it is missing"),
        ("version =", "is not TOML"),
        (r'rule = ["\d"]', "Double the backslash"),
    ],
)
def test_a_file_that_is_no_contract(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        br.load_contract(text(tmp_path / "c.toml", content))


def test_a_column_may_be_named_as_a_key_of_its_table_is(tmp_path):
    site = Site(tmp_path, t={"columns": {"source": "text", "read": {"type": "bool"}}})
    site.deliver("1.csv", "source,read\nweb,true\n")
    site.run()
    assert site.clean("source read") == [("web", True)]


def test_a_cycle_is_an_error(tmp_path):
    tables = {
        a: {"columns": COLUMNS, "rule": [f"id IN (SELECT id FROM {b})"]}
        for a, b in ("ab", "bc", "cb")
    }
    with pytest.raises(ValueError, match="in a circle.*b → c → b"):
        br.load_contract(Site(tmp_path, **tables).path)


@pytest.mark.parametrize(
    "query",
    [
        "WITH b AS (SELECT * FROM b WHERE x = 'open') SELECT id FROM b",
        "WITH live AS (SELECT * FROM B WHERE x = 'open') SELECT id FROM live",
        "WITH b AS (SELECT 1 AS id) SELECT id FROM b",
        "SELECT id FROM 'lake/*.csv'",
    ],
)
def test_a_subquery_near_the_name_or_place_of_a_table(tmp_path, query):
    terms = {"columns": COLUMNS}
    site = Site(tmp_path, a=terms | {"rule": [rule(f"id IN ({query})")]}, b=terms)
    text(tmp_path / "lake" / "open.csv", "id\n1\n")
    for table in "ab":
        site.deliver("1.csv", "id,x\n1,open\n2,shut\n", table)
    assert site.run().ok
    assert (site.clean(), site.trash()) == ([1], [2])


def test_tables_share_a_source_that_a_variable_names(tmp_path, monkeypatch):
    monkeypatch.setenv("LANDING", str(tmp_path / "site/landing"))
    shared = {"source": "${LANDING}/a", "columns": COLUMNS}
    site = Site(
        tmp_path / "site", a=shared | {"include": "a_*"}, b=shared | {"include": ["eu/**/b_*.csv"]}
    )
    for i, file in enumerate(["a_1.csv", "eu/a_2.csv", "eu/b_1.csv", "eu/x/b_2.csv", "b_3.csv"]):
        site.deliver(file, f"id,x\n{i},x\n")
    monkeypatch.chdir(tmp_path)
    contract = br.load_contract("site/contract.toml")
    monkeypatch.chdir("/")
    with pytest.warns(br.BasalticWarning, match=r"no table's include.*: [^,]*/a/b_3.csv$"):
        assert contract.run().ok
    assert (site.clean(), site.clean(table="b")) == ([0, 1], [2, 3])

    site.deliver(".b_4.csv.part", "id")
    site.change("b", exclude="./b_*")
    assert site.run().ok  # and it does not warn


def test_a_verdict_claims_no_more_than_was_looked_at(tmp_path, monkeypatch):
    terms = {"columns": COLUMNS, "rule": ["id > 0"]}
    site = Site(tmp_path, a=terms, b=terms, c=terms)
    for table in "ab":
        site.deliver("1.csv", "id,x\n0,x\n", table)
    assert not site.run().ok
    assert str(site.run(only="c")).startswith("PASSED: nothing needs attention in c\n")

    monkeypatch.chdir(tmp_path)
    resolved = site.contract.resolve("a", "landing/a/1.csv", "publish")
    assert str(resolved).startswith("PASSED: nothing is held in a\n")
    with pytest.raises(br.RuleError, match="no column 'idd'. Text goes in .*Did you mean 'id'"):
        site.contract.replay("a", {"id": "idd + 1"})


@pytest.mark.parametrize("where", ["", " "])
def test_an_empty_condition_does_not_fix_every_row(tmp_path, where):
    site = Site(tmp_path, t={"columns": COLUMNS, "rule": [rule("id > 0")]})
    site.deliver("1.csv", "id,x\n0,x\n")
    site.run()
    with pytest.raises(ValueError, match="where is empty"):
        site.contract.replay("t", {"id": "1"}, where=where)
    assert site.trash() == [0]


def test_a_name_in_double_quotes_warns(tmp_path):
    site = Site(tmp_path, t={"columns": COLUMNS, "rule": ['"x" IS NOT NULL']})
    site.deliver("1.csv", "id,x\n0,\n")
    assert "tests the text 'x', and not the column" in quietly(site.run)[1]


def test_the_advice_to_drop_a_file_can_be_pasted(tmp_path, capsys):
    site = Site(tmp_path, t={"columns": COLUMNS})
    name = site.deliver("it's $a.parquet", "junk").name
    site.run()
    with pytest.raises(ValueError, match=re.escape(r"resolve('t', 'it\'s $a.parquet', 'drop'")):
        site.contract.resolve("t", name, "publish")

    assert main(["resolve", str(site.path), "t", name, "publish"]) == 2
    advised = shlex.split(capsys.readouterr().err.partition("resolve CONTRACT")[2])
    assert main(["resolve", str(site.path), *advised]) == 0
    assert site.held() == []


def test_nested_types():
    point = pa.struct({"a b": pa.decimal128(3, 1), "c": pa.list_(pa.int64())})
    for name in (
        'struct<"a b": decimal(3,1), c: list<item: int64>>',
        'STRUCT("a b" DECIMAL(3, 1), c BIGINT[])',
    ):
        assert parse_type(name) == point
    assert parse_type("map<text, int>") == pa.map_(pa.string(), pa.int32())


@pytest.mark.filterwarnings("always::basaltic_red.BasalticWarning")
def test_the_commands(tmp_path, monkeypatch, capsys):
    def run(line):
        status, (out, err) = main(shlex.split(line)), capsys.readouterr()
        return status, out + err

    site = Site(tmp_path, t={"columns": {"id": "int", "x": "int"}, "rule": ["x > 0"]})
    site.deliver("it's.csv", "id,x\n1,1\n2,-2\n")
    monkeypatch.chdir(tmp_path)
    assert run("check landing/t --contract contract.toml --table t")[0] == 1
    assert run("check landing/t --contract contract.toml")[0] == 2
    assert run("check landing/t --contract contract.toml --table t -r 'x > 1'")[0] == 2
    status, out = run("run contract.toml --dry-run --json --only t")
    assert (status, json.loads(out)["deliveries"][0]["outcome"]) == (1, "held")
    assert not (tmp_path / "state").exists()

    status, out = run("run contract.toml --html run.html --now 2026-01-01")
    assert (status, out.splitlines()[0]) == (1, "FAILED: 1 delivery held in t")
    assert "HELD" in (tmp_path / "run.html").read_text()
    advised = next(line for line in out.splitlines() if " publish " in line)
    assert run(advised.partition("basaltic-red")[2].partition("#")[0])[0] == 0
    assert run("run contract.toml")[0] == 0

    assert run("replay contract.toml t --set x=1 --set x=2")[0] == 2
    status, out = run("replay contract.toml t --set 'x=abs(x)' --where 'id = 2'")
    assert (status, out.splitlines()[1]) == (
        0,
        "1 row of t moved to clean (1 fixed); 0 in trash now",
    )
    assert json.loads(run("status contract.toml --json")[1])[0]["clean_rows"] == 2
    assert "2026-01-01" in run("status contract.toml")[1]
    _, held, published = run("history contract.toml")[1].splitlines()[:3]
    assert held.split()[:6] == ["2026-01-01", "00:00", "held", "t", "it's.csv", "2"]
    assert published.endswith("it was resolved with publish")
    assert run("history contract.toml --html history.html") == (0, "")
    assert re.search(r'<svg height.*<rect x="[\d.]+%"', (tmp_path / "history.html").read_text())

    site.change(partition_by="x")
    status, out = run("run contract.toml")
    assert (status, "Use run --migrate to rewrite" in out) == (2, True)
    assert run("run contract.toml --migrate --adopt")[0] == 0
