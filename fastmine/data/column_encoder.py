"""Encode one column of a file or frame, batch by batch, under the rules for labels."""

import dataclasses
import inspect
import re
import unicodedata
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from fastmine._options import check_choice
from fastmine._runtime.arrays import Array, Ints
from fastmine.data.labels import Coded, IntegerEncoder, LabelEncoder, is_missing, sort_labels

# Python refuses to convert much longer runs of digits.
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,600}")
_ANY_INTEGER = re.compile(r"([+-]?[0-9]{1,600})(\.0*)?")


@dataclasses.dataclass(frozen=True)
class LabelRules:
    """The `labels=` and `ignore_case=` options of the readers."""

    labels: str = "auto"
    ignore_case: bool = False

    def __post_init__(self) -> None:
        check_choice("labels", self.labels, ("auto", "int", "str"))
        check_choice("ignore_case", self.ignore_case, (True, False))

    def spelling(self, label: str) -> str:
        """What labels share when they count as one."""
        return _appearance(label).casefold() if self.ignore_case else _appearance(label)

    def merge(self, values: list[Any]) -> list[Any]:
        """Give labels that count as one the spelling of the first.

        With `ignore_case` it is put in lower case, so that every file gives the same label.
        """
        if self.ignore_case:
            values = [
                _appearance(value).lower() if isinstance(value, str) else value for value in values
            ]
        first: dict[str, str] = {}
        return [
            first.setdefault(self.spelling(value), value) if isinstance(value, str) else value
            for value in values
        ]

    def settle(self, values: list[Any]) -> Coded:
        """Merge and sort labels, with one warning for all that differ only by case."""
        coded = sort_labels(self.merge(values))
        if not self.ignore_case:
            _warn_of_case(coded.labels, "labels", "ignore_case=True merges them")
        return coded


def warn_of_like_ids(ids: Array) -> None:
    """Ids are never merged: in generated ones, case is often all that differs."""
    _warn_of_case(ids, "ids", "spell them alike if they are the same")


class ColumnEncoder:
    """Gives provisional codes, in order of first appearance, to lists and integer arrays.

    from_text: the values are cells of a text file. An empty one is missing, and they become
        integers if all are written as plain integers.
    rules: the options for a column of items in a file.
    required: the name of a column of ids, in which no value may be missing.
    """

    def __init__(
        self, from_text: bool, rules: LabelRules | None = None, required: str | None = None
    ) -> None:
        self._from_text = from_text
        self._rules = rules
        self._labels = rules.labels if rules else "auto"
        self._required = required
        self._encoder: IntegerEncoder | LabelEncoder = IntegerEncoder()
        self._checked = 0

    def add(self, values: list[Any] | Array, place: Callable[[int], str]) -> Ints:
        """Encode a batch. `place(i)` says where value `i` is, such as "line 7"."""
        if not isinstance(values, list):
            if isinstance(self._encoder, IntegerEncoder):
                return self._encoder.add(values)
            values = self._as_objects(values)
        if not values:
            return np.empty(0, np.int32)
        encoder = self._object_encoder()
        try:
            codes = encoder.add(values, len(values))
        except TypeError as error:
            raise TypeError(
                f"each cell must hold one label ({error}): explode the column"
            ) from None
        if self._required is not None or self._labels == "int":
            new = np.flatnonzero(codes >= self._checked)
            for position in new[np.unique(codes[new], return_index=True)[1]].tolist():
                self._check(values[position], position, place)
                self._checked = codes[position] + 1
        return codes

    def finish(self) -> Coded:
        """The sorted labels, and the final code of each provisional one."""
        if isinstance(self._encoder, IntegerEncoder) and self._labels != "str":
            return self._encoder.finish()
        values = self._object_encoder().distinct()
        if self._from_text or self._rules:
            values = [_trimmed(value) for value in values]
        if self._labels == "int":
            values = [None if value is None else _to_integer(value) for value in values]
        elif self._labels == "str":
            values = [None if value is None else str(value) for value in values]
        elif self._from_text and all(map(PLAIN_INTEGER.fullmatch, filter(None, values))):
            values = [None if value is None else int(value) for value in values]
        coded = self._rules.settle(values) if self._rules else sort_labels(values)
        if self._from_text and self._required is not None:
            warn_of_like_ids(coded.labels)
        return coded

    def _object_encoder(self) -> LabelEncoder:
        if isinstance(self._encoder, IntegerEncoder):
            known = self._as_objects(self._encoder.distinct())
            self._encoder = LabelEncoder()
            self._encoder.add(known)
        return self._encoder

    def _as_objects(self, integers: Array) -> list[Any]:
        return list(map(str, integers.tolist())) if self._from_text else integers.tolist()

    def _check(self, value: Any, position: int, place: Callable[[int], str]) -> None:
        value = _trimmed(value)
        if value is None and self._required is not None:
            raise no_value(place(position), self._required)
        if value is not None and self._labels == "int" and _to_integer(value) is None:
            raise ValueError(
                f"{place(position)} has the label {value!r:.60}, which is not an integer: "
                'correct it, or leave out labels="int"'
            )


def no_value(place: str, column: str) -> ValueError:
    return ValueError(f"{place} has no value in column {column}: fill it in or remove the row")


def _appearance(label: str) -> str:
    """The same for texts that differ only in how an accent or a space is stored."""
    return label if label.isascii() else unicodedata.normalize("NFC", label).replace("\xa0", " ")


def _trimmed(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip() or None
    return None if is_missing(value) else value


def _to_integer(value: Any) -> int | None:
    match = _ANY_INTEGER.fullmatch(str(value))
    return int(match[1]) if match else None


def _warn_of_case(labels: Array, what: str, remedy: str) -> None:
    cells = labels.tolist() if labels.dtype == object else []
    texts = [cell for cell in cells if isinstance(cell, str)]
    if (joined := "".join(texts)) in (joined.upper(), joined.lower()):
        return
    first: dict[str, str] = {}
    pairs = [(first.setdefault(_appearance(text).casefold(), text), text) for text in texts]
    if pairs := [(one, other) for one, other in pairs if one != other]:
        _warn_caller(
            f"{what} that differ only by case are kept apart, such as {pairs[0][0]!r} and "
            f"{pairs[0][1]!r} ({len(pairs):,} in all): {remedy}"
        )


def _warn_caller(message: str) -> None:
    """Warn at the first line outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("fastmine."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
