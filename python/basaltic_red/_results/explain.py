"""Turns audit codes back into the names of rules."""

import json
from collections.abc import Mapping

import pyarrow as pa

from .._errors import BadValueError
from .._job import wire
from .tables import unite


def with_reasons(name: str, trash: pa.Table) -> pa.Table:
    """Add to trash the names of the rules that each row broke, by its own stored rules."""
    stored = (trash.schema.metadata or {}).get(wire.RULES_KEY)
    if stored is None or wire.ERROR_CODE_COLUMN not in trash.schema.names:
        raise BadValueError(
            f"{name} is not trash, or has lost its audit_error_code or the rules in its schema "
            "metadata. Pass the table as a filter returned it, or the file that a writer wrote"
        )
    names = [rule["name"] for rule in json.loads(stored)]
    if wire.REASONS_COLUMN in trash.schema.names:
        trash = trash.drop_columns(wire.REASONS_COLUMN)
    if len(names) > wire.RULES_IN_CODE:
        if wire.VIOLATED_RULES_COLUMN not in trash.schema.names:
            raise BadValueError(
                f"{name} has lost its column {wire.VIOLATED_RULES_COLUMN}, which it takes to "
                f"explain more than {wire.RULES_IN_CODE} rules"
            )
        lists = trash[wire.VIOLATED_RULES_COLUMN].chunks
        chunks = [
            pa.ListArray.from_arrays(c.offsets, pa.array(names).take(c.values)) for c in lists
        ]
    else:
        chunks = [_from_codes(codes, names) for codes in trash[wire.ERROR_CODE_COLUMN].chunks]
    return trash.append_column(wire.REASONS_COLUMN, pa.chunked_array(chunks, pa.list_(pa.string())))


def united_with_reasons(files: Mapping[str, pa.Table]) -> pa.Table:
    """Make one table of trash files, each explained by its own rules."""
    united = unite({path: with_reasons(path, table) for path, table in files.items()})
    if len({table.schema.metadata[wire.RULES_KEY] for table in files.values()}) <= 1:
        return united
    # No one list of rules reads all of the codes.
    metadata = united.schema.metadata
    return united.replace_schema_metadata(
        {key: value for key, value in metadata.items() if key != wire.RULES_KEY}
    )


def _from_codes(codes: pa.Array, names: list[str]) -> pa.Array:
    distinct = codes.dictionary_encode()
    reasons = [
        [name for bit, name in enumerate(names) if code >> bit & 1]
        for code in distinct.dictionary.to_pylist()
    ]
    return pa.array(reasons, pa.list_(pa.string())).take(distinct.indices)
