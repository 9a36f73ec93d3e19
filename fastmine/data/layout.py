"""Find a text file's separator and header."""

import itertools
import re
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastmine.data.cells import SEPARATORS
from fastmine.data.column_names import fold, listed
from fastmine.data.rows import Rows, quoted_records, split_rows
from fastmine.data.text_files import Block

SAMPLE_ROWS = 200

_QUOTED = re.compile(r'(?<![^\n,;\t| ])"(?:[^"]|"")*+"')
_SPACED_INTEGERS = re.compile(r"-?\d++(?: ++-?\d++)++")
_INTEGERS_ONLY = re.compile(r"[-\d\s]*+")
_UNDERLINE = re.compile(r"(?=.*(?:---|===))[-=+:,;|\t ]++\n")
_SPREADSHEET_HINT = re.compile(r'"?sep=(.)"?\n')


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
    is_table: bool = True,
) -> Layout:
    """Read the top of a file. It has a header if `header` says so, or `names` must be in one.

    Only in a table can a title stand above the header.
    """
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
        header_line, cells = _first_header(top, separator, is_table) if header else (0, [])
    top = top.after(header_line + sum(cell.count("\n") for cell in cells))
    if cells and _UNDERLINE.match(top.text):
        top = top.after(top.first_line)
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
        # Labels often hold commas, so these do not outvote a mark that most lines have.
        covered &= best != "," or 2 * len(found[rival]) <= len(lines)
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
    top = top.after(top.first_line - 1 + top.text.count("\n", 0, -len(top.text.lstrip())))
    lines, first_line = top.text.split("\n", 2 * SAMPLE_ROWS)[:-1], top.first_line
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


def _first_header(top: Block, separator: str, is_table: bool) -> tuple[int, list[str]]:
    """The line and cells of the first row that is not a title, narrower than the table."""
    sample = list(_sample(top, separator))
    if not sample:
        raise ValueError("found no header: the file is empty, or its first quote is never closed")
    width = statistics.median_low(len(without_padding(row)) for _, row in sample) if is_table else 0
    return next((line, row) for line, row in sample if len(without_padding(row)) >= width)


def without_padding(row: list[str]) -> list[str]:
    """A row up to its last cell that is not empty."""
    return row[: max((i + 1 for i, cell in enumerate(row) if cell), default=0)]
