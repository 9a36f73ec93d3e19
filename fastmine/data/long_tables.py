"""Baskets from a table with one item, or one list of items, a row."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from fastmine._kernels.reading.grouping import group_in_place
from fastmine._runtime.arrays import Array, Ints
from fastmine.data.column_encoder import ColumnEncoder, LabelRules
from fastmine.data.column_names import name_list
from fastmine.data.ids import IdEncoder
from fastmine.data.labels import Coded, IntegerEncoder
from fastmine.data.limits import MAX_BASKETS, check_limit
from fastmine.data.packed import Contents, GrowingArray, pack
from fastmine.data.tables import Batch, ColumnSource, ListColumn, flat


class RowOwners:
    """Numbers the baskets, in order of first appearance, by the values in one or more columns.

    With no columns, each row is a basket.
    """

    def __init__(self, table: ColumnSource, positions: list[int]) -> None:
        self._columns = [IdEncoder(table.is_text, repr(table.names[at])) for at in positions]
        self._pairs = [IntegerEncoder() for _ in positions[1:]]
        self.count = 0

    def add(self, batch: Batch) -> Ints:
        """The basket of each row of a batch that starts with these columns."""
        if not self._columns:
            check_limit(self.count + len(batch.numbers), MAX_BASKETS, "baskets")
            self.count += len(batch.numbers)
            return np.arange(self.count - len(batch.numbers), self.count, dtype=np.int32)
        owners, *others = (
            encoder.add(flat(values), batch.place)
            for encoder, values in zip(self._columns, batch.columns, strict=False)
        )
        for pairs, codes in zip(self._pairs, others, strict=True):
            owners = pairs.add(owners.astype(np.int64) << 32 | codes)
        self.count = max(self.count, int(owners.max(initial=-1)) + 1)
        return owners

    def finish(self) -> Array | None:
        """The id of each basket: a value, or a tuple for several columns."""
        if not self._pairs:
            return self._columns.pop().finish() if self._columns else None
        codes, parts = np.arange(self.count), []
        while self._pairs:
            codes, last = np.divmod(self._pairs.pop().distinct()[codes], 1 << 32)
            parts.append(self._columns.pop().finish()[last].tolist())
        parts.append(self._columns.pop().finish()[codes].tolist())
        return np.fromiter(zip(*reversed(parts), strict=True), object, self.count)


class Attribute:
    """Keeps the one value that a column has in each basket."""

    def __init__(self, name: Hashable, from_text: bool) -> None:
        self.name = name
        self._encoder = ColumnEncoder(from_text)
        self._owners = GrowingArray()
        self._codes = GrowingArray()
        self._rows = GrowingArray(np.int64)
        self._n_rows = 0

    def add(self, owners: Ints, values: Any, batch: Batch) -> None:
        codes = self._encoder.add(flat(values), batch.place)
        is_new = np.ones(codes.size, bool)
        is_new[1:] = (owners[1:] != owners[:-1]) | (codes[1:] != codes[:-1])
        self._owners.extend(owners[is_new])
        self._codes.extend(codes[is_new])
        self._rows.extend(np.flatnonzero(is_new) + self._n_rows)
        self._n_rows += codes.size

    def finish(self, n_baskets: int, ids: Any, table: ColumnSource) -> Coded:
        codes, labels = self._encoder.finish().take(self._codes.array())
        rows = self._rows.array()[codes >= 0]
        owners, codes = self._owners.array()[codes >= 0], codes[codes >= 0]
        by_basket = np.full(n_baskets, -1, np.int32)
        by_basket[owners[::-1]] = codes[::-1]  # the first value stays
        for row in np.flatnonzero(by_basket[owners] != codes)[:1]:
            other, one = labels[[codes[row], by_basket[owners[row]]]].tolist()
            raise ValueError(
                f"attribute {self.name!r} is both {one!r} and {other!r} in basket "
                f"{ids[owners[row]]} ({table.place(rows[row])}): it must have one value a basket, "
                "or be part of basket="
            )
        return Coded(by_basket, labels)


def read_long(
    table: ColumnSource, basket: Any, item: Any, attributes: Any, rules: LabelRules | None = None
) -> Contents:
    """Group the rows by `basket`, which may be None when `item` is a column of lists."""
    keys = [table.position(column, "basket") for column in name_list(basket)]
    item_position = table.position(item, "item")
    if keys == [item_position]:
        raise ValueError("basket and item must be different columns")
    extras = [table.position(column, "attribute") for column in name_list(attributes)]
    baskets = RowOwners(table, keys)
    encoder = ColumnEncoder(table.is_text, rules)
    carried = [Attribute(table.names[position], table.is_text) for position in extras]
    owners, items = GrowingArray(), GrowingArray()
    for batch in table.batches([*keys, item_position, *extras]):
        row_owners = baskets.add(batch)
        values, *extra_columns = batch.columns[len(keys) :]
        for attribute, column in zip(carried, extra_columns, strict=True):
            attribute.add(row_owners, column, batch)
        if isinstance(values, ListColumn):
            owners.extend(np.repeat(row_owners, values.lengths))
            items.extend(add_lists(encoder, values, batch))
        elif keys:
            owners.extend(row_owners)
            items.extend(encoder.add(values, batch.place))
        else:
            raise ValueError("name the column that says which basket a row is in with basket=")
    offsets = np.zeros(baskets.count + 1, np.int64)
    group_in_place(owners.array(), items.array(), offsets, np.empty(baskets.count, np.int64))
    del owners  # to make room for the ids
    ids = baskets.finish()
    packed = pack(offsets, items.array(), encoder.finish())
    values_of = {each.name: each.finish(baskets.count, ids, table) for each in carried}
    return Contents(packed, ids, values_of)


def add_lists(encoder: ColumnEncoder, column: ListColumn, batch: Batch) -> Ints:
    def place(position: int) -> str:
        return batch.place(int(np.searchsorted(column.lengths.cumsum(), position, side="right")))

    return encoder.add(column.values, place)
