"""Suggested rules, judged by what they do on later data."""

import itertools
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import basaltic_red as br
from helpers import FLAT_TYPES, NESTED_TYPES, PUBLIC, needs_public_data, parquet, random_table

JANUARY, FEBRUARY = (PUBLIC / "green_taxi" / f"green_tripdata_2023-0{n}.parquet" for n in (1, 2))


def orders(month, rows=3000):
    """Return a month of a shop, whose ids count on and whose prices creep up."""
    rng = np.random.default_rng(month)
    ids = np.arange(rows) + 8000 + month * rows
    placed = np.datetime64(f"2025-{month:02}-01", "s") + rng.integers(0, 27 * 86400, rows)
    return pa.table(
        {
            "order_id": ids,
            "customer_id": rng.integers(1, 400 * month, rows),
            "invoice": [f"INV-{n}" for n in ids],
            "placed": placed,
            "shipped": pa.array(
                placed + rng.integers(60, 400_000, rows), mask=rng.random(rows) < 0.1
            ),
            "stamp": placed.astype("int64"),
            "month": [month] * rows,
            "export": [f"run {month}"] * rows,
            "status": rng.choice(["paid", "open", "won't pay"], rows),
            "email": [f"u{n}@example.com" for n in rng.integers(0, 10**6, rows)],
            "amount": rng.lognormal(4, 0.6, rows) * (1 + month / 50),
            "discount": rng.random(rows).round(2),
            "balance": rng.normal(0, 50, rows).round(2),
        }
    )


def changed(table, **columns):
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})


def swapped(table, a, b):
    return changed(table, **{a: table[b], b: table[a]})


def faults(table, amount, other, start, end):
    """Return the table with each fault, and the rule that should find it."""
    values = table[amount].to_numpy()
    flipped = np.where(np.arange(len(table)) % 3, values, -values)
    return [
        (changed(table, **{amount: values * 100}), f"{amount} range"),
        (changed(table, **{amount: values / 100}), f"{amount} spread"),
        (changed(table, **{amount: pa.nulls(len(table), "double")}), f"{amount} filled"),
        (changed(table, **{amount: flipped}), f"{amount} sign"),
        (swapped(table, amount, other), f"{other} spread"),
        (swapped(table, start, end), f"{start} before {end}"),
    ]


def broken(data, rules):
    verdicts = br.filter.validate(data, rules).rules
    return verdicts.filter(pc.invert(verdicts["ok"]))["name"].to_pylist()


def expressions(data):
    return {rule.name: rule.expression for rule in br.read.profile(data).suggest()}


@needs_public_data
def test_january_judges_february():
    rules, february = br.read.profile(JANUARY).suggest(), pq.read_table(FEBRUARY)
    report = br.filter.validate(FEBRUARY, rules)
    assert report.ok
    assert report.trash_rows < 0.005 * report.total_rows

    times = "lpep_pickup_datetime", "lpep_dropoff_datetime"
    for table, name in [
        *faults(february, "fare_amount", "tip_amount", *times),
        (pa.concat_tables([february] * 2), "no repeated rows"),
        (changed(february, trip_type=pa.nulls(len(february), "int64")), "trip_type filled"),
    ]:
        assert name in broken(table, rules)

    sign = next(rule for rule in rules if rule.name == "fare_amount sign")
    assert "176 of the 68,211 rows" in sign.description
    ranges = [
        r.expression for r in rules if re.search(r"(ID|datetime) ([<>]= \d|BETW)", r.expression)
    ]
    assert ranges == []


@needs_public_data
def test_swaps_in_february():
    rules = [r for r in br.read.profile(JANUARY).suggest() if "UNIQUE" not in r.expression]
    february = pq.read_table(FEBRUARY)
    days = pc.day(february["lpep_pickup_datetime"])
    for day in range(1, 29):
        assert broken(february.filter(pc.equal(days, day)), rules) == []

    some = february.take(np.arange(0, len(february), 20))
    numbers = [f.name for f in some.schema if f.type in (pa.int32(), pa.int64(), pa.float64())]
    pairs = list(itertools.combinations(numbers, 2))
    missed = [(a, b) for a, b in pairs if not broken(swapped(some, a, b), rules)]
    assert len(pairs) == 136
    assert missed == list(itertools.combinations(["trip_distance", "extra", "tip_amount"], 2))


def flights(seed, rows=2000):
    rng = np.random.default_rng(seed)
    ports, net = [f"port {chr(65 + i)}" for i in range(20)] * 2, rng.lognormal(4, 0.6, rows)
    return pa.table(
        {
            "origin": rng.choice(ports + ports[:1] * 20, rows),
            "destination": rng.choice(ports, rows),
            "via": rng.choice(ports, rows),
            "net": net,
            "gross": net * 1.19,
            "weight": rng.lognormal(4.2, 0.6, rows),
            "bags": (rng.random(rows) < 0.9).astype(int),
            "pets": (rng.random(rows) < 0.05).astype(int),
        }
    )


def test_related_columns_that_look_alike_cannot_swap():
    rules = br.read.profile(flights(0)).suggest()
    assert [r.name for r in rules if re.search(" (below|unlike) ", r.name)] == [
        "origin unlike destination",
        "net below gross",  # And not below weight, which has nothing to do with it.
        "origin unlike via",
    ]
    for seed in range(1, 30):
        assert broken(flights(seed, 100 if seed % 2 else 2000), rules) == []
    for a, b, names in [
        ("net", "gross", ["net below gross"]),
        ("origin", "destination", ["origin unlike destination"]),
        ("bags", "pets", ["bags spread", "pets spread"]),
    ]:
        assert set(names) <= set(broken(swapped(flights(1), a, b), rules))


def test_a_generated_year():
    rules = br.read.profile(orders(1)).suggest()
    for month in range(2, 13):
        assert broken(orders(month), rules) == []
    later = orders(2)
    for table, name in [
        *faults(later, "amount", "discount", "placed", "shipped"),
        (pa.concat_tables([later] * 2), "key"),
        (changed(later, email=later["invoice"]), "email pattern"),
        (changed(later, status=pc.utf8_upper(later["status"])), "status values"),
    ]:
        assert name in broken(table, rules)


def test_nothing_is_true_by_accident():
    found = {name: x for name, x in expressions(orders(1)).items() if "filled" not in name}
    assert {name.split()[0] for name in found} == {
        *("key", "invoice", "placed", "status", "email", "amount", "discount", "balance")
    }
    assert found["key"] == "UNIQUE (order_id) KEEP FIRST"
    assert found["status values"] == "status IN ('open', 'paid', 'won''t pay')"
    assert found["invoice pattern"] == "invoice MATCHES '^[A-Z]{3}-[0-9]+$'"
    assert "balance sign" not in found
    assert "key" not in expressions(orders(1).select(["amount", "customer_id", "email"]))


def test_a_key_of_two_columns():
    lines = pa.table({"order_id": np.arange(900) // 3, "line": np.arange(900) % 3})
    assert expressions(lines)["key"] == "UNIQUE (order_id, line) KEEP FIRST"


@pytest.mark.parametrize("rows", [0, 1, 30, 600])
def test_any_table_meets_its_own_suggestions(rows, rng):
    table = random_table(rng, rows, FLAT_TYPES | NESTED_TYPES)
    odd = ["not", "a`b", "1", "x > 0", "é.f", " K", "it's"]
    table = table.rename_columns(odd + table.column_names[len(odd) :])
    rules = br.read.profile(table).suggest()
    assert bool(rules) == bool(rows)
    assert not rules or broken(table, rules) == []


def test_the_data_must_still_be_there(tmp_path):
    with pytest.raises(ValueError, match="only once"):
        br.read.profile(orders(1).to_reader()).suggest()
    profile = br.read.profile(parquet(tmp_path / "a.parquet", orders(1)))
    parquet(tmp_path / "a.parquet", orders(1, 10))
    with pytest.raises(OSError, match="had 3,000 rows, and now has 10"):
        profile.suggest()
