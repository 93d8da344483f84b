"""What is known of one column."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from .._contract.toml import rule_text
from .._job import wire


@dataclass(frozen=True)
class Facts(wire.ColumnProfile):
    """A column's profile, and its type."""

    type: pa.DataType

    @property
    def is_time(self) -> bool:
        """Whether it holds dates or timestamps."""
        return self.family in ("moment", "instant")

    def at(self, percent: int) -> float:
        """Return a percentile of numbers."""
        return float(self.percentiles[percent])

    def share(self, test: Callable[[str], bool]) -> float:
        """Estimate the part of its values that pass a test."""
        return sum(map(test, self.percentiles)) / max(1, len(self.percentiles))

    def literal(self, value: str) -> str | None:
        """Spell one of its values for a rule, unless it is too long or too odd for a list."""
        if self.family == "text":
            return rule_text(value) if len(value) <= 50 and "\ufffd" not in value else None
        if self.family != "number" or not re.fullmatch(r"-?\d+(\.\d+)?", value):
            return None
        return value.rstrip("0").rstrip(".") if "." in value else value
