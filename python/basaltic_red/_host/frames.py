"""Converts a pandas frame to Arrow. Its mixed object columns become text, as they do in JSON."""

import datetime as dt
import json
import numbers
import sys
import uuid
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import pyarrow as pa

from .._errors import BadValueError

# What pyarrow raises for values that it has no type for.
_REFUSALS = (pa.ArrowException, TypeError, ValueError, OverflowError)
# What pandas infers for an object column whose values are certainly of one kind.
_UNIFORM = {
    *("empty", "string", "bytes", "boolean", "time"),
    *("integer", "floating", "mixed-integer-float", "decimal"),
}


def is_frame(data: object) -> bool:
    """Tell whether something is a pandas DataFrame, without importing pandas."""
    return isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def to_table(frame: Any) -> pa.Table:
    """Return a table of a frame's columns and index. The frame is left as it is.

    Raises:
        ValueError: A column can be neither converted nor made text.
    """
    # This cannot wait for pyarrow to refuse them: after a date, it takes 5 for a day in 1970.
    frame = _with_text(frame, only_mixed=True)
    try:
        return _convert(frame)
    except MemoryError:
        raise
    except _REFUSALS:
        frame = _with_text(frame, only_mixed=False)
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise BadValueError(f"the frame has two columns named {repeated[0]!r}. Rename one of them")
    try:
        return _convert(frame)
    except _REFUSALS as error:
        raise BadValueError(f"the frame cannot be converted to Arrow: {error}") from error


def _convert(frame: Any) -> pa.Table:
    return pa.RecordBatchReader.from_stream(frame).read_all()


def _with_text(frame: Any, *, only_mixed: bool) -> Any:
    """Make text of the mixed columns and index levels, or else of those that pyarrow refuses."""
    pandas = sys.modules["pandas"]
    needs_text = _is_mixed if only_mixed else _is_refused

    for i, dtype in enumerate(frame.dtypes):
        if (_holds_objects(dtype) or not only_mixed) and needs_text(column := frame.iloc[:, i]):
            frame = frame.copy(deep=False)
            texts = _texts(f"column {column.name!r}", column)
            frame.isetitem(i, pandas.Series(texts, frame.index, dtype=object))

    levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    for i, level in enumerate(levels):
        if needs_text(level):
            texts = _texts(f"the index {level.name!r}", level)
            levels[i] = pandas.Index(texts, dtype=object, name=level.name)
            frame = frame.copy(deep=False)
            frame.index = pandas.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
    return frame


def _holds_objects(dtype: Any) -> bool:
    categories = getattr(dtype, "categories", None)
    return (dtype if categories is None else categories.dtype).type is sys.modules["numpy"].object_


def _is_mixed(column: Any) -> bool:
    if not _holds_objects(column.dtype):
        return False
    values = getattr(column.dtype, "categories", column)
    if sys.modules["pandas"].api.types.infer_dtype(values) in _UNIFORM:
        return False
    present = values.dropna().to_numpy()
    kinds = set(map(_kind, set(map(type, present))))
    if kinds == {dt.datetime}:  # pyarrow would take those without a zone for UTC.
        return len({moment.tzinfo is None for moment in present}) > 1
    return len(kinds) > 1


def _kind(cls: type) -> object:
    """Return what the classes have in common whose values can share an Arrow column unchanged."""
    numpy = sys.modules["numpy"]
    kinds: tuple[Any, ...] = (
        (bool, numpy.bool_),
        numpy.timedelta64,  # It would pass for an integer.
        numbers.Number,
        (str, bytes, bytearray, memoryview),
        dt.datetime,  # It would pass for a date.
        dt.date,
        dt.time,
        dt.timedelta,
        numpy.datetime64,
    )
    return next((kind for kind in kinds if issubclass(cls, kind)), object)


def _is_refused(column: Any) -> bool:
    try:
        pa.array(column, from_pandas=True)
    except _REFUSALS:
        return True
    return False


def _texts(what: str, column: Any) -> list[str | None]:
    advice = "Convert or drop it first"
    if not _holds_objects(column.dtype):
        raise BadValueError(f"{what} is {column.dtype}, which Arrow has no type for. {advice}")
    try:
        texts = [_text(value) for value in column]
        pa.array(texts, pa.string())  # It refuses a lone surrogate.
    except (*_REFUSALS, RecursionError) as error:
        raise BadValueError(f"{what} cannot be read as text: {error}. {advice}") from None
    return texts


def _text(value: object) -> str | None:
    """Return a cell as a mixed column of JSON has it: a string bare, and the rest as JSON."""
    if isinstance(value, str):
        return value
    if (spelled := _as_json(value)) == "null":
        return None
    return str(json.loads(spelled)) if spelled.startswith('"') else spelled


def _as_json(value: Any) -> str:
    numpy, pandas = sys.modules["numpy"], sys.modules["pandas"]
    if isinstance(value, Mapping):
        pairs = (f"{_quoted(_text(key))}:{_as_json(item)}" for key, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list | tuple | numpy.ndarray):
        return "[" + ",".join(map(_as_json, value)) + "]"
    if isinstance(value, set | frozenset):
        return "[" + ",".join(sorted(map(_as_json, value))) + "]"
    if pandas.isna(value) is True:
        return "null"
    if isinstance(value, bool | numpy.bool_):
        return "true" if value else "false"
    if isinstance(value, dt.timedelta | numpy.timedelta64):
        return _quoted(_iso_duration(pandas.Timedelta(value)))
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, float | numpy.floating):
        return json.dumps(float(str(value)))  # The text of a float32 has only its own digits.
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, dt.date | dt.time):
        return _quoted(value.isoformat())
    if isinstance(value, bytes | bytearray | memoryview):
        return _quoted("0x" + value.hex())
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, uuid.UUID | numpy.datetime64):
        return _quoted(str(value))
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def _iso_duration(elapsed: Any) -> str:
    """Put the sign first. pandas would give it to the days alone."""
    return f"{'-' * (elapsed.days < 0)}{abs(elapsed).isoformat()}"


def _quoted(text: str | None) -> str:
    return json.dumps("null" if text is None else text, ensure_ascii=False)
