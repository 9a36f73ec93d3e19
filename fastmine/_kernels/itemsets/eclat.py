"""Eclat (Zaki 2000): extend an itemset by intersecting the sets of baskets that hold its items.

A sparse projection lists those baskets, and counts all extensions in one pass over their rows. A
projection turns into bitsets, over its own baskets only, as soon as that is cheaper.

Closed and maximal sets come straight from the search, with no store of earlier results. As in LCM
(Uno, Kiyomi and Arimura 2004), a branch ends when an item that it may not add is in all its
baskets. For maximal sets it also looks ahead, as in Max-Miner (Bayardo 1998).
"""

from typing import Any, NamedTuple

import numpy as np

from fastmine._kernels.itemsets.bitsets import (
    fill_from_rows,
    intersect,
    whole_blocks,
    words_for,
)
from fastmine._kernels.itemsets.reduction import drop_included, shorten_bitsets
from fastmine._kernels.itemsets.rows import find_frequent, list_starts, project
from fastmine._kernels.itemsets.walk import (
    ALL,
    CLOSED,
    COLUMNS_FULL,
    COVERED,
    DONE,
    LOG_FULL,
    MAXIMAL,
    NO_ROOM,
    Goal,
    Roots,
    Walk,
    advance,
    can_grow,
    close_child,
    columns_are_full,
    log_is_full,
    note_perfect,
    open_child,
    set_column,
    sort_columns,
    write_record,
)
from fastmine._runtime.arrays import Array, Bytes, Longs, Words, signed
from fastmine._runtime.intrinsics import is_set
from fastmine._runtime.kernel import kernel
from fastmine._runtime.vectors import BLOCK, HALF_BLOCK

# Fewer candidates than this do not repay `shorten_bitsets`.
SHORTEN_FROM, SHORTEN_CLOSED_FROM = 8, 3
MANY_COLUMNS = 32
# With this many columns for each basket, most of them lie within others.
WIDE = 2


class Top(NamedTuple):
    """The whole data, which threads share: rows with their starts, or else bitsets."""

    cells: Array
    starts: Array
    bits: Words


class Space(NamedTuple):
    """One thread's stacks of projections, and its tables with an entry for each rank and `end`."""

    cells: Array  # uint32: rows, and the lists of their starts
    bits: Words
    tally: Array  # uint32, with a block to spare; zero between uses
    wanted: Bytes  # zero for all ranks between uses
    found: Array  # uint32, two entries each
    where: Longs


def prefer_bitsets(rows: int, cells: int, candidates: int, columns: int) -> bool:
    """Whether intersecting all pairs costs less than projecting on each candidate."""
    blocks = (rows + 511) // 512
    pairs = candidates * (columns - candidates / 2)
    by_bitsets = pairs * (0.8 if rows <= 64 else 1.2 + 0.6 * blocks) + 2.0 * columns * blocks
    by_rows = cells * (2.0 + candidates / columns * (4.0 + cells / rows)) + 40.0 * candidates
    return 2 * by_bitsets < by_rows and columns * blocks < cells // 2 + 4096


_prefer_bitsets = kernel(inline=True)(prefer_bitsets)


@kernel(inline=True)
def _skip_below(level: Any, goal: Goal) -> int:
    """Among many columns most pairs fail, so a branch is predicted. Among few, none is taken."""
    return goal.min_count if level.end - level.start > MANY_COLUMNS else 0


@kernel(inline=True)
def _intersect_others(
    columns: Array, source: Words, bits: Words, level: Any, child: Any, goal: Goal
) -> int:
    """Give the child the columns that it may not add, but that stay frequent; or say COVERED."""
    chosen, words, base = columns[np.uint64(level.next)], level.words, level.base
    left, total, skip_below = chosen.at, chosen.count, _skip_below(level, goal)
    end, at = child.end, child.bits_top
    for step in range(level.end - level.start - (level.next + 1 - level.split)):
        index = level.next + 1 + step  # the later candidates, then the other columns
        other = columns[np.uint64(index if index < level.end else index - level.end + level.start)]
        count = base + intersect(bits, at, source, left, other.at, words)
        if count < skip_below:
            continue
        if count == total:
            return COVERED
        set_column(columns, end, other.item, count, at)
        end += count >= goal.min_count
        at += words * (count >= goal.min_count)
    child.split, child.bits_top = end, at
    return DONE


@kernel(inline=True)
def _intersect_candidates(
    walk: Walk, source: Words, bits: Words, level: Any, child: Any, goal: Goal
) -> None:
    """Give the child the earlier candidates that stay frequent beside the level's next one."""
    columns, words, base = walk.columns, level.words, level.base
    chosen = columns[np.uint64(level.next)]
    left, total, skip_below = chosen.at, chosen.count, _skip_below(level, goal)
    end, at = child.split, child.bits_top
    for index in range(level.split, level.next):
        other = columns[np.uint64(index)]
        count = base + intersect(bits, at, source, left, other.at, words)
        if count < skip_below:
            continue
        note_perfect(walk.path, child, other.item, count == total, goal.kind)
        set_column(columns, end, other.item, count, at)
        keep = (count >= goal.min_count) & (count != total)
        end += keep
        at += words * keep
    child.end, child.words, child.base, child.bits_top = end, words, base, at


@kernel(inline=True)
def _extend_bitsets(top: Top, space: Space, walk: Walk, level: Any, child: Any, goal: Goal) -> int:
    tried = level.next - level.split if goal.kind == ALL else level.end - level.start
    needed = child.bits_top + (tried + 3) * level.words
    if needed > space.bits.size:
        child.bits_top = needed
        return NO_ROOM
    source = top.bits if level.length == 0 else space.bits
    if (
        goal.kind != ALL
        and _intersect_others(walk.columns, source, space.bits, level, child, goal) == COVERED
    ):
        return COVERED
    _intersect_candidates(walk, source, space.bits, level, child, goal)
    candidates, n_columns = child.end - child.split, child.end - child.start
    if goal.kind == CLOSED:
        is_long = candidates >= SHORTEN_CLOSED_FROM and child.words > 1
    else:
        is_long = candidates >= SHORTEN_FROM and child.words > HALF_BLOCK
    if is_long:
        shorten_bitsets(walk.columns, space.bits, child, goal.kind)
    is_wide = n_columns > max(MANY_COLUMNS, WIDE * walk.columns[np.uint64(level.next)].count)
    if is_wide and candidates and goal.kind != ALL and child.words == 1:
        drop_included(walk.columns, space.bits, child)
    return DONE


@kernel(inner=True)
def _choose_columns(found: Array, walk: Walk, level: Any, child: Any, kind: int) -> int:
    """Give the child the frequent ranks that were found: the others first, then the candidates."""
    chosen, lowest = walk.columns[level.next], walk.levels[0].split
    for i in range(0, found.size if kind != ALL else 0, 2):
        rank, count = signed(found[i]), signed(found[i + 1])
        if not lowest <= rank <= chosen.item:
            if count == chosen.count:
                return COVERED
            set_column(walk.columns, child.end, rank, count, 0)
            child.end += 1
    child.split = child.end
    for i in range(0, found.size, 2):
        rank, count = signed(found[i]), signed(found[i + 1])
        if lowest <= rank < chosen.item:
            note_perfect(walk.path, child, rank, count == chosen.count, kind)
            set_column(walk.columns, child.end, rank, count, 0)
            child.end += count != chosen.count
    return DONE


@kernel(inner=True)
def _keep_columns(cells: Array, columns: Array, wanted: Bytes) -> tuple[int, int]:
    """Drop other ranks and then empty rows from `cells`; return the cells and rows left."""
    end = wanted.size - 1
    wanted[end] = 1
    for i in range(columns.size):
        wanted[columns[i].item] = 1
    size = 0
    for cell in range(cells.size):
        rank = cells[np.uint64(size)] = cells[cell]
        size += wanted[rank]
    kept, was_item = 0, False
    for cell in range(size):
        rank = cells[np.uint64(kept)] = cells[cell]
        kept += was_item | (rank != end)
        was_item = rank != end
    rows = kept
    for i in range(columns.size):
        wanted[columns[i].item] = 0
        rows -= columns[i].count
    return kept, rows


@kernel(inner=True)
def _store_projection(space: Space, columns: Array, child: Any, size: int, rows: int) -> int:
    """Index the `size` cells at `child.cells_top` by the child's columns: as bitsets, or lists."""
    begin, stop = child.cells_top, child.cells_top + size
    child.words = child.base = 0
    if _prefer_bitsets(rows, size, child.end - child.split, columns.size):
        child.words = words = words_for(rows)
        first = whole_blocks(child.bits_top)
        child.bits_top = first + columns.size * words
        if child.bits_top + 2 * words > space.bits.size:
            child.bits_top += 2 * words
            return NO_ROOM
        for word in range(first, child.bits_top):
            space.bits[np.uint64(word)] = 0
        for i in range(columns.size):
            space.where[columns[i].item] = columns[i].at = first + i * words
        space.where[-1] = child.bits_top
        fill_from_rows(space.cells[begin:stop], space.where, space.bits)
        return DONE
    at = stop
    if stop + size + BLOCK > space.cells.size:
        return NO_ROOM
    for i in range(columns.size):
        space.where[columns[i].item] = columns[i].at = at
        at += columns[i].count
    space.where[-1] = child.cells_top = at
    list_starts(space.cells, begin, stop, space.where, space.cells)
    return DONE


@kernel(inner=True)
def _extend_rows(top: Top, space: Space, walk: Walk, level: Any, child: Any, goal: Goal) -> int:
    chosen = walk.columns[level.next]
    cells, starts = (top.cells, top.starts) if level.length == 0 else (space.cells, space.cells)
    end = space.wanted.size - 1
    limit = chosen.item if goal.kind == ALL else end
    holders = starts[chosen.at : chosen.at + chosen.count]
    stop = project(cells, holders, limit, end, space.cells, child.cells_top)
    if stop < 0:
        return NO_ROOM
    projection = space.cells[child.cells_top : stop]
    n_found = find_frequent(projection, (limit, end), goal.min_count, space.tally, space.found)
    status = _choose_columns(space.found[: 2 * n_found], walk, level, child, goal.kind)
    if status == COVERED or not can_grow(child, goal):
        return status
    if child.end - child.start == 1:  # a lone column meets no other, so it needs no baskets
        child.words = 1
        return DONE
    columns = walk.columns[child.start : child.end]
    size, rows = _keep_columns(projection, columns, space.wanted)
    return _store_projection(space, columns, child, size, rows)


@kernel(inner=True)
def _look_ahead(bits: Words, walk: Walk, child: Any, goal: Goal) -> None:
    """Take the child's first candidates together, for as long as they are frequent.

    Those need no search of their own: only all of them at once can be maximal.
    """
    columns, words = walk.columns, child.words
    joint, count = columns[child.split].at, columns[child.split].count
    spare = child.bits_top
    child.next = child.split + 1
    while child.next < child.end:
        both = child.base + intersect(bits, spare, bits, joint, columns[child.next].at, words)
        if both < goal.min_count:
            break
        joint, count = spare, both
        spare = 2 * child.bits_top + words - spare  # the other of two places
        child.next += 1
    length = child.length + child.next - child.split
    if not goal.shortest <= length <= goal.longest:
        return
    for index in range(child.start, child.end):
        if not child.split <= index <= child.next:
            both = child.base + intersect(bits, spare, bits, joint, columns[index].at, words)
            if both >= goal.min_count:
                return
    for index in range(child.split, child.next):
        walk.path[child.length + index - child.split] = columns[index].item
    write_record(walk, count, length, 0)


@kernel
def search(top: Top, space: Space, walk: Walk, roots: Roots, goal: Goal, stop: Longs) -> int:
    """Log the itemsets of `roots`. Unless it returns DONE, make room and call again.

    It is the bits that have run out if the child's `bits_top` lies past their end.
    """
    while advance(walk, roots) and not is_set(stop):
        if log_is_full(walk):
            return LOG_FULL
        depth = np.uint64(walk.cursor[0].depth)
        level, child = walk.levels[depth], walk.levels[depth + np.uint64(1)]
        if columns_are_full(walk, level):
            return COLUMNS_FULL
        open_child(walk, level, child)
        if goal.kind == ALL and child.length - child.optional == goal.longest:
            status = DONE
        elif level.words:
            status = _extend_bitsets(top, space, walk, level, child, goal)
        else:
            status = _extend_rows(top, space, walk, level, child, goal)
        if status == NO_ROOM:
            return NO_ROOM
        if status == COVERED:
            level.next += 1
        elif close_child(walk, level, child, goal) and child.words:
            sort_columns(walk.columns, child.split, child.end)
            if goal.kind == MAXIMAL:
                _look_ahead(space.bits, walk, child, goal)
    return DONE
