"""Writes one table in every format, with other people's libraries."""

import csv
import gzip
import io
import json

import fastavro
import msgpack
import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet as pq


def _delimited(delimiter):
    def write(table, path):
        out = io.StringIO()
        rows = (row.values() for row in table.to_pylist())
        csv.writer(out, delimiter=delimiter).writerows([table.column_names, *rows])
        path.write_bytes(out.getvalue().encode())

    return write


def _lines(table, path):
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in table.to_pylist()))


def _xlsx(table, path):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [table.column_names, *(list(row.values()) for row in table.to_pylist())]:
        sheet.append(row)
    book.save(path)


def _avro(table, path):
    kinds = {
        "int64": "long",
        "bool": "boolean",
        "date32[day]": {"type": "int", "logicalType": "date"},
    }
    fields = [
        {"name": f.name, "type": ["null", kinds.get(str(f.type), str(f.type))]}
        for f in table.schema
    ]
    with path.open("wb") as out:
        schema = {"type": "record", "name": "row", "fields": fields}
        fastavro.writer(out, schema, table.to_pylist(), codec="deflate", sync_interval=2000)


def _stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as out:
        out.write_table(table, max_chunksize=300)


def _compressed(write, compress):
    def both(table, path):
        write(table, path)
        path.write_bytes(compress(path.read_bytes()))

    return both


WRITERS = {
    "arrow": lambda t, p: pa.feather.write_feather(t, p, "uncompressed", chunksize=300),
    "avro": _avro,
    "csv": _delimited(","),
    "feather": lambda t, p: pa.feather.write_feather(t, p, "zstd", chunksize=300),
    "ipc": _stream,
    "json": lambda t, p: p.write_text(json.dumps(t.to_pylist(), default=str, indent=1)),
    "jsonl": _lines,
    "msgpack": lambda t, p: p.write_bytes(msgpack.packb(t.to_pylist(), default=str)),
    "ndjson": _lines,
    "orc": lambda t, p: pa.orc.write_table(t, p, stripe_size=1, batch_size=300),
    "parquet": lambda t, p: pq.write_table(t, p, row_group_size=300),
    "pq": lambda t, p: pq.write_table(t, p, compression="zstd", data_page_size=200),
    "psv": _delimited("|"),
    "tsv": _delimited("\t"),
    "txt": _delimited(";"),
    "xlsx": _xlsx,
    "csv.gz": _compressed(_delimited(","), gzip.compress),
    "jsonl.zst": _compressed(_lines, lambda raw: pa.compress(raw, "zstd", asbytes=True)),
}


def write(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    WRITERS[path.name.split(".", 1)[1].lower()](table, path)
    return path


def trips(rows):
    """Return a table that every format can hold, with awkward text."""
    notes = ["plain", 'say "hi", then\ngo', "é;|\tü", None, "x" * 70]
    return pa.table(
        {
            "id": pa.array(range(rows), pa.int64()),
            "passenger_count": [None if i % 11 == 5 else i % 7 for i in range(rows)],
            "fare_amount": [i % 40 - 3.25 for i in range(rows)],
            "trip_distance": [i % 5 + 0.5 for i in range(rows)],
            "note": [notes[i % 5] for i in range(rows)],
            "paid": [i % 3 == 0 for i in range(rows)],
            "day": pa.array([20_000 + i % 400 for i in range(rows)], pa.date32()),
        }
    )
