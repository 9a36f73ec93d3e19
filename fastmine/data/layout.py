"""Find a text file's separator and header, and notice a table that is taken for baskets."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fastmine.data.column_names import fold, listed
from fastmine.data.rows import Rows, quoted_records, split_rows
from fastmine.data.text_files import Block

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
SAMPLE_ROWS = 200
FLAGS = {
    **dict.fromkeys(["1", "1.0", "true", "t", "yes", "y", "x"], True),
    **dict.fromkeys(["0", "0.0", "false", "f", "no", "n", "", "?", "na", "nan"], False),
}
NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?", re.ASCII)

_QUOTED = re.compile(r'(?<![^\n,;\t| ])"(?:[^"]|"")*+"')
_SPACED_INTEGERS = re.compile(r"-?\d++(?: ++-?\d++)++")
_INTEGERS_ONLY = re.compile(r"[-\d\s]*+")
_SPREADSHEET_HINT = re.compile(r'"?sep=(.)"?\n')
_ID_NAME = re.compile(
    r"(basket|order|invoice|transaction|trans|txn|receipt|cart|session|customer|user|member|t)?"
    r"[ _.-]?(id|no|nr|number)?"
)
_ITEM_NAME = re.compile(r"(item|product|article|sku|stock)s?[ _.-]?(id|no|name|code|description)?")
_NUMBERED_ITEM_NAME = re.compile(r"(item|product)[ _.-]?\d+")


class Layout(NamedTuple):
    """How a file is laid out, and its rows below any header."""

    separator: str
    header: list[str] | None
    sample: list[list[str]]  # the first of the rows
    rows: Iterator[Rows]


def find_layout(
    blocks: Iterator[Block],
    separator: str | None = None,
    names: Sequence[str] = (),
    header: bool = False,
) -> Layout:
    """Read the top of a file. It has a header if `header` says so, or `names` must be in one."""
    if separator is not None and not re.fullmatch(r'[^\w"\n\r-]', separator):
        raise ValueError(f'separator must be one character such as "," or " ", not {separator!r}')
    top = next((block for block in blocks if not block.text.isspace()), Block(1, 0, ""))
    if hint := _SPREADSHEET_HINT.match(top.text):
        top = top.after(top.first_line)
        separator = separator or (hint[1] if hint[1] in SEPARATORS else None)
    if names:
        separator, header_line, cells = _find_header(top, separator, names)
    else:
        if separator is None:
            separator = find_separator(top.text)
            blocks = _without_separators(blocks) if separator == " " else blocks
        header_line, cells = _first_header(top, separator) if header else (0, [])
    top = top.after(header_line + sum(cell.count("\n") for cell in cells))
    sample = [row for _, row in _sample(top, separator)]
    rows = split_rows(itertools.chain([top], blocks), separator)
    return Layout(separator, cells if names or header else None, sample, rows)


def find_separator(text: str) -> str:
    """The separator that clearly leads in these lines; a space if there is no other."""
    if not any(separator in text for separator in SEPARATORS) or _INTEGERS_ONLY.fullmatch(text):
        return " "
    lines = [line for line in _QUOTED.sub("q", text).split("\n") if line.strip()]
    found = {mark: {i for i, line in enumerate(lines) if mark in line} for mark in SEPARATORS}
    if not any("\t" in line.strip() for line in lines) and len(found["\t"]) < len(lines):
        del found["\t"]  # stray white space, not padding
    # Of equals, a tab leads: labels often hold the others, but hardly ever a tab.
    best, *rivals = sorted(found, key=lambda mark: (-len(found[mark]), mark != "\t"))
    if not found[best]:
        return " "
    for rival in rivals:
        covered = found[rival] < found[best] or (best == "\t" and found[rival] == found[best])
        if not covered and 3 * len(found[rival]) > len(found[best]):
            raise _ambiguous(SEPARATORS[best], SEPARATORS[rival])
    if _spaces_compete(lines, best, len(found[best])):
        raise _ambiguous(SEPARATORS[best], "spaces")
    return best


def _spaces_compete(lines: list[str], separator: str, lines_with_separator: int) -> bool:
    """Whether this looks like a file of spaces in which the separator is a stray mark."""
    cells = [cell.strip() for line in lines[:SAMPLE_ROWS] for cell in line.split(separator)]
    runs_of_integers = sum(1 for cell in cells if _SPACED_INTEGERS.fullmatch(cell))
    if 4 * runs_of_integers > sum(map(bool, cells)):
        return True
    lines_with_spaces = sum(" " in line.strip() for line in lines)
    return 2 * lines_with_spaces > len(lines) > 50 * lines_with_separator


def _ambiguous(one: str, other: str) -> ValueError:
    return ValueError(f"the separator is ambiguous, {one} or {other}: choose one with separator=")


def _without_separators(blocks: Iterator[Block]) -> Iterator[Block]:
    """Pass on the rest of a file whose top had only spaces, checking that it stays so."""
    for block in blocks:
        for mark in ",;|\t":
            if mark in block.text and not _INTEGERS_ONLY.fullmatch(block.text):
                for number, line in enumerate(block.lines(), block.first_line):
                    if mark in _QUOTED.sub("q", line).strip():
                        raise _ambiguous(f"{SEPARATORS[mark]} (from line {number})", "spaces")
        yield block


def _sample(top: Block, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The first rows. A fault ends them; it is reported when the file is read in earnest."""
    lines = top.text.lstrip("\n").split("\n", 2 * SAMPLE_ROWS)[:-1]
    first_line = top.first_line + len(top.text) - len(top.text.lstrip("\n"))
    if '"' not in top.text:  # the csv module refuses huge cells, and is not needed
        split = (line.split(None if separator == " " else separator) for line in lines)
        rows = enumerate(([cell.strip() for cell in row] for row in split), first_line)
        yield from itertools.islice((row for row in rows if any(row[1])), SAMPLE_ROWS)
        return
    try:
        yield from itertools.islice(quoted_records(lines, first_line, separator), SAMPLE_ROWS)
    except ValueError:
        return


def _find_header(
    top: Block, separator: str | None, names: Sequence[str]
) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the first row that holds all the names."""
    wanted = set(map(fold, names))
    nearest: tuple[tuple[int, bool], list[str]] = ((-1, False), [])
    for mark in [separator] if separator else [*SEPARATORS, " "]:
        for line, row in _sample(top, mark):
            matched = len(wanted & set(map(fold, row)))
            is_split = len(row) > 1 or bool(separator) or not set(row[0]) & set(SEPARATORS)
            if matched == len(wanted) and is_split:
                return mark, line, row
            if mark != " " or separator or not set("".join(row)) & set(SEPARATORS):
                nearest = max(nearest, ((matched, len(row) > 1), row), key=lambda pair: pair[0])
    missing = [name for name in names if fold(name) not in map(fold, nearest[1])]
    seen = f"the likeliest header has {listed(nearest[1])}" if nearest[1] else "the file is empty"
    raise ValueError(
        f"found no column {listed(missing)}: {seen}. "
        "In a file with no header, give columns by position, from 0"
    )


def _first_header(top: Block, separator: str) -> tuple[int, list[str]]:
    """The line and cells of the first row that is not a title: one cell above a wider table."""
    sample = list(_sample(top, separator))
    if not sample:
        raise ValueError("found no header: the file is empty, or its first quote is never closed")
    for line, row in sample:
        if any(row[1:]) or len(sample[-1][1]) == 1:
            return line, row
    return sample[0]


def refuse_table(sample: list[list[str]]) -> None:
    """Raise if these first rows of a file are unlikely to be one basket each."""
    if sample and all(row[-2:] == ["-1", "-2"] for row in sample):
        raise ValueError("this looks like a file of sequences: use read_sequences")
    if len(sample) < 2:
        return
    escape = 'If each line really is a basket, give layout="baskets"'
    numbered = all(_NUMBERED_ITEM_NAME.fullmatch(fold(cell)) for cell in sample[0][1:])
    if numbered and len(sample[0]) > 2 and _stands_apart(sample) and _stands_apart_by_form(sample):
        raise ValueError(f"the first line looks like a header: skip it with header=True. {escape}")
    table = _rectangle(sample)
    if table and _is_onehot(table):
        raise ValueError(f'this looks like a one-hot table: give layout="onehot". {escape}')
    has_header = bool(table) and looks_like_header(table)
    if has_header or (table and _has_typed_columns(table)):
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


def _stands_apart_by_form(table: list[list[str]]) -> bool:
    return not any(_NUMBERED_ITEM_NAME.fullmatch(fold(row[0])) for row in table[1:])


def _rectangle(sample: list[list[str]]) -> list[list[str]]:
    """The rows below any title, if they all have one width of two or more."""
    width = len(sample[-1])
    table = list(itertools.dropwhile(lambda row: len(row) != width or not any(row[1:]), sample))
    is_mostly_table = len(table) >= max(2, len(sample) - 5, len(sample) / 2)
    return table if is_mostly_table and all(len(row) == width for row in table) else []


def _is_onehot(table: list[list[str]]) -> bool:
    flags = [fold(cell) for row in table[1:] for cell in row[1:]]
    if not set(flags) <= set(FLAGS) or not any(FLAGS[flag] for flag in flags):
        return False
    if not set(map(fold, table[0])) <= set(FLAGS):
        if set(flags) <= set("tfxyn") | {""}:  # letters, which may be items
            rows = ([cell for cell in row if cell] for row in table[1:])
            return any(len(set(row)) < len(row) for row in rows)
        return _stands_apart(table) and all(fold(row[0]) in FLAGS or row[2:] for row in table[1:])
    return len(table[0]) > 2 and {cell for row in table for cell in row} == {"0", "1"}


def _has_typed_columns(table: list[list[str]]) -> bool:
    """Whether rows with no header hold numbers beside words, or ascending ids beside items."""
    columns = [set(column) - {""} for column in zip(*table, strict=True)]
    has_words = any(column and not any(map(NUMBER.fullmatch, column)) for column in columns)
    if has_words or len(columns) > 2 or not _is_numeric(columns[0]):
        return len(table) > 2 and has_words and any(map(_is_numeric, columns))
    ids = [float(row[0] or "nan") for row in table]
    return len(table) >= 20 and ids == sorted(ids) and 4 < len(columns[0]) < 0.7 * len(table)


def _is_numeric(cells: set[Any]) -> bool:
    return bool(cells) and all(map(NUMBER.fullmatch, cells))
