"""Columns whose cells hold several labels, stored as flat arrays."""

import gc
import itertools
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from fastmine._runtime.arrays import Array, Ints, Longs
from fastmine._runtime.extras import optional_module

_NEEDS_QUOTES = re.compile(r'^$|^\s|\s$|[,{}"\x00-\x1f]')


class NestedColumn(ABC):
    """A column that makes Python objects only for the rows that are asked for."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: Longs) -> Self:
        """The given rows, which the caller has checked."""

    @abstractmethod
    def to_objects(self) -> list[Any]:
        """A hashable object for each cell."""

    @abstractmethod
    def to_lists(self) -> list[Any]:
        """A list of labels, or of such lists, for each cell."""

    @abstractmethod
    def to_texts(self) -> list[str]:
        """Each cell as people read it."""

    @abstractmethod
    def to_arrow(self) -> Any:
        """An Arrow array of lists."""

    @abstractmethod
    def to_polars(self) -> Any:
        """A polars series of lists."""


Column: TypeAlias = Array | NestedColumn


def object_array(cells: Sequence[Any]) -> Array:
    """One element a cell, even where the cells are tuples or lists."""
    return np.fromiter(cells, object, len(cells))


def offsets_of(lengths: Array) -> Longs:
    """Where each run starts, and the last one ends, when runs of these lengths are joined."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def take_runs(offsets: Longs, rows: Longs) -> tuple[Longs, Longs]:
    """The offsets of the chosen runs once joined, and the old position of each of their values."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    taken = offsets_of(lengths)
    positions = np.repeat(starts - taken[:-1], lengths)
    positions += np.arange(positions.size)
    return taken, positions


def split_runs(values: list[Any], offsets: Longs) -> Iterator[list[Any]]:
    return map(values.__getitem__, itertools.starmap(slice, itertools.pairwise(offsets.tolist())))


def label_text(label: Any) -> str:
    """A label as it stands inside braces: quoted only where it could be misread."""
    text = str(label)
    return json.dumps(text, ensure_ascii=False) if _NEEDS_QUOTES.search(text) else text


class LabelSets(NestedColumn):
    """Row `i` is the set `labels[codes[offsets[i]:offsets[i + 1]]]`; codes are in any order."""

    def __init__(self, offsets: Longs, codes: Ints, labels: Array) -> None:
        self.offsets = offsets
        self.codes = codes
        self.labels = labels

    def __len__(self) -> int:
        return self.offsets.size - 1

    def __getitem__(self, rows: Longs) -> Self:
        offsets, positions = take_runs(self.offsets, rows)
        return type(self)(offsets, self.codes[positions], self.labels)

    def lengths(self) -> Longs:
        return np.diff(self.offsets)

    def sorted_codes(self) -> Ints:
        """The codes, ascending within each row."""
        keys = np.repeat(np.arange(len(self)) << 32, self.lengths())
        keys |= self.codes
        keys.sort()
        return keys.astype(np.int32)

    def _split(self, codes: Ints) -> Iterator[list[Any]]:
        # Converting the labels first lets all the rows share one Python object for each.
        labels = self.labels
        if codes.size > labels.size:
            labels = labels.astype(object, copy=False)
        return split_runs(labels[codes].tolist(), self.offsets)

    def to_objects(self) -> list[frozenset[Any]]:
        rows, was_enabled = self._split(self.codes), gc.isenabled()
        # None of these sets is garbage, yet the collector's passes would take half the time.
        gc.disable()
        try:
            return list(map(frozenset, rows))
        finally:
            if was_enabled:
                gc.enable()

    def to_lists(self) -> list[list[Any]]:
        return list(self._split(self.sorted_codes()))

    def to_texts(self) -> list[str]:
        used, codes = np.unique(self.sorted_codes(), return_inverse=True)
        texts = np.array(list(map(label_text, self.labels[used].tolist())), object)
        rows = split_runs(texts[codes].tolist(), self.offsets)
        return ["{" + ", ".join(row) + "}" for row in rows]

    def to_arrow(self) -> Any:
        arrow = optional_module("pyarrow", "tables")
        values = arrow.array(of_one_type(self.labels)).take(self.sorted_codes())
        return arrow.LargeListArray.from_arrays(self.offsets, values)

    def to_polars(self) -> Any:
        labels = optional_module("polars").Series(of_one_type(self.labels).tolist())
        return polars_lists(labels.gather(self.sorted_codes()), self.offsets)


def polars_lists(values: Any, offsets: Longs) -> Any:
    """Cut a polars series into a series of lists, none of them empty."""
    rows = np.repeat(np.arange(offsets.size - 1), np.diff(offsets))
    frame = optional_module("polars").DataFrame({"row": rows, "value": values})
    return frame.group_by("row", maintain_order=True).agg("value")["value"]


def of_one_type(values: Array) -> Array:
    """Arrow and polars columns hold one type, so mixed or unusual objects go in as text."""
    if values.dtype != object:
        return values
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1 and all(kind.__module__ in ("builtins", "datetime") for kind in kinds):
        too_long = int in kinds and any(abs(value or 0) >> 63 for value in values)
        if not (too_long or kinds & {tuple, frozenset, complex}):
            return values
    return np.array([None if value is None else str(value) for value in values], object)
