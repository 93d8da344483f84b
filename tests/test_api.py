"""The public names and signatures, which every release has to keep.

Adding to them is fine: `python tests/test_api.py > tests/public_api.txt` records the addition.
A line that changes or goes away in that diff breaks somebody's program.
"""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import basaltic_red as br

MODULES = ["dictionary", "filter", "formats", "graph", "lake", "read", "sql"]


def public():
    for name in br.__all__:
        value = getattr(br, name)
        if name in MODULES:
            yield from ((f"{name}.{member}", getattr(value, member)) for member in value.__all__)
        elif name != "__version__":
            yield name, value
    for kind in br.Report, br.PyBatchIterator:
        members = ((name, value) for name, value in vars(kind).items() if name[0] != "_")
        yield from ((f"{kind.__name__}.{name}", value) for name, value in members)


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


def test_signatures_are_as_recorded():
    recorded = Path(__file__).with_name("public_api.txt").read_text().splitlines()
    assert [describe(*item) for item in public()] == recorded


def test_everything_has_a_docstring():
    assert [name for name, value in public() if not value.__doc__] == []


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
    print("\n".join(describe(*item) for item in public()))
