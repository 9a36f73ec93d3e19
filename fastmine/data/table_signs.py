"""Notice a file whose rows would be misread: a table taken for baskets, or a note for data.

These signs only ever lead to a message; they never change how a file is read.
"""

import itertools
import re
import statistics
from typing import Any

from fastmine.data.cells import NO_NUMBER, NUMBER, SEPARATORS, TOTAL, flag_of
from fastmine.data.column_names import fold, listed

_ID_NAME = re.compile(
    r"(basket|order|invoice|transaction|trans|txn|receipt|bill|ticket|cart|session|visit"
    r"|customer|client|person|user|member|t)?[ _.-]?(id|no|nr|number)?"
)
_ITEM_NAME = re.compile(
    r"(item|product|article|sku|stock)s?[ _.-]?(id|no|name|code|description)?|name|description"
)
_NUMBERED = re.compile(r"(\D*+)(\d{1,6})")
_SKIP_HEADER = "the first line looks like a header: skip it with header=True"

MARGIN_ROWS = 5  # of titles and headers above a table, or of totals and notes below it
MANY_ROWS = 20  # enough for an order among the rows to be no accident


def refuse_table(sample: list[list[str]]) -> None:
    """Raise if these first rows of a file are unlikely to be one basket each."""
    if sample and all(row[-2:] == ["-1", "-2"] for row in sample):
        raise ValueError("this looks like a file of sequences: use read_sequences")
    for find_doubt in (_form_doubt, _table_doubt, _line_doubt) if sample else ():
        if doubt := find_doubt(sample):
            raise ValueError(f'{doubt}. If each line really is a basket, give layout="baskets"')


def _form_doubt(sample: list[list[str]]) -> str | None:
    if fold(sample[0][0]).startswith(("@converted_from", "@item=", "@relation")):
        return "the lines that start with @ look like notes of SPMF or Weka: remove them"
    if _is_numbering(sample):
        return _SKIP_HEADER
    bracketed = [row for row in sample if row[0][:1] in ("[", "{") and row[-1][-1:] in ("]", "}")]
    if 2 * len(bracketed) > len(sample) and any(row[0][-1] not in "]}" for row in bracketed):
        return "the lines look like printed lists: write the items without brackets"
    if len(sample) > 1 and are_joined([row[0] if len(row) == 1 else "" for row in sample]):
        return "whole lines are in quotes, which makes each a single item: remove those quotes"
    return None


def are_joined(cells: list[Any]) -> bool:
    """Whether most of these cells hold a separator, as lists of items would."""
    return 2 * sum(not SEPARATORS.keys().isdisjoint(str(cell)) for cell in cells) > len(cells)


def _table_doubt(sample: list[list[str]]) -> str | None:
    table = _rectangle(sample)
    # Below a title or a first header that is as wide as the table.
    lower = [table[top:] for top in range(1, min(_wordy_rows(table), len(table) - 2))]
    if table and any(map(_is_onehot, [table, *lower])):
        return 'this looks like a one-hot table: give layout="onehot"'
    named = (sample[top:] for top in range(min(MARGIN_ROWS, len(sample) - 1)))
    headers = [rows[0] for rows in named if _names_id_and_item(rows[0]) and _stands_apart(rows)]
    headers += [rows[0] for rows in [table, *lower] if looks_like_header(rows)]
    if not (headers or (table and (_has_typed_columns(table) or _has_runs_of_ids(table)))):
        return None
    columns = f"the columns {listed(headers[0])}" if headers else "no header"
    return (
        f"this looks like a table with {columns}: for one item a row, name the columns with "
        f"basket= and item={'' if headers else ' (by position, from 0)'}; for attributes, "
        'give layout="table"'
    )


def _line_doubt(sample: list[list[str]]) -> str | None:
    """What is amiss in rows that are baskets in the main."""
    top = _wordy_rows(sample)
    below = sample[top:]
    is_above_numbers = top and len(below) > top and _is_numeric(_cells(below))
    if is_above_numbers and top == 1:
        return _SKIP_HEADER
    if is_above_numbers:
        return f"the first {top} lines look like titles above the numbers: remove them"
    others = _cells([row[1:] for row in below])
    are_words = bool(others) and not any(cell[-1].isdigit() for cell in others)
    if len(below) > 2 and are_words and all(row[0].isdigit() for row in below):
        return "each line starts with a number that looks like an id, not an item: remove them"
    return None


def _cells(rows: list[list[str]]) -> set[str]:
    return {cell for row in rows for cell in row if cell}


def _wordy_rows(rows: list[list[str]]) -> int:
    """How many rows stand above the first that has a number; none if that is far down."""
    top = enumerate(rows[: MARGIN_ROWS + 1])
    return next((i for i, row in top if any(map(NUMBER.fullmatch, row))), 0)


def _is_numbering(sample: list[list[str]]) -> bool:
    """Whether the first row only numbers the columns, as in Item 1, Item 2 or V1, V2 or 0, 1."""
    first = sample[0]
    skipped = 0 if _NUMBERED.fullmatch(first[0]) else 1  # a column of ids
    names, below = first[skipped:], _cells([row[skipped:] for row in sample[1:]])
    found = [match for name in names if (match := _NUMBERED.fullmatch(name))]
    if len(found) < max(2, len(names)) or len(first) < max(map(len, sample)):
        return False
    stem, start = found[0][1], int(found[0][2])
    is_run = start <= 1 and names == [f"{stem}{start + i}" for i in range(len(names))]
    return is_run and 2 * sum(cell[-1].isdigit() for cell in below) < len(below - set(names))


def _names_id_and_item(row: list[str]) -> bool:
    names = [fold(name) for name in row if name]
    return any(map(_ID_NAME.fullmatch, names)) and any(map(_ITEM_NAME.fullmatch, names))


def is_units_row(rows: list[list[str]]) -> bool:
    """Whether the first of these rows of a table holds only new words, some above numbers."""
    if len(rows) < 3 or not _cells(rows[:1]).isdisjoint(_cells(rows[1:])):
        return False
    if set(rows[0]) == {"", "-"}:  # a dash for "no unit", and nothing else
        return True
    columns = itertools.zip_longest(*rows, fillvalue="")
    return not any(map(NUMBER.fullmatch, rows[0])) and any(
        _is_numeric(set(below) - {""})
        for cell, *below in columns
        if cell and fold(cell) not in NO_NUMBER and not re.search(r"\d\d|\d$", cell)
    )


def is_totals_row(row: list[str], others: list[list[str]]) -> bool:
    """Whether a row is a word such as Total, which the others lack, and then no other word."""
    word, *rest = [cell for cell in row if cell] or [""]
    are_figures = all(any(map(str.isdigit, cell)) for cell in rest)
    return bool(TOTAL.fullmatch(fold(word))) and are_figures and word not in _cells(others)


def looks_like_data(header: list[str], rows: list[list[str]], of_flags: bool) -> bool:
    """Whether what was taken for the header of flags or attributes is like the rows below it."""
    if of_flags:
        flags = set(map(fold, header[1:]))
        is_numbering = [name for name in header if name] == ["0", "1"]
        return bool(flags) and flags <= {"0", "1", "true", "false"} and not is_numbering
    columns = zip(header, *(row for row in rows if row != header), strict=False)
    recur = [name in below for name, *below in columns if name]
    return any(map(NUMBER.fullmatch, header)) or 2 * sum(recur) > len(recur)


def looks_like_header(table: list[list[str]]) -> bool:
    """Whether the first of these rows names the columns of the others."""
    if len(table) < 2 or not _stands_apart(table):
        return False
    if _names_id_and_item(table[0]):
        return True
    columns = [set(column) - {""} for column in zip(*table[1:], strict=False)]
    if len(table) > 2 and any(map(_is_numeric, columns)):
        return True
    sizes = list(map(len, columns))
    are_disjoint = sum(sizes) == len(set().union(*columns))
    repeats = 3 * min(sizes) <= 2 * (len(table) - 1)
    return len(table) > 4 and repeats and ((are_disjoint and min(sizes) > 1) or len(table) > 100)


def _stands_apart(table: list[list[str]]) -> bool:
    """Whether the first row holds distinct words that no other row has."""
    names = [name for name in table[0] if name]
    below = {cell for row in table[1:] if row != table[0] for cell in row}
    are_words = not any(map(NUMBER.fullmatch, names))
    return are_words and len(set(names) - below) == len(names) >= len(table[0]) - 2


def _rectangle(sample: list[list[str]]) -> list[list[str]]:
    """The rows between any titles and notes, if nearly all have one width of two or more."""
    width = statistics.mode(map(len, reversed(sample)))
    full = [i for i, row in enumerate(sample) if len(row) == width and any(row[1:])]
    if not full or full[0] > MARGIN_ROWS:
        return []
    table = [row for row in sample[full[0] :] if len(row) == width]
    if is_totals_row(table[-1], table[:-1]):
        table.pop()
    notes = sample[full[-1] + 1 :][:MARGIN_ROWS] if len(table) > 3 else []
    strays = sum(len(row) != width for row in sample[full[0] :])
    strays -= sum(len(row) < width for row in notes)
    is_mostly_table = len(table) >= max(2, len(sample) / 2) and MANY_ROWS * strays <= len(table)
    return table if is_mostly_table else []


def _is_onehot(table: list[list[str]]) -> bool:
    cells = {cell for row in table[1:] for cell in row[1:]}  # the first column may hold ids
    if len(table) == 2 and set(table[1]) == {"0", "1"}:
        cells = {"0", "1"}
    if set(map(flag_of, cells)) - {False} != {True}:
        return False
    if None in map(flag_of, table[0]):
        if set(map(fold, cells)) <= {*"tfxyn", ""}:  # letters, which may be items
            rows = ([cell for cell in row if cell] for row in table[1:])
            return any(len(set(row)) < len(row) for row in rows)
        return _stands_apart(table) and (len(table[0]) > 2 or flag_of(table[1][0]) is not None)
    return len(table[0]) > 2 and {cell for row in table for cell in row} == {"0", "1"}


def _has_typed_columns(table: list[list[str]]) -> bool:
    """Whether rows with no header hold numbers beside words, whole numbers beside decimals, or
    ascending ids beside items."""
    columns = [set(column) - {""} for column in zip(*table, strict=True)]
    numeric = list(filter(_is_numeric, columns))
    if wordy := [column for column in columns if column and not any(map(NUMBER.fullmatch, column))]:
        # In baskets a word turns up in any place, also among the numbers.
        words = {cell for cell in set().union(*wordy) if fold(cell) not in NO_NUMBER}
        keep_place = all(words.isdisjoint(column) for column in columns if column not in wordy)
        return len(table) > 2 and bool(numeric) and keep_place
    if len(table) < MANY_ROWS or not _is_numeric(columns[0]):
        return False
    if {"." in cell for cell in columns[0]} == {False} and any(
        all("." in cell for cell in column) for column in numeric
    ):
        return True
    # Sorted baskets of one length start alike too, but their items ascend.
    ascend = all(row == sorted(row, key=lambda cell: (len(cell), cell)) for row in table)
    ids = [float(row[0] or "nan") for row in table]
    are_ids = ids == sorted(ids) and 4 < len(columns[0]) < 0.7 * len(table)
    return are_ids and (len(columns) == 2 or not ascend)


def _has_runs_of_ids(table: list[list[str]]) -> bool:
    """Whether rows with no header start with ids, each in one run. In a few rows only codes such
    as T1 beside words are telling."""
    runs = [cell for cell, _ in itertools.groupby(row[0] for row in table)]
    others = {cell for row in table for cell in row[1:]}
    if not (1 < len(set(runs)) == len(runs) <= 0.7 * len(table) and others.isdisjoint(runs)):
        return False
    are_codes = all(cell[-1:].isdigit() for cell in runs)
    beside_words = any(
        2 * sum(cell[-1:].isdigit() for cell in column) < len(column)
        for column in zip(*table, strict=True)
    )
    are_many_pairs = len(table[0]) == 2 and len(table) >= MANY_ROWS and len(runs) > 4
    return (are_codes and beside_words) or are_many_pairs


def _is_numeric(cells: set[Any]) -> bool:
    return bool(cells) and all(map(NUMBER.fullmatch, cells))
