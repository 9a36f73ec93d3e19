"""Read sequences from a file."""

import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from fastmine._options import check_choice
from fastmine.data import spade, spmf
from fastmine.data.basket_files import is_parquet, open_table
from fastmine.data.column_encoder import ColumnEncoder, LabelRules
from fastmine.data.column_names import listed, name_list
from fastmine.data.event_tables import EventRules, read_event_table
from fastmine.data.events import Events, events_of
from fastmine.data.layout import find_layout
from fastmine.data.packed import GrowingArray, pack
from fastmine.data.rows import Rows
from fastmine.data.sequences import Sequences
from fastmine.data.text_files import DEFAULT_ENCODING, Block, Source, open_blocks
from fastmine.data.times import TimeRules
from fastmine.results.columns import offsets_of

LAYOUTS = ["auto", "spmf", "spade", "lines", "long"]


def read_sequences(
    source: Source,
    sequence: Any = None,
    time: Any = None,
    item: Hashable = None,
    *,
    layout: str = "auto",
    labels: str = "auto",
    ignore_case: bool = False,
    day_first: bool | None = None,
    decimal: str | None = None,
    time_format: str | None = None,
    drop_missing: bool = False,
    separator: str | None = None,
    header: bool | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> Sequences:
    """Read a text file, plain or gzipped, or a Parquet file.

    SPMF and SPADE files are recognised. With the columns `sequence`, `time` and `item`, by name or
    position, each row is one item, as for `Sequences.from_long`, which explains the options for
    times. `layout="lines"` reads each line as a sequence and each cell as an event. The other
    options are those of `read_baskets`.
    """
    label_rules = LabelRules(labels, ignore_case)
    rules = EventRules(label_rules, TimeRules(day_first, decimal, time_format), drop_missing)
    columns = [*name_list(sequence), *name_list(None if time is False else time), *name_list(item)]
    check_choice("layout", layout, LAYOUTS)
    check_choice("header", header, (None, True, False))
    if columns or layout == "long" or is_parquet(source):
        if layout not in ("auto", "long"):
            raise ValueError(f'layout="{layout}" is for text files, and takes no columns')
        with open_table(source, columns, separator, header, encoding) as table:
            return Sequences._from_events(*read_event_table(table, sequence, time, item, rules))
    with open_blocks(source, encoding) as rest:
        top = next((block for block in rest if not block.text.isspace()), Block(1, 0, ""))
        blocks = itertools.chain([top], rest)
        if layout == "spmf" or (layout == "auto" and spmf.looks_like_spmf(top.text)):
            names: dict[str, str] = {}
            rows = find_layout(
                spmf.without_remarks(blocks, names), separator, (), bool(header)
            ).rows
            return Sequences._from_events(spmf.read_spmf(map(_filled, rows), names, label_rules))
        if header is None and layout != "lines":
            sample = find_layout(iter([top]), separator).sample
            header = bool(sample) and spade.is_header(sample[0])
        found = find_layout(blocks, separator, header=bool(header), is_table=False)
        if layout == "lines":
            return Sequences._from_events(_read_lines(map(_filled, found.rows), label_rules))
        if layout == "auto" and 2 * sum(map(spade.is_event, found.sample)) < len(found.sample):
            first_row = listed(found.header or found.sample[0], 8)
            raise ValueError(
                f"this is not an SPMF or a SPADE file (it starts {first_row}): "
                "name the columns of a table with sequence=, time= and item=, "
                'or give layout="lines" for one sequence a line'
            )
        return Sequences._from_events(*spade.read_spade(map(_filled, found.rows), rules))


def _filled(rows: Rows) -> Rows:
    """Without the empty cells with which a spreadsheet pads short lines."""
    if not isinstance(rows.cells, list) or all(rows.cells):
        return rows
    kept = offsets_of(np.fromiter(map(bool, rows.cells), bool))
    return Rows(rows.lines, kept[rows.offsets], list(filter(None, rows.cells)))


def _read_lines(batches: Iterator[Rows], rules: LabelRules) -> Events:
    encoder, offsets, items = ColumnEncoder(True, rules), GrowingArray(np.int64), GrowingArray()
    offsets.extend([0])
    for rows in batches:
        offsets.extend(rows.offsets[1:] + len(items))
        items.extend(encoder.add(rows.cells, rows.place))
    sets = pack(np.arange(len(items) + 1), items.array(), encoder.finish())
    return events_of(offsets.array(), sets)
