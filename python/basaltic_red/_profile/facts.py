"""What is known of one column."""

from dataclasses import dataclass

import pyarrow as pa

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
