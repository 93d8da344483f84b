"""Finds the columns of drafted tables that hold the keys of others."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import filter, sql  # noqa: A004
from .._args.options import ReadOptions
from .._args.rules import Rule
from .._contract import toml
from .._results.report import Report
from .candidates import Candidate, checked
from .facts import Facts
from .roles import Role, role_of, words_of

# A parent's own rules send some of its rows to trash, and their children are then orphans.
_LEAST_TOLERANCE = 0.05
# Fewer different ids than this are among the keys of any table, unless the name says more.
_FEWEST_IDS = 20
# The key of any table may be called so.
_ANY_KEY = {"", "id", "key", "uuid", "guid", "no", "nr", "num", "number", "ref", "pk", "code"}


class Drafted(NamedTuple):
    """A table, and what it takes to read its files again."""

    table: toml.Table
    paths: list[str]
    options: ReadOptions
    columns: Sequence[Facts]
    rows: int
    key: Facts | None


def add_references(tables: Sequence[Drafted]) -> None:
    """Add a rule where name and values agree on one table, and otherwise comments to choose."""
    parents: dict[str, set[str]] = {each.table.name: set() for each in tables}
    for child in tables:
        for facts in child.columns:
            found = list(_parents_of(child, facts, tables))
            named = [match for match in found if _is_named_after(facts, match[0])]
            for parent, rule in named or found:
                name = parent.table.name
                is_sure = len(named) == 1 and not _reaches(parents, name, child.table.name)
                doubt = f"The values of {facts.column} are keys of {name}. Is that what it means?"
                child.table.rules.append(toml.Entry(rule, [] if is_sure else [doubt], is_sure))
                if is_sure:
                    parents[child.table.name].add(name)
                    listed = f"{facts.column} values"  # The parent may get new ones.
                    child.table.rules = [e for e in child.table.rules if e.rule.name != listed]


def _reaches(parents: dict[str, set[str]], start: str, end: str) -> bool:
    return start == end or any(_reaches(parents, name, end) for name in parents[start])


def _is_named_after(facts: Facts, parent: Drafted) -> bool:
    """Tell whether it is as ``customer_id`` is to ``customers``, or has its key's own name."""
    own, key = words_of(facts.column), words_of(parent.key.column if parent.key else "")
    thing = "".join(own[-2:-1] if len(own) > 1 else own)
    plurals = thing, f"{thing}s", f"{thing}es", f"{thing[:-1]}ies"
    is_namesake = own == key and "".join(key) not in _ANY_KEY
    return is_namesake or "".join(words_of(parent.table.name)[-1:]) in plurals


def _parents_of(
    child: Drafted, facts: Facts, tables: Sequence[Drafted]
) -> Iterator[tuple[Drafted, Rule]]:
    role = role_of(facts)
    for parent in tables:
        if parent is child or not parent.key or parent.key.family != facts.family:
            continue
        if _is_named_after(facts, parent):
            is_likely = role in (Role.ID, Role.CODE, Role.TEXT)
        else:
            is_varied = (facts.distinct or 0) >= _FEWEST_IDS
            is_likely = role is Role.ID and is_varied and facts is not child.key
        if is_likely and (facts.distinct or 0) <= 1.1 * parent.rows:
            yield from ((parent, rule) for rule in _check(child, facts, parent, parent.key))


def _check(child: Drafted, facts: Facts, parent: Drafted, key: Facts) -> list[Rule]:
    name = parent.table.name
    query = f"SELECT {toml.sql_name(key.column)} FROM {toml.sql_name(name)}"

    def check(rules: Sequence[Rule]) -> Report:
        # The two tables may need different options, so the parent's keys are read first.
        found = sql.execute_sql(query, tables={name: parent.paths}, read_options=parent.options)
        return filter.validate(child.paths, rules, tables={name: found}, read_options=child.options)

    rule = Rule(
        f"{toml.rule_name(facts.column)} IN ({query})",
        name=f"{facts.column} in {name}",
        description=f"It refers to a row of {name}",
        allow_null=True,
    )
    held = checked([Candidate(rule, 0.05 * facts.values / child.rows)], child.rows, check)
    return [dataclasses.replace(r, tolerance=max(r.tolerance, _LEAST_TOLERANCE)) for r in held]
