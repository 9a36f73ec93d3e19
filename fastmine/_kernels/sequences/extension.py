"""Grow a pattern by every item at once, by pseudo-projection (PrefixSpan; Pei et al., 2001).

A pattern is carried as its *ends*: the ascending positions at which its matches end. The earliest
end in each sequence is enough, unless a later one can reach what it cannot: other items of its
event, or events within a greatest gap or span.

The high half of an end's word holds its *origin*, the index of the end that it grew from. Under
time limits that is later replaced by the position at which the match starts.
"""

from typing import NamedTuple

import numpy as np

from fastmine._kernels.sequences.database import Database
from fastmine._runtime.arrays import Ints, Longs
from fastmine._runtime.kernel import kernel

LOW = (1 << 32) - 1


class Extensions(NamedTuple):
    """What can follow one pattern. `tally`, `sizes` and `cursors` are 0 between patterns."""

    steps: Ints  # the step of each way to go on
    ends: Longs  # and its end
    distinct: Ints  # the steps, each once
    tally: Longs  # for each step, its last sequence plus 1 (high half) and its count (low half)
    sizes: Ints  # for each step, how many of its ends are not the first in their sequence
    cursors: Longs  # for each step, where its next end goes; 0 if it is not wanted


@kernel(inline=True)
def keeps_every_end(database: Database) -> bool:
    return database.bounded or database.joint


@kernel(inner=True)
def load_item(database: Database, item: int, ends: Longs) -> tuple[int, int]:
    """Store the ends of a one-item pattern; return how many there are, and its count."""
    size, count, last = 0, 0, -1
    every_end = keeps_every_end(database)
    for holder in database.holders[database.holder_bounds[item] : database.holder_bounds[item + 1]]:
        position = np.int64(holder)
        sequence = database.sequence[np.uint64(position)]
        ends[np.uint64(size)] = position << 32 | position
        size += every_end | (sequence != last)
        count += sequence != last
        last = sequence
    return size, count


@kernel(inner=True)
def gather(database: Database, ends: Longs, found: Extensions) -> tuple[int, int]:
    """List and count all ways to go on from `ends`; return how many, and how many steps."""
    if keeps_every_end(database):
        return _gather_every(database, ends, found)
    return _gather_earliest(database, ends, found)


@kernel(inline=True)
def _gather_earliest(database: Database, ends: Longs, found: Extensions) -> tuple[int, int]:
    size, distinct = 0, 0
    for origin in range(ends.size):
        end = np.uint32(ends[origin])
        sequence = np.int64(database.sequence[end]) + 1
        stamp = sequence << 32
        for position in range(database.gap_start[end], database.bounds[np.uint64(sequence)]):
            step = np.uint32(2 * database.items[np.uint32(position)])
            tally = found.tally[step]
            is_first = tally < stamp
            found.tally[step] = stamp | (tally & LOW) + is_first
            found.distinct[np.uint64(distinct)] = step
            distinct += tally == 0
            found.steps[np.uint64(size)] = step
            found.ends[np.uint64(size)] = origin << 32 | position
            size += is_first
    return size, distinct


@kernel(inline=True)
def _gather_every(database: Database, ends: Longs, found: Extensions) -> tuple[int, int]:
    size, distinct = 0, 0
    for origin in range(ends.size):
        end = ends[origin] & LOW
        stamp = (np.int64(database.sequence[end]) + 1) << 32
        first, last = end + 1, database.event_end[end]
        for joins in (1, 0):
            for position in range(first, last):
                step = np.uint32(2 * database.items[np.uint64(position)] + joins)
                tally = found.tally[step]
                found.tally[step] = stamp | (tally & LOW) + (tally < stamp)
                found.sizes[step] += tally >= stamp
                found.distinct[np.uint64(distinct)] = step
                distinct += tally == 0
                found.steps[np.uint64(size)] = step
                found.ends[np.uint64(size)] = origin << 32 | position
                size += 1
            if joins:
                first, last = _window(database, ends, origin)
    return size, distinct


@kernel(inline=True)
def _window(database: Database, ends: Longs, origin: int) -> tuple[int, int]:
    """The positions of later events for which this end is the best to come from.

    With no upper limit that is the earliest end. Otherwise it is the latest that is early enough,
    which has both the smallest gap and the latest start.
    """
    end = ends[origin] & LOW
    sequence = database.sequence[end]
    first = database.gap_start[end]
    if not database.bounded:
        is_earliest = origin == 0 or ends[origin - 1] & LOW < database.bounds[sequence]
        return first, database.bounds[sequence + 1] if is_earliest else first
    last = min(database.gap_end[end], database.span_end[ends[origin] >> 32])
    if origin + 1 < ends.size:
        last = min(last, database.gap_start[ends[origin + 1] & LOW])
    return first, last


@kernel(inline=True)
def count_of(found: Extensions, step: int) -> int:
    return found.tally[np.uint32(step)] & LOW


@kernel(inline=True)
def best_count(found: Extensions, distinct: int) -> int:
    best = 0
    for step in found.distinct[:distinct]:
        best = max(best, count_of(found, step))
    return best


@kernel(inline=True)
def reserve(found: Extensions, step: int, start: int) -> int:
    """Have `deliver` put the ends of `step` from `start` on; return where they will stop."""
    found.cursors[step] = start
    return start + count_of(found, step) + found.sizes[step]


@kernel(inner=True)
def deliver(found: Extensions, size: int, store: Longs) -> None:
    """Sort the ends by step into the reserved places. `store[0]` takes the unwanted ones."""
    for i in range(size):
        step = np.uint32(found.steps[i])
        cursor = found.cursors[step]
        store[np.uint64(cursor)] = found.ends[i]
        found.cursors[step] = cursor + (cursor > 0)


@kernel(inner=True)
def clear(found: Extensions, distinct: int) -> None:
    for signed_step in found.distinct[:distinct]:
        step = np.uint32(signed_step)
        found.tally[step] = 0
        found.sizes[step] = 0
        found.cursors[step] = 0
