"""Turns audit codes back into the names of rules."""

import json

import pyarrow as pa

from ._errors import BadValueError
from ._tables import RULES_KEY

_COLUMN = "audit_reasons"


def with_reasons(name: str, trash: pa.Table) -> pa.Table:
    """Add to trash the names of the rules that each row broke, by its own stored rules."""
    stored = (trash.schema.metadata or {}).get(RULES_KEY)
    if stored is None or "audit_error_code" not in trash.schema.names:
        raise BadValueError(
            f"{name} is not trash, or has lost its audit_error_code or the rules in its schema "
            "metadata. Pass the table as a filter returned it, or the file that a writer wrote"
        )
    names = [rule["name"] for rule in json.loads(stored)]
    if _COLUMN in trash.schema.names:
        trash = trash.drop_columns(_COLUMN)
    if len(names) > 64:
        lists = trash["audit_violated_rules"].chunks
        chunks = [
            pa.ListArray.from_arrays(c.offsets, pa.array(names).take(c.values)) for c in lists
        ]
    else:
        chunks = [_from_codes(codes, names) for codes in trash["audit_error_code"].chunks]
    return trash.append_column(_COLUMN, pa.chunked_array(chunks, pa.list_(pa.string())))


def _from_codes(codes: pa.Array, names: list[str]) -> pa.Array:
    distinct = codes.dictionary_encode()
    reasons = [
        [name for bit, name in enumerate(names) if code >> bit & 1]
        for code in distinct.dictionary.to_pylist()
    ]
    return pa.array(reasons, pa.list_(pa.string())).take(distinct.indices)
