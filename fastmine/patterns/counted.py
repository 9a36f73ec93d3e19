"""What tables of itemsets and of sequential patterns share."""

from typing import Any, ClassVar

from fastmine._runtime.arrays import Longs
from fastmine.results.columns import Column, NestedColumn
from fastmine.results.table import Table


class CountedPatterns(Table):
    """Patterns, each with the number of records in `source` that hold it."""

    _pattern_column: ClassVar[str]
    _ranked_by = "count"
    _printed_rows = 10

    def __init__(self, patterns: NestedColumn, counts: Longs, source: Any) -> None:
        super().__init__({self._pattern_column: patterns, "count": counts})
        self._source = source

    @property
    def columns(self) -> tuple[str, ...]:
        return (self._pattern_column, "length", "count", "support")

    @property
    def _patterns(self) -> Any:
        return self._stored[self._pattern_column]

    def _derive(self, name: str) -> Column:
        if name == "length":
            return self._patterns.lengths()
        if name == "support":
            return self["count"] / len(self._source)
        return super()._derive(name)

    def to_dict(self) -> dict[Any, int]:
        """Each pattern's count."""
        return dict(zip(self._patterns.to_objects(), self["count"].tolist(), strict=True))
