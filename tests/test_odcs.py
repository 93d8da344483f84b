"""Imported contracts, run on data that meets and breaks each kind of constraint."""

import datetime as dt
import os
import re
import subprocess
import sys
import tomllib
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from gate import quietly
from helpers import public

pytestmark = pytest.mark.usefixtures("in_tmp")

HEAD = "apiVersion: v3.1.0\nkind: DataContract\n"
TEXT, WHOLE, REAL = "logicalType: string", "logicalType: integer", "logicalType: number"
DAY = dt.date(2025, 1, 10)


def imported(body):
    """Write the contract for some YAML, and return its text and the warning."""
    Path("in.yaml").write_text(HEAD + body)
    text, warning = quietly(br.import_contract, "in.yaml")
    assert "\n" not in warning  # There is one at most.
    Path("contract.toml").write_text(text)
    br.load_contract("contract.toml")
    return text, warning


def one_column(terms, more=""):
    return f"schema:\n- name: t\n  properties:\n  - {{name: x, {terms}}}\n  - {{name: y, {WHOLE}}}\n{more}"


def outcomes(*deliveries, table="t", **options):
    Path("landing", table).mkdir(parents=True, exist_ok=True)
    for i, columns in enumerate(deliveries):
        path = Path("landing", table, f"{i}.{'csv' if isinstance(columns, str) else 'parquet'}")
        if isinstance(columns, str):
            path.write_text(columns)
        else:
            pq.write_table(pa.table(columns), path)
        os.utime(path, (1e9, 1e9))
    run = quietly(br.load_contract("contract.toml").run, only=table, **options)[0]
    return run.deliveries["outcome"].to_pylist()


def comments(text):
    return " ".join(" ".join(re.findall(r"^#(.*)", text, re.MULTILINE)).split())


def options(kind, given):
    return f"{kind}, logicalTypeOptions: {{{given}}}"


def check(kind, given):
    return f"{kind}, quality: [{{{given}}}]"


def sql(query, limit="mustBe: 0"):
    return check(WHOLE, f"type: sql, query: '{query}', {limit}")


STRUCT = f"properties: [{{name: a, {WHOLE}, required: true}}, {{name: b c, {options(WHOLE, 'minimum: 1')}}}]"
# The terms, a delivery that meets them, and some that each break them.
# fmt: off
CASES = [
    (f"{WHOLE}, required: true", [1], [1, None]),
    (f"{WHOLE}, primaryKey: true", [1, 2], [3, 3], [4, None], [1]),
    (f"{WHOLE}, unique: true", [1, None, None], [2, 2], [1]),
    (f"{TEXT}, enum: [NO, 010, it's, null]", ["NO", "010", "it's", None], ["false"], ["8"]),
    (f"{WHOLE}, enum: [{{value: 010, label: ten}}, {{value: -1}}]", [10, -1], [8]),
    ("logicalType: boolean, enum: [true]", [True], [False]),
    (options(WHOLE, "minimum: 1, maximum: 3"), [1, 3, None], [0], [4]),
    (options(REAL, "exclusiveMinimum: 1, exclusiveMaximum: 1e1"), [1.5], [1.0], [10.0], [float("nan")]),
    (options(WHOLE, "minimum: 1, exclusiveMinimum: true, maximum: 3, exclusiveMaximum: false"), [2, 3], [1], [4]),
    (options("logicalType: date", "minimum: 2025-01-10"), [DAY], [DAY.replace(day=9)]),
    (options("logicalType: time", "maximum: 12:30:00"), [dt.time(12, 30)], [dt.time(12, 31)]),
    (options("logicalType: timestamp", "defaultTimezone: Asia/Tokyo, minimum: 2025-01-01 09:00:00"), ["2025-01-01T00:00:00Z"], ["2024-12-31T23:59:59Z"]),
    (options(WHOLE, "multipleOf: 50"), [0, -100, None], [70]),
    (options(REAL, "multipleOf: 0.01"), [0.07, 19.99], [0.075]),
    (options(f"{REAL}, physicalType: 'decimal(9,2)'", "multipleOf: 0.05"), [Decimal("1.15")], [Decimal("1.16")]),
    (options(WHOLE, "format: u8"), [255], [256], [-1]),
    (f"{REAL}, physicalType: int2", [7], [40_000], [1.5]),
    (f"{REAL}, physicalType: numeric", [0.1, 1234.5678], [1e30]),
    (options(TEXT, "minLength: 2, maxLength: 3"), ["éé", "abc", None], ["a"], ["abcd"]),
    (f"{TEXT}, physicalType: VARCHAR(2)", ["ab"], ["abc"]),
    (options(TEXT, r"pattern: '^\d\u00e9\s[\s[].$'"), ["1é\xa0[x", "2é  y"], ["1e  x"], ["1é  \r"]),
    (options(TEXT, "format: uuid"), ["123e4567-e89b-12d3-a456-426614174000"], ["123"]),
    (options(TEXT, "format: ipv4"), ["10.0.0.255"], ["10.0.0.256"]),
    (options(f"logicalType: array, items: {{{WHOLE}}}", "minItems: 1, maxItems: 2"), [[1], [1, 2], None], [[1], []], [[1, 2, 3]]),
    (STRUCT, [{"a": 1, "b c": 1}, {"a": 1, "b c": None}, None], [{"a": None, "b c": 1}], [{"a": 1, "b c": 0}]),
    (options(f"properties: [{{name: a, {WHOLE}}}]", "required: [a]"), [{"a": 1}], [{"a": 1}, {"a": None}]),
    (check(WHOLE, "metric: nullValues, mustBe: 0"), [1], [1, None]),
    (check(WHOLE, "metric: nullValues, mustBeLessThan: 2"), [1, None], [1, None, None]),
    (check(WHOLE, "metric: nullValues, mustBeLessThan: 50, unit: percent"), [1, 2, None], [1, None]),
    (check(WHOLE, "rule: nullValues, mustBeLessOrEqualTo: 50, unit: percent"), [1, None], [1, None, None]),
    (check(TEXT, "metric: missingValues, mustBe: 0"), ["a"], [""], ["a", None]),
    (check(TEXT, "metric: missingValues, arguments: {missingValues: [null, N/A]}, mustBe: 0"), ["a", ""], ["N/A"]),
    (check(WHOLE, "metric: missingValues, arguments: {missingValues: [N/A, -1]}, mustBe: 1"), [1, -1], [1], [None, -1]),
    (check(TEXT, "metric: invalidValues, arguments: {validValues: [a, B], pattern: '[a-z]'}, mustBe: 0"), ["a", None], ["B"], ["c"]),
    (check(TEXT, "metric: invalidValues, arguments: {validValues: [a]}, mustBeLessThan: 2"), ["b", None], ["b", "c"]),
    (check(TEXT, "rule: validValues, validValues: [a]"), ["a"], ["b"]),
    (check(WHOLE, "metric: duplicateValues, mustBe: 0"), [1, 2], [3, 3]),
    (check(WHOLE, "rule: duplicateCount, mustBeLessThan: 2"), [1, 1, None, None], [2, 2, 2]),
    (check(WHOLE, "metric: rowCount, mustBeBetween: [1, 3]"), [1, 2], [1], [1, 2, 3]),
    (check(WHOLE, "metric: rowCount, mustNotBeBetween: [1, 3]"), [1], [1, 2]),
    (check(WHOLE, "metric: rowCount, mustBeGreaterThan: 1, mustNotBe: 3"), [1, 2], [1], [1, 2, 3]),
    (check(WHOLE, "metric: rowCount, mustBeGreaterOrEqualTo: 2"), [1, 2], [1]),
    (sql('SELECT COUNT(*) FROM {object} WHERE {property} < 0 OR "x" > 9;'), [0, None], [-1], [10]),
    (sql("select count(*) from t where x > 0", "mustBeGreaterThan: 1"), [1, 2], [1, 0]),
    (sql("select max(x) - min(x) from t", "mustBeLessThan: 5"), [1, 5], [1, 6]),
]
# fmt: on


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_a_constraint_is_enforced(case):
    terms, *deliveries = case
    imported(one_column(terms))
    found = outcomes(*({"x": x, "y": [i] * len(x)} for i, x in enumerate(deliveries)))
    assert found == ["published"] + ["held"] * (len(deliveries) - 1)


@pytest.mark.parametrize(
    ("terms", "place", "reason"),
    [
        (options(TEXT, "pattern: 'a(?=b)'"), "logicalTypeOptions.pattern", "(?="),
        (options(TEXT, r"pattern: '(a)\1'"), "logicalTypeOptions.pattern", r"RE2 has no \1"),
        (options(TEXT, "format: email"), "logicalTypeOptions.format", "only uuid and ipv4"),
        (options(TEXT, "minimum: 3"), "logicalTypeOptions.minimum", "nothing like it"),
        (options(WHOLE, "minimum: 0 OR TRUE"), "logicalTypeOptions.minimum", "not a number"),
        (options("logicalType: date", "minimum: 2025-13-45"), "logicalTypeOptions.minimum", "2025-13-45"),
        (options(REAL, "multipleOf: 0.05"), "logicalTypeOptions.multipleOf", "a decimal"),
        (f"{TEXT}, logicalTypeOptions: short", "logicalTypeOptions", "keys and values"),
        (f"{TEXT}, requried: true", "requried", "nothing like it"),
        (f"{TEXT}, required: maybe", "required", "neither true nor false"),
        (f"{TEXT}, enum: []", "enum", "no value"),
        (f"{TEXT}, classification: secret, partitioned: true", "partitioned", "it is sensitive"),
        (f"items: {{{TEXT}, required: true}}", "items.required", "nothing like it"),
        ("items: {properties: [{name: a, physicalType: char(2)}]}", "items.a.physicalType", "any text passes"),
        ("physicalType: geometry", "physicalType", "the column is text"),
        (check(TEXT, "type: text, description: Be good"), "quality[0]", "only words"),
        (check(TEXT, "type: custom, engine: soda"), "quality[0]", "another engine"),
        (check(TEXT, "metric: entropy, mustBe: 0"), "quality[0]", "no metric entropy"),
        (check(TEXT, "metric: nullValues"), "quality[0]", "lacks a limit"),
        (check(TEXT, "metric: nullValues, mustBe: 0, unit: kg"), "quality[0]", "counted in kg"),
        (check(TEXT, "metric: nullValues, mustBe: 0, filter: y > 0"), "quality[0].filter", "nothing like it"),
        (sql("select count(*) from other where x > 0"), "quality[0]", "this table's rows"),
        (sql("select count(*) from t where x / 2 = 1"), "quality[0]", "no sure meaning"),
        (sql("select count(*) from t where x in (select 1)"), "quality[0]", "no sure meaning"),
        (sql("select count(*) from t where x > 0) or (true"), "quality[0]", "no sure meaning"),
        (sql("select count(*) from t where x = y group by y"), "quality[0]", "group"),
        (sql("select count(*) from t where x = z"), "quality[0]", '"z"'),
        (f"{WHOLE}, relationships: [{{to: 'other.yaml#a.b'}}]", "relationships[0]", "no table"),
        (f"{TEXT}, relationships: [{{to: t.y}}]", "relationships[0]", "their types"),
    ],
)  # fmt: skip
def test_what_is_not_enforced_is_listed_twice(terms, place, reason):
    text, warning = imported(one_column(terms))
    for listed in comments(text), warning:
        assert reason in listed.partition(f"t.x.{place}")[2]


def test_a_file_that_is_all_enforced_gives_no_warning():
    text, warning = imported(one_column(f"{WHOLE}, required: false, partitionKeyPosition: -1"))
    assert (warning, "Not enforced" in text) == ("", False)


def test_what_only_describes_is_listed_by_name():
    text, warning = imported(one_column(f"{WHOLE}, businessName: X", "team: {name: us}"))
    assert "businessName, team" in comments(text)
    assert "businessName, team" in warning


def test_a_mild_check_only_warns():
    mild = "metric: nullValues, mustBe: 0, severity: warning, name: full, description: No gaps"
    text, _ = imported(one_column(check(WHOLE, mild)))
    (rule,) = tomllib.loads(text)["table"]["t"]["rule"]
    assert (rule["name"], rule["description"]) == ("full", "No gaps")
    assert outcomes({"x": [1, None], "y": [1, 2]}) == ["published"]


@pytest.mark.parametrize(("limit", "bad"), [("mustBe: 0", [3, 3]), ("mustBeLessThan: 2", [3] * 3)])
def test_duplicates_of_several_columns(limit, bad):
    quality = (
        f"  quality: [{{metric: duplicateValues, arguments: {{properties: [x, y]}}, {limit}}}]"
    )
    imported(one_column(WHOLE, quality))
    good = {"x": [1, 1, None, None, None], "y": [1, 2, 1, 1, 1]}
    assert outcomes(good, {"x": [*bad, None], "y": [*bad, 1]}) == ["published", "held"]


def test_references_go_by_logical_names_and_ids_and_never_in_a_circle():
    _, warning = imported(f"""
schema:
- name: t
  relationships: [{{from: [t.x, t.y], to: [users.key, users.land]}}]
  properties:
  - {{name: x, {WHOLE}}}
  - {{name: y, {WHOLE}}}
  - {{name: z, {WHOLE}, relationships: [{{to: schema/u/properties/k}}]}}
- id: u
  name: users
  physicalName: order
  properties:
  - {{id: k, name: key, physicalName: 'a "b`', {WHOLE}, relationships: [{{to: t.x}}]}}
  - {{name: land, {WHOLE}}}
""")
    assert "users.key.relationships[0] (it closes a circle" in warning
    assert outcomes({'a "b`': [1, 2], "land": [7, 8]}, table="order") == ["published"]
    good = {"x": [1, None], "y": [7, 0], "z": [2, None]}
    bad = {"x": [1], "y": [8], "z": [1]}, {"x": [1], "y": [7], "z": [3]}
    assert outcomes(good, *bad) == ["published", "held", "held"]


def test_partitions_keys_and_secrets():
    text, _ = imported(f"""
schema:
- name: t
  properties:
  - &both {{name: a, {WHOLE}, partitioned: true, partitionKeyPosition: 2, primaryKey: true, primaryKeyPosition: 2}}
  - {{<<: *both, name: b, partitionKeyPosition: 1, primaryKeyPosition: 1}}
  - {{name: c, {TEXT}, tags: [PII]}}
  - {{name: d, properties: [{{name: e, {TEXT}, classification: restricted}}]}}
  - {{name: f, {TEXT}, classification: Public}}
""")
    table = tomllib.loads(text)["table"]["t"]
    assert table["rule"][0]["expression"] == "UNIQUE (b, a) KEEP FIRST"
    assert [name for name, terms in table["columns"].items() if "sensitive" in terms] == ["c", "d"]
    assert outcomes({"a": [1], "b": [2], "c": ["x"], "d": [{"e": "x"}], "f": ["x"]}) == [
        "published"
    ]
    assert Path("lake/t/b=2/a=1").is_dir()


def test_formats_of_dates():
    imported(one_column(options("logicalType: date", "format: dd/MM/yyyy, maximum: 2025-01-31")))
    assert outcomes("x,y\n02/01/2025,1\n", "x,y\n01/02/2025,1\n") == ["published", "held"]

    other = f"  - {{name: z, {options('logicalType: date', 'format: M/d/yyyy')}}}"
    text, warning = imported(one_column(options("logicalType: date", "format: dd/MM/yyyy"), other))
    assert "date_format" not in text
    assert "could misread" in warning


def test_service_levels():
    levels = "[{property: latency, value: 2, unit: d, element: t.x}, {property: frequency, value: 26, unit: h}]"
    text, _ = imported(one_column("logicalType: date", f"slaProperties: {levels}"))
    assert tomllib.loads(text)["table"]["t"]["expect_every"] == "26 hours"
    deliveries = ({"x": [DAY.replace(day=day)], "y": [1]} for day in (10, 9))
    assert outcomes(*deliveries, now="2025-01-12T08:00") == ["published", "held"]


@pytest.mark.parametrize(
    ("server", "source", "include"),
    [
        ("type: local, path: './in/{object}/*.csv'", "./in/t", ["*.csv"]),
        ("type: local, path: 'in/${HOME}/a.csv'", "in/$${HOME}", ["a.csv"]),
        ("type: local, path: in", "in", None),
        ("type: local, path: ./a.csv", "landing/t", None),
        ("type: local, path: in, format: delta", "landing/t", None),
        ("type: s3, location: 's3://a.b/c/**/*.json'", "s3://a.b/c", ["**/*.json"]),
        ("type: s3, location: 's3://a.b'", "s3://a.b", None),
        ("type: postgres, database: d", "landing/t", None),
        (r'type: local, path: "in/\0"', "landing/t", None),
        ("type: local, path: 'file:///in'", "landing/t", None),
        ("type: s3, location: 'gs://a/b'", "landing/t", None),
        ("type: s3, location: 's3:///b'", "landing/t", None),
        ("type: s3, location: 's3://*/b'", "landing/t", None),
    ],
)
def test_a_server_gives_the_source(server, source, include):
    Path("in.yaml").write_text(HEAD + one_column(WHOLE, f"servers: [{{{server}}}]"))
    text, warning = quietly(br.import_contract, "in.yaml")
    table = tomllib.loads(text)["table"]["t"]
    assert (table["source"], table.get("include")) == (source, include)
    assert ("servers[0]" in warning) == (source == "landing/t")


def test_text_stays_text():
    odd = r'"${HOME}/../x`\n[table.evil]\n\e"'
    terms = f"name: {odd}, description: {odd}"
    column = f"{{{terms}, {TEXT}, enum: [{odd}], {odd}: {odd}}}"
    text, warning = imported(f"name: {odd}\nschema: [{{{terms}, properties: [{column}]}}]")
    ((name, table),) = tomllib.loads(text)["table"].items()
    assert (text.replace("\n", "") + warning).isprintable()
    assert Path(table["source"]).parent == Path("landing")
    (own,) = table["columns"]
    assert outcomes({own: [own]}, {own: ["x"]}, table=name) == ["published", "held"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "Its kind is null"),
        ("a: [", "cannot be read as YAML.*line 1"),
        ("kind: DataContract\napiVersion: v2.2.2", "its apiVersion v2.2.2"),
        (HEAD + "kind: x", "line 3 is repeated"),
        (HEAD + "a: &a [*a]", "an alias within itself"),
        (HEAD + "schema: [{name: t}]", "no object with properties"),
        (HEAD + "schema: [{name: t, properties: [{required: true}]}]", r"t.properties\[0\] has no name"),
        (HEAD + "schema: [{name: t, properties: [{name: a}, {name: A}]}]", '"a" and "A" are one name'),
        (HEAD + "schema: [{name: t, properties: [{name: a}, {name: a}]}]", "t has two properties named a"),
    ],
)  # fmt: skip
def test_a_bad_file_says_what_is_missing(content, message):
    Path("in.yaml").write_text(content)
    with pytest.raises(ValueError, match=f"^in.yaml .*{message}"):
        br.import_contract("in.yaml")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    with pytest.raises(ImportError, match=r"basaltic-red\[odcs\]"):
        br.import_contract("in.yaml")


def test_the_command():
    text, _ = imported(one_column(f"{WHOLE}, description: né, odd: 1"))
    command = [sys.executable, "-m", "basaltic_red", "init", "--from", "in.yaml"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, done.stdout.decode()) == (0, text)
    assert re.fullmatch(rb"basaltic-red: warning: .*t\.x\.odd.*\n", done.stderr)


@public("odcs/*.yaml")
def test_an_example_of_the_standard(path):
    if path.name == "database-table-sla.odcs.yaml":
        with pytest.raises(ValueError, match="no object with properties"):
            br.import_contract(path)
    else:
        Path("contract.toml").write_text(quietly(br.import_contract, path)[0])
        tables = len(re.findall(r"^  - (?:name|id):", path.read_text(), re.MULTILINE))
        assert br.load_contract("contract.toml").status().num_rows == tables
