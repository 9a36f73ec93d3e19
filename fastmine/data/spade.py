"""SPADE files: an event a line, as its sequence, its time, its number of items, and the items."""

from collections.abc import Iterator

import numpy as np

from fastmine._runtime.arrays import Array
from fastmine.data.event_tables import EventRules, collect_rows, group_rows
from fastmine.data.events import Events
from fastmine.data.rows import Cells, Rows
from fastmine.data.tables import Batch, ListColumn

LEADING_CELLS = 3


def is_event(row: list[str]) -> bool:
    cells = list(filter(None, row))
    return len(cells) > LEADING_CELLS and cells[2] == str(len(cells) - LEADING_CELLS)


def is_header(row: list[str]) -> bool:
    """Whether this names the columns: an event has digits in its time and its size."""
    return len(row) >= LEADING_CELLS and not any(map(str.isdigit, row[1] + row[2]))


def read_spade(batches: Iterator[Rows], rules: EventRules) -> tuple[Events, Array]:
    rows = collect_rows(map(_as_table, batches), 2, True, rules)
    return group_rows(rows, ["sequence", "time"], 1, rules)


def _as_table(rows: Rows) -> Batch:
    is_text = isinstance(rows.cells, list)
    cells = np.array(rows.cells, object) if is_text else np.asarray(rows.cells)
    starts, sizes = rows.offsets[:-1], np.diff(rows.offsets) - LEADING_CELLS
    stated = cells[np.minimum(starts + 2, cells.size - 1)]
    is_right = (stated == (sizes.astype(str).astype(object) if is_text else sizes)) & (sizes >= 0)
    for row in np.flatnonzero(~is_right)[:1]:
        fault = f"says {stated[row]} items but has {sizes[row]}" if sizes[row] >= 0 else "is short"
        raise ValueError(
            f"line {rows.lines[row]} {fault}: "
            "a line of a SPADE file is a sequence, a time, the number of items, and the items"
        )
    is_item = np.ones(cells.size, bool)
    is_item[starts[:, None] + np.arange(LEADING_CELLS)] = False

    def column(which: Array) -> Cells:
        return cells[which].tolist() if is_text else cells[which]

    columns = [column(starts), column(starts + 1), ListColumn(sizes, column(is_item))]
    return Batch(columns, rows.lines, "line")
