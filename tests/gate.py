"""A directory with a contract and its landing zone, for the tests of contracts."""

import json
import os
import shutil
import tomllib
import warnings

import pyarrow as pa
import pyarrow.parquet as pq

import basaltic_red as br

# The terms of a table, and three deliveries for it.
POSITIVE_X = {"columns": {"id": "int64", "x": "double"}, "rule": ["x > 0"]}
GOOD, OTHER, BAD = "id,x\n1,1\n2,2\n", "id,x\n3,3\n", "id,x\n8,-1\n9,9\n"


def _toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def rule(expression, tolerance=1, **more):
    return {"expression": expression, "tolerance": tolerance, **more}


class Site:
    """Each keyword is a table's terms. Where a method takes a table, the first is the default."""

    def __init__(self, root, **tables):
        self.root, self.tables, self._clock = root, tables, 1_700_000_000
        for name in tables:
            (root / "landing" / name).mkdir(parents=True, exist_ok=True)
        self.change()

    @classmethod
    def at(cls, root):
        """Take over a directory that has its contract."""
        return cls(root, **tomllib.loads((root / "contract.toml").read_text())["table"])

    def change(self, table=None, **terms):
        self.tables[self._name(table)] = self.tables.get(self._name(table), {}) | terms
        lines = ["version = 1", 'state = "state"']
        for name, own in self.tables.items():
            paths = {"source": f"landing/{name}", "clean": f"lake/{name}", "trash": f"trash/{name}"}
            lines += [
                f"[table.{_toml(name)}]",
                *(f"{k} = {_toml(v)}" for k, v in (paths | own).items()),
            ]
        self.path.write_text("\n".join(lines))

    def _name(self, table):
        return table or next(iter(self.tables))

    @property
    def path(self):
        return self.root / "contract.toml"

    @property
    def contract(self):
        return br.load_contract(self.path)

    def deliver(self, file, content, table=None):
        """Put text, bytes or the columns of a Parquet file into a source."""
        path = self.root / "landing" / self._name(table) / file
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            pq.write_table(pa.table(content), path)
        self._clock += 1  # A file that is new is waited for, and two may not share a time.
        os.utime(path, (self._clock, self._clock))
        return path

    def empty_landing(self):
        for name in self.tables:
            shutil.rmtree(self.root / "landing" / name)
            (self.root / "landing" / name).mkdir()

    def run(self, **options):
        return self.contract.run(**options)

    def outcomes(self, **options):
        """Run, and return each delivery's file and outcome."""
        return [(d["file"], d["outcome"]) for d in self.run(**options).deliveries.to_pylist()]

    def files(self, side="lake", table=None):
        return sorted((self.root / side / self._name(table)).rglob("*.parquet"))

    def _rows(self, side, table, columns):
        rows = [
            row
            for file in self.files(side, table)
            for row in br.read.slice_rows(file, 0, 1 << 40).to_pylist()
        ]
        names = columns.split()
        found = [tuple(row[name] for name in names) for row in rows]
        return sorted((each[0] if len(names) == 1 else each for each in found), key=_order)

    def clean(self, columns="id", table=None):
        """Return the sorted values of a column of clean, or tuples of those of several."""
        return self._rows("lake", table, columns)

    def trash(self, columns="id", table=None):
        return self._rows("trash", table, columns)

    def held(self):
        return sorted(
            p.read_bytes() for p in (self.root / "state" / "held").rglob("*") if p.is_file()
        )


def _order(value):
    return [(part is None, part) for part in (value if isinstance(value, tuple) else [value])]


def reasons(run):
    return " ".join(filter(None, run.deliveries["reason"].to_pylist()))


def quietly(call, *args, **options):
    """Return a call's result, and its warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(*args, **options)
    return result, "\n".join(str(warning.message) for warning in caught)
