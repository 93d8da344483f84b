"""What must hold of the parsers in Python, whatever the bytes. fuzz.py searches for an exception.

A target may write to the working directory.
"""

import re
import tomllib
import warnings
from pathlib import Path

import basaltic_red as br
from basaltic_red._args.types import parse_type
from basaltic_red._contract import toml
from helpers import ROOT

TOML = re.search(r"```toml\n(.*?)```", (ROOT / "docs" / "contracts.md").read_text(), re.DOTALL)[1]
ODCS = """apiVersion: v3.1.0
kind: DataContract
servers: [{server: a, type: local, path: "in/{object}/*.csv", format: csv}]
slaProperties: [{property: frequency, value: 1, unit: d}]
schema:
  - name: people
    properties: [{name: id, logicalType: integer, primaryKey: true, primaryKeyPosition: 1}]
  - name: orders
    quality: [{metric: rowCount, mustBeBetween: [1, 100]}]
    properties:
      - {name: person, physicalType: bigint, required: true, relationships: [{to: people.id}]}
      - {name: day, logicalType: date, partitioned: true, logicalTypeOptions: {format: "dd/MM/yyyy"}}
      - {name: sum, physicalType: "decimal(9,2)", logicalTypeOptions: {minimum: 0, multipleOf: 0.5}}
      - {name: tags, logicalType: array, items: {logicalType: string}}
      - name: code
        logicalType: string
        logicalTypeOptions: {pattern: "^a+$", maxLength: 9}
        quality: [{metric: invalidValues, arguments: {validValues: [a]}, mustBeLessThan: 5, unit: percent}]
"""


def _unless_refused(read, name, data):
    """Return what is read from a file, or None if the error is the user's and names the file."""
    Path(name).write_bytes(data)
    try:
        with warnings.catch_warnings(action="ignore", category=br.BasalticWarning):
            return read(name)
    except br.BasalticError as error:
        if name not in str(error) or isinstance(error, RuntimeError):
            raise
        return None


def fuzz_contract(data):
    return _unless_refused(br.load_contract, "fuzzed.toml", data)


def fuzz_odcs(data):
    """What is imported must load."""
    if imported := _unless_refused(br.import_contract, "fuzzed.yaml", data):
        Path("imported.toml").write_text(imported)
        br.load_contract("imported.toml")
    return imported


def fuzz_type_name(data):
    """A type that has been read has a name, which reads as that type."""
    try:
        kind = parse_type(data.decode(errors="replace"))
    except br.BasalticError:
        return None
    assert parse_type(toml.type_name(kind)) == kind
    return kind


def fuzz_quoting(data):
    """Text stays text as a key, as a value and in a comment."""
    text = data.decode(errors="replace")
    written = toml.contract([toml.Table("t", {"read": {text: [text]}}, notes=[text])], [text])
    table = {"read": {text: [text]}, "columns": {}}
    assert tomllib.loads(written) == {"version": 1, "state": "state", "table": {"t": table}}
    return written


SEEDS = {
    fuzz_contract: [TOML.replace("${LANDING}", "in")],
    fuzz_odcs: [ODCS],
    fuzz_type_name: [
        'struct<a: decimal(10,2), "b c": map<text, timestamp[ms, tz=Europe/Paris]>>',
        "struct(a numeric(40), b double precision[])",
        "list<item: timestamp[s, +01:00]>",
    ],
    fuzz_quoting: ["a", "it's \\d", "\"'''\n- é\x7f\u2028"],
}
