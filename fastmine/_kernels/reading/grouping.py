"""Bring together the values of each owner: a stable counting sort."""

from fastmine._runtime.arrays import Ints, Longs
from fastmine._runtime.kernel import kernel


@kernel
def group_by_owner(owners: Ints, values: Ints, offsets: Longs, grouped: Ints) -> None:
    """Put the values of owner `i` in `grouped[offsets[i]:offsets[i + 1]]`.

    `offsets` starts at 0. If `owners` never decreases, `grouped` may be `values` itself.
    """
    cursors = offsets[1:]
    for i in range(owners.size):
        cursors[owners[i]] += 1
    total = 0
    for owner in range(cursors.size):
        length = cursors[owner]
        cursors[owner] = total
        total += length
    for i in range(owners.size):
        grouped[cursors[owners[i]]] = values[i]
        cursors[owners[i]] += 1
