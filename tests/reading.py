"""Reads a file in each way that there is, and tells what the reader warned of."""

import tempfile
import warnings
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import basaltic_red as br
from helpers import read


def heard(path, call):
    """Return a call's result and its warnings, which name the file without its directory."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", br.BasalticWarning)
        result = call()
    return result, [str(w.message).replace(f"{path.parent}/", "") for w in caught]


def columns_and_warnings(path, **options):
    return heard(path, lambda: read(path, **options).to_pydict())


def refusal(path, *rules, **options):
    """Return the message that a file is refused with, without the file's directory."""
    try:
        br.filter.filter_matrix(path, list(rules), read_options=br.ReadOptions(**options))
    except br.BasalticError as error:
        return str(error).replace(f"{path.parent}/", "")
    raise AssertionError("the file was read")


def assert_every_call_gives(path, columns, said=(), **options):
    """Check the rows and warnings of each call that reads. The file must be alone in its directory."""
    given = {"read_options": br.ReadOptions(**options)}
    rows = len(next(iter(columns.values())))
    last = {name: values[-1:] for name, values in columns.items()}

    def batches():
        return pa.Table.from_batches(
            clean for clean, _ in br.filter.filter_batches(path, [], **given)
        ).to_pydict()

    def written():
        with tempfile.TemporaryDirectory() as out:
            engine = br.MatrixEngine()
            engine.process_and_write_lake(path.parent, f"{out}/a", f"{out}/b", rules=[], **given)
            return pq.read_table(next(Path(out, "a").glob("*.parquet"))).to_pydict()

    def sliced(offset):
        return br.read.slice_rows(path, offset, rows, **given).to_pydict()

    said = list(said)
    assert columns_and_warnings(path, **options) == (columns, said)
    assert heard(path, lambda: br.filter.validate(path, [], **given).clean_rows) == (rows, said)
    assert heard(path, batches) == heard(path, written) == (columns, said)
    table, told = heard(path, lambda: br.sql.execute_sql(f"FROM '{path}'", **given))
    assert (table.to_pydict(), sorted(set(told))) == (columns, said)
    assert heard(path, lambda: sliced(rows - 1)) == (last, said)

    stride = {"checkpoint_stride_rows": 997, "show_progress": False}
    assert heard(path, lambda: br.lake.create_map(path.parent, **stride, **given))[1] == said
    assert heard(path, lambda: sliced(0)) == (columns, said)
    assert heard(path, lambda: sliced(rows - 1))[0] == last
