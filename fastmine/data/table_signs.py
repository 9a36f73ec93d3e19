"""Notice a table that would be misread as one basket a line.

These signs only ever lead to a message; they never change how a file is read.
"""

import itertools
import re
from typing import Any

from fastmine.data.cells import NUMBER, flag_of
from fastmine.data.column_names import fold, listed

_ID_NAME = re.compile(
    r"(basket|order|invoice|transaction|trans|txn|receipt|cart|session|customer|user|member|t)?"
    r"[ _.-]?(id|no|nr|number)?"
)
_ITEM_NAME = re.compile(r"(item|product|article|sku|stock)s?[ _.-]?(id|no|name|code|description)?")
_NUMBERED_ITEM_NAME = re.compile(r"(item|product)[ _.-]?\d+")


def refuse_table(sample: list[list[str]]) -> None:
    """Raise if these first rows of a file are unlikely to be one basket each."""
    if sample and all(row[-2:] == ["-1", "-2"] for row in sample):
        raise ValueError("this looks like a file of sequences: use read_sequences")
    if len(sample) < 2:
        return
    escape = 'If each line really is a basket, give layout="baskets"'
    numbered = [
        [bool(_NUMBERED_ITEM_NAME.fullmatch(fold(cell))) for cell in row] for row in sample[:5]
    ]
    if sum(numbered[0]) > 1 and all(numbered[0][1:]) and not any(map(any, numbered[1:])):
        raise ValueError(f"the first line looks like a header: skip it with header=True. {escape}")
    table = _rectangle(sample)
    if table and _is_onehot(table):
        raise ValueError(f'this looks like a one-hot table: give layout="onehot". {escape}')
    has_header = bool(table) and looks_like_header(table)
    if has_header or (table and (_has_typed_columns(table) or _has_runs_of_ids(table))):
        columns = f"the columns {listed(table[0])}" if has_header else "no header"
        raise ValueError(
            f"this looks like a table with {columns}: for one item a row, name the columns with "
            f"basket= and item={'' if has_header else ' (by position, from 0)'}; for attributes, "
            f'give layout="table". {escape}'
        )


def looks_like_header(table: list[list[str]]) -> bool:
    """Whether the first of these rows names the columns of the others."""
    if len(table) < 2 or not _stands_apart(table):
        return False
    names = [fold(name) for name in table[0] if name]
    if any(map(_ID_NAME.fullmatch, names)) and any(map(_ITEM_NAME.fullmatch, names)):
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
    return are_words and len(set(names) - below) == len(names) >= len(table[0]) - 1


def _rectangle(sample: list[list[str]]) -> list[list[str]]:
    """The rows between any title and last note, if they all have one width of two or more."""
    sample = sample[:-1] if len(sample[-1]) == 1 and len(sample) > 5 else sample
    width = len(sample[-1])
    table = list(itertools.dropwhile(lambda row: len(row) != width or not any(row[1:]), sample))
    is_mostly_table = len(table) >= max(2, len(sample) - 5, len(sample) / 2)
    return table if is_mostly_table and all(len(row) == width for row in table) else []


def _is_onehot(table: list[list[str]]) -> bool:
    cells = {cell for row in table[1:] for cell in row[1:]}  # the first column may hold ids
    if set(map(flag_of, cells)) - {False} != {True}:
        return False
    if None in map(flag_of, table[0]):
        if set(map(fold, cells)) <= {*"tfxyn", ""}:  # letters, which may be items
            rows = ([cell for cell in row if cell] for row in table[1:])
            return any(len(set(row)) < len(row) for row in rows)
        return _stands_apart(table) and (len(table[0]) > 2 or flag_of(table[1][0]) is not None)
    return len(table[0]) > 2 and {cell for row in table for cell in row} == {"0", "1"}


def _has_typed_columns(table: list[list[str]]) -> bool:
    """Whether rows with no header hold numbers beside words, or ascending ids beside items."""
    columns = [set(column) - {""} for column in zip(*table, strict=True)]
    has_words = any(column and not any(map(NUMBER.fullmatch, column)) for column in columns)
    if has_words or len(columns) > 2 or not _is_numeric(columns[0]):
        return len(table) > 2 and has_words and any(map(_is_numeric, columns))
    ids = [float(row[0] or "nan") for row in table]
    return len(table) >= 20 and ids == sorted(ids) and 4 < len(columns[0]) < 0.7 * len(table)


def _has_runs_of_ids(table: list[list[str]]) -> bool:
    """Whether rows with no header start with codes such as T1, each in one run, beside words."""
    runs = [cell for cell, _ in itertools.groupby(row[0] for row in table)]
    others = {cell for row in table for cell in row[1:]}
    are_codes = all(cell[-1:].isdigit() for cell in runs) and others.isdisjoint(runs)
    are_runs = 1 < len(set(runs)) == len(runs) <= 0.7 * len(table)
    return are_codes and are_runs and not all(cell[-1:].isdigit() for cell in others)


def _is_numeric(cells: set[Any]) -> bool:
    return bool(cells) and all(map(NUMBER.fullmatch, cells))
