"""A data-quality engine for file lakes: files and rules in, clean rows and trash out.

>>> import basaltic_red as br
>>> clean, trash = br.filter.filter_matrix("trips.parquet", ["fare_amount >= 2.5"])
"""

import importlib as _importlib
import typing as _typing

from . import dictionary, filter, formats, graph, lake, read, sql  # noqa: A004
from ._args.options import ReadOptions
from ._args.rules import Rule, load_rules
from ._engine import MatrixEngine
from ._errors import BasalticError, BasalticWarning, RuleError
from ._info import __version__, build_info
from ._results.report import Report
from .sql import PyBatchIterator

__all__ = [
    "BasalticError",
    "BasalticWarning",
    "MatrixEngine",
    "PyBatchIterator",
    "ReadOptions",
    "Report",
    "Rule",
    "RuleError",
    "__version__",
    "build_info",
    "dictionary",
    "draft_contract",
    "filter",
    "formats",
    "graph",
    "import_contract",
    "lake",
    "load_contract",
    "load_rules",
    "read",
    "sql",
]

# These take as long to import as all the rest, and so wait for their first use.
_DEFERRED = {
    "draft_contract": "._profile.draft",
    "import_contract": "._odcs",
    "load_contract": "._contract",
}

if _typing.TYPE_CHECKING:
    from ._contract import load_contract
    from ._odcs import import_contract
    from ._profile.draft import draft_contract
else:

    def __getattr__(name: str) -> object:
        if name not in _DEFERRED:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(_DEFERRED[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_DEFERRED})
