"""What a contract does, in plain Python and a delivery at a time, for the product to agree with."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Delivery:
    file: str
    version: int
    content: bytes
    rows: list | None
    """None if it cannot be taken at all."""
    rank: tuple
    outcome: str = ""
    twin: "Delivery | None" = None
    basis: tuple = ()


@dataclass(eq=False)
class Row:
    delivery: Delivery
    number: int
    values: dict
    """An amount that is text is one that cannot be read."""
    code: int = 0

    @property
    def rank(self):
        return self.delivery.rank, self.number


@dataclass
class Table:
    """Its rules are amount >= least, a reference of customer to the parent, and a key on id."""

    keep: str
    on_redelivery: str
    tolerance: float
    key_tolerance: float
    least: int
    parent: "Table | None" = None
    deliveries: list = field(default_factory=list)
    clean: list = field(default_factory=list)
    trash: list = field(default_factory=list)
    changes: int = 0
    has_lost: bool = False
    orphans: int = 0

    def code_of(self, values):
        amount = values["amount"]
        code = int(isinstance(amount, str) or amount < self.least)
        known = self.parent and {row.values["id"] for row in self.parent.clean}
        return code | 4 * bool(self.parent and values["customer"] not in known)

    def prefers(self, row, other):
        first, last = (row.rank, other.rank), (other.rank, row.rank)
        if "BY" in self.keep:
            first, last = [
                tuple((each.values["stamp"], each.rank) for each in pair)
                for pair in [(row, other), (other, row)]
            ]
        return bool(self.keep) and (
            first[0] < first[1] if "FIRST" in self.keep else last[0] < last[1]
        )

    def contest(self, rows, seated):
        """Give the losers their bit, and return the seated rows that are displaced."""
        groups, displaced = {}, []
        holders = {row.values["id"]: row for row in seated}
        for row in rows:
            if not row.code:
                groups.setdefault(row.values["id"], []).append(row)
        for key, group in groups.items():
            rivals = [*group, holders[key]] if key in holders else group
            for row in group:
                if not all(self.prefers(row, other) for other in rivals if other is not row):
                    row.code = 2
                elif key in holders:
                    displaced.append(holders[key])
        return displaced

    def leave_clean(self, rows, code=None):
        """Move rows to trash with a code, or without one take them out."""
        self.clean = [row for row in self.clean if row not in rows]
        self.changes += bool(rows)
        self.has_lost |= bool(rows)
        for row in rows if code else []:
            row.code = code(row)
            self.trash.append(row)

    def enter_clean(self, rows):
        self.clean += rows
        self.changes += bool(rows)

    def basis(self):
        return self.least, self.tolerance, self.parent and self.parent.changes

    def at(self, file):
        return [d for d in self.deliveries if d.file == file]

    def fate(self, delivery):
        while delivery.outcome == "duplicate":
            delivery = delivery.twin
        return delivery.outcome

    def held(self):
        return [d for d in self.deliveries if d.outcome == "held"]

    def run(self, number, landing):
        """``landing`` has the content and the rows of each file."""
        for delivery in sorted(self.held(), key=lambda d: d.rank):
            if delivery.outcome == "held" and delivery.basis != self.basis():
                self.decide(delivery)
        for file, (content, rows) in sorted(landing.items()):
            earlier = self.at(file)
            if not earlier or earlier[-1].content != content:
                self.deliveries.append(
                    Delivery(file, len(earlier) + 1, content, rows, (number, file))
                )
                self.decide(self.deliveries[-1])

    def decide(self, new, action=None):
        others = [d for d in self.at(new.file) if d is not new]
        published = [d for d in others if self.fate(d) == "published"]
        policy = action if action in ("replace", "append") else self.on_redelivery
        if new.outcome == "duplicate":
            policy = "afresh"
        grown = [
            d
            for d in published
            if len(d.content) != len(new.content)
            and (shorter := min(d, new, key=lambda each: len(each.content))).rows != []
            and max(d.content, new.content, key=len).startswith(shorter.content)
            and shorter.version == min(d.version, new.version)
        ]
        is_doubted = (
            bool(published) and not action and (policy == "hold" or (policy == "append" and grown))
        )
        corrected = published if self.on_redelivery == "replace" else grown or published
        replaced = corrected[-1:] if policy == "replace" else []
        superseded = [d for d in others if self.fate(d) == "held" and d.version < new.version]
        if self.on_redelivery != "replace":
            superseded = []

        twins = [d for d in self.deliveries if d.content == new.content and d is not new]
        twins = [d for d in twins if d not in replaced + superseded and not is_doubted]
        may_wait = new.outcome != "held" and not replaced
        twins = [d for d in twins if d.outcome == "published"] or [
            d for d in twins if d.outcome == "held" and may_wait
        ]
        rank = new.rank
        new.rank = (replaced + superseded + [new])[0].rank
        if twins:
            new.outcome, new.twin = "duplicate", twins[0]
        elif is_doubted or not self.publish(new, replaced, is_forced=bool(action)):
            new.outcome, new.basis, replaced = "held", self.basis(), []
            new.rank = superseded[0].rank if superseded else rank

        for old in replaced + superseded:
            old.outcome = "replaced"
            self.leave_clean([row for row in self.clean if row.delivery is old])
            self.trash = [row for row in self.trash if row.delivery is not old]
        for d in sorted(self.deliveries, key=lambda d: d.rank):
            if d.outcome == "duplicate" and d.twin.outcome == "replaced":
                self.decide(d)

    def publish(self, new, replaced, is_forced):
        if new.rows is None:
            return False
        rows = [
            Row(new, i, dict(values), self.code_of(values)) for i, values in enumerate(new.rows)
        ]
        displaced = self.contest(rows, [row for row in self.clean if row.delivery not in replaced])
        tolerances = {1: self.tolerance, 2: self.key_tolerance, 4: self.tolerance}
        if not is_forced and not (
            rows
            and all(
                sum(bool(r.code & bit) for r in rows) / len(rows) <= most
                for bit, most in tolerances.items()
            )
        ):
            return False
        new.outcome = "published"
        self.leave_clean(displaced, lambda _: 2)
        self.enter_clean([row for row in rows if not row.code])
        self.trash += [row for row in rows if row.code]
        return True

    def drop(self, delivery):
        delivery.outcome = "dropped"
        for d in self.deliveries:
            if d.outcome == "duplicate" and d.twin is delivery:
                self.drop(d)

    def replay(self, fix, clean):
        if clean:
            self.leave_clean(
                [r for r in self.clean if self.code_of(r.values)], lambda r: self.code_of(r.values)
            )
        self.let_in(lambda values: values)
        if fix:
            self.let_in(fix)
            self.let_in(lambda values: values)

    def let_in(self, change):
        """Judge trash with changed values, which only the rows that pass keep."""
        before, self.trash = self.trash, []
        changed = [Row(row.delivery, row.number, change(row.values)) for row in before]
        for row in changed:
            row.code = self.code_of(row.values)
        self.leave_clean(self.contest(changed, self.clean), lambda _: 2)
        self.enter_clean([row for row in changed if not row.code])
        for old, row in zip(before, changed, strict=True):
            old.code = row.code
            self.trash += [old] * bool(row.code)

    def count_orphans(self):
        """Follow each call."""
        if self.parent.has_lost or self.orphans:
            self.orphans = sum(bool(self.code_of(row.values) & 4) for row in self.clean)
        self.parent.has_lost = False
