"""The rule language: written-out values where no engine is an oracle, and DuckDB elsewhere."""

import datetime as dt
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import counts, parquet, passing, text

NAN, INF = float("nan"), float("inf")
MOMENTS = [dt.datetime(2025, 1, 1, 0), dt.datetime(2025, 1, 1, 12), None]
PARIS = pa.array(MOMENTS, pa.timestamp("us")).cast(pa.timestamp("us", "Europe/Paris"))


@pytest.mark.parametrize(
    ("values", "rule", "rows"),
    [
        ([1, None, 3], "x != 1", [2]),
        ([1, None, 3], "x IS NULL OR x>2", [1, 2]),
        ([1, None, 3], "NOT x > 2", [0]),
        ([1, None, 3], "(x > 2) IS NOT TRUE", [0, 1]),
        ([1, None, 3], "X == '3'", [2]),
        ([1, 2], "x == 1.5", []),
        ([1, 2], "x != 1.5", [0, 1]),
        ([1, 2], "x < 1e400", [0, 1]),
        ([1, 2], "x / 2 == 0.5", [0]),
        ([0, 2], "(1 / x) IS NULL", [0]),
        ([2**63 - 1, 1], "(x + 1) IS NULL", [0]),
        ([-(2**63), -1], "abs(x) > 0", [1]),
        ([1, 30, 70], f"x IN ({', '.join(map(str, range(2, 60)))})", [1]),
        (pa.array([0, 255], pa.uint8()), "x > -1", [0, 1]),
        (pa.array([-128, 127], pa.int8()), "x < 300", [0, 1]),
        (pa.array([2**64 - 1, 5], pa.uint64()), "x - 1 == 18446744073709551614", [0]),
        ([NAN, 1.0, None], "x != 2", [0, 1]),
        ([NAN, 1.0, None], "x <= 2 OR x > 2", [1]),
        ([NAN, 1.0, None], "is_nan(x)", [0]),
        ([NAN, 1.0, None], "x == x", [1]),
        ([INF, -INF, 1.0], "x < inf", [1, 2]),
        ([1e308, 1.0], "(x * 10) IS NULL", [0]),
        ([-0.0, 0.1], "x == 0", [0]),
        (pa.array([500.2, 0.1], pa.float32()), "x IN (500.2, 0.1)", [0, 1]),
        (pa.array([0.1, 0.2]).cast(pa.float16()), "x == 0.1", [0]),
        ([Decimal("0.1"), Decimal("0.3")], "x + 0.2 == 0.3", [0]),
        ([Decimal(10**30), Decimal(1)], "x > 999999999999999999999999999999.5", [0]),
        ([True, False, None], "x", [0]),
        ([True, False, None], "not x", [1]),
        ([True, False, None], "x == False", [1]),
        (["N", "Y", None], "x == N", [0]),
        (["OR", "NY"], "x == OR", [0]),
        (["New York", "A-1"], "x == New York", [0]),
        (["New York", "A-1"], "x != A-1", [0]),
        (["555-1234", "-679"], "x == 555-1234", [0]),
        (["it's", "b"], "x == 'it''s'", [0]),
        (["9", "18", "n/a?", " 20 "], "x > 10", [1, 3]),
        (["9", "18", "n/a?"], "NOT x > 10", [0]),
        (["9", "18"], "x > '10'", [0, 1]),
        (["9007199254740993", "9007199254740992"], "x == 9007199254740993", [0]),
        (["ab" + "\0" * 7, "abcdefghi", "aa" + "z" * 7, "ab"], "x > 'ab'", [0, 1]),
        (["abcdefgh", "abcdefghi", "abcdefgi"], "x <= 'abcdefghi'", [0, 1]),
        (["é", "z"], "x > 'z'", [0]),
        (["é", "ab"], "length(x) == 1 AND x LIKE '_'", [0]),
        (["a.b", "a\nb", "A"], "x LIKE 'a%b'", [0, 1]),
        (["xaay", "b"], "x NOT MATCHES 'a+'", [1]),
        (pa.array(["a" * 20, "b"], pa.string_view()), "x < b", [0]),
        (pa.array([b"a", b"\xff"]), "x == 'a'", [0]),
        (pa.array([3, None, 1]).dictionary_encode(), "x > 2 OR x IS NULL", [0, 1]),
        (pa.DictionaryArray.from_arrays([0, 1], ["a", None]), "x IS NULL", [1]),
        (pa.RunEndEncodedArray.from_arrays([2, 3], [5, 1]), "x > 2", [0, 1]),
        (pa.nulls(2), "x > 0", []),
        (pa.nulls(2), "x IS NULL", [0, 1]),
        ([dt.date(2024, 12, 31), dt.date(2025, 1, 1)], "x >= 2025-01-01", [1]),
        ([dt.date(2024, 12, 31), dt.date(2025, 1, 1)], "x > '2024-12-31T00:00:01'", [1]),
        (MOMENTS, "x > 2025-01-01 06:00", [1]),
        (MOMENTS, "x + INTERVAL '3 hours' BETWEEN 2025-01-01T03:00:00 AND '2025-01-01 04:00'", [0]),
        (MOMENTS, "x - 2025-01-01 >= PT12H", [1]),
        (PARIS, "x == 2025-01-01T01:00:00", [0]),
        (PARIS, "x == 2025-01-01T12:00:00Z", [1]),
        (pa.array([0, 1], pa.timestamp("s")), "x > 1970-01-01T00:00:00.5", [1]),
        ([dt.time(8), dt.time(17)], "x < 09:30", [0]),
        ([dt.timedelta(minutes=5), dt.timedelta(hours=2)], "x <= PT1H30M", [0]),
        ([{"a": {"b": 1}}, {"a": None}, None], "x.a.b == 1", [0]),
        ([{"a": {"b": 1}}, {"a": None}, None], "x.a IS NULL", [1, 2]),
        ([[1], [], None], "length(x) > 0", [0]),
    ],
)
def test_meaning(values, rule, rows):
    assert passing({"x": values}, rule) == rows


@pytest.mark.parametrize(
    ("columns", "rule", "rows"),
    [
        ({"trip distance": [0, 1]}, "trip distance > 0", [1]),
        ({"unit-price": [0, 1], "unit": [9, 0], "price": [1, 1]}, "unit-price>0", [1]),
        ({"unit": [9, 0], "price": [1, 1]}, "unit-price > 0", [0]),
        ({"a b": [0, 1]}, "`a b` > 0 AND `a b` < 5", [1]),
        ({"speed>80": [0, 1]}, "speed>80 == 1", [1]),
        ({"in": [0, 1]}, "in > 0", [1]),
        ({"flag": ["N", "Y"], "N": ["Y", "Y"]}, "flag == N", [1]),
        ({"x": [0, 1], "X": [1, 0]}, "X > 0", [0]),
        ({"ΟΔΟΣ": [0, 1]}, "οδος > 0", [1]),
        ({" Fare ": [0, 1]}, "fare > 0", [1]),
        ({"a": [2**53 + 1, 2**53], "b": [2.0**53] * 2}, "a > b", [0]),
        ({"a": pa.array([2**63, 1], pa.uint64()), "b": [-1, 1]}, "a > b", [0]),
        ({"a": ["10", "x"], "b": [9, 9]}, "a > b", [0]),
    ],
)
def test_names_and_pairs_of_columns(columns, rule, rows):
    assert passing(columns, rule) == rows


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("fare_amout > 0", 'no column "fare_amout". Did you mean "fare_amount"'),
        ("fare amout > 0", 'no column "fare amout"'),
        ("fare_amount >> 0", r"character 14\)\n  fare_amount >> 0\n {15}\^"),
        ("fare_amount > 0 AND", "the rule ends"),
        ("(fare_amount > 0", r"expected \)"),
        ("name == 'a", "never closed"),
        ("name == a AND", "the rule ends"),
        ("", "expected a column or a value"),
        ("fare_amount", "not a condition"),
        ("fare_amount > abc", 'cannot be compared with "abc"'),
        ("fare_amount > 2025-01-01", "Write a number"),
        ("day > 5", "ISO 8601"),
        ("day > 2025-02-30", "ISO 8601"),
        ("day > 2025-01-01T00:00:00Z", "no time zone"),
        ("day + INTERVAL '1 month' > day", "weeks or smaller"),
        ("day > fare_amount", "cannot be compared"),
        ("fare_amount LIKE '1%'", "takes text"),
        ("name MATCHES '('", "RE2"),
        ("sqrt(fare_amount) > 1", "no function"),
        ("fare > 0", 'Did you mean "fare_amount"'),
        ("paid", 'no column "paid"'),
        ("name IN (a, b)", 'no column "a". If it is text, put it in quotes'),
        ("fare_amount > 0 && fare_amount < 9", "Write AND"),
        ("fare_amount IN [1, 2]", "in parentheses"),
        ("0 < fare_amount < 9", "cannot be chained"),
        ("day - day < INTERVAL 3 HOUR", "goes in quotes"),
        ('"fare_amount" > 0', "name in backticks"),
        pytest.param("(" * 500 + "fare_amount > 0" + ")" * 500, "nested more than", id="deep"),
        pytest.param("fare_amount > 0" + " " * 2**20, "longer than the limit", id="long"),
    ],
)
def test_mistakes(rule, message):
    with pytest.raises(br.RuleError, match=message):
        passing({"fare_amount": [1.0], "name": ["a"], "day": [dt.date(2025, 1, 1)]}, rule)


@pytest.mark.parametrize(
    ("rule", "message", "rows"),
    [
        ('"s" IS NOT NULL', "tests the text 's'", [0, 1]),
        ("""x > 0 AND lower("s") = 'a'""", "tests the text 's'", []),
        ("x != NULL", "never true", []),
        ("x > 1 OR s = null", "never true", [1]),
    ],
)
def test_a_test_that_cannot_depend_on_the_row_warns(rule, message, rows):
    with pytest.warns(br.BasalticWarning, match=message):
        assert passing({"x": [1, 2], "s": ["a", None]}, rule) == rows


@pytest.mark.parametrize("rule", ["s = 's'", "s != NULL"])
def test_text_may_be_a_name_or_the_word_null(rule):
    assert passing({"s": ["s", "NULL"]}, rule) == [0]


class TestMissingColumns:
    @pytest.fixture
    def lake(self, tmp_path):
        parquet(tmp_path / "a.parquet", {"x": [1, 2]})
        parquet(tmp_path / "b.parquet", {"x": [1], "y": [5]})
        return tmp_path

    def test_null_with_one_warning(self, lake):
        with pytest.warns(br.BasalticWarning, match='"y" is absent.*a.parquet$') as caught:
            assert counts(lake, "y > 0", "y < 9") == (1, 2)
        assert len(caught) == 1

    def test_error(self, lake):
        with pytest.raises(br.RuleError, match="a.parquet"):
            counts(lake, "y > 0", on_missing="error")

    @pytest.mark.parametrize(("rule", "want"), [("y > 5", (2, 1)), ("z > 5", (3, 0))])
    def test_skip(self, lake, rule, want):
        with pytest.warns(br.BasalticWarning, match="left out"):
            assert counts(lake, rule, on_missing="skip") == want

    def test_a_word_is_a_column_if_any_file_has_it(self, lake):
        with pytest.warns(br.BasalticWarning, match='"y" is absent'):
            assert counts(lake, "x < y") == (1, 2)


def test_load_rules(tmp_path):
    good = '[[rule]]\nexpression = "x > 0"\nname = "pos"\nseverity = "warn"\ntolerance = 0.5\n'
    want = br.Rule("x > 0", name="pos", severity="warn", tolerance=0.5)
    assert br.load_rules(text(tmp_path / "a.toml", good)) == [want]
    for bad in (
        "=",
        "",
        good + "typo = 1",
        good.replace("warn", "fatal"),
        good.replace("rule", "rules"),
    ):
        with pytest.raises(br.RuleError, match="a.toml"):
            br.load_rules(text(tmp_path / "a.toml", bad))


with_constants = pytest.mark.filterwarnings("ignore:.* a condition that reads no column")


def random_number(rng, depth, columns=("i", "j", "f", "d", "length(s)")):
    if depth == 0 or rng.random() < 0.4:
        return rng.choice([*columns, str(rng.randint(-3, 3)), "1.5"])
    a, b = random_number(rng, depth - 1, columns), random_number(rng, depth - 1, columns)
    return rng.choice(
        [f"({a} + {b})", f"{a} - {b}", f"{a} * {b}", f"abs({a})", f"({a}) / 4", f"-({a})"]
    )


def random_condition(rng, depth):
    """Return a condition in which ``a ~'p'`` stands for MATCHES."""
    if depth > 0 and rng.random() < 0.6:
        a, b = random_condition(rng, depth - 1), random_condition(rng, depth - 1)
        return rng.choice([f"{a} AND {b}", f"{a} or {b}", f"NOT ({a})", f"({a}) IS NULL", f"({a})"])
    n, m, no = random_number(rng, 2), random_number(rng, 1), rng.choice(["", "NOT "])
    op, word = (
        rng.choice(["<", "<=", "=", "<>", ">=", ">"]),
        rng.choice(["s", "t", "lower(s)", "upper(t)", "trim(s)"]),
    )
    return rng.choice(
        [
            f"{n} {op} {m}",
            f"{n} {op} {m}",
            f"{n} {no}BETWEEN {m} AND 2",
            f"{n} {no}IN (1, {m}, {rng.choice(['NULL', '2.5'])})",
            f"({n}) IS {no}NULL",
            f"{word} {op} {rng.choice(['t', repr('ab')])}",
            f"{word} {no}IN ('a', 'AB', '')",
            f"{word} {no}LIKE '{''.join(rng.choices('ab%_', k=3))}'",
            f"{word} ~'{rng.choice(['^a', 'b$', '[aA].'])}'",
            f"w + INTERVAL '{rng.randrange(30)} hours' {op} {rng.choice(['v', repr('2025-01-02')])}",
            f"{no}b",
        ]
    )


@with_constants
@pytest.mark.filterwarnings("ignore:.* compares with NULL in a list")
@pytest.mark.parametrize("seed", range(6))
def test_against_duckdb(seed, rng, tmp_path):
    def column(values, kind):
        return pa.array(rng.choices([*values, None], k=150), kind)

    words, start = ["a", "ab", "AB", " b ", "", "éb", "bab"], dt.datetime(2025, 1, 1)
    table = pa.table(
        {
            "n": range(150),
            "i": column(range(-3, 4), pa.int64()),
            "j": column(range(-3, 4), pa.int32()),
            "f": column([k / 4 for k in range(-9, 9)], pa.float64()),
            "d": column([Decimal(k) / 4 for k in range(-9, 9)], pa.decimal128(4, 2)),
            "s": column(words, pa.string()),
            "t": column(words, pa.large_string()),
            "b": column([True, False], pa.bool_()),
            "w": column([start + dt.timedelta(hours=h) for h in range(40)], pa.timestamp("us")),
            "v": column([start.date() + dt.timedelta(d) for d in range(3)], pa.date32()),
        }
    )
    conditions = [random_condition(rng, 3) for _ in range(64)]
    rules = [condition.replace(" ~'", " MATCHES '") for condition in conditions] + ["FALSE"]
    in_memory = br.filter.filter_table(table, rules).trash
    coded = br.filter.filter_matrix(parquet(tmp_path / "a.parquet", table), rules).trash
    assert coded["audit_violated_rules"].equals(in_memory["audit_violated_rules"])
    codes, relation = in_memory["audit_error_code"].to_pylist(), duckdb.from_arrow(table)
    for bit, condition in enumerate(conditions):
        parts = condition.split(" ~'")
        sql = parts[0] + "".join(" ~ '.*" + part.replace("'", ".*'", 1) for part in parts[1:])
        want = sorted(n for (n,) in relation.filter(sql).select("n").fetchall())
        assert [n for n, code in enumerate(codes) if not code >> bit & 1] == want, rules[bit]


def random_test_of_x(rng, depth):
    if depth > 0 and rng.random() < 0.4:
        a, b = random_test_of_x(rng, depth - 1), random_test_of_x(rng, depth - 1)
        return rng.choice([f"{a} AND {b}", f"{a} OR {b}", f"NOT ({a})", f"({a}) IS TRUE"])
    n, k, no = random_number(rng, 2, ["x"] * 4), rng.randint(-4, 4), rng.choice(["", "NOT "])
    n = rng.choice([n, n, "x", f"1 / ({n})"])
    op = rng.choice(["<", "<=", "=", "<>", ">=", ">"])
    return rng.choice(
        [f"{n} {op} {k}", f"{k} {op} {n}", f"{n} {no}BETWEEN {k} AND 9", f"({n}) IS {no}NULL"]
    )


@with_constants
@pytest.mark.parametrize("kind", ["int8", "uint32", "int64", "float64", pa.decimal128(6, 2)])
def test_what_a_row_group_says_of_itself_changes_no_verdict(kind, rng, tmp_path):
    """Small row groups without nulls are the ones that statistics and dictionaries decide."""
    values = range(0 if kind == "uint32" else -4, 5)
    table = pa.table({"x": pa.array(rng.choices(values, k=240), kind)})
    rules = [random_test_of_x(rng, 2) for _ in range(300)] + ["FALSE"]
    want = br.filter.filter_table(table, rules).trash["audit_violated_rules"]
    for coded in True, False:
        options = {"row_group_size": 3, "use_dictionary": coded, "store_decimal_as_integer": True}
        path = parquet(tmp_path / "a.parquet", table, **options)
        assert br.filter.filter_matrix(path, rules).trash["audit_violated_rules"].equals(want)
