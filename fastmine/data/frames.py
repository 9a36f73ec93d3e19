"""Columns of a data frame or a Parquet file. Import this module only once one is given."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from fastmine._runtime.arrays import Array
from fastmine._runtime.extras import optional_module
from fastmine.data.labels import Coded, is_int64
from fastmine.data.tables import Batch, ColumnSource, ListColumn

BATCH_ROWS = 1 << 18


class FrameTable(ColumnSource):
    """A pandas or polars frame, an Arrow table, or a mapping from names to columns."""

    def __init__(self, frame: Any) -> None:
        if isinstance(frame, Mapping):
            self.names, self.columns = list(frame), list(frame.values())
            if len(set(map(len, self.columns))) > 1:
                raise ValueError("the columns differ in length")
            return
        wrapped = nw.from_native(_as_table(frame), pass_through=True)
        if isinstance(wrapped, nw.LazyFrame):
            wrapped = wrapped.collect()
        if not isinstance(wrapped, nw.DataFrame):
            raise TypeError(
                "expected a pandas or polars frame, an Arrow table or a dict of columns, "
                f"not a {type(frame).__name__}"
            )
        self.names = list(wrapped.columns)
        self.columns = [wrapped.get_column(name) for name in wrapped.columns]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(self), BATCH_ROWS):
            end = min(start + BATCH_ROWS, len(self))
            columns = [column_values(self.columns[position][start:end]) for position in positions]
            yield Batch(columns, range(start, end), "row")

    def is_categorical(self, position: int) -> bool:
        column = self.columns[position]
        return isinstance(column, nw.Series) and column.dtype in (nw.Categorical, nw.Enum)

    def encode(self, positions: Sequence[int]) -> list[Coded]:
        return [self._encode_column(position) for position in positions]

    def _encode_column(self, position: int) -> Coded:
        column = self.columns[position]
        if not (isinstance(column, nw.Series) and column.dtype.is_float()):
            return super().encode([position])[0]
        # Measurements are nearly all distinct, so sorting them beats hashing them.
        values = column.fill_null(np.nan).to_numpy().astype(np.float64)
        labels = np.unique(values[values == values])
        codes = np.where(values == values, np.searchsorted(labels, values), -1)
        return Coded(codes.astype(np.int32), labels.astype(object))

    def times(self, position: int) -> Array | None:
        column = nw.from_native(self.columns[position], series_only=True, pass_through=True)
        if isinstance(column, nw.Series):
            if isinstance(column.dtype, nw.Datetime) and column.dtype.time_zone:
                column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
            elif column.dtype.is_integer() and column.null_count():
                return None  # it would become floats, which lose digits
            column = column.to_numpy()
        return column if isinstance(column, np.ndarray) and column.dtype.kind in "ifmM" else None


class ParquetTable(ColumnSource):
    def __init__(self, file: Any) -> None:
        self._file = file
        schema = nw.from_native(file.schema_arrow.empty_table()).schema
        self.names = list(schema)
        self.list_columns = [name for name in schema if schema[name] in (nw.List, nw.Array)]

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        names = [self.names[position] for position in positions]
        start = 0
        for rows in self._file.iter_batches(BATCH_ROWS, columns=list(dict.fromkeys(names))):
            frame = nw.from_native(_as_table(rows))
            columns = [column_values(frame.get_column(name)) for name in names]
            yield Batch(columns, range(start, start + len(rows)), "row")
            start += len(rows)

    def whole(self) -> FrameTable:
        return FrameTable(self._file.read())


@contextlib.contextmanager
def open_parquet(path: Any) -> Iterator[ParquetTable]:
    parquet = optional_module("pyarrow.parquet", "tables")
    with open(os.path.expanduser(path), "rb") as file:
        yield ParquetTable(parquet.ParquetFile(file, pre_buffer=False))


def column_values(column: Any) -> list[Any] | Array | ListColumn:
    """An integer array where that is exact, and otherwise Python objects."""
    column = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(column, nw.Series):
        if column.dtype in (nw.List, nw.Array):
            return _list_column(column.to_arrow())
        if not column.dtype.is_integer() or column.null_count() or column.dtype == nw.Int128:
            return column.to_list()
        column = column.to_numpy()
    if not isinstance(column, np.ndarray) or column.dtype.kind in "mM":
        return list(column)
    return column if column.ndim == 1 and is_int64(column.dtype) else column.tolist()


def _list_column(lists: Any) -> ListColumn:
    import pyarrow as pa

    lengths = lists.value_lengths().fill_null(0).to_numpy().astype(np.int64)
    values = column_values(pa.chunked_array([lists.flatten()]))
    if isinstance(values, ListColumn):
        raise TypeError("each basket must be one flat list of items, not a list of lists")
    return ListColumn(lengths, values)


def _as_table(frame: Any) -> Any:
    if type(frame).__name__ == "RecordBatch":
        import pyarrow as pa

        return pa.Table.from_batches([frame])
    return frame
