"""Baskets given as Python collections."""

import itertools
import os
import reprlib
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from fastmine.data.labels import IntegerEncoder, LabelEncoder, is_int64
from fastmine.data.limits import MAX_BASKETS, check_limit
from fastmine.data.packed import Packed, offsets_of, pack

_PLAIN_BASKETS = {list, tuple, set, frozenset}


def pack_lists(baskets: Any) -> Packed:
    """Encode an iterable of baskets, each an iterable of hashable labels."""
    _check_holds_baskets(baskets)
    if isinstance(baskets, np.ndarray) and baskets.ndim == 2:
        return _pack_rows(baskets)
    if type(baskets) is not list:
        baskets = list(baskets)
    if not set(map(type, baskets)) <= _PLAIN_BASKETS:
        baskets = [_as_list(basket, number) for number, basket in enumerate(baskets)]
    offsets = offsets_of(np.fromiter(map(len, baskets), np.int64))
    encoder = LabelEncoder()
    try:
        codes = encoder.add(itertools.chain.from_iterable(baskets), offsets[-1])
    except TypeError as error:
        raise TypeError(
            f"items must be hashable, such as text, numbers or tuples ({error}): "
            "each basket is one flat list of items"
        ) from None
    return pack(offsets, codes, encoder.finish())


def _check_holds_baskets(baskets: Any) -> None:
    if isinstance(baskets, str | bytes | os.PathLike):
        raise TypeError(
            f"expected a list of baskets, not {reprlib.repr(baskets)}: "
            "to read a file, use read_baskets"
        )
    if hasattr(type(baskets), "columns") or hasattr(baskets, "tocsr"):
        raise TypeError(
            f"a {type(baskets).__name__} can hold baskets in several ways: use "
            "Transactions.from_long (one item a row), Transactions.from_onehot (one item a column) "
            "or Transactions.from_table (attributes), or pass a column of lists"
        )
    if not np.iterable(baskets):
        raise TypeError(f"expected a list of baskets, not {reprlib.repr(baskets)}")
    if isinstance(baskets, Sized):
        check_limit(len(baskets), MAX_BASKETS, "baskets")


def _as_list(basket: Any, number: int) -> list[Any]:
    if isinstance(basket, str | bytes | bytearray | Mapping) or not np.iterable(basket):
        raise TypeError(
            f"basket {number} is the {type(basket).__name__} {reprlib.repr(basket)}: "
            'each basket must be a list of items, as in [["milk", "bread"], ["milk"]]'
        )
    if isinstance(basket, np.ndarray) and basket.dtype.kind not in "mM":
        return basket.tolist()
    return list(basket)


def _pack_rows(table: Any) -> Packed:
    """Encode a two-dimensional array whose rows list their items."""
    n_rows, width = table.shape
    holds_flags = table.dtype.kind in "iuf" and width > 2 and ((table == 0) | (table == 1)).all()
    if n_rows and (table.dtype == bool or holds_flags):
        raise ValueError("this array holds only 0 and 1: use Transactions.from_onehot")
    if not is_int64(table.dtype) or np.ma.is_masked(table):
        return pack_lists([_as_list(row, number) for number, row in enumerate(table)])
    encoder = IntegerEncoder()
    codes = encoder.add(np.asarray(table).ravel())
    return pack(np.arange(n_rows + 1, dtype=np.int64) * width, codes, encoder.finish())
