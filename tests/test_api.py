"""The public names, signatures and flags, which every release has to keep.

Adding to them is fine: `python tests/test_api.py > tests/public_api.txt` records the addition.
A line that changes or goes away in that diff breaks somebody's program.
"""

import contextlib
import inspect
import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest

import basaltic_red as br
from basaltic_red._cli import main
from gate import Site

MODULES = ["dictionary", "filter", "formats", "graph", "lake", "read", "sql"]


def results():
    """Return one of each kind of thing that calls give back."""
    table = pa.table({"x": [1]})
    with tempfile.TemporaryDirectory() as root:
        site = Site(Path(root), t={"columns": {"x": "int64"}})
        site.deliver("a.parquet", table)
        return [
            br.filter.validate(table, []),
            br.sql.execute_sql_stream("SELECT 1"),
            br.filter.filter_table(table, []),
            br.read.profile(table),
            site.contract,
            site.run(),
            site.contract.replay("t"),
        ]


def members(result):
    """Yield what it has of ours. An attribute's value is left out, as it may be a table."""
    kinds = [kind for kind in type(result).__mro__ if kind.__module__.startswith("basaltic_red")]
    found = {name: value for kind in kinds for name, value in vars(kind).items()}
    found |= dict.fromkeys(getattr(result, "__dict__", {}).keys() - found.keys())
    in_order = sorted(found, key=lambda name: name if found[name] is None else "")
    yield from ((f"{kinds[0].__name__}.{name}", found[name]) for name in in_order if name[0] != "_")


def public():
    for name in br.__all__:
        value = getattr(br, name)
        if name in MODULES:
            yield from ((f"{name}.{member}", getattr(value, member)) for member in value.__all__)
        elif name != "__version__":
            yield name, value
    for result in results():
        yield from members(result)


def help_of(*command):
    with contextlib.redirect_stdout(io.StringIO()) as shown, contextlib.suppress(SystemExit):
        main([*command, "--help"])
    return shown.getvalue()


def commands():
    for command in re.findall(r"^    (\w+) ", help_of(), re.MULTILINE):
        options = re.findall(r"^  (-.*?)(?:  |$)", help_of(command), re.MULTILINE)
        flags = re.findall(r"(?<!\S)-[\w-]+", " ".join(options))
        yield " ".join(["basaltic-red", command, *flags])


def describe(name, value):
    made_by_us = value in (br.Report, br.PyBatchIterator)
    if (
        not callable(value)
        or made_by_us
        or (inspect.isclass(value) and issubclass(value, Exception))
    ):
        return name
    parameters = [
        p.replace(annotation=p.empty) for p in inspect.signature(value).parameters.values()
    ]
    return f"{name}{inspect.Signature(parameters)}"


def lines():
    return [*(describe(*item) for item in public()), *commands()]


def test_signatures_are_as_recorded():
    recorded = Path(__file__).with_name("public_api.txt").read_text().splitlines()
    assert lines() == recorded


def test_everything_has_a_docstring():
    assert [name for name, value in public() if value is not None and not value.__doc__] == []


@pytest.mark.parametrize("name", ["draft_contract", "import_contract", "load_contract"])
def test_what_is_slow_to_import_waits_for_its_first_use(name):
    script = f"""
import sys, basaltic_red as br
assert not {{"basaltic_red._contract", "basaltic_red._profile"}} & set(sys.modules)
assert {name!r} in dir(br) and callable(br.{name}) and not hasattr(br, "no_such_name")"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_engine_has_every_function():
    engine = br.MatrixEngine()
    for name, value in public():
        module, _, member = name.partition(".")
        if module in MODULES and module != "formats" and not inspect.isclass(value):
            assert describe(member, getattr(engine, member)) == describe(member, value)


if __name__ == "__main__":
    print("\n".join(lines()))
