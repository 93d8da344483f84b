"""Rules across rows in plain Python, and random lakes to try them on."""

import datetime as dt
import uuid
from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa

from helpers import parquet

EPOCH = dt.datetime(2025, 1, 1)


def _as(kind, convert=lambda value: value):
    return lambda values: pa.array([None if v is None else convert(v) for v in values], kind)


class Family(NamedTuple):
    """Values that Python and the engine find equal alike, and the types that can hold them."""

    value: object
    layouts: list


FAMILIES = {
    "integers": Family(
        lambda n: n - 5,
        [_as(pa.int32()), _as(pa.int64()), _as(pa.float64(), float), _as(pa.decimal128(12, 3))],
    ),
    "far apart": Family(lambda n: (n - 5) * 3**30, [_as(pa.int64()), _as(pa.decimal128(30, 4))]),
    "huge": Family(
        lambda n: 2**63 + (n - 5) * 2**11,
        [_as(pa.uint64()), _as(pa.float64(), float), _as(pa.decimal128(25, 2))],
    ),
    "fractions": Family(
        lambda n: Decimal(n - 5) / 10,
        [_as(pa.float64(), float), _as(pa.decimal128(9, 1)), _as(pa.decimal128(38, 20))],
    ),
    "text": Family(
        lambda n: (
            "".join("aé b"[int(d) % 4] + "xyz"[int(d) // 4] for d in str(n))
            * (40 if n % 97 == 2 else 1)
        ),
        [_as(pa.string()), _as(pa.large_string()), _as(pa.dictionary(pa.int32(), pa.string()))],
    ),
    "times": Family(
        lambda n: EPOCH + dt.timedelta(days=n),
        [_as(pa.timestamp("ms")), _as(pa.timestamp("ns")), _as(pa.date32(), dt.datetime.date)],
    ),
    "instants": Family(
        lambda n: (EPOCH + dt.timedelta(seconds=n)).replace(tzinfo=dt.UTC),
        [_as(pa.timestamp("ms", "UTC")), _as(pa.timestamp("us", "Asia/Tokyo"))],
    ),
    "booleans": Family(lambda n: n % 2 == 0, [_as(pa.bool_())]),
    "uuids": Family(lambda n: uuid.UUID(int=n * 3**70).bytes, [_as(pa.uuid())]),
}


def random_values(rng, family, rows, different):
    """Return values with nulls among them, and perhaps one hot value."""
    nulls, hot = rng.choice([0, 0.1]), rng.choice([0, 0, 0.6])

    def value():
        n = 1 if rng.random() < hot else rng.randrange(different)
        return None if rng.random() < nulls else FAMILIES[family].value(n)

    return [value() for _ in range(rows)]


def random_lake(rng, root, families, sizes, different):
    """Write files in which each column's type drifts. Return the rows, numbered by ``n``."""
    rows = []
    for i, size in enumerate(sizes):
        values = {name: random_values(rng, f, size, different) for name, f in families.items()}
        columns = {
            name: rng.choice(FAMILIES[f].layouts)(values[name]) for name, f in families.items()
        }
        values["n"] = range(len(rows), len(rows) + size)
        values["good"] = [rng.random() < 0.9 for _ in range(size)]
        columns |= {"n": pa.array(values["n"], "int64"), "good": pa.array(values["good"], "bool")}
        parquet(root / f"{i}.parquet", columns, row_group_size=rng.choice([333, 4000]))
        rows += [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
    return rows


class Unique(NamedTuple):
    key: list
    keep: str = ""
    by: str = ""

    def __str__(self):
        keep, by = self.keep and f" KEEP {self.keep}", self.by and f" BY {self.by}"
        return f"UNIQUE ({', '.join(self.key)}){keep}{by}"

    def breaking(self, rows):
        """Return the numbers of the rows that break the rule."""
        groups = defaultdict(list)
        for row in rows:
            if None not in (key := tuple(row[name] for name in self.key)):
                groups[key].append(row)
        repeated = [group for group in groups.values() if len(group) > 1]
        return {row["n"] for group in repeated for row in group} - set(map(self._kept, repeated))

    def _kept(self, group):
        best = {"FIRST": min, "LAST": max, "": None}[self.keep]
        if self.by and (dated := [row for row in group if row[self.by] is not None]):
            return best((row[self.by], row["n"]) for row in dated)[1]
        return best and best(row["n"] for row in group)


def error_codes(rows, uniques):
    """Return the codes of the rows that are trash, by number, for the rules ``[*uniques, "good"]``."""
    codes = {row["n"]: 1 << len(uniques) for row in rows if not row["good"]}
    for bit, unique in enumerate(uniques):
        codes |= dict.fromkeys(unique.breaking(r for r in rows if r["n"] not in codes), 1 << bit)
    return codes


def codes_in(batches):
    """Return the same for the trash batches of ``filter_batches``."""
    pairs = (
        zip(b["n"].to_pylist(), b["audit_error_code"].to_pylist(), strict=True) for _, b in batches
    )
    return {n: code for batch in pairs for n, code in batch}
