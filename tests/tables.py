"""Makes Delta and Iceberg tables, also with what their Python libraries read but cannot write."""

import json
import struct
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestWriterV2,
)
from pyiceberg.table.update.snapshot import _FastAppendFiles
from pyroaring import BitMap64

import basaltic_red as br
from helpers import assert_same, read

_Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
_VECTOR_MAGIC = 1681511377


def assert_rows(target, want):
    """Compare a target with a library's own scan, in any order, as a table and as counts."""
    got = read(target)
    assert got.column_names == want.column_names
    assert_same(got.sort_by("id"), want.cast(got.schema).sort_by("id"))
    assert br.filter.filter_files_parallel(target, [])["total_rows"] == len(want)


def ids(table):
    return sorted(table["id"].to_pylist())


def is_streamed(target):
    return br.filter.validate(target, []).files["file"].to_pylist() == ["stream"]


def delta_scan(path, **options):
    return pa.table(DeltaTable(path, **options).scan())


def logged(path, kind):
    """Return every action of a kind in a Delta table's log."""
    commits = sorted(Path(path, "_delta_log").glob("*.json"))
    actions = (json.loads(line) for commit in commits for line in commit.read_text().splitlines())
    return [action[kind] for action in actions if kind in action]


def commit(path, *actions):
    version = len(list(Path(path, "_delta_log").glob("*.json")))
    Path(path, "_delta_log", f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def change_schema(path, change, **configuration):
    """Commit what a function makes of the list of a Delta table's fields."""
    metadata = logged(path, "metaData")[-1]
    schema = json.loads(metadata["schemaString"])
    change(schema["fields"])
    metadata["configuration"] |= configuration
    commit(path, {"metaData": metadata | {"schemaString": json.dumps(schema)}})


def require(path, *features):
    """Commit a protocol with some features."""
    listed = {"readerFeatures": features, "writerFeatures": features}
    commit(path, {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **listed}})


def delete_by_vector(path, add, rows):
    """Give the file of an add action a deletion vector, in place of any that it has."""
    name = uuid.uuid4()
    bitmap = struct.pack("<i", _VECTOR_MAGIC) + BitMap64(rows).serialize()
    framed = b"\1" + struct.pack(">i", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    Path(path, f"deletion_vector_{name}.bin").write_bytes(framed)
    words = struct.unpack(">4I", name.bytes)
    vector = {
        "storageType": "u",
        "pathOrInlineDv": "".join(_Z85[w // 85**i % 85] for w in words for i in range(4, -1, -1)),
        "offset": 1,
        "sizeInBytes": len(bitmap),
        "cardinality": len(rows),
    }
    remove = {key: add.get(key) for key in ("path", "deletionVector")} | {"dataChange": True}
    commit(path, {"remove": remove}, {"add": add | {"deletionVector": vector}})


def iceberg_table(directory, schema, name="t", location=None, **properties):
    """Create an empty table in a SQLite catalog."""
    warehouse = location or f"file://{directory}"
    catalog = SqlCatalog("c", uri=f"sqlite:///{directory}/c.db", warehouse=warehouse, **properties)
    catalog.create_namespace_if_not_exists("n")
    return catalog.create_table(f"n.{name}", schema)


class _DeleteManifestWriter(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


def delete_by_position(table, rows_by_task, monkeypatch, content=DataFileContent.POSITION_DELETES):
    """Commit one delete file, for some files of one partition."""
    pairs = [(task.file.file_path, row) for task, rows in rows_by_task for row in rows]
    paths, positions = zip(*sorted(pairs), strict=True)
    path = f"{table.location()}/data/deletes-{uuid.uuid4()}.parquet"
    with table.io.new_output(path).create() as out:
        pq.write_table(pa.table({"file_path": paths, "pos": positions}), out, row_group_size=50)
    deletes = DataFile.from_args(
        content=content,
        file_path=path,
        file_format=FileFormat.PARQUET,
        partition=rows_by_task[0][0].file.partition,
        record_count=len(pairs),
        file_size_in_bytes=len(table.io.new_input(path)),
    )
    deletes.spec_id = table.spec().spec_id

    def write_manifest(format_version, spec, schema, output_file, snapshot_id, avro_compression):
        return _DeleteManifestWriter(spec, schema, output_file, snapshot_id, avro_compression)

    with monkeypatch.context() as patch, table.transaction() as transaction:
        patch.setattr(f"{_FastAppendFiles.__module__}.write_manifest", write_manifest)
        with transaction.update_snapshot().fast_append() as append:
            append.append_data_file(deletes)
