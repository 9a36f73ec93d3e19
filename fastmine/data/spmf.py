"""SPMF files: a sequence a line, with -1 after each event and -2 at the end.

Events may open with a time, as in `<5>`. Lines that start with #, % or @ hold no sequence, but
those such as `@ITEM=7=milk` name an item.
"""

import re
from collections.abc import Iterator

import numpy as np

from fastmine._runtime.arrays import Array, Bools
from fastmine.data.column_encoder import ColumnEncoder, LabelRules
from fastmine.data.events import Events, events_of
from fastmine.data.labels import Coded
from fastmine.data.packed import GrowingArray, pack
from fastmine.data.rows import Rows
from fastmine.data.text_files import Block
from fastmine.results.columns import offsets_of

END_OF_EVENT, END_OF_SEQUENCE = -1, -2

_REMARK = re.compile(r"^[ \t]*[#%@].*", re.MULTILINE)
_ITEM_NAME = re.compile(r"^@ITEM=(\d+)=(.*\S)", re.MULTILINE)
_TIME = re.compile(r"<(-?\d{1,18})>")
_LAST_MARK = re.compile(r'^(?![ \t]*[#%@]).*(?<![\w.-])-2[\s,;|"]*?$', re.MULTILINE)
_MARKS = re.compile(r"(?<![\w.-])-1[\s,;|\"]")


def looks_like_spmf(text: str) -> bool:
    return bool(_ITEM_NAME.search(text) or (_MARKS.search(text) and _LAST_MARK.search(text)))


def without_remarks(blocks: Iterator[Block], names: dict[str, str]) -> Iterator[Block]:
    """Blank the lines that hold no sequence, and note in `names` the items that they name."""
    for block in blocks:
        if any(mark in block.text for mark in "#%@"):
            names.update(_ITEM_NAME.findall(block.text))
            block = block._replace(text=_REMARK.sub("", block.text))
        yield block


def read_spmf(batches: Iterator[Rows], names: dict[str, str], rules: LabelRules) -> Events:
    encoder, items = ColumnEncoder(True, rules), GrowingArray()
    event_offsets, sequence_offsets, times = (GrowingArray(np.int64) for _ in range(3))
    event_offsets.extend([0])
    sequence_offsets.extend([0])
    for rows in batches:
        cells, ends_event, ends_sequence, is_time = _marks(rows)
        is_item = ~(ends_event | ends_sequence | is_time)
        ends_event[1:] |= ends_sequence[1:] & is_item[:-1]  # the last -1 may be left out
        last_cells = np.flatnonzero(ends_event)
        events_before = np.searchsorted(last_cells, rows.offsets)
        if len(times) or is_time.any():
            is_consistent = len(times) == len(event_offsets) - 1
            times.extend(_times(rows, cells, is_time, last_cells, events_before, is_consistent))
        sequence_offsets.extend(events_before[1:] + len(event_offsets) - 1)
        items_before = offsets_of(is_item)
        event_offsets.extend(items_before[last_cells] + len(items))
        values = cells[is_item].tolist() if cells.dtype == object else cells[is_item]
        items.extend(
            encoder.add(values, Rows(rows.lines, items_before[rows.offsets], values).place)
        )
    sets = pack(event_offsets.array(), items.array(), _named(encoder.finish(), names, rules))
    return events_of(sequence_offsets.array(), sets, times.array() if len(times) else None)


def _marks(rows: Rows) -> tuple[Array, Bools, Bools, Bools]:
    """The cells, and which of them end an event, end a sequence or give a time."""
    if isinstance(rows.cells, list):
        cells = np.array(rows.cells, object)
        ends_event, ends_sequence = cells == str(END_OF_EVENT), cells == str(END_OF_SEQUENCE)
        is_time = np.fromiter(map(bool, map(_TIME.fullmatch, rows.cells)), bool, cells.size)
    else:
        cells = rows.cells
        ends_event, ends_sequence = cells == END_OF_EVENT, cells == END_OF_SEQUENCE
        is_time = np.zeros(cells.size, bool)
    ends_line = np.zeros(cells.size, bool)
    ends_line[rows.offsets[1:] - 1] = True
    for cell in np.flatnonzero(ends_line != ends_sequence)[:1]:
        fault = "does not end in -2" if ends_line[cell] else "goes on after -2"
        raise ValueError(f"{rows.place(cell)} {fault}: each line of an SPMF file is one sequence")
    return cells, ends_event, ends_sequence, is_time


def _times(
    rows: Rows,
    cells: Array,
    is_time: Bools,
    last_cells: Array,
    events_before: Array,
    earlier_events_have_times: bool,
) -> Array:
    stamps = np.flatnonzero(is_time)
    per_event = np.diff(offsets_of(is_time)[last_cells], prepend=0)
    if stamps.size != last_cells.size or (per_event != 1).any() or not earlier_events_have_times:
        cell = np.append(last_cells[per_event != 1], stamps)[0]
        raise ValueError(f"{rows.place(cell)}: give every event one time, such as <5>, or none")
    times = np.array([int(cell[1:-1]) for cell in cells[stamps]], np.int64)
    for event in np.setdiff1d(np.flatnonzero(np.diff(times) <= 0) + 1, events_before)[:1]:
        raise ValueError(
            f"{rows.place(stamps[event])} has times that do not rise: put them in order"
        )
    return times


def _named(final: Coded, names: dict[str, str], rules: LabelRules) -> Coded:
    if rules.labels == "int" or not names:
        return final
    numbers = map(str, final.labels.tolist())
    renamed = rules.settle([names.get(number, number) for number in numbers])
    return Coded(np.append(renamed.codes, np.int32(-1))[final.codes], renamed.labels)
