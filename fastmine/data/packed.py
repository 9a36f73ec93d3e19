"""Sets of items as flat arrays, which every kind of input is turned into."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastmine._kernels.reading.grouping import group_by_owner
from fastmine._kernels.reading.packing import pack_sets
from fastmine._runtime.arrays import Array, Bools, Ints, Longs
from fastmine.data.labels import Coded
from fastmine.results.columns import take_runs


class Packed(NamedTuple):
    """Set `i` holds the codes `items[offsets[i]:offsets[i + 1]]`, each once, in any order."""

    offsets: Longs
    items: Ints
    labels: Array
    item_counts: Longs

    def take(self, rows: Longs) -> "Packed":
        """The sets at these positions, with the same codes."""
        offsets, positions = take_runs(self.offsets, rows)
        items = self.items[positions]
        counts = np.bincount(items, minlength=self.labels.size).astype(np.int64, copy=False)
        return Packed(offsets, items, self.labels, counts)

    def holding(self, codes: Longs) -> Bools:
        """Which sets hold all of these distinct codes; none holds -1."""
        wanted = np.zeros(self.labels.size + 1, bool)
        wanted[codes] = True
        owners = np.searchsorted(self.offsets, np.flatnonzero(wanted[self.items]), "right") - 1
        return np.bincount(owners, minlength=self.offsets.size - 1) == codes.size


class Contents(NamedTuple):
    """Baskets and what they carry."""

    packed: Packed
    ids: Array | None = None
    attributes: dict[Hashable, Coded] | None = None
    bin_edges: dict[Hashable, list[float]] | None = None


class GrowingArray:
    """Collects batches in one block of memory; joining them at the end would need twice that."""

    def __init__(self, dtype: DTypeLike = np.int32) -> None:
        self._dtype = np.dtype(dtype)
        self._bytes = bytearray()

    def __len__(self) -> int:
        return len(self._bytes) // self._dtype.itemsize

    def extend(self, values: ArrayLike) -> None:
        self._bytes += np.ascontiguousarray(values, self._dtype).data

    def array(self) -> Array:
        """The values, not copied. No more can be added."""
        return np.frombuffer(self._bytes, self._dtype)


def group(owners: Ints, values: Ints, n_owners: int) -> tuple[Longs, Ints]:
    """Offsets, and the values in order of their owners, which are in `range(n_owners)`."""
    offsets = np.zeros(n_owners + 1, np.int64)
    grouped = values if (owners[1:] >= owners[:-1]).all() else np.empty_like(values)
    group_by_owner(owners, values, offsets, grouped)
    return offsets, grouped


def pack(offsets: Longs, provisional: Ints, final: Coded) -> Packed:
    """Recode runs of provisional codes, dropping padding and repeats. Overwrites both arrays."""
    counts = np.zeros(final.labels.size, np.int64)
    kept = pack_sets(offsets, provisional, final.codes, np.zeros_like(counts), counts)
    items = provisional[:kept]
    return Packed(
        offsets, items.copy() if 2 * kept < provisional.size else items, final.labels, counts
    )
