"""An installed package runs a contract, and each extra works or is named. .ci/installs runs this.

The argument is the one extra that is installed, if any. It is a script, as pytest is an extra too.
"""

import importlib.util
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import basaltic_red as br

CONTRACT = """
version = 1

[table.trips]
source = "landing"
clean = "lake"
trash = "quarantine"
columns = { id = "int64", fare = "double" }
rule = ["fare > 0", "UNIQUE (id) KEEP LAST"]
tolerance = 0.5
"""
ODCS = """
apiVersion: v3.1.0
kind: DataContract
schema: [{name: trips, properties: [{name: id, logicalType: integer, primaryKey: true}]}]
"""
TRIPS = pa.table({"id": [1, 2, 3], "fare": [9.5, -1.0, 4.0]})


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content)


def command(*arguments):
    program = Path(sysconfig.get_path("scripts"), "basaltic-red")
    return subprocess.run([program, *arguments], capture_output=True, text=True)


def assert_judged(target):
    assert br.filter.filter_matrix(target, ["fare > 0"]).clean["id"].to_pylist() == [1, 3]


def assert_named(extra, *arguments):
    refused = command(*arguments)
    assert refused.returncode == 2, refused
    assert f"basaltic-red[{extra}]" in refused.stderr, refused


def check_package():
    package = Path(br.__file__).parent
    assert package.is_relative_to(sys.prefix)
    notices = (package / "THIRD_PARTY_NOTICES.txt").read_text()
    # Go records in the library each module that it has linked.
    linked = re.findall(rb"\ndep\t(\S+)\t(\S+)", (package / "libbasaltic_red.so").read_bytes())
    names = [b" ".join(module).decode() for module in linked]
    assert len(names) > 10
    names.append(f"Go {br.build_info()['go'].removeprefix('go')}")
    assert [name for name in names if f"\n{name}: LICEN" not in notices] == []


def check_contract():
    write("contract.toml", CONTRACT)
    write("landing/monday.csv", "id,fare\n1,9.5\n2,-1\n3,4\n")
    done = command("run", "contract.toml")
    assert done.returncode == 0, done
    assert pq.read_table("lake")["id"].to_pylist() == [1, 3]
    assert br.sql.execute_sql("SELECT id FROM 'quarantine'").to_pylist() == [{"id": 2}]


def with_dask():
    from distributed import Client

    write("landing/tuesday.csv", "id,fare\n4,1\n")
    with Client(host="127.0.0.1", n_workers=1, dashboard_address=None) as client:
        assert br.load_contract("contract.toml").run(executor=client.get_executor()).ok
    assert sorted(pq.read_table("lake")["id"].to_pylist()) == [1, 3, 4]


def with_delta():
    from deltalake import write_deltalake

    write_deltalake("delta", TRIPS)
    assert_judged("delta")


def with_iceberg():
    from pyiceberg.catalog.noop import NoopCatalog
    from pyiceberg.io import load_file_io
    from pyiceberg.io.pyarrow import pyarrow_to_schema
    from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
    from pyiceberg.table import Table
    from pyiceberg.table.metadata import new_table_metadata
    from pyiceberg.table.name_mapping import MappedField, NameMapping
    from pyiceberg.table.sorting import UNSORTED_SORT_ORDER

    # The catalogs that can commit are extras of pyiceberg's own, so the rows stay in a transaction.
    ids = [MappedField(field_id=i, names=[name]) for i, name in enumerate(TRIPS.column_names, 1)]
    schema = pyarrow_to_schema(TRIPS.schema, NameMapping(ids))
    home = Path("iceberg").resolve().as_uri()
    empty = new_table_metadata(schema, UNPARTITIONED_PARTITION_SPEC, UNSORTED_SORT_ORDER, home)
    where = f"{home}/metadata/v1.metadata.json", load_file_io({}, home), NoopCatalog("none")
    transaction = Table(("trips",), empty, *where).transaction()
    transaction.append(TRIPS)
    assert_judged(Table(("trips",), transaction.table_metadata, *where))


def with_odcs():
    write("odcs.yaml", ODCS)
    assert "UNIQUE" in command("init", "--from", "odcs.yaml").stdout


def without_delta():
    write("delta/_delta_log/00000000000000000000.json", "{}")
    assert_named("delta", "check", "delta", "--rule", "id > 0")


def without_iceberg():
    write("iceberg/metadata/v1.metadata.json", "{}")
    assert_named("iceberg", "check", "iceberg", "--rule", "id > 0")


def without_odcs():
    write("odcs.yaml", ODCS)
    assert_named("odcs", "init", "--from", "odcs.yaml")


USES = {"dask": with_dask, "delta": with_delta, "iceberg": with_iceberg, "odcs": with_odcs}
# We never import Dask: whoever has an executor has it already.
REFUSALS = {"deltalake": without_delta, "pyiceberg": without_iceberg, "yaml": without_odcs}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        check_package()
        check_contract()
        if extras := sys.argv[1:]:
            for extra in extras:
                USES[extra]()
        else:
            for library, check_refusal in REFUSALS.items():
                assert not importlib.util.find_spec(library)
                check_refusal()
