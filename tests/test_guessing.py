"""What the first rows of a text file suggest must not show in any result."""

import datetime as dt
import json
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from helpers import counts, text

pytestmark = pytest.mark.filterwarnings("ignore:column .* is read as text")
FLOAT, DATE = {"x": pa.float64()}, {"x": pa.date32()}


def late(path, first, later, early=20_000, rest=30):
    """Write a file whose x is ``first`` for longer than the types are guessed from."""
    if path.suffix == ".csv":
        return text(path, "i;x\n" + f"1;{first}\n" * early + f"1;{later}\n" * rest)
    lines = [json.dumps({"i": 1, "x": x}) + "\n" for x in (first, later)]
    return text(path, lines[0] * early + lines[1] * rest)


def clean_x_by_every_call(path, rules, **options):
    options = {"read_options": br.ReadOptions(**options)}
    batches = [c for c, _ in br.filter.filter_batches(path, rules, **options)]
    want = [x for batch in batches for x in batch["x"].to_pylist()]
    assert br.filter.filter_matrix(path, rules, **options).clean["x"].to_pylist() == want
    assert counts(path, *rules, **options)[0] == len(want)
    assert br.filter.validate(path, rules, **options).clean_rows == len(want)
    clean, trash = path.parent / "clean", path.parent / "trash"
    br.lake.process_and_write_lake(path, clean, trash, rules=rules, overwrite=True, **options)
    assert [x for file in clean.iterdir() for x in pq.read_table(file)["x"].to_pylist()] == want
    return want


@pytest.mark.parametrize(
    ("name", "first", "later", "rule", "clean"),
    [
        ("a.csv", "007", "12,5", "x > 9", 30),
        ("a.csv", "", "5", "x > i", 30),
        ("a.jsonl", "1", "12,5", "x > 9", 30),
        ("a.jsonl", {"a": 1}, {"b": 7}, "x.b > 5", 30),
        ("a.jsonl", None, {"b": 7}, "x.b > 5", 30),
        ("a.jsonl", {"b": None}, {"b": 7}, "x.b > i", 30),
    ],
)
def test_rules_see_the_whole_file(name, first, later, rule, clean, tmp_path):
    assert len(clean_x_by_every_call(late(tmp_path / name, first, later), [rule])) == clean


@pytest.mark.parametrize(
    ("first", "later", "types", "values"),
    [
        ("1 234", "1 234,5", None, {1234, 1234.5}),
        ("12", "12,5", FLOAT, {12, 12.5}),
        ("1.234", "1.234,5", FLOAT, {1234, 1234.5}),
        ("12", "free", FLOAT, {12}),
        ("", "13/04/2025", DATE, {None, dt.date(2025, 4, 13)}),
    ],
)
@pytest.mark.filterwarnings("ignore:30 of 30030 rows could not be read")
def test_types_and_casts_see_the_whole_file(first, later, types, values, tmp_path):
    path = late(tmp_path / "a.csv", first, later, early=30_000)
    assert set(clean_x_by_every_call(path, [], column_types=types)) == values


@pytest.mark.parametrize("rule", ["x > 2025-01-01", "x IN ('2025-01-01', '2025-04-03')"])
def test_late_dates_of_unclear_order_are_refused(rule, tmp_path):
    path = late(tmp_path / "a.csv", "pending", "03/04/2025", early=8000, rest=200_000)
    with pytest.raises(br.RuleError, match="date_order"):
        counts(path, rule)


CELLS = [
    *["", "NA", "7", "007", "2.5", "1.234", "1,234", "12,5", "1.234,5", "1 000", "true", "word"],
    *["9007199254740993", "2025-01-31", "13/04/2025", "04/13/2025", "03/04/2025"],
    *["2025-01-31 08:00", "2025-01-31T08:00Z", "20250314", "t", "$4.20", "4,20 €", "12%"],
    *["12E3", "41E0207", "10,10", "101,102", "0.12345678901234567890", "\\N"],
]
RULES = [
    *["x > 5", "x > i", "x >= 2025-02-01", "x IS NULL", "x == word", "length(x) > 3", "x"],
    *["x != '2025-01-31'", "x > '5'", "x <= trim(x)", "x == trim(x)", "x != false"],
]


def outcome(call):
    """Return a call's result and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # Strays in a column that is text anyway show only once it is settled.
        warnings.filterwarnings("ignore", "column .* is read as text")
        try:
            return call(), sorted(str(warning.message) for warning in caught)
        except ValueError:
            return "refused"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_counting_on_a_guess_agrees_with_settling_first(name, rng, tmp_path):
    for _ in range(80):
        first, later = rng.sample(CELLS + [None, 7, 2.5, True] * (name == "a.jsonl"), 2)
        path = late(tmp_path / name, first, later, early=22_000 if name == "a.csv" else 5000)
        rules, types = [rng.choice(RULES)], rng.choice([None, None, FLOAT, DATE])
        options = {"read_options": br.ReadOptions(column_types=types)}

        def settled(path=path, rules=rules, options=options):
            return sum(len(c) for c, _ in br.filter.filter_batches(path, rules, **options))

        def guessed(path=path, rules=rules, options=options):
            return counts(path, *rules, **options)[0]

        assert outcome(guessed) == outcome(settled), (first, later, rules, types)
