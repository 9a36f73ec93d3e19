"""Runs of baskets or sequences as workers store and send them: codes, in the narrowest type."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastmine._runtime.arrays import Array, Ints, Longs
from fastmine.data.events import Events, events_of
from fastmine.data.packed import Packed
from fastmine.data.sequences import Sequences
from fastmine.data.transactions import Transactions
from fastmine.results.columns import offsets_of


def narrow(values: Array) -> Array:
    """A copy of numbers from 0 up, in as few bytes as hold them."""
    return values.astype(np.min_scalar_type(values.max(initial=0)))


class Census(NamedTuple):
    """Totals, which add up over parts."""

    size: int
    counts: Longs  # of the records that hold each item
    volumes: Array  # the items in all those records

    @staticmethod
    def total(*parts: "Census") -> "Census":
        return Census(*map(sum, zip(*parts, strict=True)))  # type: ignore[arg-type]


class BasketPart(NamedTuple):
    sizes: Array
    items: Array

    @staticmethod
    def of(baskets: Transactions, rows: slice = slice(None)) -> "BasketPart":
        first, last, _ = rows.indices(len(baskets))
        offsets = baskets._offsets[first : last + 1]
        return BasketPart(
            narrow(np.diff(offsets)), narrow(baskets._items[offsets[0] : offsets[-1]])
        )

    def opened(self, n_labels: int) -> Transactions:
        """As baskets whose labels are their codes."""
        counts = np.zeros(n_labels, np.int64)
        np.add.at(counts, self.items, 1)
        packed = Packed(offsets_of(self.sizes), self.items, np.arange(n_labels), counts)
        return Transactions._from_packed(packed)

    def recoded(self, codes: Ints, times: None) -> "BasketPart":
        return BasketPart(self.sizes, narrow(codes)[self.items])

    def census(self, n_labels: int) -> Census:
        counts = np.bincount(self.items, minlength=n_labels)
        volumes = np.bincount(self.items, self.sizes.repeat(self.sizes), n_labels)
        return Census(self.sizes.size, counts, volumes)


class SequencePart(NamedTuple):
    sizes: Array  # in events
    event_sizes: Array
    items: Array
    times: Array | None

    @staticmethod
    def of(events: Events) -> "SequencePart":
        sizes = narrow(np.diff(events.sequence_offsets)), narrow(np.diff(events.event_offsets))
        return SequencePart(*sizes, narrow(events.items), events.times)

    def opened(self, n_labels: int) -> Sequences:
        """As sequences whose labels are their codes."""
        offsets = offsets_of(self.sizes), offsets_of(self.event_sizes)
        return Sequences._from_events(Events(*offsets, self.items, np.arange(n_labels), self.times))

    def recoded(self, codes: Ints, times: np.dtype[Any] | None) -> "SequencePart":
        """With the codes and the type of time that all parts share."""
        sets = Packed(offsets_of(self.event_sizes), codes[self.items], codes, codes)
        shared = None if self.times is None else self.times.astype(times)
        return SequencePart.of(events_of(offsets_of(self.sizes), sets, shared))

    def census(self, n_labels: int) -> Census:
        counts = self.opened(n_labels)._item_counts
        lengths = np.diff(offsets_of(self.event_sizes)[offsets_of(self.sizes)])
        around = np.bincount(self.items, lengths.repeat(lengths), n_labels)
        times_seen = np.maximum(1, np.bincount(self.items, minlength=n_labels))
        return Census(self.sizes.size, counts, around * counts / times_seen)


Part = TypeVar("Part", BasketPart, SequencePart)


def joined(pieces: tuple[Part, ...]) -> Part:
    fields: Any = zip(*pieces, strict=True)
    arrays: Any = [None if field[0] is None else np.concatenate(field) for field in fields]
    return type(pieces[0])(*arrays)
