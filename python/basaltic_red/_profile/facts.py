"""What is known of one column."""

from dataclasses import dataclass

import pyarrow as pa

from .._job import wire


@dataclass(frozen=True)
class Facts:
    """The members of ``wire.ColumnProfile``, and the column's type."""

    column: str
    type: pa.DataType
    family: str
    is_partition: bool
    varies: bool
    values: int
    nulls: int
    nans: int
    distinct: int | None
    min: str | None
    max: str | None
    mean: float | None
    exact: bool
    percentiles: list[str]
    commonest: list[wire.ValueCount]
    histogram: wire.Histogram | None
    number_share: float | None
    date_share: float | None

    @property
    def is_time(self) -> bool:
        """Whether it holds dates or timestamps."""
        return self.family in ("moment", "instant")

    def at(self, percent: int) -> float:
        """Return a percentile of numbers."""
        return float(self.percentiles[percent])
