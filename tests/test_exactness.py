"""Comparisons and casts at the edges of each type, against exact arithmetic."""

import datetime as dt
import math
import operator
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

import basaltic_red as br
from helpers import parquet, read
from writers import write

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
POWERS = [0, 2**7, 2**8, 2**15, 2**24, 2**31, 2**32, 2**53, 2**63, 2**64, 10**18, 10**37]
EDGES = sorted({sign * power + step for power in POWERS for sign in (1, -1) for step in (-1, 0, 1)})
NUMBERS = [
    *(getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)),
    pa.decimal128(9, 2),
    pa.decimal128(38, 0),
    pa.decimal256(60, 10),
    pa.float64(),
]
SECOND, DAY = 10**9, 86_400 * 10**9
TICKS = {
    pa.date32(): DAY,
    pa.timestamp("s"): SECOND,
    pa.timestamp("us"): 1000,
    pa.timestamp("ns"): 1,
}
EPOCH = dt.date(1970, 1, 1)
# Nanoseconds reach from 1677 to 2262.
DAYS = [EPOCH, dt.date(1600, 1, 1), dt.date(2025, 3, 30), dt.date(2262, 4, 11), dt.date(9999, 1, 1)]
INSTANTS = [
    (day - EPOCH).days * DAY + step for day in DAYS for step in (0, 1, -1, SECOND, -SECOND, DAY)
]


def edges_of(kind):
    if pa.types.is_floating(kind):
        return [*map(float, EDGES), 0.5, math.nan, math.inf, -math.inf]
    if pa.types.is_decimal(kind):
        limit = 10 ** (kind.precision - kind.scale)
        return [Decimal(n) for n in EDGES if abs(n) < limit] + [Decimal("0.5")] * (kind.scale > 0)
    low = 0 if pa.types.is_unsigned_integer(kind) else -(1 << kind.bit_width - 1)
    return [n for n in EDGES if low <= n < low + (1 << kind.bit_width)]


def exact(number):
    return number if isinstance(number, float) and not math.isfinite(number) else Fraction(number)


def assert_verdicts(table, wanted, tmp_path):
    """Check each rule's verdicts, in memory and in row groups small enough for their bounds to decide."""
    rules = [*wanted, "FALSE"]
    codes = br.filter.filter_table(table, rules).trash["audit_error_code"]
    for bit, (rule, want) in enumerate(wanted.items()):
        assert [not code >> bit & 1 for code in codes.to_pylist()] == want, (rule, table.schema)
    path = parquet(tmp_path / "a.parquet", table, row_group_size=2, store_decimal_as_integer=True)
    assert br.filter.filter_matrix(path, rules).trash["audit_error_code"].equals(codes)


@pytest.mark.parametrize("kind", NUMBERS, ids=str)
def test_numbers_compare_exactly(kind, rng, tmp_path):
    read_literal = float if pa.types.is_floating(kind) else Fraction
    for other in NUMBERS:
        xs, ys = rng.choices(edges_of(kind), k=70), rng.choices(edges_of(other), k=70)
        wanted = {}
        for sign, holds in OPERATORS.items():
            wanted[f"x {sign} y"] = [holds(exact(x), exact(y)) for x, y in zip(xs, ys, strict=True)]
            for ending in "", ".5", "e-2", ".00000000000000000001":
                literal = f"{rng.choice(EDGES)}{ending}"
                wanted[f"x {sign} {literal}"] = [holds(exact(x), read_literal(literal)) for x in xs]
        table = pa.table({"x": pa.array(xs, kind), "y": pa.array(ys, other)})
        assert_verdicts(table, wanted, tmp_path)


@pytest.mark.parametrize(
    "kind", ["string", "large_string", "string_view", "binary", pa.binary(9)], ids=str
)
def test_text_compares_by_its_bytes(kind, rng, tmp_path):
    """Words that share their starts, at lengths around those of a machine word and of a view."""

    def word(length):
        return "".join(rng.choices("a\0bé", [30, 1, 1, 1], k=length))

    for _ in range(8):
        texts = [word(rng.randrange(15)).encode() for _ in range(200)]
        if kind == pa.binary(9):
            texts = [text[:9].ljust(9, b"a") for text in texts]
        texts = [None if rng.random() < 0.1 else text for text in texts]
        wanted = {}
        for sign, holds in OPERATORS.items():
            for literal in (word(length) for length in (0, 3, 4, 5, 8, 9, 13)):
                want = [text is not None and holds(text, literal.encode()) for text in texts[3:]]
                wanted[f"x {sign} '{literal}'"] = want
        assert_verdicts(pa.table({"x": pa.array(texts, kind)[3:]}), wanted, tmp_path)


def instants_in(kind, rng):
    """Return a column, and its values in nanoseconds."""
    ticks = rng.choices([n for i in INSTANTS if abs(n := i // TICKS[kind]) < 2**63], k=70)
    return pa.array(ticks, kind), [n * TICKS[kind] for n in ticks]


@pytest.mark.parametrize("kind", TICKS, ids=str)
def test_instants_compare_exactly_across_units(kind, rng, tmp_path):
    for other in TICKS:
        (x, xs), (y, ys) = instants_in(kind, rng), instants_in(other, rng)
        wanted = {}
        for sign, holds in OPERATORS.items():
            wanted[f"x {sign} y"] = list(map(holds, xs, ys))
            for instant in rng.sample(INSTANTS, 8):
                time = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=instant // SECOND)
                literal = f"{time.isoformat()}.{instant % SECOND:09}"
                wanted[f"x {sign} {literal}"] = [holds(value, instant) for value in xs]
        assert_verdicts(pa.table({"x": x, "y": y}), wanted, tmp_path)


@pytest.mark.parametrize("kind", NUMBERS, ids=str)
def test_a_cast_keeps_the_value_or_rejects_the_row(kind, tmp_path):
    values = edges_of(kind)
    table = pa.table({"row": range(len(values)), "x": pa.array(values, kind)})
    path = write(table, tmp_path / "a.arrow")
    for other in NUMBERS:
        kept = read(path, column_types={"x": other}).to_pylist()
        assert {0, 1, 127} <= {row["x"] for row in kept}
        assert all(repr(exact(row["x"])) == repr(exact(values[row["row"]])) for row in kept), other
