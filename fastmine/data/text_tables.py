"""Columns of a text file."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from fastmine.data.column_names import fold, listed
from fastmine.data.layout import find_layout, without_padding
from fastmine.data.packed import GrowingArray
from fastmine.data.rows import Rows, as_text, rows_of
from fastmine.data.table_signs import (
    is_totals_row,
    is_units_row,
    looks_like_data,
    looks_like_header,
)
from fastmine.data.tables import Batch, ColumnSource
from fastmine.data.text_files import Block


class TextTable(ColumnSource):
    """A delimited file. `columns` are the names or positions that its header is found by.

    With `header` None, there is a header if a column is given by name.
    """

    is_text = True

    def __init__(
        self,
        blocks: Iterator[Block],
        columns: Sequence[Hashable],
        separator: str | None = None,
        header: bool | None = None,
    ) -> None:
        names = [column for column in columns if isinstance(column, str)]
        if names and header is False:
            raise ValueError("with header=False, give columns by position, from 0")
        self._layout = find_layout(blocks, separator, names, bool(header))
        sample = self._layout.sample
        if header is None and not names and looks_like_header(sample):
            raise ValueError(
                f"the first line ({listed(sample[0])}) may be a header: give columns by "
                "name, or say header=True or header=False"
            )
        if not (sample or self._layout.header):
            raise ValueError("found no rows: the file is empty, or its first quote is never closed")
        cells = without_padding(self._layout.header or [])
        self.names = list(cells or range(len(sample[0])))
        # Lines mostly follow each other, so only the rows at which they jump are noted.
        self._jump_rows, self._jump_lines = GrowingArray(np.int64), GrowingArray(np.int64)

    def place(self, row: int) -> str:
        rows, lines = self._jump_rows.array(), self._jump_lines.array()
        jump = np.searchsorted(rows, row, "right") - 1
        return f"line {lines[jump] + row - rows[jump]}"

    def confirm_header(self, of_flags: bool) -> None:
        """Raise if a header that was only assumed may be the first row of data."""
        header = self._layout.header or []
        if looks_like_data(header, self._layout.sample, of_flags):
            raise ValueError(
                f"the first line ({listed(header, 4)}) may be a header or data: "
                "say header=True or header=False"
            )

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        width, done = len(self.names), 0
        for rows in self.rectangles(max(positions, default=0) + 1):
            jumps = np.flatnonzero(np.diff(rows.lines, prepend=-1) != 1)
            self._jump_rows.extend(jumps + done)
            self._jump_lines.extend(rows.lines[jumps])
            done += rows.lines.size
            yield Batch([rows.cells[position::width] for position in positions], rows.lines, "line")

    def rectangles(self, needed: int) -> Iterator[Rows]:
        """Batches of rows as wide as the header; those with `needed` cells or more are padded."""
        sample = [row for row in self._layout.sample if not self._is_header(row)]
        last = None
        for batch in self._layout.rows:
            rows = self._rectangle(batch, needed)
            if not rows.lines.size:
                continue
            if last is None and self._layout.header and is_units_row(sample):
                raise ValueError(
                    f"line {rows.lines[0]} ({listed(sample[0], 4)}) looks like units or a second "
                    "header: remove it"
                )
            last = rows
            yield rows
        if last and is_totals_row(as_text(last.cells[-len(self.names) :]), sample[:-1]):
            raise ValueError(
                f"line {last.lines[-1]} is a row of totals: remove it, and any subtotals"
            )

    def _rectangle(self, rows: Rows, needed: int) -> Rows:
        width, first = len(self.names), (self._layout.header or [])[:1]
        spellings = {*first, *map(str.lower, first), *map(str.upper, first), *map(str.title, first)}
        is_even = (np.diff(rows.offsets) == width).all()
        if is_even and (
            not isinstance(rows.cells, list) or spellings.isdisjoint(rows.cells[::width])
        ):
            return rows
        numbered = zip(rows.lines.tolist(), rows.as_lists(), strict=True)
        kept = {
            line: self._fit(row, line, needed) for line, row in numbered if not self._is_header(row)
        }
        return rows_of(kept, list(kept.values()))

    def _is_header(self, row: list[str]) -> bool:
        """Files that were joined end to end repeat their header."""
        header = self._layout.header or []
        return len(row) == len(header) and all(
            fold(cell) == fold(name) for cell, name in zip(row, header, strict=True)
        )

    def _fit(self, row: list[str], line: int, needed: int) -> list[str]:
        width = len(self.names)
        if len(row) < needed:
            raise ValueError(
                f"line {line} has only {len(row)} of the table's {width} columns "
                f"({listed(row, 4)}): complete or remove it"
            )
        if any(row[width:]):
            raise ValueError(
                f"line {line} has {len(row)} cells, but the table has {width} columns: "
                "put quotes around cells that hold the separator"
            )
        return row[:width] + [""] * (width - len(row))
