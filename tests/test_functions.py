"""The functions of the rule language against DuckDB, on seeded tables of edge values.

DuckDB computes each expression into a column, and our rule says that the expression equals it.
Where we differ on purpose, the scripts in native/internal/rule/testdata have the values.
"""

import datetime as dt
import random
import re
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import parquet, passing, run_python, text

ROWS = 400
MOMENTS = [
    dt.datetime.fromisoformat(moment)
    for moment in [
        *("1960-02-29 23:59:59.5", "1969-12-31 23:59:59.999999", "1970-01-01"),
        *("2024-12-31 23:30", "2025-01-01 04:59:59.25", "2025-03-09 07:00", "2025-11-02 05:30"),
        "2262-01-01 12:00",
    ]
]
WORDS = ["", *"aAİißẞςΣ", "héllo", "HÉLLO", "hello world", "日本語", "a_%"]
POOLS = {
    "i": (pa.int64(), [0, 1, -1, 2, 5, -5, 15, -15, 25, 149, -150, 2**31, -(2**31), 2**53 - 1]),
    "k": (pa.int8(), [-9, -6, -3, -2, -1, 0, 1, 2, 3, 5, 6, 12]),
    "p": (pa.int32(), [-3, -1, 0, 1, 2]),
    "u": (pa.uint64(), [0, 7, 255, 256, 2**63, 2**64 - 1]),
    "f": (pa.float64(), [0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.125, -0.375, 1.14, 127.5, 250.0, 1e10]),
    "e": (pa.float64(), [-0.0, 1e15, 1e16, 1e-4, 1e-5, 1.5e300, 0.1, float("inf"), -float("inf")]),
    "g": (pa.float32(), [0.1, 0.25, -2.5, 500.2, 3.0, 1e-4]),
    "d": (pa.decimal128(9, 3), ["0", "0.5", "-0.5", "2.675", "-2.665", "149.999", "-150", "0.001"]),
    "w": (pa.decimal128(30, 2), ["1.05", "-123456789012345678901234.55", "92233720368547758.08"]),
    "s": (pa.string(), WORDS),
    "t": (pa.dictionary(pa.int8(), pa.string()), WORDS),
    "digits": (pa.string(), ["0", "007", " 5 ", "2.5", "-2.5", "1e2", "1.005", "9007199254740993"]),
    "iso": (pa.string(), [moment.isoformat(" ") for moment in MOMENTS]),
    "b": (pa.bool_(), [True, False]),
    "day": (pa.date32(), [moment.date() for moment in MOMENTS]),
    "ts": (pa.timestamp("us"), MOMENTS),
    "ns": (pa.timestamp("ns"), MOMENTS),
    "ny": (pa.timestamp("us", "America/New_York"), MOMENTS),
    "clock": (pa.time64("us"), [moment.time() for moment in MOMENTS]),
    "span": (pa.duration("ms"), [0, 1500, -60_000, 3_600_000]),
    "id": (pa.string(), [str(uuid.UUID(int=n)).upper() for n in (1, 2**127 + 0xABC)]),
    "ints": (pa.list_(pa.int64()), [[], [None], [1, 2], [5, None, -1], [0] * 200 + [2]]),
    "words": (pa.large_list(pa.string()), [[], ["a", None], ["héllo", "", "i"]]),
}


def each(template, **options):
    """Return the template with every combination of the options, which are split at spaces."""
    found = [template]
    for name, values in options.items():
        found = [one.replace(f"<{name}>", value) for one in found for value in values.split()]
    return found


INTEGERS = "tinyint smallint integer bigint utinyint ubigint int16 uint32"
FAMILIES = {
    "round": [
        *each("<fn>(<x>)", fn="round floor ceil", x="i k f e g d w"),
        *each("round(<x>, <p>)", x="i f d w", p="-2 -1 0 1 2 5"),
        *each("round(<x>, p)", x="i f"),
        "round(g, 1)",
    ],
    "remainder": [
        *each("<x> % nullif(<y>, 0)", x="i k f d", y="i k f d"),
        *each("<x> % <y>", x="u w", y="7 (-3) 0.4"),
        "1 + i % 4 * 2",
    ],
    "text": [
        *each("substr(<x>, k<rest>)", x="s t", rest=",p ,k ,-k ,2 ,0 +0"),
        *each("s || <x>", x="t i u f g w day ts ny clock NULL 'x' 1+2"),
        *each("<x> ILIKE '<p>'", x="s t", p="a hé% %LL_ i ß σ _ ___ a_% %"),
        "s NOT ILIKE 'H%'",
    ],
    "calendar": [
        *each("<fn>(<x>)", fn="year month day hour date", x="day ts ns ny"),
        "hour(clock)",
    ],
    "choices": [
        *each("coalesce(<x>, <y>)", x="i u f d w", y="k d 1.5 '7' NULL"),
        *each("coalesce(<x>, f)", x="i d g"),
        *each("coalesce(<x>, <y>)", x="day ts", y="day ts ns '2025-01-01'"),
        *each("coalesce(<x>)", x="s,t,'none' g,0.1 b,false b,i>0 ny,'2025-01-01' clock,'08:30'"),
        "coalesce(span, INTERVAL '1 hour')",
        *each("nullif(<x>)", x="i,k f,d s,t s,'a' day,ts b,true i,NULL"),
        *each("CASE WHEN b THEN <x> WHEN k > 0 THEN <y> END", x="i w 2", y="d u -0.5"),
        "CASE WHEN i > k THEN s WHEN s = t THEN 'same' ELSE t END",
        "CASE k WHEN 1 THEN day WHEN p THEN ts WHEN NULL THEN NULL ELSE '2000-01-01' END",
        "CASE t WHEN 'a' THEN b WHEN s THEN i > 0 END",
        *each("<x> IS DISTINCT FROM <y>", x="i f d NULL", y="k f 0.5 NULL"),
        *each("<x> IS NOT DISTINCT FROM <y>", x="s t", y="t 'a'"),
    ],
    "casts": [
        *each("CAST(<x> AS <to>)", x="i u f e g d w b digits", to=INTEGERS),
        *each("CAST(<x> AS <to>)", x="i f d w b digits", to="decimal(5,2) numeric(30) decimal"),
        *each("CAST(<x> AS <to>)", x="i u f g d b digits", to="double float"),
        *each("CAST(<x> AS boolean)", x="i f d b"),
        *each("CAST(<x> AS text)", x="i u f e g d w b t day ts ns ny clock span"),
        *each("CAST(<x> AS <to>)", x="day ts ns ny iso", to="date timestamp"),
        *each("CAST(<x> AS <to>)", x="ts", to="time timestamp_s timestamp_ms timestamp_ns"),
        *("CAST(ny AS timestamptz)", "CAST(iso AS time)", "CAST(span AS interval)"),
        "CAST(CAST(id AS uuid) AS varchar)",
    ],
    "lists": [
        *each("list_contains(ints, <x>)", x="2 -1 coalesce(k,0) coalesce(f,1)"),
        *each("list_contains(words, <x>)", x="'a' '' coalesce(s,t,'i')"),
    ],
}


@pytest.fixture(scope="module")
def table():
    rng = random.Random(1)
    columns = {}
    for name, (kind, pool) in POOLS.items():
        values = [Decimal(value) for value in pool] if pa.types.is_decimal(kind) else pool
        columns[name] = pa.array(rng.choices([*values, None], k=ROWS), kind)
    return pa.table(columns)


@pytest.mark.parametrize("family", FAMILIES)
def test_against_duckdb(table, family):
    engine = duckdb.connect()
    engine.execute("SET TimeZone = 'America/New_York'")
    engine.register("edges", table)
    wrong = []
    for expression in FAMILIES[family]:
        sql = re.sub(r"\bCAST", "TRY_CAST", expression)
        want = pa.table(engine.sql(f"SELECT {sql} FROM edges")).column(0)
        if want.type == pa.month_day_nano_interval():
            nanos = [span and span.nanoseconds for span in want.to_pylist()]
            want = pa.array(nanos, pa.duration("ns"))
        both = table.append_column("want", want)
        rule = f"({expression}) IS NOT DISTINCT FROM want"
        trash = br.filter.filter_table(both, [rule]).trash
        if len(trash):
            shown = [name for name in [*POOLS, "want"] if re.search(rf"\b{name}\b", rule)]
            wrong.append(f"{expression}: {trash.select(shown).slice(0, 1).to_pylist()}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("kind", [pa.list_view, lambda of: pa.list_(of, 2)])
def test_list_contains_in_other_layouts(kind):
    pairs = pa.array([[n, n + 1] if n % 7 else None for n in range(30_000)], kind(pa.int32()))
    assert passing({"pair": pairs.slice(5)}, "list_contains(pair, 29000)") == [28_994, 28_995]


def test_bounds_do_not_decide_a_computed_value(tmp_path):
    path = parquet(tmp_path / "a.parquet", {"n": [0, 1, 2, 3, 4]}, use_dictionary=False)
    rules = ["n % 4 = 0", "nullif(n, 2) >= 0", "CASE WHEN n = 1 THEN -1 ELSE n END >= 0"]
    assert [br.filter.validate(path, [rule]).clean_rows for rule in rules] == [2, 4, 4]


def test_the_base_form_goes_by_each_files_type(tmp_path):
    text(tmp_path / "number.csv", "a,b,s\n7,4,3\n7,4,0\n")
    text(tmp_path / "word.csv", "a,b,s\n7,4,a%b\n7,4,other\n")
    with pytest.warns(br.BasalticWarning, match=r"Write \(a%b\) in parentheses.*word.csv"):
        assert br.filter.validate(tmp_path, ["s == a%b"]).clean_rows == 2


@pytest.mark.parametrize(
    "rule",
    [
        pytest.param(f"zip IN {tuple(range(10000, 11000))}", id="text in a list of numbers"),
        pytest.param(" OR ".join(f"n + {i} = 0" for i in range(1000)), id="many terms"),
        pytest.param(
            f"CASE n % 1000 {' '.join(f'WHEN {i} THEN n * {i}' for i in range(1000))} END > 0",
            id="many branches",
        ),
    ],
)
def test_a_long_rule_keeps_to_the_budget(tmp_path, rule):
    path = text(tmp_path / "a.csv", "zip,n\n" + "".join(f"{i:05},{i}\n" for i in range(65536)))
    code = """
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
        br.build_info()
        before = peak()
        br.filter.validate(sys.argv[1], [sys.argv[2]])
        print(peak() - before)
    """
    assert int(run_python(code, path, rule, BASALTIC_RED_MAX_RAM_GB="0.25")) <= 256
