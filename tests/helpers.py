"""What the tests share: small files, random tables, and a fresh interpreter."""

import datetime as dt
import json
import os
import subprocess
import sys
import textwrap
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basaltic_red as br

ROOT = Path(__file__).parents[1]
PUBLIC = Path(os.environ.get("BASALTIC_RED_TEST_DATA", ROOT.parent / "shared" / "data"))
needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public test data is absent")
TWO_RULES = ["passenger_count > 0", "fare_amount >= 2.5"]


def public(pattern):
    """Parametrize a test over the public files that match."""
    return pytest.mark.parametrize("path", sorted(PUBLIC.glob(pattern)), ids=lambda path: path.name)


def parquet(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def counts(target, *rules, **options):
    summary = br.filter.filter_files_parallel(target, list(rules), **options)
    return summary["clean_rows"], summary["trash_rows"]


def read(path, **options):
    """Return a whole target, read with the given ReadOptions."""
    return br.filter.filter_matrix(path, [], read_options=br.ReadOptions(**options)).clean


def query(sql, **options):
    return [tuple(row.values()) for row in br.sql.execute_sql(sql, **options).to_pylist()]


def passing(columns, rule):
    """Return the numbers of the rows that meet a rule."""
    table = pa.table(columns)
    numbered = table.append_column("row_number", pa.array(range(len(table)), pa.int64()))
    return br.filter.filter_table(numbered, [rule]).clean["row_number"].to_pylist()


def assert_same(got, want):
    """Compare two tables' schemas and values. Unlike in Table.equals, NaN is NaN."""
    got.validate(full=True)
    assert got.schema == want.schema
    for name, ours, theirs in zip(want.column_names, got.columns, want.columns, strict=True):
        assert ours.equals(theirs) or repr(ours.to_pylist()) == repr(theirs.to_pylist()), name


def findings(report):
    return json.loads(report.to_json())


def contents(directory):
    """Return the bytes of every file under a directory, hidden ones too."""
    files = (path for path in sorted(directory.rglob("*")) if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in files}


def python(code, *args, **env):
    """Return the command and environment that run code in a new interpreter."""
    preamble = "import os, sys, pyarrow as pa, basaltic_red as br\n"
    command = [sys.executable, "-c", preamble + textwrap.dedent(code), *map(str, args)]
    return {"args": command, "env": os.environ | env, "text": True}


def run_python(code, *args, **env):
    done = subprocess.run(**python(code, *args, **env), capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.strip()


def _word(rng):
    return "".join(rng.choices("abcé ", k=rng.choice([0, 1, 3, 13, 40])))


def _integer(bits, signed):
    low = -(1 << bits - 1) if signed else 0
    return lambda rng: rng.choice([low, low + (1 << bits) - 1, low + rng.getrandbits(bits), 1])


def _decimal(digits, scale):
    return lambda rng: Decimal(f"{rng.randrange(1 - 10**digits, 10**digits)}e-{scale}")


def _float(rng):
    return rng.choice([float("nan"), float("inf"), -0.0, 2.5, rng.uniform(-1e3, 1e3)])


def _list(make):
    return lambda rng: [rng.choice([None, make(rng)]) for _ in range(rng.randrange(4))]


def _count(rng):
    return rng.randrange(86_400)


FLAT_TYPES = {
    pa.bool_(): lambda rng: rng.random() < 0.5,
    **{getattr(pa, f"int{bits}")(): _integer(bits, True) for bits in (8, 16, 32, 64)},
    **{getattr(pa, f"uint{bits}")(): _integer(bits, False) for bits in (8, 16, 32, 64)},
    pa.float32(): _float,
    pa.float64(): _float,
    pa.decimal128(9, 2): _decimal(9, 2),
    pa.decimal128(38, 10): _decimal(38, 10),
    pa.decimal256(50, 0): _decimal(50, 0),
    pa.string(): _word,
    pa.large_string(): _word,
    pa.string_view(): _word,
    pa.binary(): lambda rng: rng.randbytes(rng.randrange(20)),
    pa.binary(3): lambda rng: rng.randbytes(3),
    pa.dictionary(pa.int32(), pa.string(), ordered=True): lambda rng: rng.choice(["z", "a", "mm"]),
    pa.date32(): lambda rng: dt.date(2025, 1, 1) + dt.timedelta(rng.randrange(-40_000, 400)),
    pa.time32("ms"): _count,
    pa.time64("us"): _count,
    pa.timestamp("ms"): _count,
    pa.timestamp("us", "Europe/Paris"): _count,
    pa.duration("s"): _count,
    pa.null(): lambda rng: None,
}
NESTED_TYPES = {
    pa.list_(pa.int64()): _list(_count),
    pa.list_(pa.list_(pa.string())): _list(_list(_word)),
    pa.list_(pa.duration("s")): _list(_count),
    pa.map_(pa.string(), pa.float64()): lambda rng: [(_word(rng), 1.5)] * rng.randrange(2),
    pa.struct({"a": pa.int8(), "b": pa.list_(pa.bool_())}): lambda rng: {
        "a": rng.choice([None, 3]),
        "b": rng.choice([None, [], [True, None]]),
    },
}


def random_table(rng, rows, types):
    """Return a column of each type, and ``k``, which rules can use to pick any share of rows."""
    columns = {"k": pa.array([rng.randrange(100) for _ in range(rows)], pa.int64())}
    for i, (kind, make) in enumerate(types.items()):
        pool = [make(rng) for _ in range(rng.choice([1, 5, 300]))]
        nulls = rng.choice([0, 0, 0.02, 0.5, 1])
        values = [None if rng.random() < nulls else rng.choice(pool) for _ in range(rows)]
        columns[f"c{i}"] = pa.array(values, kind)
    return pa.table(columns)


def rows_where(table, keep):
    """Select rows by slicing, which works for every type."""
    return pa.concat_tables([table[:0], *(table[i : i + 1] for i, k in enumerate(keep) if k)])
