"""Sets of items as flat arrays, which every kind of input is turned into."""

from typing import NamedTuple

import numpy as np

from fastmine._kernels.reading.packing import pack_sets
from fastmine._runtime.arrays import Array, Ints, Longs
from fastmine.data.labels import Coded


class Packed(NamedTuple):
    """Set `i` holds the codes `items[offsets[i]:offsets[i + 1]]`, each once, in any order."""

    offsets: Longs
    items: Ints
    labels: Array
    item_counts: Longs

    def take(self, rows: Longs) -> "Packed":
        """The sets at these positions, with the same codes."""
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = offsets_of(lengths)
        positions = np.repeat(starts - offsets[:-1], lengths)
        positions += np.arange(positions.size)
        items = self.items[positions]
        counts = np.bincount(items, minlength=self.labels.size).astype(np.int64, copy=False)
        return Packed(offsets, items, self.labels, counts)


def offsets_of(lengths: Array) -> Longs:
    offsets = np.zeros(lengths.size + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def pack(offsets: Longs, provisional: Ints, final: Coded) -> Packed:
    """Recode runs of provisional codes, dropping padding and repeats. Overwrites both arrays."""
    counts = np.zeros(final.labels.size, np.int64)
    kept = pack_sets(offsets, provisional, final.codes, np.zeros_like(counts), counts)
    items = provisional[:kept]
    return Packed(
        offsets, items.copy() if 2 * kept < provisional.size else items, final.labels, counts
    )
