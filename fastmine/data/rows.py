"""Split blocks of text into rows of trimmed cells."""

import csv
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastmine._kernels.reading.integer_text import NOT_INTEGERS, PADDING, parse_integers
from fastmine._runtime.arrays import Longs
from fastmine.data.text_files import Block
from fastmine.results.columns import offsets_of

Cells: TypeAlias = list[str] | Longs

QUOTED_BATCH_CELLS = 1 << 15


class Rows(NamedTuple):
    """Row `i` starts on line `lines[i]` and holds `cells[offsets[i]:offsets[i + 1]]`.

    The cells are an int64 array where all are written as plain integers, and otherwise text.
    """

    lines: Longs
    offsets: Longs
    cells: Cells

    def place(self, cell: int) -> str:
        return f"line {self.lines[np.searchsorted(self.offsets, cell, side='right') - 1]}"

    def as_lists(self) -> list[list[str]]:
        cells = as_text(self.cells)
        return [cells[start:end] for start, end in itertools.pairwise(self.offsets.tolist())]


def as_text(cells: Cells) -> list[str]:
    return cells if isinstance(cells, list) else list(map(str, cells.tolist()))


def split_rows(blocks: Iterable[Block], separator: str) -> Iterator[Rows]:
    """Batches of rows, without blank ones. The separator " " means any run of white space."""
    blocks = iter(blocks)
    for block in blocks:
        if rows := (
            integer_rows(block, separator)
            or _plain_rows(block, separator)
            or _one_line_rows(block, separator)
        ):
            yield rows
        else:
            # A quoted cell may run on into the next block, so the csv module reads all the rest.
            lines = (line for rest in itertools.chain([block], blocks) for line in rest.lines())
            yield from _batches(quoted_records(lines, block.first_line, separator))


def integer_rows(block: Block, separator: str) -> Rows | None:
    """The rows of a block that holds only plain integers, negative ones included; else None."""
    if not (block.text.isascii() and separator.isascii() and block.text[:1] <= "9"):
        return None
    text = np.frombuffer(bytearray(block.text + " " * PADDING, "ascii"), np.uint8)
    values = np.empty(text.size // 2, np.int64)
    offsets = np.zeros(block.n_lines + 1, np.int64)
    count = parse_integers(text, ord(separator), values, offsets[1:])
    if count == NOT_INTEGERS:
        return None
    filled = np.flatnonzero(offsets[1:] > offsets[:-1])
    return Rows(filled + block.first_line, np.append(offsets[filled], count), values[:count])


def quoted_records(
    lines: Iterable[str], first_line: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    """The line number and the trimmed cells of each row that is not blank."""
    fed, kept = itertools.tee(_csv_lines(lines, separator))
    reader = _csv_reader(fed, separator)
    done = 0
    try:
        for row in reader:
            spanned = list(itertools.islice(kept, reader.line_num - done))
            if len(spanned) > 1 or (row and row[-1].endswith("\n")):
                # A stray quote would swallow the lines below, so these must be well formed.
                next(_csv_reader(spanned, separator, strict=True))
            cells = list(map(str.strip, row))
            if any(cells):
                yield first_line + done, cells
            done = reader.line_num
    except csv.Error as error:
        raise ValueError(
            f"line {first_line + done} has a quote that is never closed, or a huge cell ({error})"
        ) from None


def rows_of(lines: Iterable[int], rows: list[list[str]]) -> Rows:
    widths = np.fromiter(map(len, rows), np.int64, len(rows))
    cells = list(itertools.chain.from_iterable(rows))
    return Rows(np.fromiter(lines, np.int64, len(rows)), offsets_of(widths), cells)


def _batches(records: Iterator[tuple[int, list[str]]]) -> Iterator[Rows]:
    for first in records:
        batch = [first, *itertools.islice(records, QUOTED_BATCH_CELLS // len(first[1]))]
        yield rows_of((line for line, _ in batch), [cells for _, cells in batch])


def _plain_rows(block: Block, separator: str) -> Rows | None:
    """The rows of a block with no quotes, if none starts with an empty cell; else None."""
    if separator == " " or not separator.isascii() or '"' in block.text:
        return None
    text = np.frombuffer(block.text.encode(), np.uint8)
    marks = text[(text == ord(separator)) | (text == ord("\n"))]
    offsets = np.append(0, np.flatnonzero(marks == ord("\n")) + 1)
    cells = list(map(str.strip, block.text.replace("\n", separator).split(separator)[:-1]))
    if not all(cells) and not all(map(cells.__getitem__, offsets[:-1].tolist())):
        return None
    return Rows(np.arange(block.n_lines) + block.first_line, offsets, cells)


def _one_line_rows(block: Block, separator: str) -> Rows | None:
    """The rows of a block, or None if one spans lines. Only quoted lines need the csv module."""
    # With NUL, which a block never holds, between the cells, one split gives them all.
    written = block.lines()
    if separator == " ":
        lines = ["\0".join(line.split()) for line in written]
    else:
        lines = block.text.replace(separator, "\0").split("\n")[:-1]
    quoted = [i for i, line in enumerate(written) if '"' in line] if '"' in block.text else []
    reader = _csv_reader(_csv_lines([*(written[i] for i in quoted), ""], separator), separator)
    try:
        for done, (i, row) in enumerate(zip(quoted, reader, strict=False), 1):
            if reader.line_num > done:
                return None
            lines[i] = "\0".join(row)
    except csv.Error:
        return None
    filled = [i for i, line in enumerate(lines) if line.replace("\0", "").strip()]
    lines = [lines[i] for i in filled]
    widths = np.array([line.count("\0") + 1 for line in lines], np.int64)
    cells = list(map(str.strip, "\0".join(lines).split("\0"))) if lines else []
    return Rows(np.array(filled, np.int64) + block.first_line, offsets_of(widths), cells)


def _csv_lines(lines: Iterable[str], separator: str) -> Iterator[str]:
    for line in lines:
        yield (line.replace("\t", " ").strip() if separator == " " else line) + "\n"


def _csv_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
