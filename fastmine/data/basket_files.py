"""Read baskets from a file."""

import contextlib
import os
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from fastmine._options import check_choice
from fastmine.data.attribute_tables import read_attributes
from fastmine.data.binning import DEFAULT_BINS
from fastmine.data.column_encoder import ColumnEncoder, LabelRules
from fastmine.data.column_names import listed, name_list
from fastmine.data.layout import find_layout
from fastmine.data.limits import MAX_BASKETS, check_limit
from fastmine.data.long_tables import read_long
from fastmine.data.onehot import read_onehot_frame, read_onehot_text
from fastmine.data.packed import Contents, GrowingArray, Packed, pack
from fastmine.data.rows import Rows
from fastmine.data.table_signs import are_joined, refuse_table
from fastmine.data.text_files import DEFAULT_ENCODING, Source, open_blocks
from fastmine.data.text_tables import TextTable
from fastmine.data.transactions import Transactions

# The options that each layout takes, beyond those for text and labels.
LAYOUT_OPTIONS = {
    "auto": set(),
    "baskets": set(),
    "long": {"basket", "item", "attributes"},
    "onehot": {"basket", "attributes"},
    "table": {"bins", "count"},
}


def read_baskets(
    source: Source,
    basket: Any = None,
    item: Hashable = None,
    *,
    attributes: Any = None,
    layout: str = "auto",
    labels: str = "auto",
    ignore_case: bool = False,
    separator: str | None = None,
    header: bool | None = None,
    encoding: str = DEFAULT_ENCODING,
    bins: Any = DEFAULT_BINS,
    count: Hashable = None,
) -> Transactions:
    """Read a text file, plain or gzipped, or a Parquet file.

    By default each line is a basket. With the columns `basket` and `item`, by name or position,
    each row is one item. `layout="onehot"` and `layout="table"` read what
    `Transactions.from_onehot` and `Transactions.from_table` take, and `layout="baskets"` insists
    on one basket a line where the file looks like a table.

    labels: "auto" gives integers when every label is written as a plain one; or "int" or "str".
    ignore_case: put labels in lower case, which merges those that differ only by case.
    separator, header: needed only when a message says that the file is ambiguous.
    """
    rules = LabelRules(labels, ignore_case)
    check_choice("header", header, (None, True, False))
    options = {"basket": basket, "item": item, "attributes": attributes, "count": count}
    given = {name for name, value in options.items() if name_list(value)}
    is_guessed = layout == "auto"
    layout = _check_layout(layout, given if bins is DEFAULT_BINS else given | {"bins"})
    if layout in ("auto", "baskets") and not is_parquet(source):
        with open_blocks(source, encoding) as blocks:
            found = find_layout(blocks, separator, header=bool(header), is_table=False)
            if is_guessed:
                refuse_table(found.sample)
            return Transactions._from_packed(*_read_lines(found.rows, rules))
    columns = [column for value in options.values() for column in name_list(value)]
    assumes_header = header is None and layout in ("onehot", "table")
    with open_table(source, columns, separator, assumes_header or header, encoding) as table:
        if assumes_header and table.is_text and not any(isinstance(c, str) for c in columns):
            table.confirm_header(of_flags=layout == "onehot")
        if layout == "table":
            contents = read_attributes(table, bins, count, rules)
        elif layout == "onehot" and isinstance(table, TextTable):
            contents = read_onehot_text(table, basket, attributes, rules)
        elif layout == "onehot":
            contents = read_onehot_frame(table.whole(), None, basket, attributes)
        else:
            contents = read_long(
                table, basket, _item_column(table, basket, item), attributes, rules
            )
    if is_guessed:
        _refuse_joined_items(contents.packed)
    return Transactions._from_packed(*contents)


def _refuse_joined_items(packed: Packed) -> None:
    lengths = np.diff(packed.offsets)
    if lengths.size > 2 and lengths.max() == 1 and are_joined(packed.labels.tolist()):
        raise ValueError(
            "each basket has one cell of items, and most look like lists: write one item a row, "
            'or one basket a line. If each cell really is one item, give layout="long"'
        )


def is_parquet(source: Source) -> bool:
    is_path = isinstance(source, str | os.PathLike)
    return is_path and str(source).lower().endswith((".parquet", ".pq"))


@contextlib.contextmanager
def open_table(
    source: Source,
    columns: Sequence[Hashable],
    separator: str | None = None,
    header: bool | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> Iterator[Any]:
    """Open a text or Parquet file that has these columns, as a `ColumnSource`."""
    if is_parquet(source):
        from fastmine.data.frames import open_parquet

        with open_parquet(source) as table:
            yield table
    else:
        with open_blocks(source, encoding) as blocks:
            yield TextTable(blocks, columns, separator, header)


def _check_layout(layout: str, given: set[str]) -> str:
    check_choice("layout", layout, LAYOUT_OPTIONS)
    if layout == "auto" and given & LAYOUT_OPTIONS["long"]:
        layout = "long"
    for option in sorted(given - LAYOUT_OPTIONS[layout]):
        fits = [f'layout="{name}"' for name, taken in LAYOUT_OPTIONS.items() if option in taken]
        raise ValueError(f"{option}= needs {' or '.join(fits)}")
    return layout


def _item_column(table: Any, basket: Any, item: Hashable) -> Hashable:
    """The item column, which may go unnamed when it is a Parquet file's only column of lists."""
    if item is None and not table.is_text and len(table.list_columns) == 1:
        return table.list_columns[0]
    if item is None or (basket is None and table.is_text):
        raise ValueError(
            f"name both basket= and item= among the columns {listed(table.names)}, "
            'or give layout="onehot" or layout="table"'
        )
    return item


def _read_lines(batches: Iterator[Rows], rules: LabelRules) -> Contents:
    encoder = ColumnEncoder(True, rules)
    offsets, items = GrowingArray(np.int64), GrowingArray()
    offsets.extend([0])
    for rows in batches:
        offsets.extend(rows.offsets[1:] + len(items))
        check_limit(len(offsets) - 1, MAX_BASKETS, "baskets")
        items.extend(encoder.add(rows.cells, rows.place))
    return Contents(pack(offsets.array(), items.array(), encoder.finish()))
