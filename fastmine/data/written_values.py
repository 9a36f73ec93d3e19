"""Numbers and dates as people write them, in pandas columns of text."""

import contextlib
import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastmine.data.cells import NO_NUMBER
from fastmine.data.dates import UnreadableTime, is_date, read_dates

# Among words only these are missing: "none" and "-" are often real answers.
MISSING_WORDS = ["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"]
# With fewer values than this, 1st, 2nd and 4wd are labels, not numbers with a unit.
FEWEST_WITH_ATTACHED_UNIT = 20
# This many different numbers are measurements, however often a word such as "missing" joins them.
FEWEST_MEASUREMENTS = 10
DATES_SAMPLED = 50

_PLAIN = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))"
_BY_DECIMAL_MARK = {
    ".": rf"{_PLAIN}|[+-]?[1-9][0-9]{{0,2}}(?:[, '’][0-9]{{3}})+(?:\.[0-9]*)?"
    r"|[+-]?[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}(?:\.[0-9]*)?",  # in lakhs
    ",": _PLAIN.replace(r"\.", ",") + r"|[+-]?[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+(?:,[0-9]*)?",
}
_DECORATED = re.compile(
    r"^(?P<open>\()?(?P<sign>[+-])?"
    r"(?P<currency>(?:[A-Z]{0,2}\$|[€£¥₹]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD) ?)?"
    r"(?P<digits>[+-]?[.,]?[0-9](?:[0-9.,'’]| (?=[0-9]))*+(?:[eE][+-]?[0-9]++)?)(?P<minus>-)?"
    r"(?P<unit> ?[%$€£¥₹°]\w?| [^\W\d][\w/]{0,9}|[^\W\d]{1,3})?(?(open)\))$"
)
_MARKED_NUMBER = r"""[<>≤≥~='" ]*[+-]?[0-9][0-9.,]*(?:[dD][+-][0-9]+)?[*+'" ]*"""
_DATE_SHAPE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}(?![\d./-])|.{0,20}[A-Za-z]{3}")


class Numerals(NamedTuple):
    """The filled cells of a numeric column without their unit, and the decimal marks that fit."""

    cells: Any
    marks: set[str]


def looks_like_value(cell: str) -> bool:
    """Whether a cell reads as a number or a date, and so hardly as the name of a column."""
    found = _DECORATED.match(cell.replace("−", "-"))
    return bool(found and not (found["unit"] or "").isalpha()) or _is_written_date(cell)


def _is_written_date(cell: str) -> bool:
    """In a table, unlike a column known to hold times, 1.5-10 is no date."""
    return len(cell) < 60 and bool(_DATE_SHAPE.match(cell)) and is_date(cell)


def trimmed(column: Any) -> Any:
    """Text without outer spaces, and with one spelling of each accent and space."""
    codes, distinct = column.factorize()
    cells = pd.Series([*map(str, distinct), ""]).str.normalize("NFC")
    return cells.str.replace("\xa0", " ").str.strip().take(codes).set_axis(column.index)


def typed_columns(
    frame: Any,
    kept: Collection[str],
    decimal: str | None,
    day_first: bool | None,
    doubt_points: bool,
    line_of: Callable[[int], int],
) -> Any:
    """Convert each column of trimmed text, but for those `kept`, to what it holds.

    doubt_points: 1.234 needs another number in the file to show what its point means.
    """
    numeric = {}
    for name in frame.select_dtypes(exclude="number"):
        column = frame[name]
        filled = column[~column.str.lower().isin([*NO_NUMBER, ""])]
        if name in kept:
            frame[name] = column.mask(column == "")
        elif filled.empty:
            frame[name] = np.nan if column.isin(MISSING_WORDS).all() else _words(column)
        elif (dates := _dates(filled, day_first, line_of)) is not None:
            frame[name] = dates
        elif (numerals := _numerals(filled, decimal, line_of)) is not None:
            numeric[name] = numerals
        else:
            frame[name] = _words(column)
    proven = {mark for _, marks in numeric.values() if len(marks) == 1 for mark in marks}
    for name, (cells, marks) in numeric.items():
        if len(marks) > 1:
            marks = proven if len(proven) == 1 else {_only_reading(cells, doubt_points, line_of)}
        frame[name] = _numbers(cells, *marks).reindex(frame.index)
    return frame


def _words(column: Any) -> Any:
    return column.mask(column.isin(MISSING_WORDS))


def _numerals(filled: Any, decimal: str | None, line_of: Callable[[int], int]) -> Numerals | None:
    """None for a column of text. A column of mostly numbers must hold nothing else."""
    cells = filled
    if not filled.str.fullmatch("|".join(_BY_DECIMAL_MARK.values())).all():
        cells, is_number = _undecorated(filled)
        if not _are_mostly_numbers(filled, is_number.to_numpy()):
            return None
    fits = {mark: cells.str.fullmatch(_BY_DECIMAL_MARK[mark]) for mark in decimal or ".,"}
    if marks := {mark for mark, fit in fits.items() if fit.all()}:
        return Numerals(cells, marks)
    row = max(fits.values(), key=np.sum).idxmin()
    remedy = "remove any title or second header above the data" if row == 0 else "correct it"
    raise ValueError(
        f"column {filled.name!r} holds numbers, but line {line_of(row)} has {filled[row]!r:.60}, "
        f'unlike the rest: {remedy}, or keep the column as text with text="{filled.name}"'
    )


def _are_mostly_numbers(filled: Any, is_number: Any) -> bool:
    """Most of the cells or, with marked ones such as <0.5, most of many different values."""
    if 2 * is_number.sum() > len(filled):
        return True
    is_first = ~filled.duplicated().to_numpy()
    count = (filled[is_first].str.fullmatch(_MARKED_NUMBER) | is_number[is_first]).sum()
    return bool(count >= FEWEST_MEASUREMENTS and 2 * count > is_first.sum())


def _undecorated(filled: Any) -> tuple[Any, Any]:
    """The cells without their commonest unit and with plain signs, and which are like numbers."""
    codes, distinct = filled.factorize()
    written = pd.Series(distinct).str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
    parts = written.astype(object).str.extract(_DECORATED).fillna("").astype(str)
    is_number = parts["digits"].str.fullmatch("|".join(_BY_DECIMAL_MARK.values()))
    if len(distinct) < FEWEST_WITH_ATTACHED_UNIT and not parts["digits"].str.contains("[.,]").any():
        is_number &= ~parts["unit"].str.isalpha()
    units = parts["currency"].str.strip() + parts["unit"].str.strip()
    found = units.take(codes)[is_number.to_numpy()[codes]].mode()
    signs = parts["sign"] + parts["minus"] + parts["open"].str.replace("(", "-")
    plain = (signs + parts["digits"]).where(is_number & units.isin(found[:1]), written)
    return plain.take(codes).set_axis(filled.index).rename(filled.name), is_number.take(codes)


def _only_reading(cells: Any, doubt_points: bool, line_of: Callable[[int], int]) -> str:
    """The decimal mark of a column that fits both, in a file that does not settle it."""
    doubtful = cells[cells.str.contains("[.,]" if doubt_points else ",")]
    if len(doubtful):
        raise ValueError(
            f"line {line_of(doubtful.index[0])} has {doubtful.iloc[0]!r} in column {cells.name!r}, "
            'which may mark decimals or thousands: say decimal="." or decimal=","'
        )
    return "."


def _numbers(cells: Any, decimal: str) -> Any:
    grouping = "[, '’]" if decimal == "." else "[. '’]"
    plain = cells.str.replace(grouping, "", regex=True).str.replace(",", ".")
    if plain.str.fullmatch(r"[+-]?[0-9]{1,20}").all():
        for dtype in (np.int64, np.uint64):
            with contextlib.suppress(OverflowError):
                return plain.astype(object).astype(dtype)
    return plain.astype(object).astype(np.float64)


def _dates(filled: Any, day_first: bool | None, line_of: Callable[[int], int]) -> Any:
    """None unless a column is mostly dates; then it must hold nothing else."""
    sample = filled.iloc[:: len(filled) // DATES_SAMPLED + 1].tolist()
    if 2 * sum(map(_is_written_date, sample)) <= len(sample):
        return None
    codes, distinct = filled.factorize()
    try:
        return pd.Series(read_dates(distinct.tolist(), day_first)[codes], filled.index)
    except UnreadableTime as error:
        row = filled.index[np.argmax(codes == error.index)]
        reason = str(error).partition(", or give a time_format")[0].replace("a number or ", "")
        raise ValueError(
            f"column {filled.name!r} holds dates, but line {line_of(row)} has {filled[row]!r:.60}, "
            f'which {reason}, or keep the column as text with text="{filled.name}"'
        ) from None
