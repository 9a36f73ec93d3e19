"""Encode a column of basket ids. There may be millions, so text is not kept as Python strings."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastmine._kernels.reading.numbering import number_texts
from fastmine._runtime.arrays import Array, Ints, doubled
from fastmine.data.column_encoder import (
    PLAIN_INTEGER,
    ColumnEncoder,
    LabelRules,
    no_value,
    warn_of_like_ids,
)
from fastmine.data.labels import label_array
from fastmine.data.limits import MAX_BASKETS, check_limit
from fastmine.data.rows import as_text

RUN = 1 << 15  # ids that are Python strings at one time

_PLAIN_INTEGERS = re.compile(rf"(?:(?:{PLAIN_INTEGER.pattern})\0)*+".encode())


class TextEncoder:
    """Numbers texts in order of first appearance, and keeps their UTF-8 bytes end to end."""

    def __init__(self) -> None:
        self._keys, self._starts = np.empty(64, np.uint8), np.zeros(8, np.int64)
        self._slots = np.empty(0, np.int32)
        self._used = 0

    def add(self, texts: list[str]) -> Ints | None:
        """The codes; None, with nothing added, if a text has a NUL or cannot be UTF-8."""
        with contextlib.suppress(UnicodeEncodeError):
            joined = bytearray("\0".join([*texts, ""]), "utf-8")
            if joined.count(0) == len(texts):
                self._make_room(len(texts), len(joined))
                return self._number(np.frombuffer(joined, np.uint8), len(texts))
        return None

    def runs(self) -> Iterator[list[str]]:
        """The text of each code, a few at a time."""
        for first in range(0, self._used, RUN):
            start, end = self._starts[[first, min(first + RUN, self._used)]]
            yield str(self._keys[start : end - 1].data, "utf-8").split("\0")

    def finish(self, from_text: bool) -> Array:
        """The text of each code in NumPy's packed type; from a file, integers if all are plain."""
        del self._slots
        if from_text and _PLAIN_INTEGERS.fullmatch(self._known().data):
            return np.concatenate([label_array(list(map(int, run))) for run in self.runs()])
        texts = np.empty(self._used, np.dtypes.StringDType())
        for number, run in enumerate(self.runs()):
            texts[number * RUN : (number + 1) * RUN] = run
        if from_text:
            warn_of_like_ids(self._maybe_alike(texts))
        return texts

    def _maybe_alike(self, texts: Array) -> Array:
        """Those whose hash, with case ignored, another shares."""
        changes = (str.upper, str.lower)
        if any(
            all(change(text) == text for text in map("".join, self.runs())) for change in changes
        ):
            return np.empty(0, object)
        spellings = map(LabelRules(ignore_case=True).spelling, texts)
        hashes = np.fromiter(map(hash, spellings), np.int64, texts.size)
        ordered = np.sort(hashes)
        shared = ordered[1:][ordered[1:] == ordered[:-1]]
        return np.sort(texts[np.isin(hashes, shared)].astype(object))

    def _known(self) -> Array:
        return self._keys[: self._starts[self._used]]

    def _number(self, joined: Array, count: int) -> Ints:
        codes, bits = np.empty(count, np.int32), self._slots.size.bit_length() - 1
        self._used = number_texts(
            joined, codes, self._slots, bits, self._keys, self._starts, self._used
        )
        return codes

    def _make_room(self, count: int, n_bytes: int) -> None:
        most = self._used + count
        check_limit(most, MAX_BASKETS, "baskets")
        while self._starts.size <= most:
            self._starts = doubled(self._starts)
        while self._keys.size < self._known().size + n_bytes:
            self._keys = doubled(self._keys)
        if self._slots.size <= 2 * most:
            del self._slots
            self._slots = np.full(2 << most.bit_length(), -1, np.int32)
            known, used, self._used = self._known(), self._used, 0
            self._number(known, used)  # each is written onto itself


class IdEncoder:
    """A `ColumnEncoder` in which no value may be missing, and whose values are not sorted."""

    def __init__(self, from_text: bool, name: str) -> None:
        self._from_text, self._name = from_text, name
        self._encoder: ColumnEncoder | TextEncoder = ColumnEncoder(from_text, required=name)
        self._is_empty = True

    def add(self, values: list[Any] | Array, place: Callable[[int], str]) -> Ints:
        """Encode a batch. `place(i)` says where value `i` is, such as "line 7"."""
        if not len(values):
            return np.empty(0, np.int32)
        if self._from_text and isinstance(self._encoder, TextEncoder):
            values = as_text(values)
        is_text = isinstance(values, list) and set(map(type, values)) == {str}
        if is_text and (self._from_text or self._is_empty):
            self._switch_to_text()
        self._is_empty = False
        if isinstance(self._encoder, TextEncoder):
            if is_text and not all(map(str.strip, values)):
                blank = next(i for i, value in enumerate(values) if not value.strip())
                raise no_value(place(blank), self._name)
            if is_text and (codes := self._encoder.add(list(values))) is not None:
                return codes
            known, self._encoder = self._encoder, ColumnEncoder(False, required=self._name)
            for run in known.runs():
                self._encoder.add(run, place)
        return self._encoder.add(values, place)

    def finish(self) -> Array:
        """The value of each code."""
        if isinstance(self._encoder, TextEncoder):
            return self._encoder.finish(self._from_text)
        return self._encoder.finish().values()

    def _switch_to_text(self) -> None:
        """A file's ids come as integers for as long as its lines hold nothing else."""
        if isinstance(self._encoder, ColumnEncoder):
            integers, self._encoder = self._encoder.finish().values(), TextEncoder()
            for first in range(0, integers.size, RUN):
                self._encoder.add(as_text(integers[first : first + RUN]))
