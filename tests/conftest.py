import contextlib
import os
import random
from itertools import product
from unittest import mock

import pytest

import basaltic_red as br
import cloud
import helpers
from basaltic_red import _registry, _settings

cloud.confine()


@pytest.fixture(autouse=True)
def _clean_state(monkeypatch):
    for name in "MAX_RAM_GB", "DATA_ROOT":
        monkeypatch.delenv(f"BASALTIC_RED_{name}", raising=False)
    yield
    _registry.added.clear()


@pytest.fixture
def csv_file(tmp_path):
    """Return a function that writes its argument as ``a.csv``."""
    return lambda content: helpers.text(tmp_path / "a.csv", content)


@pytest.fixture
def in_tmp(tmp_path):
    with contextlib.chdir(tmp_path):  # The tunings undo what monkeypatch has done.
        yield


@pytest.fixture(scope="session")
def s3_server():
    with contextlib.closing(cloud.Server()) as server:
        yield server


@pytest.fixture
def bucket(s3_server):
    """A new bucket, which calls reach only with ``storage_options=bucket.options``."""
    return cloud.Bucket(s3_server)


@pytest.fixture
def s3(bucket):
    """The same, with its endpoint in the environment."""
    # Unlike monkeypatch, this outlasts the tunings.
    with mock.patch.dict(os.environ, AWS_ENDPOINT_URL=bucket.server.url):
        yield bucket


@pytest.fixture
def live_ids(in_tmp):
    """Those of a new Delta table ``t``: 0 to 9 in two partitions, less 3. 4 has been updated."""
    from deltalake import DeltaTable

    from deltas import T, append, rows

    append(rows(0, 6), partition_by=["k"])
    append(rows(6, 10))
    DeltaTable(T).delete("id = 3")
    DeltaTable(T).update(new_values={"s": "new"}, predicate="id = 4")
    return [0, 1, 2, 4, 5, 6, 7, 8, 9]


@pytest.fixture
def rng(request):
    """A generator that is seeded by the test's name."""
    return random.Random(request.node.name)


@pytest.fixture
def tunings(monkeypatch):
    """Iterate over the settings that must not change a result. The last is the plain twin.

    They are every kernel, with a tiny budget and with an ample one. A tiny budget has room for one
    worker only, so thread counts are crossed with the ample one. A call's own ``num_threads`` wins.
    """
    current = _settings.current

    def each():
        sizes = [("0.004", 1), ("2", 1), ("2", 5)]
        for kernel, (budget, threads) in product(br.build_info()["kernels"], sizes):
            monkeypatch.setenv("BASALTIC_RED_KERNEL", kernel)
            monkeypatch.setenv("BASALTIC_RED_MAX_RAM_GB", budget)
            monkeypatch.setattr(_settings, "current", lambda n=threads: current() | {"threads": n})
            yield f"{kernel}, {budget} GB, {threads} threads"
        monkeypatch.undo()
        monkeypatch.setattr(_settings, "PLAIN", True)
        yield "plain"
        monkeypatch.undo()

    return each


def pytest_addoption(parser):
    parser.addoption("--damage-rounds", default=150, help="how often to damage each format's file")
