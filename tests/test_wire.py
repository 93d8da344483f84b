"""What crosses to and from the native library has the types that are declared for it."""

import types
import typing

import pyarrow as pa

import basaltic_red as br
from basaltic_red._job import Call, files, wire
from basaltic_red._targets import Target
from gate import Site
from helpers import parquet, text


def mismatches(value, kind, where):
    """Yield each place at which a JSON value is not of a type."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        yield from min((list(mismatches(value, part, where)) for part in parts), key=len)
    elif typing.is_typeddict(kind) and isinstance(value, dict):
        hints = typing.get_type_hints(kind)
        yield from (f"{where} lacks {key}" for key in kind.__required_keys__ - set(value))
        for key, item in value.items():
            yield from mismatches(item, hints.get(key, ()), f"{where}.{key}")
    elif origin in (list, dict) and isinstance(value, origin):
        for item in value.values() if origin is dict else value:
            yield from mismatches(item, parts[-1], f"{where}[]")
    elif kind is not typing.Any and type(value) not in ((int, float) if kind is float else (kind,)):
        yield f"{where} is {value!r}"


def use_every_operation(root):
    lake, rules = root / "lake", ["x > 0", "x > 1"]
    path = parquet(lake / "k=1" / "a.parquet", {"x": [-1, None, 2]})
    text(lake / "b.csv", "x\n1.5\n")
    br.build_info()
    br.filter.filter_matrix(lake, rules, read_options=br.ReadOptions(null_values=["?"], quote=""))
    list(br.filter.filter_batches(path, rules))
    br.read.preview_sample(path, 1, rules=rules)
    br.filter.filter_files_parallel(lake, rules)
    br.filter.process_file(text(root / "t.csv", "passenger_count,fare_amount,trip_distance\n"))
    br.filter.validate(lake, rules)
    br.read.profile(lake), br.draft_contract(lake)
    br.filter.validate(pa.table({"x": [1]}), [])
    br.sql.execute_sql(f"FROM '{lake}'")
    files.schema_of(files.list_files(Target("path", path), None)[0], None)
    br.lake.create_map(lake, stats_columns=[])
    br.lake.doctor(lake), br.lake.load_map(lake)
    br.lake.locate_row(lake, 1), br.lake.locate_row(lake, 99)
    br.lake.process_and_write_lake(path, root / "c", root / "t", rules=rules)
    br.lake.generate_gold_table(path, root / "g", "v1", rules=[], schema=pa.schema({"x": "i8"}))
    br.lake.ingest(lake, root / "copy")
    br.lake.split_file(path, 2, root / "parts", "csv")
    br.dictionary.export_data_dictionary_md(lake, root / "columns.md")
    text(root / "rules.toml", '[[rule]]\nexpression = "x > 0"\n')
    br.load_rules("~/rules.toml")

    site = Site(
        root / "site", t={"rule": ["x > 0", "x IN (SELECT x FROM t)"], "columns": {"x": "int8"}}
    )
    site.deliver("a.csv", "x\n1\n-1\n")
    (
        site.run(),
        site.contract.resolve("t", "a.csv", "publish"),
        site.contract.replay("t", {"x": "1"}),
    )
    site.contract.status(), site.contract.history(), site.contract.check("t", pa.table({"x": [1]}))


def test_every_request_and_result(tmp_path, monkeypatch):
    declared = {
        getattr(wire, name): typing.get_args(kind) for name, kind in wire.__annotations__.items()
    }
    seen, wrong, run = set(), [], Call.batches

    def checked(call):
        yield from run(call)
        request, result = declared[call._operation]
        seen.add(call._operation)
        wrong.extend(mismatches(call.environment, wire.Environment, "the environment"))
        wrong.extend(mismatches(call._request, request, f"the request of {call._operation}"))
        wrong.extend(mismatches(call.result(), result, f"the result of {call._operation}"))

    monkeypatch.setattr(Call, "batches", checked)
    monkeypatch.setenv("BASALTIC_RED_DATA_ROOT", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    use_every_operation(tmp_path)
    assert (wrong, seen) == ([], set(declared))


def test_the_check_can_fail():
    found = mismatches({"dir": None, "more": 1}, wire.LocateRequest, "it")
    assert list(found) == ["it lacks row", "it.dir is None", "it.more is 1"]
