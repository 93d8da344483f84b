"""The product and a plain model take the same random nights."""

import io
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from basaltic_red import _settings
from gate import Site, rule
from gate_model import Table

pytestmark = pytest.mark.filterwarnings("ignore::basaltic_red.BasalticWarning")

SEEDS = range(int(os.environ.get("MODEL_SEEDS", "9")))
NAMES = ["id", "customer", "stamp", "amount", "tag"]
KEEPS = ["", "KEEP FIRST", "KEEP LAST", "KEEP LAST BY stamp", "KEEP FIRST BY stamp"]


def terms_of(table):
    rules = [f"amount >= {table.least}", rule(f"UNIQUE (id) {table.keep}", table.key_tolerance)]
    rules += ["customer IN (SELECT id FROM parent)"] * bool(table.parent)
    columns = dict.fromkeys(NAMES, "int64")
    return {
        "columns": columns,
        "rule": rules,
        "tolerance": table.tolerance,
        "on_redelivery": table.on_redelivery,
    }


class Nights:
    def __init__(self, root, rng):
        self.rng, self.runs, self.tags = rng, 0, 0
        parent = self.random_table(None)
        self.tables = {"parent": parent, "child": self.random_table(parent)}
        self.site = Site(root, **{name: terms_of(table) for name, table in self.tables.items()})
        self.site.change("child", partition_by=rng.choice([[], ["stamp"]]))
        self.landing = {name: {} for name in self.tables}
        self.sent = {name: [] for name in self.tables}

    def random_table(self, parent):
        pick = self.rng.choice
        policy = pick(["hold", "replace", "replace", "append"])
        return Table(pick(KEEPS), policy, pick([0.3, 0.6, 1]), pick([0.3, 1, 1]), 0, parent)

    def rows(self, name, count):
        number, rows = self.rng.randrange, []
        for _ in range(count):
            self.tags += 1
            values = (
                number(12 if name == "parent" else 30),
                number(12),
                number(3),
                number(-2, 12),
                self.tags,
            )
            rows.append(dict(zip(NAMES, values, strict=True)))
        return rows

    def content(self, name, file):
        """Return the bytes of a new file, and its rows unless it is to be held in any case."""
        kind = self.rng.choices(
            ["plain", "empty", "cut", "drifting", "extra", "grown"], [10, 1, 1, 2, 1, 2]
        )[0]
        rows = self.rows(name, 0 if kind == "empty" else self.rng.randint(1, 7))
        names = (
            NAMES[::-1] if kind == "drifting" else [*NAMES, "more"] if kind == "extra" else NAMES
        )
        if file.endswith(".parquet"):
            kinds = pa.float64() if kind == "drifting" else pa.int64()
            out = io.BytesIO()
            pq.write_table(pa.Table.from_pylist(rows, pa.schema((n, kinds) for n in names)), out)
            content = out.getvalue()[: -9 if kind == "cut" else None]
        else:
            if rows and self.rng.random() < 0.2:
                rows[0]["amount"] = "lots"
            content = "".join(
                ",".join(str(row.get(n, 0)) for n in names) + "\n" for row in rows
            ).encode()
            before, earlier = self.landing[name].get(file, (b"", None))
            if kind == "grown" and earlier and before.startswith(b"id"):
                return before + content, earlier + rows
            content = ",".join(names).encode() + b"\n" + content + b"1,2" * (kind == "cut")
        return content, None if kind in ("cut", "extra") else rows

    def deliver(self, name):
        file = self.rng.choice("abcdef") + self.rng.choice([".csv", ".csv", ".parquet"])
        # One that was sent before is re-sent, rolled back, or comes under another name.
        again = [sent for own, sent in self.sent[name] if own[1:] == file[1:]]
        sent = (
            self.rng.choice(again)
            if again and self.rng.random() < 0.3
            else self.content(name, file)
        )
        self.landing[name][file] = sent
        self.sent[name].append((file, sent))
        self.site.deliver(file, sent[0], name)

    def run(self):
        self.runs += 1
        is_dry = self.rng.random() < 0.2
        dry = is_dry and self.site.run(dry_run=True)
        run = self.site.run()
        assert not is_dry or dry.deliveries == run.deliveries
        for name, table in self.tables.items():
            table.run(self.runs, self.landing[name])
        child = self.tables["child"]
        child.count_orphans()
        held = [(name, d.file, d.version) for name, t in self.tables.items() for d in t.held()]
        found = [
            (d["table"], d["file"], d["version"])
            for d in run.deliveries.to_pylist()
            if d["outcome"] == "held"
        ]
        assert sorted(found) == sorted(held)
        assert run.ok == (not held and child.orphans / max(1, len(child.clean)) <= child.tolerance)

    def resolve(self, name):
        table = self.tables[name]
        if not table.held():
            return
        held = self.rng.choice(table.held())
        is_redelivery = any(table.fate(d) == "published" for d in table.at(held.file))
        actions = ["replace", "append"] if is_redelivery else ["publish"] * 2
        action = self.rng.choice(["drop"] + actions * (held.rows is not None))
        self.site.contract.resolve(name, held.file, action, version=held.version)
        table.drop(held) if action == "drop" else table.decide(held, action)

    def replay(self, name):
        def fixed(values):
            amount = values["amount"]
            return (
                values | {"amount": 5 if amount == "lots" else abs(amount)}
                if values["tag"] % 2
                else values
            )

        fixes, clean = self.rng.random() < 0.5, self.rng.random() < 0.3
        options = (
            {"fix": {"amount": "coalesce(abs(amount), 5)"}, "where": "tag % 2 = 1"} if fixes else {}
        )
        self.site.contract.replay(name, clean=clean, **options)
        self.tables[name].replay(fixed if fixes else None, clean)

    def night(self):
        chance, name = self.rng.random, self.rng.choice(list(self.tables))
        if chance() < 0.2:
            self.site.empty_landing()
            self.landing = {name: {} for name in self.tables}
        if chance() < 0.25:
            table = self.tables[name]
            table.least, table.tolerance = self.rng.randrange(-2, 4), self.rng.choice([0.3, 0.6, 1])
            self.site.change(name, **terms_of(table))
        for each in self.tables:
            for _ in range(self.rng.randrange(4)):
                self.deliver(each)
        self.run()
        self.compare()
        for step, how_often in (self.resolve, 0.6), (self.replay, 0.3):
            if chance() < how_often:
                step(self.rng.choice(list(self.tables)))
                self.tables["child"].count_orphans()
                self.compare()

    def compare(self):
        for name, table in self.tables.items():
            assert self.site.clean("tag id amount", name) == sorted(
                (row.values["tag"], row.values["id"], row.values["amount"]) for row in table.clean
            )
            assert self.site.trash(
                "tag audit_source_file audit_source_row audit_error_code", name
            ) == sorted(
                (row.values["tag"], row.delivery.file, row.number, row.code) for row in table.trash
            )
            # Every row of a published delivery is in exactly one place.
            published = [d for d in table.deliveries if d.outcome == "published"]
            assert len(table.clean + table.trash) == sum(len(d.rows) for d in published)
        kept = [path.read_bytes() for path in (self.site.root / "state").glob("[hd]*/*/*/*")]
        waiting = [
            d
            for t in self.tables.values()
            for d in t.deliveries
            if d.outcome in ("held", "duplicate")
        ]
        assert sorted(kept) == sorted(d.content for d in waiting)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_nights(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(_settings, "PLAIN", seed % 4 == 3)
    nights = Nights(tmp_path, random.Random(seed))
    for _ in range(12):
        nights.night()
