"""The table that every result is."""

import copy
import numbers
import os
from collections import namedtuple
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from fastmine._options import check_choice, check_count
from fastmine._runtime.arrays import Array, Longs
from fastmine._runtime.extras import optional_module
from fastmine.results import files, render
from fastmine.results.columns import Column, NestedColumn, object_array, of_one_type

BATCH_ROWS = 8192


class Table:
    """Named columns of equal length.

    `table["name"]` is a column as an array, `table[["a", "b"]]` a table of those columns,
    `table[3]` a row, and a slice, mask or array of row numbers selects rows.

    A subclass may list in `columns` names that it does not store, and compute them in `_derive`.
    """

    _noun = "row"
    _ranked_by: str | None = None  # printing shows the highest of this, until the user sorts
    _printed_rows = 60

    def __init__(self, columns: Mapping[str, Any], *, title: str | None = None) -> None:
        self._stored = {name: _as_column(values) for name, values in columns.items()}
        if len({len(column) for column in self._stored.values()}) != 1:
            raise ValueError("a table needs at least one column, and all of the same length")
        self._title = title

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that are printed and exported."""
        return tuple(self._stored)

    def _derive(self, name: str) -> Column:
        raise KeyError(f"no column {name!r}: choose from {', '.join(self.columns)}")

    def _column(self, name: str) -> Column:
        return self._stored[name] if name in self._stored else self._derive(name)

    def _shown(self) -> dict[str, Column]:
        return {name: self._column(name) for name in self.columns}

    def _take(self, rows: Longs) -> Self:
        taken = copy.copy(self)
        taken._stored = {name: column[rows] for name, column in self._stored.items()}
        return taken

    def _batches(self) -> Iterator[dict[str, Column]]:
        for start in range(0, len(self), BATCH_ROWS):
            yield self[start : start + BATCH_ROWS]._shown()

    def __len__(self) -> int:
        return len(next(iter(self._stored.values())))

    def __iter__(self) -> Iterator[Any]:
        row: Any = namedtuple("Row", self.columns, rename=True)  # type: ignore[misc]
        for batch in self._batches():
            yield from map(row, *map(_objects, batch.values()))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            values = _as_array(self._column(key)).view()
            values.flags.writeable = False
            return values
        if isinstance(key, list) and key and all(isinstance(name, str) for name in key):
            return Table({name: self._column(name) for name in key}, title=self._title)
        if isinstance(key, numbers.Integral):
            return next(iter(self._take(row_numbers([key], len(self)))))
        return self._take(row_numbers(key, len(self)))

    def head(self, n: int = 10) -> Self:
        """The first `n` rows. Sort first to get the best ones."""
        return self[: check_count("n", n, least=0)]

    def sort(self, by: str | Sequence[str], descending: bool = True) -> Self:
        """Order by a column, or by several in turn. Ties keep their order; NaN comes last."""
        names = [by] if isinstance(by, str) else list(by)
        if not names:
            raise ValueError(f"name a column to sort by: {', '.join(self.columns)}")
        check_choice("descending", descending, (True, False))
        keys = [_sort_key(self._column(name), descending) for name in reversed(names)]
        ordered = self._take(np.lexsort(keys))
        ordered._ranked_by = None
        return ordered

    def _preview(self) -> tuple[dict[str, Column], str]:
        """The rows that printing shows, and a line that says what they are."""
        size, shown = len(self), self._printed_rows
        caption = self._title or f"{size:,} {self._noun}{'' if size == 1 else 's'}"
        if self._ranked_by is None:
            rows, which = np.arange(min(size, shown)), f"the first {shown}"
        else:
            rows = _lowest(_sort_key(self._column(self._ranked_by), descending=True), shown)
            which = f"the {shown} of highest {self._ranked_by}"
        return self._take(rows)._shown(), f"{caption}; {which}" if size > shown else caption

    def __repr__(self) -> str:
        columns, caption = self._preview()
        return f"{caption}\n{render.as_text(columns, widest=70)}"

    def _repr_html_(self) -> str:
        return render.as_html(*self._preview())

    def to_text(self) -> str:
        """Every row, in order, as aligned text."""
        return render.as_text(self._shown())

    def to_csv(self, destination: files.Destination = None) -> str | None:
        """Write CSV to a path or an open file, or return it. Text never becomes a formula."""
        return files.write_text(
            destination, lambda file: files.write_csv(file, self.columns, self._batches())
        )

    def to_jsonl(self, destination: files.Destination = None) -> str | None:
        """Write one JSON object a row to a path or an open file, or return the text."""
        return files.write_text(destination, lambda file: files.write_jsonl(file, self._batches()))

    def to_parquet(self, path: str | os.PathLike[str]) -> None:
        parquet = optional_module("pyarrow.parquet", "tables")
        with files.replacing(path) as draft:
            parquet.write_table(self.to_arrow(), draft)

    def to_dict(self) -> dict[Any, Any]:
        """Each column as a list."""
        return {name: _objects(column) for name, column in self._shown().items()}

    def to_pandas(self) -> Any:
        """A pandas frame; sets of labels are frozensets."""
        pandas = optional_module("pandas", "tables")
        return pandas.DataFrame({name: _as_array(data) for name, data in self._shown().items()})

    def to_arrow(self) -> Any:
        """An Arrow table; sets of labels are lists."""
        return optional_module("pyarrow", "tables").table(
            {
                name: column.to_arrow() if isinstance(column, NestedColumn) else of_one_type(column)
                for name, column in self._shown().items()
            }
        )

    def to_polars(self) -> Any:
        """A polars frame; sets of labels are lists."""
        polars = optional_module("polars")
        columns = self._shown().items()
        return polars.DataFrame([_polars_series(polars, name, data) for name, data in columns])


def row_numbers(key: Any, size: int) -> Longs:
    """The checked, non-negative rows that a slice, a mask or row numbers select."""
    if isinstance(key, slice):
        return np.arange(*key.indices(size))
    rows = np.asarray(key)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "biu"):
        raise TypeError("select rows with a position, a slice, a mask or a list of positions")
    if rows.dtype == bool:
        if rows.size != size:
            raise ValueError(f"the mask has {rows.size:,} values for {size:,} rows")
        return np.flatnonzero(rows)
    if rows.size and not -size <= int(rows.min()) <= int(rows.max()) < size:
        raise IndexError(f"a row number is out of range for {size:,} rows")
    return rows.astype(np.int64) % max(size, 1)


def _as_column(values: Any) -> Column:
    if isinstance(values, NestedColumn | np.ndarray):
        return values
    cells = list(values)
    is_numeric = all(isinstance(cell, numbers.Real | np.bool_) for cell in cells)
    return np.array(cells) if is_numeric else object_array(cells)


def _as_array(column: Column) -> Array:
    return object_array(column.to_objects()) if isinstance(column, NestedColumn) else column


def _objects(column: Column) -> list[Any]:
    return column.to_objects() if isinstance(column, NestedColumn) else column.tolist()


def _polars_series(polars: Any, name: str, column: Column) -> Any:
    if isinstance(column, NestedColumn):
        return column.to_polars().alias(name)
    return polars.Series(name, of_one_type(column).tolist() if column.dtype == object else column)


def _sort_key(column: Column, descending: bool) -> Array:
    """Numbers whose ascending order is the wanted one."""
    if isinstance(column, NestedColumn):
        column = object_array(column.to_texts())
    if column.dtype.kind not in "if":
        column = _ranks(column)
    return -column if descending else column


def _ranks(values: Array) -> Array:
    present = np.array([value is not None and value == value for value in values.tolist()], bool)
    ranks = np.full(values.size, np.nan)
    ranks[present] = np.unique(of_one_type(values[present]), return_inverse=True)[1]
    return ranks


def _lowest(keys: Array, n: int) -> Longs:
    """The rows of the `n` lowest keys, in order, without sorting them all."""
    rows = np.arange(keys.size)
    if keys.size > n and not np.isnan(cut := np.partition(keys, n - 1)[n - 1]):
        rows = np.concatenate([rows[keys < cut], rows[keys == cut][:n]])
    return rows[np.argsort(keys[rows], kind="stable")[:n]]
