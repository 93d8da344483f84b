"""A data-quality engine for file lakes: files and rules in, clean rows and trash out.

>>> import basaltic_red as br
>>> clean, trash = br.filter.filter_matrix("trips.parquet", ["fare_amount >= 2.5"])
"""

from . import dictionary, filter, formats, graph, lake, read, sql  # noqa: A004
from ._args.options import ReadOptions
from ._args.rules import Rule, load_rules
from ._contract import load_contract
from ._engine import MatrixEngine
from ._errors import BasalticError, BasalticWarning, RuleError
from ._info import __version__, build_info
from ._odcs import import_contract
from ._profile.draft import draft_contract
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
