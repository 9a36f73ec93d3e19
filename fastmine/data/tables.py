"""What text files, Parquet files and data frames share: named columns that come in batches."""

import abc
import numbers
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from fastmine._runtime.arrays import Array, Longs
from fastmine.data.column_encoder import ColumnEncoder
from fastmine.data.column_names import find_column
from fastmine.data.labels import Coded
from fastmine.data.packed import GrowingArray


class ListColumn(NamedTuple):
    """A column whose row `i` holds the next `lengths[i]` of `values`."""

    lengths: Longs
    values: list[Any] | Array


class Batch(NamedTuple):
    """Some rows of chosen columns, each a list, an integer array or a `ListColumn`."""

    columns: list[Any]
    numbers: Longs | range  # of the lines of a text file, or else of the rows
    unit: str

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"


class ColumnSource(abc.ABC):
    """A table that can be read once, in batches."""

    names: list[Hashable]
    is_text: bool = False

    @abc.abstractmethod
    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        """The columns at these positions."""

    def is_categorical(self, position: int) -> bool:
        """Whether a column is declared to hold categories, even if they are numbers."""
        return False

    def position(self, column: Hashable, option_name: str) -> int:
        """Find a column by its name in any case, or else by its position."""
        if column not in self.names and isinstance(column, numbers.Integral):
            if 0 <= int(column) < len(self.names):
                return int(column)
            raise ValueError(
                f"{option_name} is column {column}, but there are {len(self.names)}, counted from 0"
            )
        return self.names.index(find_column(self.names, column, option_name))

    def times(self, position: int) -> Array | None:
        """A whole column as an array of numbers, dates or durations, if it is held as one."""
        return None

    def place(self, row: int) -> str:
        """Where a row is, for a message once all have been read."""
        return f"row {row}"

    def encode(self, positions: Sequence[int]) -> list[Coded]:
        """Read whole columns."""
        encoders = [ColumnEncoder(self.is_text) for _ in positions]
        codes = [GrowingArray() for _ in positions]
        for batch in self.batches(positions):
            for encoder, stored, values in zip(encoders, codes, batch.columns, strict=True):
                stored.extend(encoder.add(flat(values), batch.place))
        return [
            encoder.finish().take(stored.array())
            for encoder, stored in zip(encoders, codes, strict=True)
        ]


def flat(column: Any) -> list[Any] | Array:
    if isinstance(column, ListColumn):
        raise TypeError("only the item column can hold lists")
    return column
