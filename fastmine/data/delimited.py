"""Find the table in delimited text, and have pandas read it. Import this only once it is needed."""

import io
import itertools
import re
import statistics
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastmine.data.cells import NO_NUMBER, NUMBER
from fastmine.data.column_names import fold, listed
from fastmine.data.layout import SAMPLE_ROWS, find_layout, without_padding
from fastmine.data.summary_rows import refuse_labelled_total, refuse_summary_rows
from fastmine.data.table_files import column_named
from fastmine.data.table_signs import MARGIN_ROWS
from fastmine.data.text_files import Block
from fastmine.data.written_values import looks_like_value, trimmed, typed_columns

_COMMA_NUMBER = r" *+[+-]?[\d.]++,\d++(?:[eE][+-]?\d++)? *+"
_COMMA_NUMBER_CELL = re.compile(
    rf"(?<![^\n;\t|]){_COMMA_NUMBER}(?=[;\t|])|(?<=[;\t|]){_COMMA_NUMBER}(?=\n)"
)
_CORNER_WORDS = {"name", "id", "label", "item", "product", "category", "sample", "country"}


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_delimited(
    blocks: list[Block],
    separator: str | None,
    header: bool | None,
    decimal: str | None,
    day_first: bool | None,
    text: list[Hashable],
) -> Any:
    # Decimal commas would pass for a rival separator.
    masked = (block._replace(text=_COMMA_NUMBER_CELL.sub("0", block.text)) for block in blocks)
    mark = find_layout(masked, separator).separator

    def rows(first_line: int = 0) -> Iterator[Row]:
        for batch in find_layout(iter(blocks), mark).rows:
            numbered = map(Row, batch.lines.tolist(), batch.as_lists())
            yield from (row for row in numbered if row.line >= first_line)

    named, sample = _split_header(list(itertools.islice(rows(), SAMPLE_ROWS)), header, mark)
    start = sample[0].line
    width = len(named) or statistics.mode(len(row.cells) for row in sample)
    names = _names(named or [""] * width)
    kept = {column_named(names, column, "text column") for column in text}
    body = "".join(block.after(start - 1).text for block in blocks)
    as_text = names if _may_have_decimal_commas(body, mark, decimal) else kept
    n_named = len(without_padding(named))
    parsed = _parse(body, mark, names, as_text, rows(start), n_named)
    frame = _data_rows(parsed, named)
    floats = frame.select_dtypes(float) if len(frame) < len(parsed) else ()
    # Rows of bare separators make floats of integers, which rounds long ones.
    if whole := [name for name in floats if (frame[name] % 1 == 0).all()]:
        parsed = _parse(body, mark, names, [*as_text, *whole], rows(start), n_named)
        frame = _data_rows(parsed, named)

    def line_of(row: int) -> int:
        data = (line for line, cells in rows(start) if cells != named)
        return next(itertools.islice(data, row, None))

    refuse_labelled_total(frame, line_of)
    frame = typed_columns(frame, kept, decimal, day_first, mark == ";", line_of)
    refuse_summary_rows(frame, line_of)
    return _without_fillers(frame, named or [""] * width, has_header=bool(named))


def _split_header(rows: list[Row], header: bool | None, mark: str) -> tuple[list[str], list[Row]]:
    """The header's cells, if there is one, and the rows below. Narrow rows on top are titles."""
    if not rows:
        raise ValueError("the file is empty")
    widths = [len(without_padding(row.cells)) for row in rows]
    usual = statistics.median_high(widths)
    # A first row of data may end in empty cells, and still is no title.
    first = next(
        i
        for i, row in enumerate(rows)
        if widths[i] >= usual or (len(row.cells) >= usual and looks_like_value(row.cells[0]))
    )
    # Where spaces separate, every title is a row of single words.
    may_be_names = _are_single_words(rows[first].cells) and (mark != " " or widths[first] == usual)
    if header is not False and not may_be_names:
        first += _wide_titles(rows[first:], usual)
    top, below = rows[first], rows[first + 1 :]
    if header is None:
        header = _is_header(top, [row.cells for row in below if row.cells != top.cells])
        if first and not header:
            raise ValueError(
                f"line {rows[first - 1].line} has {widths[first - 1]} cells above rows of {usual}: "
                "name every column, or remove that line"
            )
    if header and not below:
        raise ValueError(f"the file has no rows below its header ({listed(top.cells, 4)})")
    return (top.cells, below) if header else ([], rows[first:])


def _are_single_words(cells: list[str]) -> bool:
    return not any(" " in cell or looks_like_value(cell) for cell in cells)


def _wide_titles(rows: list[Row], width: int) -> int:
    """How many rows above a header are titles, being wider or set off by an empty line.

    Without either sign they could as well be the header, above a row of units.
    """
    for count in range(1, min(MARGIN_ROWS, len(rows) - 2) + 1):
        above, row, below = rows[count - 1 : count + 2]
        names = without_padding(row.cells)
        is_wider = all(len(without_padding(title.cells)) > width for title in rows[:count])
        is_set_off = _has_gap(above, row) and not _has_gap(row, below)
        are_words = len(names) == width and not any(map(looks_like_value, names))
        heads_values = any(
            _is_filled(name) and looks_like_value(cell)
            for name, cell in zip(names, below.cells, strict=False)
        )
        is_new = set(filter(None, names)).isdisjoint(
            cell for later in rows[count:] if later.cells != row.cells for cell in later.cells
        )
        if (is_wider or is_set_off) and are_words and heads_values and is_new:
            return count
    return 0


def _has_gap(above: Row, below: Row) -> bool:
    return below.line > above.line + 1 + "".join(above.cells).count("\n")


def _is_header(top: Row, below: list[list[str]]) -> bool:
    """Whether a row names the columns. It takes a word above numbers, or words that never recur."""
    numbers, new_words, known_words, words_on_numbers = [], 0, 0, 0
    columns = itertools.zip_longest(top.cells, *below, fillvalue="")
    for cell, *column in (column for column in columns if _is_filled(column[0])):
        filled = list(filter(_is_filled, column))
        if looks_like_value(cell):
            numbers.append(cell)
        elif 2 * sum(map(looks_like_value, filled)) > len(filled):
            words_on_numbers += 1
        else:
            known_words += cell in filled
            new_words += cell not in filled
    # Years, doses and pandas' own numbering name columns too, and they ascend.
    ascending = _ascend(numbers)
    if words_on_numbers and (ascending or words_on_numbers >= len(numbers)):
        return True
    if not numbers:
        return new_words >= known_words
    is_numbering = len(numbers) > 2 and numbers == list(map(str, range(len(top.cells))))
    are_years = len(numbers) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in numbers)
    # As in "name,10,20": a corner that is not like its column, beside a scale.
    is_scale = (
        ascending and len(numbers) > 1 and (new_words or not top.cells[0]) and not known_words
    )
    if is_scale and fold(top.cells[0]) in _CORNER_WORDS:
        return True
    if words_on_numbers or is_numbering or is_scale or (ascending and are_years):
        raise ValueError(
            f"line {top.line} ({listed(top.cells, 4)}) may be a header or data: "
            "say header=True or header=False"
        )
    return False


def _ascend(values: list[str]) -> bool:
    are_plain = all(map(NUMBER.fullmatch, values))
    keys: list[Any] = [float(value) if are_plain else (len(value), value) for value in values]
    return all(left < right for left, right in itertools.pairwise(keys))


def _is_filled(cell: str) -> bool:
    return bool(cell) and fold(cell) not in NO_NUMBER


def _names(header: list[str]) -> list[str]:
    names = [name or f"x{i}" for i, name in enumerate(trimmed(pd.Series(header)).tolist())]
    if (repeated := pd.Index(names).duplicated()).any():
        raise ValueError(f"two columns are named {names[repeated.argmax()]!r}: rename one")
    return names


def _may_have_decimal_commas(body: str, separator: str, decimal: str | None) -> bool:
    """If so, 1.234 may be a thousand and more, and pandas must not convert it."""
    if decimal == "," or separator == ";":
        return True
    return bool(re.search(r'"[^",\n]*\d,\d' if separator == "," else r"\d,\d", body))


def _parse(
    body: str, separator: str, names: list[str], as_text: Any, rows: Iterator[Row], named: int
) -> Any:
    """pandas pads short rows and cuts long ones in silence, so any doubt has `rows` checked."""
    options = {
        "sep": r"\s+" if separator == " " else separator,
        "header": None,
        "dtype": {names.index(name): str for name in as_text},
        "keep_default_na": False,
        "na_values": [""],
        "skipinitialspace": True,
        "low_memory": False,
    }
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"  # its default got the last digit wrong
    try:
        frame = pd.read_csv(io.StringIO(body), **options)
    except pd.errors.ParserError:
        frame = None
    needed = named or len(names)
    if frame is None or frame.shape[1] != len(names) or frame[needed - 1].isna().any():
        width = _checked_width(rows, needed, len(names))
        frame = pd.read_csv(io.StringIO(body), names=range(width), **options)
    return frame.iloc[:, : len(names)].set_axis(names, axis=1)


def _checked_width(rows: Iterator[Row], least: int, most: int) -> int:
    widest = most
    for line, cells in rows:
        if len(cells) < least or any(cells[most:]):
            raise ValueError(
                f"line {line} has {len(cells)} cells ({listed(cells, 3)}), but the table has "
                f"{least} columns: correct or remove it, and quote cells that hold the separator"
            )
        widest = max(widest, len(cells))
    return widest


def _data_rows(frame: Any, header: list[str]) -> Any:
    """Trim text. Leave out empty rows, and the headers of files that were joined end to end."""
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = trimmed(frame[name])
    written = frame.select_dtypes(exclude="number").reindex(columns=frame.columns, fill_value="")
    unwanted = (frame.isna() | (frame == "")).all(axis=1)
    if header:
        unwanted |= (written == header).all(axis=1)
    return frame[~unwanted].reset_index(drop=True)


def _without_fillers(frame: Any, header: list[str], has_header: bool) -> Any:
    """Drop unnamed columns that are empty, or hold the row numbers that pandas and R write."""
    unnamed = [name for name, cell in zip(frame.columns, header, strict=True) if not cell]
    fillers = [name for name in unnamed if frame[name].isna().all()]
    if has_header and not header[0] and frame.dtypes.iloc[0].kind == "i":
        numbers = frame.iloc[:, 0].to_numpy()
        if numbers[0] in (0, 1) and (np.diff(numbers) == 1).all():
            fillers.append(frame.columns[0])
    return frame.drop(columns=fillers)
