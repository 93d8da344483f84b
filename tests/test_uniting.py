"""The types that several files unite to, against pyarrow's own promotion."""

from itertools import product

import pyarrow as pa
import pytest

from basaltic_red._results.tables import unite_schemas

INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
DECIMALS = [
    *(pa.decimal32(5, 2), pa.decimal64(18, 0), pa.decimal128(9, 2), pa.decimal128(38, 10)),
    *(pa.decimal128(38, 0), pa.decimal256(50, 0), pa.decimal256(76, 70)),
]
TIMES = [
    *(pa.date32(), pa.date64(), pa.time32("s"), pa.time64("us"), pa.duration("s")),
    *(pa.duration("ns"), pa.timestamp("s", "UTC"), pa.timestamp("us", "UTC")),
    pa.timestamp("us", "Europe/Paris"),
]
BYTES = [pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), pa.binary(3), pa.binary(4)]
NESTED = [
    *(pa.list_(pa.int8()), pa.list_(pa.field("element", pa.float32(), False)), pa.list_(pa.null())),
    *(pa.large_list(pa.int64()), pa.list_(pa.int16(), 2), pa.list_(pa.int32(), 2)),
    *(pa.list_(pa.int32(), 3), pa.list_(pa.string()), pa.list_view(pa.int8())),
    *(pa.list_(pa.dictionary(pa.int8(), pa.string())), pa.list_(pa.date32())),
    *(pa.list_(pa.dictionary(pa.int32(), pa.large_string())), pa.list_(pa.timestamp("s"))),
    pa.struct([pa.field("a", pa.int8(), False), ("b", pa.null())]),
    pa.struct([("b", pa.string()), pa.field("c", pa.bool_(), False)]),
    pa.struct([pa.field("a", pa.float64(), False)]),
    *(pa.map_(pa.string(), pa.int8()), pa.map_(pa.large_string(), pa.float64(), True)),
]
TYPES = [pa.null(), pa.bool_(), pa.uuid(), *INTEGERS, *FLOATS, *DECIMALS, *TIMES, *BYTES, *NESTED]


def ours(a, b):
    try:
        return unite_schemas({"a": pa.schema([("x", a)]), "b": pa.schema([("x", b)])}).types[0]
    except ValueError:
        return None


def theirs(a, b):
    try:
        schemas = [pa.schema([("x", a)]), pa.schema([("x", b)])]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def holds_both(kind, a, b):
    try:
        return kind is not None and [pa.nulls(1, each).cast(kind) for each in (a, b)] != []
    except pa.ArrowException:
        return False


def test_promotion_is_that_of_pyarrow_wherever_it_can_cast_to_its_own_choice():
    differing = [(a, b) for a, b in product(TYPES, TYPES) if str(ours(a, b)) != str(theirs(a, b))]
    assert [pair for pair in differing if holds_both(theirs(*pair), *pair)] == []
    assert [pair for pair in differing if not holds_both(ours(*pair), *pair)] == []


@pytest.mark.parametrize(
    ("a", "b", "want"),
    [
        (pa.date32(), pa.timestamp("ms"), pa.timestamp("ms")),
        (pa.timestamp("ns"), pa.date64(), pa.timestamp("ns")),
        (pa.dictionary(pa.int8(), pa.string()), pa.string(), pa.string()),
        (pa.string_view(), pa.string(), pa.large_string()),
        (pa.string_view(), pa.null(), pa.string_view()),
    ],
)
def test_whole_columns_unite_further(a, b, want):
    assert ours(a, b) == want
