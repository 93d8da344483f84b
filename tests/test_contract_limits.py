"""A contract at each of its limits loads, and one past it is refused by name."""

import pytest

import basaltic_red as br
from gate import Site, reasons
from helpers import text


def table(columns='id = "int"', more="", name="t"):
    paths = f'source = "in"\nclean = "clean/{name}"\ntrash = "trash/{name}"'
    return f"[table.{name}]\n{paths}\ncolumns = {{ {columns} }}\n{more}\n"


def columns(count):
    return ", ".join(f'c{i} = "int"' for i in range(count))


def names(count):
    return [f"c{i}" for i in range(count)]


LIMITS = {
    "there are 1,001 tables": (1000, lambda n: "".join(table(name=name) for name in names(n))),
    "there are 10,001 columns": (10_000, lambda n: table(columns(n))),
    "there are 10,001 rules": (
        10_000,
        lambda n: table(more=f"rule = {[f'id > {i}' for i in range(n)]}"),
    ),
    "rule 0 has a key of 1,001 parts": (
        1000,
        lambda n: table(columns(n), f"rule = ['UNIQUE ({', '.join(names(n))})']"),
    ),
    "8 are the limit": (8, lambda n: table(columns(n + 1), f"partition_by = {names(n)}")),
    "id.type: .* more than 32 levels": (32, lambda n: table(f'id = "{"list<" * n}int{">" * n}"')),
    "x.type: .* more than 32 levels": (32, lambda n: table(f'x = "int{"[]" * n}"')),
    "larger than 4 MB": (4 << 20, lambda n: table().ljust(n - len("version = 1\n"), "#")),
}


@pytest.mark.parametrize("message", LIMITS)
def test_limit(tmp_path, message):
    limit, make = LIMITS[message]
    br.load_contract(text(tmp_path / "c.toml", "version = 1\n" + make(limit)))
    with pytest.raises(ValueError, match=f"c.toml.*{message}"):
        br.load_contract(text(tmp_path / "c.toml", "version = 1\n" + make(limit + 1)))


@pytest.mark.parametrize("load", [br.load_contract, br.import_contract])
def test_a_huge_file_is_refused_unread(tmp_path, load):
    with (tmp_path / "data").open("wb") as file:
        file.truncate(1 << 36)
    with pytest.raises(ValueError, match="data is larger than 4 MB"):
        load(tmp_path / "data")


def test_the_values_of_a_key_are_limited_by_the_budget_alone(tmp_path, monkeypatch):
    site = Site(tmp_path, t={"columns": {"id": "text"}, "rule": ["UNIQUE (id) KEEP FIRST"]})
    site.deliver("a.parquet", {"id": ["x" * (12 << 20) + end for end in "aba"]})
    with monkeypatch.context() as patch:
        patch.setenv("BASALTIC_RED_MAX_RAM_GB", "0.02")
        with pytest.raises(MemoryError, match="a.parquet.*BASALTIC_RED_MAX_RAM_GB"):
            site.run()
    assert "is broken by 1 of 3 rows" in reasons(site.run())
