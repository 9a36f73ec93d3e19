"""The depth-first walk that Eclat and FP-Growth share, and the log of what it finds.

A *level* is the data projected on the current itemset. Its *columns* are the items still frequent
there. Those from `split` on are candidates, each tried with the candidates before it. The others
are kept only to tell whether an itemset is closed or maximal.

An item found in every basket of a projection (a perfect extension) needs no search: it goes on the
path as optional, and one log record then stands for all 2**n choices of optional items.

All state is in arrays, so a search can return for more room and carry on where it was.
"""

from typing import Any, NamedTuple

import numpy as np

from fastmine._runtime.arrays import Array, Ints, Longs
from fastmine._runtime.kernel import kernel

ALL, CLOSED, MAXIMAL = range(3)
DONE, LOG_FULL, COLUMNS_FULL, NO_ROOM, COVERED = range(5)

# A log record: count, path length, optional items, entries kept from the last record; new entries.
HEADER = 4

COLUMN = np.dtype([("item", np.int32), ("count", np.int32), ("at", np.int64)])
LEVEL = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("start", "split", "end"),  # its columns
            *("next", "stop"),  # the candidates still to try
            *("length", "optional"),  # its path
            *("words", "base"),  # the width of its bitsets, and the baskets that they leave out
            *("bits_top", "cells_top"),  # where free space starts
        )
    ]
)
CURSOR = np.dtype([(name, np.int64) for name in ("depth", "root", "kept", "logged")])


class Goal(NamedTuple):
    min_count: int
    kind: int
    shortest: int
    longest: int


class Roots(NamedTuple):
    ranks: Longs
    lowest: Longs  # the lowest rank that may join each root


class Walk(NamedTuple):
    cursor: Array  # one CURSOR
    levels: Array  # LEVEL
    columns: Array  # COLUMN
    path: Ints  # ranks; ~rank if optional
    log: Ints


@kernel(inline=True)
def advance(walk: Walk, roots: Roots) -> bool:
    """Go back to the deepest level with a candidate left, or on to the next root, if any."""
    cursor = walk.cursor[0]
    while walk.levels[cursor.depth].next == walk.levels[cursor.depth].stop:
        if cursor.depth > 0:
            cursor.depth -= 1
        elif cursor.root == roots.ranks.size:
            return False
        else:
            top = walk.levels[0]
            top.split = roots.lowest[cursor.root]
            top.next = roots.ranks[cursor.root]
            top.stop = top.next + 1
            cursor.root += 1
    return True


@kernel(inline=True)
def log_is_full(walk: Walk) -> bool:
    return walk.cursor[0].logged + 2 * (HEADER + walk.path.size) > walk.log.size


@kernel(inline=True)
def columns_are_full(walk: Walk, level: Any) -> bool:
    """A child may need as many columns as its level has."""
    return 2 * level.end - level.start >= walk.columns.size


@kernel(inline=True)
def open_child(walk: Walk, level: Any, child: Any) -> None:
    """Put the level's next candidate on the path, and start an empty level for it."""
    cursor = walk.cursor[0]
    cursor.kept = min(cursor.kept, level.length)
    walk.path[np.uint64(level.length)] = walk.columns[np.uint64(level.next)].item
    child.length = level.length + 1
    child.optional = level.optional
    child.start = child.split = child.end = level.end
    child.bits_top = level.bits_top
    child.cells_top = level.cells_top


@kernel(inline=True)
def set_column(columns: Array, index: int, item: int, count: int, at: int) -> None:
    column = columns[np.uint64(index)]
    column.item = item
    column.count = count
    column.at = at


@kernel(inline=True)
def note_perfect(path: Ints, child: Any, item: int, is_perfect: bool, kind: int) -> None:
    """Put a perfect extension on the path. Closed and maximal sets must have it."""
    path[np.uint64(child.length)] = ~item if kind == ALL else item
    child.length += is_perfect
    child.optional += is_perfect & (kind == ALL)


@kernel(inline=True)
def write_record(walk: Walk, count: int, length: int, optional: int) -> None:
    cursor = walk.cursor[0]
    at, kept = cursor.logged, cursor.kept
    record = walk.log[at:]
    record[0] = count
    record[1] = length
    record[2] = optional
    record[3] = kept
    entry = kept
    while entry < length:
        record[np.uint64(HEADER + entry - kept)] = walk.path[np.uint64(entry)]
        entry += 1
    cursor.logged = at + HEADER + length - kept
    cursor.kept = length


@kernel(inline=True)
def can_grow(child: Any, goal: Goal) -> bool:
    """Whether the child's candidates can lead to an itemset of a wanted length."""
    candidates = child.end - child.split
    fixed = child.length - child.optional
    return candidates > 0 and fixed < goal.longest and child.length + candidates >= goal.shortest


@kernel(inline=True)
def close_child(walk: Walk, level: Any, child: Any, goal: Goal) -> bool:
    """Log the child's itemset if it is wanted; step down to it, and say so, if it can grow."""
    fits = child.length >= goal.shortest and child.length - child.optional <= goal.longest
    if fits and (goal.kind != MAXIMAL or child.start == child.end):
        write_record(walk, walk.columns[np.uint64(level.next)].count, child.length, child.optional)
    level.next += 1
    if not can_grow(child, goal):
        return False
    child.next = child.split
    child.stop = child.end
    walk.cursor[0].depth += 1
    return True


@kernel(inner=True)
def sort_columns(columns: Array, start: int, end: int) -> None:
    """Most frequent first, so that rare items, tried with many others, fail early."""
    for index in range(start + 1, end):
        moved = columns[np.uint64(index)]
        item, count, at = moved.item, moved.count, moved.at
        place = index
        while place > start and columns[np.uint64(place - 1)].count < count:
            before = columns[np.uint64(place - 1)]
            set_column(columns, place, before.item, before.count, before.at)
            place -= 1
        set_column(columns, place, item, count, at)
