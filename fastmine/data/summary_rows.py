"""Notice totals and means among the rows of a pandas frame, where they would pass for data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastmine._runtime.arrays import Floats
from fastmine.data.cells import TOTAL
from fastmine.data.column_names import fold
from fastmine.data.table_signs import MARGIN_ROWS

_TOTAL_LABEL = rf"(?i){TOTAL.pattern}\b|.* total$"
_MEAN_LABEL = r"(?i)(mean|average):?"
FEWEST_FOR_UNLABELLED = 10  # with fewer terms, a value may be their sum by chance


def refuse_labelled_total(frame: Any, line_of: Callable[[int], int]) -> None:
    for name, cell in frame.iloc[-1].items() if len(frame) > 2 else ():
        if TOTAL.fullmatch(fold(cell)) and (frame[name] == cell).sum() == 1:
            raise ValueError(f"line {line_of(len(frame) - 1)} is a row of totals: remove it")


def refuse_summary_rows(frame: Any, line_of: Callable[[int], int]) -> None:
    """Raise for a row that sums up those above it: one labelled so, or one of the last."""
    numbers, last = frame.select_dtypes("number").to_numpy(float), frame.index[-MARGIN_ROWS:]
    totals, means = set(), set()
    for _, column in frame.select_dtypes(exclude=["number", "datetime"]).items():
        words = column.dropna().drop_duplicates().astype(str)
        totals.update(words.index[words.str.match(_TOTAL_LABEL)][:MARGIN_ROWS])
        # Higher up, "average" is a grade.
        means.update(words.index[words.str.fullmatch(_MEAN_LABEL)].intersection(last[-2:]))
    for row in sorted({*totals, *last} - {0, 1}):
        if _sums_up(numbers[row], numbers[:row], row in totals, row in means):
            raise ValueError(
                f"line {line_of(row)} is a row of totals or means: remove it, and any like it"
            )


def _sums_up(row: Floats, above: Floats, says_total: bool, says_mean: bool) -> bool:
    """Whether half of the numbers in a row are the sums, or means, of their columns."""
    with np.errstate(all="ignore"):
        sums = np.nansum(above, axis=0)
        if says_mean:
            fits = np.isclose(row, sums / np.isfinite(above).sum(axis=0), 1e-2, 0)
        else:
            fits = np.isclose(row, sums, 1e-3 if says_total else 1e-9, 0)
            fits[fits] = says_total | ((above[:, fits] > 0).sum(axis=0) >= FEWEST_FOR_UNLABELLED)
    is_telling = np.isfinite(row) & (row != 0)
    return bool(0 < is_telling.sum() <= 2 * (fits & is_telling).sum())
