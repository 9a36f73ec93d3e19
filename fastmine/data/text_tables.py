"""Columns of a text file."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from fastmine.data.column_names import listed
from fastmine.data.layout import find_layout, without_padding
from fastmine.data.rows import Rows, rows_of
from fastmine.data.table_signs import looks_like_header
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

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        width = len(self.names)
        for rows in self.rectangles(max(positions, default=0) + 1):
            yield Batch([rows.cells[position::width] for position in positions], rows.lines, "line")

    def rectangles(self, needed: int) -> Iterator[Rows]:
        """Batches of rows as wide as the header; those with `needed` cells or more are padded."""
        header = self._layout.header
        for rows in self._layout.rows:
            is_even = (np.diff(rows.offsets) == len(self.names)).all()
            is_text = isinstance(rows.cells, list)
            if is_even and not (header and is_text and header[0] in rows.cells[:: len(self.names)]):
                yield rows
                continue
            # Files that were joined end to end repeat their header.
            numbered = zip(rows.lines.tolist(), rows.as_lists(), strict=True)
            kept = {line: self._fit(row, line, needed) for line, row in numbered if row != header}
            yield rows_of(kept, list(kept.values()))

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
